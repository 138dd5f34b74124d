"""Learning and naming on generated archives of so many faces, each step in a process of its own."""

import argparse
import os
import shutil
from pathlib import Path

from benchmarks import generated, report
from storage.archive import Archive
from tasks.learning.learn import learn_metric
from tasks.learning.register import recipe
from tasks.naming.job import make_run
from tasks.runner import Runner

MILLION = 1_000_000


def fill(archive: Archive, faces: int) -> None:
    generated.Agency(faces).fill(archive)


def learn(archive: Archive) -> float:
    return report.seconds(lambda: learn_metric(archive, "euclidean", "deep"))


def name(archive: Archive) -> float:
    return report.seconds(lambda: make_run(archive, recipe(archive), Runner(), relearn=False))


def measured(faces: int) -> tuple[object, ...]:
    """It leaves the archive in the cache, for the other benchmarks."""
    shutil.rmtree(folder := report.CACHE / f"generated-{faces}", ignore_errors=True)
    report.alone(fill, archive := Archive(folder), faces)
    learning, (seconds, peak) = report.alone(learn, archive), report.alone(name, archive)
    return f"{faces:,}", *learning, seconds, seconds * MILLION / faces, peak, report.size(folder) / 2**30


def named(faces: int, folder: Path) -> Archive:
    """A copy of the archive of so many faces, with one full run."""
    cached = Archive(report.CACHE / f"generated-{faces}")
    if not cached.settings().current_run:
        measured(faces)
    return Archive(shutil.copytree(cached.folder, folder, copy_function=os.link))  # no file is ever edited


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", type=int, nargs="*", default=[MILLION, 5 * MILLION])
    headers = ["Faces", "Learning, s", "Its peak, GB", "Naming, s", "For each million, s", "Its peak, GB", "Disk, GB"]
    report.table(headers, map(measured, parser.parse_args().faces))


if __name__ == "__main__":
    main()
