"""Full runs on generated archives, each in a process of its own; then on one Dask worker and on two."""

import argparse
import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks import generated, report
from storage.archive import Archive
from tasks.naming.job import learn_kind, make_run
from tasks.naming.settings import resolve_settings
from tasks.runner import Runner

MILLION = 1_000_000


def fill(archive: Archive, faces: int) -> None:
    generated.Agency(faces).fill(archive)
    learn_kind(archive, "euclidean", "deep", {}, Runner())


def name(archive: Archive, dask: str | None = None) -> float:
    settings = resolve_settings(archive, metric="euclidean")
    return report.seconds(lambda: make_run(archive, settings, Runner(dask), relearn=False))


def unnamed(faces: int) -> Path:
    """The folder of a generated archive that has no run and no index. It is made once, and kept in the cache."""
    archive = Archive(report.CACHE / f"unnamed-{faces}")
    if not archive.settings().metrics_made:
        shutil.rmtree(archive.folder, ignore_errors=True)
        report.alone(fill, archive, faces)
    return archive.folder


def measured(faces: int) -> tuple[object, ...]:
    """It leaves the named archive in the cache, for the other benchmarks."""
    shutil.rmtree(folder := report.CACHE / f"generated-{faces}", ignore_errors=True)
    archive = Archive(shutil.copytree(unnamed(faces), folder, copy_function=os.link))
    seconds, peak = report.alone(name, archive)
    archive.fill_cache()  # as a job does when it ends
    return f"{faces:,}", seconds, seconds * MILLION / faces, peak, report.size(folder) / 2**30


def named(faces: int, folder: Path) -> Archive:
    """A copy of the archive of so many faces, with one full run."""
    cached = Archive(report.CACHE / f"generated-{faces}")
    if not cached.settings().current_run:
        measured(faces)
    return Archive(shutil.copytree(cached.folder, folder, copy_function=os.link))  # no file is ever edited


@contextlib.contextmanager
def dask(workers: int) -> Iterator[str]:
    """The address of a cluster of one-core workers that have imported Cutline, as those of a lasting cluster have."""
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "preload": ["tasks.naming.name", "faiss"]}
    with LocalCluster(n_workers=workers, threads_per_worker=1, **options) as cluster:
        yield cluster.scheduler_address


def on_dask(faces: int) -> None:
    """With the index that an ingest leaves."""
    rows = []
    for workers in (1, 2):
        with report.scratch() as folder, dask(workers) as address:
            archive = named(faces, folder / "archive")
            seconds, _ = report.alone(name, archive, address)
            [differing] = archive.values(
                "SELECT count(*) FROM (SELECT 1 FROM assignments GROUP BY face_id, person_id HAVING count(*) < 2)"
            )
        rows.append((workers, seconds, (rows[0][1] if rows else seconds) / seconds, differing))
    report.table(["Dask workers", "Seconds", "Ratio", "Names that differ from a local run's"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", type=int, nargs="*", default=[MILLION // 2, 5 * MILLION])
    sizes = parser.parse_args().faces
    report.table(["Faces", "Naming, s", "For each million, s", "Its peak, GB", "Disk, GB"], map(measured, sizes))
    on_dask(sizes[0])


if __name__ == "__main__":
    main()
