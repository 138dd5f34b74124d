"""Making a run: select the photos, load them, solve them, and store the result."""

from collections.abc import Iterable

import pyarrow as pa

from storage.archive import Archive, index
from storage.archive.snapshot import Snapshot
from storage.disk.features import DEEP
from storage.jobs import last_run, naming_input
from storage.subjects import runs
from tasks.choices import METHOD, MIN_CONFIDENCE
from tasks.learning.kinds.plain import euclidean
from tasks.learning.metric import Metric, features_for
from tasks.learning.training_data import TrainingData
from tasks.naming import proposals, questions, scope, unnamed
from tasks.naming.problem import Problem, load
from tasks.naming.scope import Scope
from tasks.naming.solve import Solution, solve
from tasks.workers import Workers, workers_for


def name_archive(
    archive: Archive,
    naming: runs.NamingSettings,
    metric_id: str,
    *,
    nightly: bool = False,
    trial: bool = False,
    last: runs.Run | None = None,
    dask: str | None = None,
) -> str:
    """Make a run and return its id. If the `last` run is given, only what has changed since is named again."""
    runs.keep_earlier_ids(archive)
    snapshot = Snapshot(archive)
    features = features_for(archive, metric_id)
    searcher = index.of_faces(snapshot, in_one_part=not last)
    digests = last_run.digests(snapshot, naming.features)
    with workers_for(archive, dask) as workers:
        selected = scope.since(snapshot, last, digests, searcher, workers) if last else scope.everything(digests)
        problem = load(snapshot, selected, searcher, workers)
        faces = problem.embedded(snapshot, Metric.load(snapshot, metric_id), features)
        fitted = runs.fitted(snapshot, selected.builds_on.run_id) if selected.builds_on else None
        solution = solve(problem, faces, naming.method, naming.priors, workers, fitted)
        results = _results(snapshot, selected, problem, solution, naming.min_confidence, workers)
        results["digests"] = [digests]
        stored = {table: map(selected.kept_rows, parts) for table, parts in results.items()}
        origin = runs.origin(snapshot, metric_id, nightly, selected.builds_on)
        return runs.add(archive, snapshot, naming, origin, stored, selected.stored, solution.fitted, trial=trial)


def _results(
    archive: Archive,
    selected: Scope,
    problem: Problem,
    solution: Solution,
    threshold: float,
    workers: Workers,
) -> dict[str, Iterable[pa.Table]]:
    """Return the rows of each of a run's tables. The largest tables are generated while they are written."""
    proposed = proposals.propose(problem, solution, threshold)
    links = proposals.links(problem, solution)
    names = unnamed.FaceNames.of(problem, solution, proposed)
    is_likely, is_clear = solution.photos.map(proposals.by_caption_alone, solution.naming)
    mentioned = naming_input.people_in(archive, selected.solved, links)
    return {
        "proposals": proposals.rows(problem, solution, proposed),
        "links": [links],
        "lookalikes": unnamed.lookalike_rows(problem, solution, names, is_likely),
        "duplicates": [questions.duplicates(mentioned, names, problem.nearest, workers)],
        "namesakes": [questions.namesakes(problem, solution, is_clear, workers)],
        "groups": [unnamed.group_rows(problem, selected, names, workers)],
    }


def names_by_cosine(archive: Archive, dask: str | None = None) -> pa.Table:
    """Return the face_id, person_id and person of the names that a run with the cosine would give.

    Nothing is stored.
    """
    snapshot = Snapshot(archive)
    cosine = euclidean(TrainingData(archive, DEEP))
    searcher = index.of_faces(snapshot, in_one_part=True)
    everything = scope.everything(last_run.digests(snapshot, DEEP))
    with workers_for(archive, dask) as workers:
        problem = load(snapshot, everything, searcher, workers)
        solution = solve(problem, problem.embedded(snapshot, cosine, DEEP), METHOD, True, workers)
        proposed = proposals.propose(problem, solution, MIN_CONFIDENCE)
        rows = (part.select(["face_id", "person_id", "person"]) for part in proposals.rows(problem, solution, proposed))
        return pa.concat_tables(rows).filter(proposed.is_given)
