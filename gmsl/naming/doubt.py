"""Trying each group of faces under other names, which the sweeps cannot do (eq. 6).

Sweeps gather a recurring face under a name, and each of its photos then supports the others. But that shows only that
the faces are one person, not which person. A couple who are always photographed together fit each other's names equally
well, and a lawyer fits his absent client's. So each group is tried as a whole under every other name of its photos, and
under no name, using only the captions and layouts.
"""

import numpy as np

from gmsl.naming.graph import Graph, ranges
from gmsl.naming.shards import Naming

# These three were chosen on the first half of the Yahoo photos.
UNMENTIONED = -2.0  # log-odds of being pictured but not named
# Log-odds, for each further photo, that a face recurs with a name but belongs to nobody in the captions.
RECURRING = -1.5
# Photos of one event repeat each other's mistakes, so n of them count as n ** INDEPENDENCE.
INDEPENDENCE = 0.5
PEOPLE_AT_ONCE = 2**17


def doubted(g: Graph, frame: np.ndarray, naming: Naming, expected: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """(edges,) `chances`, with each group's share moved to the other names that it may have.

    `frame` is (faces,). `expected` are the chances by the captions, the layouts and what is settled.
    """
    members = np.flatnonzero((chances > 0.5) & (naming.evidence > 0))
    taken = g.per_slot(chances)
    faces_of_person = np.bincount(naming.person, taken)
    expected_of_face = g.per_face(expected).clip(0, 1)
    block = naming.person[g.slot[members]] // PEOPLE_AT_ONCE
    moved = chances.astype(float)
    for member in (members[block == number] for number in np.unique(block)):
        groups, group_of = np.unique(naming.person[g.slot[member]], return_inverse=True)
        # Only the part of a face's odds that comes from its group can move. For someone who is seen once, that is
        # nothing.
        share = chances[member] * -np.expm1(-naming.evidence[member])
        copies = np.unique(group_of * len(frame) + frame[g.face[member]], return_inverse=True)[1]
        voice = share / np.bincount(copies)[copies]
        size = np.bincount(group_of, voice)
        temper = np.maximum(size, 1) ** (INDEPENDENCE - 1)

        # Every name in a member's photo is a name that its group may have. Below, a pair is a group and one such name.
        photo = g.photo[member]
        of = np.arange(len(member)).repeat(g.slots[photo])
        edge = ranges(member - (g.slot[member] - g.first_slot[photo]), g.slots[photo])
        pairs, pair = np.unique(group_of[of] * len(faces_of_person) + naming.person[g.slot[edge]], return_inverse=True)
        group, name = np.divmod(pairs, len(faces_of_person))
        is_own_name = groups[group] == name

        together = np.bincount(pair, voice[of])
        fit: np.ndarray = np.bincount(pair, voice[of] * np.log(expected[edge] + 1e-3)) + UNMENTIONED * (
            size[group] - together
        )
        # The other name's own faces count against the swap only if they come from other photos.
        in_other_photos = (faces_of_person[name] - np.bincount(pair, taken[g.slot[edge]])).clip(0)
        unlike = np.bincount(pair, voice[of] * naming.evidence[edge].clip(max=0)) / np.maximum(together, 1e-9)
        fit = fit * temper[group] + np.where(is_own_name, 0, unlike * -np.expm1(-in_other_photos))
        nobody: np.ndarray = np.bincount(group_of, voice * np.log(1.001 - expected_of_face[g.face[member]]))
        nobody = (nobody + RECURRING * (size - 1).clip(0)) * temper

        own_fit = fit[is_own_name]  # one for each group, in order
        odds = np.exp((fit - own_fit[group]).clip(max=30))
        belief = odds / (np.bincount(group, odds) + np.exp((nobody - own_fit).clip(max=30)))[group]
        at_stake = share * (naming.settled[member] == 0)
        moved[member] -= at_stake
        np.add.at(moved, edge, at_stake[of] * belief[pair] * (naming.settled[edge] == 0))
    # Groups were tried one at a time, so two may now claim one name.
    moved /= np.maximum(g.per_slot(moved), 1)[g.slot]
    return moved.astype(np.float32)
