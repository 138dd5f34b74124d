"""Naming on the Yahoo News photos: each method and metric, what each part adds, and the merges of spellings."""

import tempfile
from dataclasses import fields, replace
from pathlib import Path
from typing import get_args

from benchmarks import report, yahoo_editor
from cutline.jobs import flows_ready
from gmsl.naming.sweeps import PUBLISHED, Parts
from storage.archive import Archive
from tasks import choices
from tasks.learning import metric
from tasks.naming import evaluate
from tasks.naming.name import name_faces
from tasks.naming.problem import read_problem

FIGURES = ["Precision", "Recall", "F1", "Recall at 95%", "Calibration error", "Unjudged"]
METHODS, LEAST = get_args(choices.Method), choices.MIN_CONFIDENCE
MERGES = """
SELECT person, string_agg(mention || ' (' || n || ')', ', ' ORDER BY n DESC, mention) AS spellings
FROM (SELECT person_id, person, mention, count(*) AS n FROM mentions WHERE lower(mention) <> lower(person) GROUP BY ALL)
GROUP BY person_id, person ORDER BY sum(n) DESC, person LIMIT 30"""


def measure(archive: Archive, folder: Path) -> None:
    from flows.ingest import ingest
    from flows.learn import learn
    from flows.name import name

    ingesting = report.seconds(lambda: ingest([folder / "manifest.csv"], archive.folder))
    ids = {kind: learn(kind, "deep", archive.folder) for kind in get_args(choices.Kind)}
    default = ids[choices.KIND["deep"]]
    renaming = report.seconds(lambda: name(metric=default, archive=archive.folder), repeats=3)
    report.table(["Ingest, s", "Renaming, s", "Share"], [(ingesting, renaming, renaming / ingesting)])
    report.table(["Person", "Other spellings (mentions)"], (row.values() for row in archive.rows(MERGES)))

    truth, problem = evaluate.read_truth(archive, folder / "truth.csv"), read_problem(archive)

    def figures(method: str, metric_id: str, parts: Parts, features: str = "deep", least: float = LEAST) -> list[float]:
        faces = metric.load(archive, metric_id).embed(archive, features, problem.faces["face_id"])
        proposals, _ = name_faces(problem, faces, method, parts, least)
        names = archive.table("FROM made JOIN faces USING (face_id, photo_id) WHERE status = 'given'", made=proposals)
        return list(evaluate.score_names(names.to_pylist(), truth).figures().values())

    rows = [(method, kind, *figures(method, ids[kind], Parts())) for method in METHODS for kind in ids]
    report.table(["Method", "Metric", *FIGURES], rows)
    without = {part.name: replace(Parts(), **{part.name: False}) for part in fields(Parts)}
    report.table(["Without", *FIGURES], ([part, *figures("em", default, parts)] for part, parts in without.items()))
    report.table(["No priors", *FIGURES], ([method, *figures(method, default, PUBLISHED)] for method in METHODS))
    curve = [
        (str(least), *figures("em", default, Parts(), least=least)[:3])
        for least in (0.3, 0.5, LEAST, 0.7, 0.8, 0.9, 0.95, 0.99)
    ]
    report.table(["Least confidence", *FIGURES[:3]], curve)
    for features in ("sift", "lbp"):
        learned = {kind: learn(kind, features, archive.folder) for kind in ("pca", "ldml", "mildml", "gmsl")}
        rows = [(kind, *figures("hungarian", metric_id, PUBLISHED, features)) for kind, metric_id in learned.items()]
        report.table([f"{features}, hungarian, no priors", *FIGURES], rows)
    yahoo_editor.measure(archive, truth, default)


def main() -> None:
    folder = report.data_folder(__doc__)
    with tempfile.TemporaryDirectory() as scratch, flows_ready(False, "tasks.ingest.read", "tasks.naming.name"):
        measure(Archive(scratch), folder)


if __name__ == "__main__":
    main()
