"""Questions about identity that a run leaves for an editor: one person under two names, and two people under one."""

from collections import Counter, defaultdict
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gmsl.naming.groups import groups
from gmsl.naming.neighbours import LIKELY, Neighbours
from storage.index import FaceIndex
from tasks.naming.people import CANDIDATES, blocking_keys
from tasks.naming.problem import Problem
from tasks.naming.solve import Solution
from tasks.naming.survey import Survey
from tasks.spelling import contains_alike, may_be, related, untitled

# The confidence from which a face counts as its person's here. It is low, since a face that is well known under
# another name gets little confidence under this one.
POSSIBLE = 0.1
CLEAR = 0.6  # the quality from which a face that resembles none of someone's faces is probably not theirs
ATTESTED = 3  # clear faces of each, before two groups of faces count as two people
DIFFERENT = 2.5  # the mean closeness below which two groups of faces are two people's


def duplicates(mentioned: pa.Table, proposed: pa.Table, survey: Survey) -> pa.Table:
    """Pairs of people who may be one: their faces are alike and their names related, or only the names can tell.

    `mentioned` has each person's person_id, person and some photo_id.
    """
    faces = proposed.filter(pc.greater_equal(proposed["confidence"], POSSIBLE))
    rows = survey.rows_of(faces["face_id"])
    owners = pc.index_in(faces["person_id"], mentioned["person_id"].combine_chunks()).fill_null(-1).to_numpy()
    person = np.full(len(survey.faces) + 1, -1)
    person[rows] = owners
    person[-1] = -1
    face, rank = np.nonzero((survey.neighbours.closeness > LIKELY) & (person[:-1, None] >= 0))
    pairs = np.sort([person[face], person[survey.neighbours.face[face, rank]]], axis=0)
    alike = {(a, b) for a, b in np.unique(pairs, axis=1).T.tolist() if 0 <= a < b}
    names = [untitled(name) for name in mentioned["person"].to_pylist()]
    is_named = np.isin(np.arange(len(survey.faces)), rows[faces["confidence"].to_numpy() >= 0.5])
    clear_faces = Counter(person[:-1][is_named & (survey.quality >= CLEAR)].tolist())
    found = {pair: True for pair in alike if related(names[pair[0]], names[pair[1]])}
    for a, b in _by_name(names):
        if min(clear_faces[a], clear_faces[b]) < ATTESTED:
            found.setdefault((a, b), False)
    first, second = (mentioned.take(pa.array([pair[side] for pair in found], pa.int64())) for side in (0, 1))
    columns = {"photo_id": first["photo_id"], "person_id": first["person_id"], "other_id": second["person_id"]}
    return pa.table(columns | {"faces_agree": pa.array(list(found.values()), pa.bool_())})


def _by_name(names: list[tuple[str, ...]]) -> set[tuple[int, int]]:
    """Pairs of full names of which one may be written for the other. A key that many share says too little."""
    blocks = defaultdict(list)
    for n, name in enumerate(names):
        for key in blocking_keys(name) if len(name) > 1 else ():
            blocks[key].append(n)
    pairs = {pair for block in blocks.values() if len(block) <= CANDIDATES for pair in combinations(block, 2)}
    return {(a, b) for a, b in pairs if may_be(names[a], names[b]) or contains_alike(names[a], names[b])}


def namesakes(problem: Problem, solution: Solution, survey: Survey, index: FaceIndex) -> pa.Table:
    """The faces to split off a name whose captions point at two clearly different faces: those of the lesser one."""
    g, naming = problem.graph, solution.naming
    by_caption = naming.chances(naming.scene.cues.scores(naming.weights, naming.usual))
    rows = survey.rows_of(problem.faces["face_id"])[g.face]
    pointed_at = np.maximum(by_caption, solution.chances) > 0.8
    edges = np.flatnonzero(pointed_at & (rows >= 0) & (problem.layout.quality[g.face] >= CLEAR))
    edges = edges[np.unique(rows[edges], return_index=True)[1]]
    person = solution.resolution.person[g.slot[edges]]
    often = np.bincount(person)[person] >= 2 * ATTESTED
    edges, person = edges[often], person[often]
    rows, frame = rows[edges], problem.layout.frame[g.face[edges]]
    near = survey.neighbours.among(rows)
    within_a_name = Neighbours(near.face, near.closeness * (person[near.face] == person[:, None]))
    vectors, crowd = index.vectors(survey.indexed[rows]), survey.crowd[rows]
    group = groups(within_a_name, vectors, survey.strangers, crowd, survey.photo[rows])
    frames = np.bincount(np.unique([group, frame], axis=1)[0], minlength=len(rows))
    of_person, members, apart = defaultdict(list), defaultdict(list), []
    for row in np.flatnonzero(frames[group] >= ATTESTED).tolist():
        members[group[row]].append(row)
    for own in sorted(members.values(), key=len, reverse=True):
        of_person[person[own[0]]].append(own)
    for largest, *others in of_person.values():
        for own in others:
            distance = np.sqrt(max(2 - 2 * vectors[largest].mean(0) @ vectors[own].mean(0), 0))
            if survey.strangers.closeness(distance, crowd[largest + own].mean()) < DIFFERENT:
                apart += own
                break
    faces = problem.faces.select(["face_id", "photo_id"]).take(g.face[edges[apart]])
    return faces.append_column("person_id", problem.people["person_id"].take(person[apart]))
