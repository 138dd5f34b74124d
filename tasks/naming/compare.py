"""Ranking runs without a truth file.

Some names in the captions are swapped for decoys, and the archive is named again with each run's settings. A decoy that
is given a face is a known mistake, so the decoys estimate the rate of mistakes on real names. Editors' decisions are
hidden during this naming, so that it can be scored against them too.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from storage.archive import Archive, index
from storage.archive.snapshot import Snapshot
from storage.disk.features import DEEP
from storage.errors import CutlineError
from storage.jobs import last_run
from storage.subjects import decisions, metrics, runs
from tasks.learning import registry
from tasks.learning.metric import Metric, features_for
from tasks.naming import scope
from tasks.naming.problem import Problem, load
from tasks.naming.proposals import propose
from tasks.naming.solve import solve
from tasks.workers import Workers, workers_for

SWAPPED = 0.2  # of the photos: enough to count, and few enough to leave people recognisable
ABSENT = 0.3  # the share of names whose person has no face in the photo, on the Yahoo photos
ENOUGH_DECISIONS, EQUAL_SAY = 50, 1000  # with the second number of decisions, they count as much as the decoys
DRAWS = 200


@dataclass(frozen=True)
class Ranked:
    run_id: str
    score: float  # an estimate of F1, good for comparing and not for quoting
    names_given: float  # the share of real names that got a face
    decoys_given: float
    editors_f1: float | None
    too_close_to: list[str]


def compare(archive: Archive, run_ids: list[str] | None = None) -> list[Ranked]:
    """Return the runs' scores, the best first. Without `run_ids`, compare every run whose metric still exists."""
    chosen = [runs.by_id(archive, run_id) for run_id in dict.fromkeys(run_ids)] if run_ids else _usable(archive)
    with archive.job("compare"), workers_for(archive) as workers:
        snapshot = Snapshot(archive)
        everything = scope.everything(last_run.digests(snapshot, DEEP))
        problem = load(snapshot, everything, index.of_faces(snapshot), workers, decided=False)
        if not chosen or len(problem.people) < 20:
            raise CutlineError("To compare, it takes a run and at least 20 named people. Ingest more, and name them.")
        answers = {answer.face_id: answer.person_id for answer in decisions.on_faces(archive)}
        answers = answers if len(answers) >= ENOUGH_DECISIONS else {}
        trial = _Trial(archive, problem, workers, answers)
        counts = {run.run_id: trial.counts(run) for run in chosen}
    # A bootstrap over the photos, with the same draws for every run, shows which differences are more than chance.
    rng = np.random.default_rng(0)
    photos = len(problem.graph.faces)
    blocks = rng.integers(500, size=photos)
    sums = {run_id: np.array([np.bincount(blocks, row, 500) for row in rows]) for run_id, rows in counts.items()}
    weights = np.column_stack([np.ones(500), rng.poisson(size=(500, DRAWS))])
    figures = {run_id: _figures(rows @ weights, len(answers)) for run_id, rows in sums.items()}
    ranked = []
    for run_id, (score, *_) in figures.items():
        gaps = {other: score - theirs[0] for other, theirs in figures.items() if other != run_id}
        close = [other for other, gap in gaps.items() if abs(gap[0]) <= 2 * gap[1:].std()]
        whole = figures[run_id][:, 0].round(4).tolist()
        ranked.append(Ranked(run_id, whole[0], whole[1], whole[2], whole[3] if answers else None, close))
    return sorted(ranked, key=lambda run: -run.score)


def _usable(archive: Archive) -> list[runs.Run]:
    usable = {metric.metric_id for metric in metrics.listing(archive) if registry.applies(archive, metric)}
    return [run for run in runs.listing(archive) if run.metric_id in usable]


class _Trial:
    def __init__(self, archive: Archive, problem: Problem, workers: Workers, answers: dict[str, str | None]) -> None:
        g, rng = problem.graph, np.random.default_rng(0)
        face_ids = problem.faces["face_id"]
        answer = pc.index_in(face_ids, pa.array(answers, pa.string())).fill_null(-1).to_numpy()
        said = pc.index_in(pa.array([*answers.values(), None], pa.string()), problem.people["person_id"])
        self._decided, self._said = answer >= 0, said.fill_null(-1).to_numpy()[answer]
        self._true_names = np.array([bool(person) for person in [*answers.values(), None]])[answer]
        # One name of a photo is replaced by the name of a random other slot, so that decoys are as famous as real
        # names.
        free = (rng.random(len(g.faces)) < SWAPPED) & (np.bincount(g.face_photo, self._decided) == 0)
        slots = (g.first_slot + rng.integers(g.slots))[free]
        others = rng.integers(len(problem.person), size=len(slots))
        fresh = ~g.has_slot_for(problem.person, g.slot_photo[slots], problem.person[others])
        source = np.arange(len(problem.person))
        source[slots[fresh]] = others[fresh]
        caption = replace(
            problem.caption, one_word=problem.caption.one_word[source], surname=problem.caption.surname[source]
        )
        around = replace(problem.neighbourhood, one_word=caption.one_word, surname=caption.surname)
        self._problem = replace(problem, person=problem.person[source], caption=caption, neighbourhood=around)
        self._decoy = source != np.arange(len(source))
        self._untouched = ~free[g.slot_photo]
        self._archive, self._workers = archive, workers

    def counts(self, run: runs.Run) -> np.ndarray:
        """Return (6, photos) counts: real names, real names given a face, decoys, decoys given a face, and the
        numerator and denominator of the F1 against editors' decisions.
        """
        problem, g = self._problem, self._problem.graph
        registry.by_id(self._archive, run.metric_id, None)
        metric = Metric.load(self._archive, run.metric_id)
        features = features_for(self._archive, run.metric_id)
        faces = problem.embedded(self._archive, metric, features)
        solution = solve(problem, faces, run.method, run.priors, self._workers)
        proposed = propose(problem, solution, run.min_confidence)
        edges = proposed.edge[proposed.is_given]
        given = np.zeros(len(problem.person), bool)
        person = np.full(len(g.face_photo), -2)
        given[g.slot[edges]], person[g.face[edges]] = True, solution.resolution.person[g.slot[edges]]
        of_slots = (self._untouched, self._untouched & given, self._decoy, self._decoy & given)
        of_faces = (1.0 * (self._decided & (person >= 0)) + self._true_names, 2.0 * (person == self._said))
        return np.array(
            [*(np.bincount(g.slot_photo, x) for x in of_slots), *(np.bincount(g.face_photo, x) for x in of_faces)]
        )


def _figures(sums: np.ndarray, decided: int) -> np.ndarray:
    """Return (4, draws): the score and its components."""
    names, decoys, editors = sums[1::2] / np.maximum(sums[::2], 1)
    right = names - ABSENT * decoys  # an absent person's name is given as often as a decoy is
    say = decided / (decided + EQUAL_SAY)
    return np.array([(1 - say) * 2 * right / (names + 1 - ABSENT) + say * editors, names, decoys, editors])


def draw(ranked: list[Ranked], labels: dict[str, str], path: Path) -> None:
    from matplotlib.figure import Figure

    from tasks.naming.evaluate import save

    figure = Figure(figsize=(7, 1.2 + 0.3 * len(ranked)), layout="constrained")
    axes = figure.subplots()
    leading = {ranked[0].run_id, *ranked[0].too_close_to}
    colours = ["tab:blue" if run.run_id in leading else "tab:gray" for run in ranked]
    axes.scatter([run.score for run in ranked], [labels[run.run_id] for run in ranked], c=colours)
    axes.set(xlabel="Score. Blue: the best, and those too close to it to call")
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    save(figure, path)
