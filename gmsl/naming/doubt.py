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
    """Return the (edges,) `chances`, with each group's share moved to the other names that it may have.

    A group is the faces that the sweeps gathered under one person. `frame` is (faces,). `expected` are the edges'
    probabilities by the captions, the layouts and the decisions alone.
    """
    members = np.flatnonzero((chances > 0.5) & (naming.evidence > 0))
    slot_is_taken = g.per_slot(chances)
    faces_of_person = np.bincount(naming.person, slot_is_taken)
    face_is_named = g.per_face(expected).clip(0, 1)
    block = naming.person[g.slot[members]] // PEOPLE_AT_ONCE
    moved = chances.astype(float)
    for member in (members[block == number] for number in np.unique(block)):
        group_person, group_of = np.unique(naming.person[g.slot[member]], return_inverse=True)

        # Only the part of a face's probability that comes from its group can move. Copies of a picture count as one.
        share = chances[member] * -np.expm1(-naming.evidence[member])
        same_frame = np.unique(group_of * len(frame) + frame[g.face[member]], return_inverse=True)[1]
        weight = share / np.bincount(same_frame)[same_frame]
        size = np.bincount(group_of, weight)
        tempering = np.maximum(size, 1) ** (INDEPENDENCE - 1)

        # Every name in a member's photo is a name that its group may have. A pair is a group and one such name.
        photo = g.photo[member]
        member_of = np.arange(len(member)).repeat(g.slots[photo])
        edge = ranges(member - (g.slot[member] - g.first_slot[photo]), g.slots[photo])
        pair_keys = group_of[member_of] * len(faces_of_person) + naming.person[g.slot[edge]]
        pairs, pair_of = np.unique(pair_keys, return_inverse=True)
        group, name = np.divmod(pairs, len(faces_of_person))
        is_own_name = group_person[group] == name

        # How well the captions and layouts fit each pair, and how well they fit the group having no name.
        named_together = np.bincount(pair_of, weight[member_of])
        where_named = np.bincount(pair_of, weight[member_of] * np.log(expected[edge] + 1e-3))
        fit = (where_named + UNMENTIONED * (size[group] - named_together)) * tempering[group]
        unnamed = np.bincount(group_of, weight * np.log(1.001 - face_is_named[g.face[member]]))
        fit_of_nobody = (unnamed + RECURRING * (size - 1).clip(0)) * tempering

        # The other name's own faces count against the swap, but only if they come from other photos.
        in_other_photos = (faces_of_person[name] - np.bincount(pair_of, slot_is_taken[g.slot[edge]])).clip(0)
        mismatch = np.bincount(pair_of, weight[member_of] * naming.evidence[edge].clip(max=0))
        mean_mismatch = mismatch / np.maximum(named_together, 1e-9)
        fit += np.where(is_own_name, 0, mean_mismatch * -np.expm1(-in_other_photos))

        own_fit = fit[is_own_name]  # one for each group, in order
        odds = np.exp((fit - own_fit[group]).clip(max=30))
        total_odds = np.bincount(group, odds) + np.exp((fit_of_nobody - own_fit).clip(max=30))
        probability = odds / total_odds[group]
        movable = share * (naming.settled[member] == 0)
        moved[member] -= movable
        np.add.at(moved, edge, movable[member_of] * probability[pair_of] * (naming.settled[edge] == 0))
    # Groups were tried one at a time, so two may now claim one name.
    moved /= np.maximum(g.per_slot(moved), 1)[g.slot]
    return moved.astype(np.float32)
