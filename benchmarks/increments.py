"""A night against a full run: 2,000 photos added to a million generated faces, and six nights of the Yahoo photos."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks import generated, report, scale
from benchmarks.labelled import Yahoo
from storage.archive import Archive
from storage.subjects import photo_batches, runs
from tasks.naming.job import FULL_EVERY, make_nightly_run
from tasks.runner import Runner

YAHOO_NIGHT = 40  # photos


def night(archive: Archive, full: bool) -> tuple[float, float]:
    """Its seconds, and the megabytes of its run."""
    seconds = report.seconds(lambda: make_nightly_run(archive, Runner(), full=full))
    catalogue = archive.catalogue()
    return seconds, sum(file.size for file in catalogue.files if file.tag == catalogue.settings.current_run) / 2**20


def agreement(archive: Archive, among: Callable[[str], bool] = bool) -> float:
    """Of the faces that either of the last two runs names, the share that both name alike."""
    rows = archive.table(
        """WITH last AS (SELECT run_id FROM runs ORDER BY created_at DESC LIMIT 2)
        SELECT photo_id, count(*) = 2 AND count(DISTINCT person_id) = 1 AS alike
        FROM assignments SEMI JOIN last USING (run_id) GROUP BY photo_id, face_id"""
    )
    return float(np.mean([row["alike"] for row in rows.to_pylist() if among(row["photo_id"])]))


def at_scale(folder: Path) -> None:
    archive = scale.named(scale.MILLION, folder)
    generated.Agency(scale.MILLION).deliver(archive, 2000)
    new = set(archive.values("SELECT photo_id FROM photos ORDER BY ingested_at DESC LIMIT 2000"))
    part, full = (np.array(report.alone(night, archive, full)[0]) for full in (False, True))
    report.table(["", "Seconds", "MB stored"], [("A night", *part), ("A full run", *full), ("Ratio", *part / full)])
    report.table(
        ["Names that agree", "In the new photos"], [(f"{agreement(archive):.4f}", agreement(archive, new.__contains__))]
    )


def on_real_photos(yahoo: Yahoo) -> None:
    """As many nights as may follow a full run."""
    added = sorted(yahoo.draw(1, YAHOO_NIGHT * (FULL_EVERY - 1), 0))
    with yahoo.part(set(yahoo.photo_ids) - set(added)) as archive:
        make_nightly_run(archive, Runner())
        for some in np.array_split(added, FULL_EVERY - 1):
            photo_batches.add(archive, yahoo.batch_of(set(some)), archive.settings().models)
            make_nightly_run(archive, Runner())
        layers = len(archive.catalogue().layers_of(archive.settings().current_run))
        last = archive.settings().current_run, make_nightly_run(archive, Runner(), full=True)
        scores = [yahoo.figures(runs.names(archive, run_id))["f1"] for run_id in last]
        row = layers - 1, agreement(archive), agreement(archive, set(added).__contains__), *scores
        report.table(["Nights", "Names that agree", "In the new photos", "F1", "A full run's F1"], [row])


def main() -> None:
    on_real_photos(Yahoo(report.data_folder(__doc__)))
    with tempfile.TemporaryDirectory(dir=report.CACHE) as scratch:
        at_scale(Path(scratch, "archive"))


if __name__ == "__main__":
    main()
