"""Naming an archive's faces: the sweeps, the merging of spellings, and the rows of a run."""

import numpy as np
import pyarrow as pa

from gmsl.naming.appearance import Embedded
from gmsl.naming.doubt import doubted
from gmsl.naming.graph import first_best
from gmsl.naming.sweeps import PUBLISHED, Naming, Parts
from storage import runs
from storage.archive import Archive
from tasks.learning.metric import Metric
from tasks.naming.people import resolve
from tasks.naming.problem import Problem, read_problem

FIRST_ROUNDS, ROUNDS = 6, 9


def name_archive(archive: Archive, recipe: runs.Recipe, metric_id: str, nightly: bool) -> str:
    """Make a run and give its id."""
    inputs = runs.inputs(archive)  # taken first: should an editor decide meanwhile, the next night sees a change
    problem = read_problem(archive)
    faces = Metric.load(archive, metric_id).embed(archive, recipe.features, problem.faces["face_id"])
    parts = Parts() if recipe.priors else PUBLISHED
    proposals, links = name_faces(problem, faces, recipe.method, parts, recipe.min_confidence)
    return runs.add(archive, recipe, runs.Origin(metric_id, nightly, problem.last_decision, inputs), proposals, links)


def name_faces(
    problem: Problem, faces: Embedded, method: str, parts: Parts, min_confidence: float
) -> tuple[pa.Table, pa.Table]:
    """Rows of `proposals` and of `links`, but for their run_id."""
    naming = Naming(method, problem.graph, faces, problem.layout, problem.wording, parts)
    person, repeat = problem.person, np.zeros(len(problem.person), bool)
    naming.sweep(person, problem.settled(person), FIRST_ROUNDS)
    model = person
    if parts.people:
        resolution = resolve(problem, naming)
        person, model, repeat = resolution.person, resolution.model, resolution.repeat
    naming.sweep(model, np.where(repeat[problem.graph.slot], -1, problem.settled(person)), ROUNDS)
    linked = np.flatnonzero(person != problem.person)
    links = _beside(problem.slots.select(["photo_id", "name_id"]).take(linked), _people(problem, person[linked]))
    return _proposals(problem, naming, person, repeat, min_confidence), links


def _proposals(problem: Problem, naming: Naming, person: np.ndarray, repeat: np.ndarray, threshold: float) -> pa.Table:
    g, settled, prior = problem.graph, naming.settled, naming.prior_scores
    chances = naming.chances(prior + naming.evidence)
    if naming.parts.doubt:
        chances = doubted(naming, chances)
    # The assignment with the most names expected to be right; in the published form, the last sweep's.
    edges = np.flatnonzero(g.best(chances - 1e-3) if naming.parts.soft else naming.posterior > 0)
    status = np.where(settled[edges] > 0, "settled", np.where(chances[edges] >= threshold, "given", "doubtful"))
    confidence = chances[edges]
    if len(decided := np.r_[problem.pins[:, 0], problem.nobody]):
        unasked = g.marginals(np.where(repeat[g.slot], -np.inf, prior + naming.evidence))
        fallbacks = np.flatnonzero(np.isin(g.face, decided) & (unasked >= max(threshold, 0.5)))
        fallbacks = fallbacks[problem.slots["name_id"].take(g.slot[fallbacks]).is_valid().to_numpy()]
        edges, status = np.r_[edges, fallbacks], np.r_[status, ["fallback"] * len(fallbacks)]
        confidence = np.r_[confidence, unasked[fallbacks]]
    others = chances.copy()
    others[edges] = 0
    runner_up = first_best(g.face, others)[g.face[edges]]
    none = others[runner_up] < 0.005
    second = problem.people.take(pa.array(person[g.slot[runner_up]], mask=none))
    expected = naming.chances(prior)
    facts = {
        "status": pa.array(status, pa.string()),
        "confidence": np.where(status == "settled", 1, confidence.round(4).clip(max=0.9999)),
        "runner_up_id": problem.slots["name_id"].take(pa.array(g.slot[runner_up], mask=none)),
        "runner_up_person_id": second["person_id"],
        "runner_up": second["person"],
        "runner_up_confidence": pa.array(others[runner_up].round(4), mask=none),
        "face_share": _face_share(confidence, expected[edges], g.slots[g.photo[edges]]),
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


def _face_share(confidence: np.ndarray, expected: np.ndarray, names: np.ndarray) -> np.ndarray:
    """Of the log-odds gained over a blind guess, the part that the faces added to the caption and layout."""

    def odds(p: np.ndarray) -> np.ndarray:
        return np.log((p + 1e-3) / (1 - p + 1e-3))

    face, caption = ((odds(confidence) - odds(expected)).clip(0), (odds(expected) - odds(1 / (names + 1))).clip(0))
    return (face / np.maximum(face + caption, 1e-3)).round(2)


def _misplaced(problem: Problem, naming: Naming) -> np.ndarray:
    """(edges,) true where the faces, asked without the places, put a person somewhere else."""
    g, prior = problem.graph, naming.prior
    if not prior["out of place"].any():
        return np.zeros(len(g), bool)
    by_faces = naming.chances(prior(without=("in its place", "out of place")) + naming.evidence)
    sure = (by_faces > 0.9) & ((naming.evidence > 2) | (naming.settled > 0))
    # Only where another face does stand in that place: else the detector may just have missed someone.
    elsewhere = g.per_slot(prior["in its place"] > 0)[g.slot] > 0
    return sure & (prior["out of place"] >= 1) & elsewhere


def _usefulness(
    problem: Problem, naming: Naming, chances: np.ndarray, edges: np.ndarray, status: np.ndarray
) -> np.ndarray:
    """The chance that the face's present state is wrong, times what an answer would settle besides."""
    g = problem.graph
    wrong = np.where(status == "given", 1 - chances[edges], g.per_face(chances)[g.face[edges]])
    wrong *= np.isin(status, ["given", "doubtful"])
    photo, person = g.photo[edges], naming.person[g.slot[edges]]
    in_photo, of_person = (np.bincount(of, wrong)[of] - wrong for of in (photo, person))
    usefulness = (
        wrong * problem.layout.quality[g.face[edges]] * (1 + np.minimum(in_photo, 1.5) + 0.3 * np.log1p(of_person))
    )
    # One answer settles most of a photo, so its other faces can wait.
    order = np.argsort(photo, kind="stable")
    leading = np.zeros(len(edges), bool)
    leading[order[first_best(photo[order], usefulness[order])]] = True
    return np.where(leading, usefulness, usefulness / 3)


def _people(problem: Problem, rows: np.ndarray) -> pa.Table:
    return problem.people.select(["person_id", "person"]).take(rows)


def _beside(*tables: pa.Table) -> pa.Table:
    return pa.table({name: table[name] for table in tables for name in table.column_names})
