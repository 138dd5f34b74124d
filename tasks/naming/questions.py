"""Questions about identity that a run leaves for an editor: one person under two names, and two people under one."""

from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gmsl.naming.neighbours import LIKELY, Neighbours
from tasks.naming.nearest import BLOCK, NearestFaces
from tasks.naming.problem import Problem
from tasks.naming.similar_names import CANDIDATES, Name, Spellings, keys_of, similar_pairs
from tasks.naming.solve import Solution
from tasks.naming.unnamed import FaceNames
from tasks.spelling import contains_alike, may_be, related
from tasks.workers import Workers

# The confidence from which a face counts as its person's here. It is low, since a face that is well known under
# another name gets little confidence under this one.
POSSIBLE = 0.1
CLEAR = 0.6  # the quality from which a face that resembles none of someone's faces is probably not theirs
ATTESTED = 3  # two groups of faces count as two people only if each has this many clear faces
DIFFERENT = 2.5  # the mean closeness below which two groups of faces are two people's


def duplicates(mentioned: pa.Table, names: FaceNames, nearest: NearestFaces, workers: Workers) -> pa.Table:
    """Return pairs of people who may be one person.

    Either their faces are similar and their names related, or their names are similar and they have no faces to
    compare. `mentioned` has each person's person_id, person and one photo_id.
    """
    row_of = np.append(pc.index_in(names.person_ids, mentioned["person_id"]).fill_null(-1).to_numpy(), np.int32(-1))
    person = np.where(names.confidence >= POSSIBLE, row_of[names.person], -1)
    spellings = Spellings.of(mentioned["person"], np.arange(len(mentioned)), workers)
    names_of = spellings.reader()
    found = {pair: True for pair in _with_like_faces(person, nearest) if _are_related(*map(names_of, pair))}
    is_clear = (person >= 0) & (names.confidence >= 0.5) & np.append(nearest.quality >= CLEAR, False)
    clear_faces = np.bincount(person[is_clear], minlength=len(mentioned))
    for a, b in _with_like_names(spellings, workers):
        if min(clear_faces[a], clear_faces[b]) < ATTESTED:
            found.setdefault((a, b), False)
    first, second = (mentioned.take(pa.array([pair[side] for pair in found], pa.int64())) for side in (0, 1))
    columns = {"photo_id": first["photo_id"], "person_id": first["person_id"], "other_id": second["person_id"]}
    return pa.table(columns | {"faces_agree": pa.array(list(found.values()), pa.bool_())})


def _with_like_faces(person: np.ndarray, nearest: NearestFaces) -> list[tuple[int, int]]:
    """Return pairs of people with similar faces, the lower number first.

    `person` is whom each face is named as, or -1.
    """
    pairs: set[tuple[int, int]] = set()
    for start in range(0, len(nearest.keys), BLOCK):
        near = nearest.neighbours[start : start + BLOCK]
        row, rank = np.nonzero(near.closeness > LIKELY)
        low, high = np.sort([person[start + row], person[near.face[row, rank]]], axis=0)
        are_two = (low >= 0) & (low < high)
        pairs.update(zip(low[are_two].tolist(), high[are_two].tolist(), strict=True))
    return sorted(pairs)


def _are_related(own: list[Name], others: list[Name]) -> bool:
    return bool(own and others) and related(own[0], others[0])


def _with_like_names(spellings: Spellings, workers: Workers) -> list[tuple[int, int]]:
    """Return pairs of full names of which one may be written for the other.

    Blocking keys that many names share are skipped.
    """
    keys, is_first_name, is_full = keys_of(spellings, workers)
    keys = keys[~is_first_name & is_full[keys.person]]
    rank = np.arange(len(is_full))
    ordered, _, sharing = keys.by_key(rank)
    later, earlier, _ = similar_pairs(spellings, keys, ordered[sharing <= CANDIDATES], rank, _may_be_one, workers)
    return list(zip(earlier.tolist(), later.tolist(), strict=True))


def _may_be_one(later: list[Name], earlier: list[Name]) -> bool:
    return may_be(earlier[0], later[0]) or contains_alike(earlier[0], later[0])


def namesakes(problem: Problem, solution: Solution, by_caption: np.ndarray, workers: Workers) -> pa.Table:
    """Find the names whose captions point at two clearly different people, and return the faces of the less frequent
    one.
    """
    g, nearest, row = problem.graph, problem.nearest, problem.neighbourhood.row
    is_clear = (row >= 0) & (problem.layout.quality >= CLEAR)
    edges = np.flatnonzero((by_caption | (solution.confidence > 0.8)) & is_clear[g.face])
    edges = edges[np.diff(g.face[edges], prepend=-1) > 0]
    person = solution.resolution.person[g.slot[edges]]
    often = np.bincount(person)[person] >= 2 * ATTESTED
    face, person = g.face[edges[often]], person[often]
    near = nearest.neighbours.among(row[face])
    within_a_name = Neighbours(near.face, near.closeness * (person[near.face] == person[:, None]))
    group = nearest.grouped(row[face], within_a_name, workers)

    def mean_vector(members: list[int]) -> np.ndarray:
        return nearest.vectors[row[face[members]]].mean(0)

    apart = []
    for largest, *others in _attested_groups(group, person, problem.layout.frame[face]):
        usual_face = mean_vector(largest)
        for members in others:
            distance = np.sqrt(max(2 - 2 * usual_face @ mean_vector(members), 0))
            if nearest.strangers.closeness(distance, nearest.crowding[row[face[largest + members]]].mean()) < DIFFERENT:
                apart += members
                break
    person_ids = problem.people["person_id"].take(pa.array(person[apart]))
    return nearest.table(row[face[apart]]).append_column("person_id", person_ids)


def _attested_groups(group: np.ndarray, person: np.ndarray, frame: np.ndarray) -> list[list[list[int]]]:
    """For each person who has several groups of faces from enough frames, yield the groups' members, the largest group
    first.
    """
    distinct = np.unique(group.astype(np.int64) << 32 | frame) >> 32
    is_attested = np.bincount(distinct, minlength=len(group)) >= ATTESTED  # by label, which is one member's place
    has_several = np.bincount(person[is_attested], minlength=person.max(initial=0) + 1) > 1
    of_person: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row in np.flatnonzero(is_attested[group] & has_several[person]).tolist():
        of_person[person[row]][group[row]].append(row)
    return [sorted(groups.values(), key=len, reverse=True) for groups in of_person.values()]
