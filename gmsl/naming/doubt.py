"""The doubt that sweeps cannot see (eq. 6).

Sweeps gather a recurring face under a name, and each of its photos then vouches for the others. But that
shows only that they are one person. A couple always photographed together fit each other's names as well,
and a lawyer fits his absent client's. So each gathered group is tried as a whole under every other name of
its photos, and under none, on what the captions and layouts alone say.
"""

import numpy as np

from gmsl.naming.graph import ranges
from gmsl.naming.sweeps import Naming

# These three were chosen on the first half of the Yahoo photos.
UNMENTIONED = -2.0  # log-odds of being pictured but not named
RECURRING = -1.5  # log-odds, for each further photo, of a face that recurs with a name and is nobody's
# Photos of one event repeat each other's mistakes, so n of them count as n ** INDEPENDENCE.
INDEPENDENCE = 0.5


def doubted(naming: Naming, chances: np.ndarray) -> np.ndarray:
    """(edges,) `chances`, with each group's share moved to the other names that it may have."""
    g, person = naming.scene.graph, naming.person[naming.scene.graph.slot]
    people = naming.person.max(initial=0) + 1
    # What is settled counts as caption: one confirmed face vouches for its group.
    expected = naming.chances(naming.prior())
    member = np.flatnonzero((chances > 0.5) & (naming.evidence > 0))
    if not len(member):
        return chances
    # Only the part of its odds that a face owes to its group is at stake: none, for someone seen once.
    share = chances[member] * -np.expm1(-naming.evidence[member])
    frame = np.unique(person[member] * len(g.faces) + naming.frame[g.photo[member]], return_inverse=True)[1]
    voice = share / np.bincount(frame)[frame]
    size = np.bincount(person[member], voice, people)
    # Every edge of a member's face is a name that its group may have.
    names = g.slots[g.photo[member]]
    of = np.arange(len(member)).repeat(names)
    edge = ranges(member - (g.slot[member] - g.first_slot[g.photo[member]]), names)
    pairs, pair = np.unique(person[member][of] * people + person[edge], return_inverse=True)
    group, name = np.divmod(pairs, people)
    together = np.bincount(pair, voice[of])
    fit: np.ndarray = np.bincount(pair, voice[of] * np.log(expected[edge] + 1e-3)) + UNMENTIONED * (
        size[group] - together
    )
    nobody = np.bincount(
        person[member], voice * np.log(1.001 - g.per_face(expected)[g.face[member]].clip(0, 1)), people
    )
    nobody += RECURRING * (size - 1).clip(0)
    temper = np.maximum(size, 1) ** (INDEPENDENCE - 1)
    # Another name's own faces tell against the swap only as far as they come from other photos.
    taken = g.per_slot(chances)
    elsewhere = (np.bincount(naming.person, taken, people)[name] - np.bincount(pair, taken[g.slot[edge]])).clip(0)
    unlike = np.bincount(pair, voice[of] * naming.evidence[edge].clip(max=0)) / np.maximum(together, 1e-9)
    fit = fit * temper[group] + np.where(group == name, 0, unlike * -np.expm1(-elsewhere))
    own = np.zeros(people)
    own[group[group == name]] = fit[group == name]
    odds = np.exp((fit - own[group]).clip(max=30))
    belief = odds / (np.bincount(group, odds, people) + np.exp((nobody * temper - own).clip(max=30)))[group]
    free = naming.settled[member] == 0
    moved = chances.copy()
    moved[member] -= share * free
    np.add.at(moved, edge, (share * free)[of] * belief[pair] * (naming.settled[edge] == 0))
    # Groups were tried one at a time, so two may now claim one name.
    return moved / np.maximum(g.per_slot(moved), 1)[g.slot]
