"""What a run records about the faces that it leaves unnamed: whom they look like, and which of them are one person."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gmsl.naming.lookalikes import Lookalikes, lookalikes
from tasks.naming.problem import Problem
from tasks.naming.proposals import Proposals
from tasks.naming.scope import Scope
from tasks.naming.solve import Solution
from tasks.workers import Workers

MIN_LIKENESS = 0.3  # of a lookalike that is stored
MIN_QUALITY = 0.45  # of a face in a group: poor faces resemble each other more than they do their owners
FACES_AT_ONCE = 2**16


@dataclass(frozen=True)
class FaceNames:
    """The likeliest name of each of the problem's nearest faces.

    It comes from this run if the run stores the photo, and otherwise from the last run.
    """

    person_ids: pa.Array
    person: np.ndarray  # a row of those, or -1
    confidence: np.ndarray
    is_given: np.ndarray

    @classmethod
    def of(cls, problem: Problem, solution: Solution, proposed: Proposals) -> "FaceNames":
        g, last, count = problem.graph, problem.last_results, len(problem.nearest.keys) + 1  # one more for a row of -1
        person_ids = pa.concat_arrays([*problem.people["person_id"].chunks, last["person_id"].drop_null().unique()])
        person = np.full(count, -1, np.int32)
        confidence = np.zeros(count, np.float32)
        is_given = np.zeros(count, bool)
        # A face's own proposal comes before its fallback.
        first = np.flatnonzero(np.diff(g.face[proposed.edge], prepend=-1))
        rows = problem.neighbourhood.row[g.face[proposed.edge[first]]]
        person[rows] = solution.resolution.person[g.slot[proposed.edge[first]]]
        confidence[rows], is_given[rows] = proposed.confidence[first], proposed.is_given[first]
        rows = problem.nearest.rows_of(last["face_id"])
        person[rows] = pc.index_in(last["person_id"], person_ids).fill_null(-1) if len(last) else -1
        confidence[rows] = last["confidence"].to_numpy()
        is_given[rows] = last["is_given"].to_numpy()
        person[-1], is_given[-1] = -1, False
        return cls(person_ids, person, confidence, is_given)


def find_lookalikes(problem: Problem, names: FaceNames) -> Iterator[Lookalikes]:
    person, nearest = np.where(names.is_given, names.person, -1), problem.nearest
    unnamed = np.flatnonzero(person[:-1] < 0)
    for faces in np.array_split(unnamed, len(unnamed) // FACES_AT_ONCE + 1):
        yield lookalikes(faces, nearest.neighbours, person, names.confidence, nearest.quality)


def lookalike_rows(
    problem: Problem, solution: Solution, names: FaceNames, by_caption: np.ndarray
) -> Iterator[pa.Table]:
    """Return the rows of `lookalikes`.

    `instead_of` is the name that the caption alone would give the face, if no other face took it.
    """
    g = problem.graph
    is_free = (g.per_slot(solution.confidence) < 0.5) & ~problem.caption.one_word
    edges = np.flatnonzero(by_caption & is_free[g.slot])
    name_ids = problem.slots["name_id"].take(g.slot[edges])
    displaced = np.full(len(names.person), -1)
    displaced[problem.neighbourhood.row[g.face[edges]]] = np.arange(len(edges))
    for found in find_lookalikes(problem, names):
        confidence = found.confidence().round(4).clip(max=0.9999)
        rows = problem.nearest.table(found.face).append_column("person_id", names.person_ids.take(found.person))
        instead_of = name_ids.take(pa.array(displaced[found.face], mask=displaced[found.face] < 0))
        rows = rows.append_column("confidence", pa.array(confidence)).append_column("instead_of", instead_of)
        yield rows.filter(confidence >= MIN_LIKENESS)


def group_rows(problem: Problem, scope: Scope, names: FaceNames, workers: Workers) -> pa.Table:
    """Return the rows of the groups of unnamed faces.

    A group keeps the number that one of its faces had in the last run. That joins it with its members in the photos
    that this run did not name.
    """
    nearest = problem.nearest
    last = problem.last_results.select(["face_id", "group"]).drop_null()
    rows = np.flatnonzero((nearest.quality >= MIN_QUALITY) & ~names.is_given[:-1])
    label = nearest.grouped(rows, nearest.neighbours.among(rows), workers)
    has_company = np.bincount(label)[label] > 1
    rows = rows[has_company]
    group = np.unique(label[has_company], return_inverse=True)[1]
    former = np.full(len(nearest.keys), np.iinfo(np.int32).max)
    former[nearest.rows_of(last["face_id"])] = last["group"].to_numpy()
    number = scope.first_group + np.arange(group.max(initial=0) + 1)
    np.minimum.at(number, group, former[rows])
    return nearest.table(rows).append_column("number", pa.array(number[group], pa.int32()))
