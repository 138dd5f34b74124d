"""A solution, as the rows of a run."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gmsl.naming.graph import first_best
from gmsl.naming.neighbours import elsewhere
from gmsl.naming.sweeps import Naming
from tasks import limits
from tasks.naming.problem import Problem
from tasks.naming.solve import Solution


def links(problem: Problem, solution: Solution) -> pa.Table:
    """The mentions that are someone else's spelling."""
    person = solution.resolution.person
    linked = np.flatnonzero(person != problem.person)
    mentions = problem.slots.select(["photo_id", "name_id", "written_id"]).take(linked)
    return _beside(mentions, _people(problem, person[linked]), pa.table({"whole": solution.resolution.whole[linked]}))


def with_displaced(problem: Problem, solution: Solution, lookalikes: pa.Table) -> pa.Table:
    """Adds `instead_of`: the name that the caption alone would give a lookalike's face, if no other face took it."""
    g, naming = problem.graph, solution.naming
    counted = naming.scene.parts.elsewhere & np.isnan(naming.listed)
    by_caption = naming.chances(naming.prior() - elsewhere(naming.recurs) * counted)
    untaken = (g.per_slot(solution.chances) < 0.5) & ~problem.wording.one_word
    edges = np.flatnonzero((by_caption > 0.5) & untaken[g.slot])
    found = pc.index_in(lookalikes["face_id"], problem.faces["face_id"].take(g.face[edges]).combine_chunks())
    return lookalikes.append_column("instead_of", problem.slots["name_id"].take(g.slot[edges]).take(found))


def rows(problem: Problem, solution: Solution, threshold: float) -> pa.Table:
    """Each face's likeliest name, and for a settled face the name that an undo would show."""
    g, naming, chances, edges = problem.graph, solution.naming, solution.chances, solution.chosen()
    settled, person, repeat = naming.settled, solution.resolution.person, solution.resolution.repeat
    prior = naming.prior()
    status = np.where(settled[edges] > 0, "settled", np.where(chances[edges] >= threshold, "given", "doubtful"))
    confidence = chances[edges]
    if len(decided := np.r_[problem.pins[:, 0], problem.nobody]):
        unasked = g.marginals(np.where(repeat[g.slot], -np.inf, prior - naming.anchors + naming.evidence))
        fallbacks = first_best(g.face, unasked)[np.unique(decided)]
        fallbacks = fallbacks[problem.slots["name_id"].take(g.slot[fallbacks]).is_valid().to_numpy()]
        unanswered = np.where(unasked[fallbacks] >= max(threshold, 0.5), "fallback", "doubtful")
        edges, status = np.r_[edges, fallbacks], np.r_[status, unanswered]
        confidence = np.r_[confidence, unasked[fallbacks]]
    others = chances.copy()
    others[edges] = 0
    runner_up = first_best(g.face, others)[g.face[edges]]
    none = others[runner_up] < 0.005
    second = problem.people.take(pa.array(person[g.slot[runner_up]], mask=none))
    expected, with_faces = naming.chances(prior), naming.chances(prior + naming.evidence)
    facts = {
        "status": pa.array(status, pa.string()),
        "confidence": np.where(status == "settled", 1, confidence.round(4).clip(max=0.9999)),
        "runner_up_id": problem.slots["name_id"].take(pa.array(g.slot[runner_up], mask=none)),
        "runner_up_person_id": second["person_id"],
        "runner_up": second["person"],
        "runner_up_confidence": pa.array(others[runner_up].round(4), mask=none),
        "face_share": _face_share(with_faces[edges], expected[edges], g.slots[g.photo[edges]]),
        "misplaced": _misplaced(problem, naming)[edges],
        "usefulness": _usefulness(problem, naming, chances, edges, status),
    }
    slots = problem.slots.select(["mention", "name_id"]).take(g.slot[edges])
    return _beside(
        problem.faces.select(["face_id", "photo_id"]).take(g.face[edges]),
        slots,
        _people(problem, person[g.slot[edges]]),
        pa.table(facts),
    )


def _face_share(with_faces: np.ndarray, expected: np.ndarray, names: np.ndarray) -> np.ndarray:
    """Of the log-odds gained over a blind guess, the part that the faces added to the caption and layout."""

    def odds(p: np.ndarray) -> np.ndarray:
        return np.log((p + 1e-3) / (1 - p + 1e-3))

    face, caption = ((odds(with_faces) - odds(expected)).clip(0), (odds(expected) - odds(1 / (names + 1))).clip(0))
    return (face / np.maximum(face + caption, 1e-3)).round(2)


def _misplaced(problem: Problem, naming: Naming) -> np.ndarray:
    """(edges,) true where the faces, asked without the places, put a person somewhere else."""
    g, cues = problem.graph, naming.scene.cues
    if not cues["out of place"].any():
        return np.zeros(len(g), bool)
    by_faces = naming.chances(naming.prior(without=("in its place", "out of place")) + naming.evidence)
    sure = (by_faces > 0.9) & ((naming.evidence > 2) | (naming.settled > 0))
    suspects = np.flatnonzero(sure & (cues["out of place"] >= 1))
    # A bystander can push anyone from their place. So the order of the named people themselves must be wrong.
    known = np.flatnonzero((by_faces > 0.9) | (naming.posterior > 0.9))
    x, place = problem.layout.x[g.face], problem.wording.place[g.slot]
    pictured = np.bincount(g.slot_photo, problem.wording.pictured >= 0.5)
    misplaced = np.zeros(len(g), bool)
    for edge in suspects:
        others = known[slice(*np.searchsorted(g.photo[known], g.photo[edge] + np.arange(2)))]
        others = others[(g.slot[others] != g.slot[edge]) & (g.face[others] != g.face[edge])]
        misplaced[edge] = _is_out_of_order(x[edge], place[edge], x[others], place[others], pictured[g.photo[edge]])
    return misplaced


def _is_out_of_order(x: float, place: float, others_x: np.ndarray, others_place: np.ndarray, pictured: int) -> bool:
    """A place of nan is not stated. Those count only against "left" or "right", when all are on the wrong side.

    `pictured` is how many people the caption shows, of whom the others may be only some.
    """
    own, theirs = (p - limits.NAMES * np.sign(p) for p in (place, others_place))  # these rise from left to right
    placed = ~np.isnan(theirs)
    if placed.any():
        return bool(((theirs[placed] - own) * (others_x[placed] - x) < 0).any())
    return abs(place) == 1 and len(others_x) >= max(pictured - 1, 1) and bool((place * (x - others_x) > 0).all())


def _usefulness(
    problem: Problem, naming: Naming, chances: np.ndarray, edges: np.ndarray, status: np.ndarray
) -> np.ndarray:
    """The chance that the face's present state is wrong, times what an answer would settle besides."""
    g = problem.graph
    is_open = ~np.isin(np.arange(len(g.face_photo)), np.r_[problem.pins[:, 0], problem.nobody])
    wrong = np.where(status == "given", 1 - chances[edges], g.per_face(chances)[g.face[edges]])
    wrong *= is_open[g.face[edges]]
    photo, person = g.photo[edges], naming.person[g.slot[edges]]
    in_photo, of_person = (np.bincount(of, wrong)[of] - wrong for of in (photo, person))
    usefulness = (
        wrong * problem.layout.quality[g.face[edges]] * (1 + np.minimum(in_photo, 1.5) + 0.3 * np.log1p(of_person))
    )
    # One answer settles most of a photo, so its other faces can wait.
    order = np.argsort(photo, kind="stable")
    leading = np.zeros(len(edges), bool)
    leading[order[first_best(photo[order], usefulness[order])]] = True
    # A face whose answer is undone is asked about first.
    return np.where(is_open[g.face[edges]], np.where(leading, usefulness, usefulness / 3), 100)


def _people(problem: Problem, rows: np.ndarray) -> pa.Table:
    return problem.people.select(["person_id", "person"]).take(rows)


def _beside(*tables: pa.Table) -> pa.Table:
    return pa.table({name: table[name] for table in tables for name in table.column_names})
