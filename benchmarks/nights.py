"""Night after night: ingest's memory, a night with nothing new, and a query after a year of small nights."""

import os
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import generated, report
from cutline.jobs import flows_ready
from storage.archive import Archive, maintenance
from storage.subjects import runs
from tasks.naming.job import learn_kind
from tasks.naming.name import name_archive
from tasks.naming.settings import resolve_settings
from tasks.runner import Runner


def deliver(folder: Path, count: int) -> Path:
    """Thumbnails of nobody, each a different picture. Every tenth has a caption with a new name."""
    for n in range(count):
        path, exif = folder / str(n // 1000) / f"{n}.jpg", Image.Exif()
        path.parent.mkdir(parents=True, exist_ok=True)
        if n % 10 == 0:
            exif[0x010E] = f"Mayor {generated.name_of(n)} speaks at a news conference."
        Image.fromarray(np.random.default_rng(n).integers(256, size=(16, 16), dtype=np.uint8)).save(path, exif=exif)
    return folder


def first_night(source: Path, archive: Path) -> int:
    with flows_ready(False):
        from flows.ingest import ingest

        return ingest([source], archive).added


def walk(folder: str | Path) -> int:
    return sum(os.stat(os.path.join(at, name)).st_size for at, _, names in os.walk(folder) for name in names)  # noqa: PTH116, PTH118


def quiet_night(source: Path, archive: Path) -> tuple[float, float, float]:
    with flows_ready(False):
        from flows.nightly import nightly

        nightly([source], archive)
        night = report.seconds(lambda: nightly([source], archive), repeats=5)
    bare = report.seconds(lambda: walk(source), repeats=5)
    return night, bare, night / bare


def query_after(nights: int, folder: Path) -> tuple[int, float]:
    """The archive's files, and the time of a query for one person, when 100,000 faces came in so many nights."""
    archive, photos = Archive(folder), list(generated.photos(100_000))
    for night in range(nights):
        generated.add(archive, photos[len(photos) * night // nights : len(photos) * (night + 1) // nights])
        maintenance.compact(archive)
        if night >= nights - runs.NIGHTS_KEPT:  # an earlier night's run would be gone by now
            name_archive(
                archive, resolve_settings(archive), learn_kind(archive, "euclidean", "deep", {}, Runner()), nightly=True
            )
        maintenance.compact(archive, fan_in=maintenance.NIGHTLY_FAN_IN)
    query = "SELECT path, confidence FROM named_faces WHERE person = ?"
    return len(archive.catalogue().files), report.seconds(lambda: archive.table(query, generated.name_of(11)), 15)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch, peaks = Path(name), []
        for count in (1_000, 10_000):
            source, archive = deliver(scratch / f"wire-{count}", count), scratch / f"archive-{count}"
            peaks.append(report.alone(first_night, source, archive))
        report.table(["Photos ingested", "Peak, GB"], peaks)
        report.table(["Quiet night, s", "Bare walk, s", "Ratio"], [quiet_night(source, archive)])
        report.table(["Nights", "Files", "Query, s"], ((n, *query_after(n, scratch / str(n))) for n in (1, 365)))


if __name__ == "__main__":
    main()
