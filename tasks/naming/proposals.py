"""Choosing each face's likeliest name from a solution, and building the rows that a run stores."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gmsl.naming.confidence import Chances
from gmsl.naming.graph import first_best
from gmsl.naming.neighbours import elsewhere
from gmsl.naming.shards import Shard
from tasks import limits
from tasks.naming.problem import Problem
from tasks.naming.solve import Solution

STATUSES = ("settled", "given", "doubtful", "fallback")  # as `storage/disk/schema.py` explains them
SETTLED, GIVEN, DOUBTFUL, FALLBACK = range(4)
ROWS_AT_ONCE = 2**17


@dataclass(frozen=True)
class Proposals:
    """Each face's likeliest name. The arrays are (n,), sorted by face.

    A face that an editor has decided on also has a fallback: the name that it would have if the decision were undone.
    """

    edge: np.ndarray
    status: np.ndarray
    confidence: np.ndarray
    runner_up: np.ndarray  # an edge, or -1
    runner_up_confidence: np.ndarray
    face_share: np.ndarray
    misplaced: np.ndarray

    @property
    def is_given(self) -> np.ndarray:
        return self.status <= GIVEN


@dataclass(frozen=True)
class _Final:
    """The parts of a solution that `_propose` needs."""

    chances: Chances
    confidence: np.ndarray  # (edges,)
    inseparable: np.ndarray  # (slots,) each
    repeat: np.ndarray
    is_mention: np.ndarray  # false for a slot that only an editor's name made
    is_decided: np.ndarray  # (faces,)


def propose(problem: Problem, solution: Solution, threshold: float) -> Proposals:
    final = _Final(
        solution.chances,
        solution.confidence,
        solution.other_photos.inseparable,
        solution.resolution.repeat,
        problem.slots["name_id"].is_valid().to_numpy(),
        _is_decided(problem),
    )
    return Proposals(*solution.photos.map(_propose, solution.naming, final, threshold))


def _is_decided(problem: Problem) -> np.ndarray:
    return np.isin(np.arange(len(problem.faces)), np.r_[problem.pins[:, 0], problem.nobody])


def _propose(shard: Shard, final: _Final, threshold: float) -> tuple[np.ndarray, ...]:
    g, own = shard.graph, shard.extent
    chances = final.confidence[own.edges].astype(float)
    is_decided = final.is_decided[own.faces]
    edges = _chosen(shard, final)
    status = np.select([shard.settled[edges] > 0, chances[edges] >= threshold], [SETTLED, GIVEN], DOUBTFUL)
    confidence = np.where(status == SETTLED, 1, chances[edges].round(4).clip(max=0.9999))
    if is_decided.any():
        scores = shard.prior() - shard.anchors + shard.evidence
        unasked = g.marginals(np.where(final.repeat[own.slots][g.slot], -np.inf, scores))
        fallbacks = first_best(g.face, unasked)[is_decided]
        fallbacks = fallbacks[final.is_mention[own.slots][g.slot[fallbacks]]]
        status = np.r_[status, np.where(unasked[fallbacks] >= max(threshold, 0.5), FALLBACK, DOUBTFUL)]
        edges = np.r_[edges, fallbacks]
        confidence = np.r_[confidence, unasked[fallbacks].round(4).clip(max=0.9999)]
    order = np.argsort(g.face[edges], kind="stable")
    edges, status, confidence = edges[order], status[order], confidence[order]

    others = chances.copy()
    others[edges] = 0
    runner_up = first_best(g.face, others)[g.face[edges]]
    expected, with_faces = (chance[own.edges][edges] for chance in (final.chances.expected, final.chances.swept))
    return (
        edges + own.edges.start,
        status.astype(np.int8),
        confidence,
        np.where(others[runner_up] < 0.005, -1, runner_up + own.edges.start),
        others[runner_up].round(4),
        _face_share(with_faces.astype(float), expected.astype(float), g.slots[g.photo[edges]]),
        _misplaced(shard)[edges],
    )


def _chosen(shard: Shard, final: _Final) -> np.ndarray:
    """Return the edges of the assignment with the highest expected number of right names.

    Without priors, return the last sweep's.
    """
    if not shard.priors:
        return np.flatnonzero(shard.posterior > 0)
    # For a couple who cannot be told apart, either order is as likely. But it must be the same order in all their
    # photos.
    g, own = shard.graph, shard.extent
    together = final.inseparable[own.slots][g.slot]
    return np.flatnonzero(
        g.best(np.where(together, final.chances.doubted[own.edges], final.confidence[own.edges]) - 1e-3)
    )


def _face_share(with_faces: np.ndarray, expected: np.ndarray, names: np.ndarray) -> np.ndarray:
    """Return the share of an edge's log-odds, above a blind guess, that comes from the faces rather than from the
    caption and layout.
    """

    def odds(p: np.ndarray) -> np.ndarray:
        return np.log((p + 1e-3) / (1 - p + 1e-3))

    face = (odds(with_faces) - odds(expected)).clip(0)
    caption = (odds(expected) - odds(1 / (names + 1))).clip(0)
    return (face / np.maximum(face + caption, 1e-3)).round(2)


def _misplaced(shard: Shard) -> np.ndarray:
    """Flag the edges whose face conflicts with the caption's stated position, such as "(left)", judging by face
    evidence alone.
    """
    g, misplaced = shard.graph, np.zeros(len(shard.graph), bool)
    if not shard.cues["out of place"].any():
        return misplaced
    by_faces = shard.chances(shard.prior(without=("in its place", "out of place")) + shard.evidence)
    sure = (by_faces > 0.9) & ((shard.evidence > 2) | (shard.settled > 0))
    # A bystander can shift anyone's position. So it is a conflict only if the order of the named people themselves is
    # wrong.
    known = np.flatnonzero((by_faces > 0.9) | (shard.posterior > 0.9))
    x, place, known_photo = shard.layout.x[g.face], shard.caption.place[g.slot], g.photo[known]
    pictured = np.bincount(g.slot_photo, shard.caption.pictured >= 0.5)
    for edge in np.flatnonzero(sure & (shard.cues["out of place"] >= 1)):
        others = known[slice(*np.searchsorted(known_photo, g.photo[edge] + np.arange(2, dtype=np.int32)))]
        others = others[(g.slot[others] != g.slot[edge]) & (g.face[others] != g.face[edge])]
        misplaced[edge] = _is_out_of_order(x[edge], place[edge], x[others], place[others], pictured[g.photo[edge]])
    return misplaced


def _is_out_of_order(x: float, place: float, others_x: np.ndarray, others_place: np.ndarray, pictured: int) -> bool:
    """Whether people stand in another order than the caption states.

    A place of nan is not stated. Such people count only against "left" or "right", and only when all of them are on the
    wrong side. `pictured` is how many people the caption shows, of whom the others may be only some.
    """
    own, theirs = (p - limits.NAMES * np.sign(p) for p in (place, others_place))  # these rise from left to right
    placed = ~np.isnan(theirs)
    if placed.any():
        return bool(((theirs[placed] - own) * (others_x[placed] - x) < 0).any())
    return abs(place) == 1 and len(others_x) >= max(pictured - 1, 1) and bool((place * (x - others_x) > 0).all())


def rows(problem: Problem, solution: Solution, proposed: Proposals) -> Iterator[pa.Table]:
    """Yield the rows of the table `proposals`, in blocks."""
    g, person = problem.graph, solution.resolution.person
    people = problem.people.select(["person_id", "person"]).combine_chunks()
    for start in range(0, len(proposed.edge) or 1, ROWS_AT_ONCE):
        some = slice(start, start + ROWS_AT_ONCE)
        face, slot, has_none = g.face[proposed.edge[some]], g.slot[proposed.edge[some]], proposed.runner_up[some] < 0
        second_slot = np.where(has_none, slot, g.slot[proposed.runner_up[some]])
        second = people.take(pa.array(person[second_slot], mask=has_none))
        facts = {
            "status": pa.array(STATUSES).take(proposed.status[some]),
            "confidence": proposed.confidence[some],
            "runner_up_id": _taken(problem.slots.select(["name_id"]), second_slot, has_none)["name_id"],
            "runner_up_person_id": second["person_id"],
            "runner_up": second["person"],
            "runner_up_confidence": pa.array(proposed.runner_up_confidence[some], mask=has_none),
            "face_share": proposed.face_share[some],
            "misplaced": proposed.misplaced[some],
        }
        faces = _taken(problem.faces.select(["face_id", "photo_id"]), face)
        mentions = _taken(problem.slots.select(["mention", "name_id"]), slot)
        yield _beside(faces, mentions, people.take(person[slot]), pa.table(facts))


def _taken(table: pa.Table, rows: np.ndarray, is_null: np.ndarray | None = None) -> pa.Table:
    """Take rows from a table chunk by chunk. Arrow's own `take` would first copy all chunks into one."""
    first = rows.min(initial=len(table))
    return table[first : rows.max(initial=0) + 1].take(pa.array(rows - first, mask=is_null))


def links(problem: Problem, solution: Solution) -> pa.Table:
    """Return the mentions that were resolved to a person with another spelling."""
    person = solution.resolution.person
    is_linked = person != problem.person
    mentions = problem.slots.select(["photo_id", "name_id", "written_id"]).filter(is_linked)
    people = problem.people.select(["person_id", "person"]).take(person[is_linked])
    return _beside(mentions, people, pa.table({"whole": solution.resolution.whole[is_linked]}))


def by_caption_alone(shard: Shard) -> tuple[np.ndarray, np.ndarray]:
    """Return two (edges,) flags: whether the caption, the layout and the decisions make the edge likely, and whether
    they make it clear.
    """
    unopposed = shard.prior() - elsewhere(shard.recurs) * (shard.priors & np.isnan(shard.listed))
    return shard.chances(unopposed) > 0.5, shard.chances(shard.caption_scores()) > 0.8


def _beside(*tables: pa.Table) -> pa.Table:
    return pa.table({name: table[name] for table in tables for name in table.column_names})
