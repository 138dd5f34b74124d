"""Ingest's speed on re-cropped variants of a manifest's photos, against the usual dlib recipe on the same files."""

import csv
import importlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from joblib import cpu_count
from PIL import Image, ImageOps
from threadpoolctl import threadpool_limits

from benchmarks import recipe, report
from cutline.jobs import READING, flows_ready
from storage.archive import Archive
from storage.catalogue import Models
from storage.commit import commit
from tasks.ingest.plan import plan
from tasks.ingest.read import Job, read_batch
from tasks.ingest.store import Committer, Tally

PHOTOS = 2000
CUTLINE = [sys.executable, "-m", "cutline"]
QUERY = "SELECT x // 100, count(*) FROM faces GROUP BY 1 ORDER BY 1"
PLAIN_SQL = "import duckdb, sys; duckdb.execute(open('views.sql').read()); print(duckdb.sql(sys.argv[1]))"


def write_variants(source: Path, folder: Path) -> Path:
    with (source / "manifest.csv").open(encoding="utf-8") as file:
        rows = list(islice(cycle(csv.DictReader(file)), PHOTOS))
    for n, row in enumerate(rows):
        image = ImageOps.exif_transpose(Image.open(source / row["image"])).convert("RGB")
        margins = np.random.default_rng(n).uniform(0, 0.05, 4) * (image.size * 2)
        ImageOps.crop(image, tuple(margins.astype(int).tolist())).save(folder / f"{n}.jpg", quality=90)
    with (folder / "manifest.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [("image", "caption"), *((f"{n}.jpg", row["caption"]) for n, row in enumerate(rows))]
        )
    return folder / "manifest.csv"


def command(*arguments: object, cwd: Path | None = None, repeats: int = 1) -> float:
    words = list(map(str, arguments))
    return report.seconds(lambda: subprocess.run(words, cwd=cwd, check=True, capture_output=True), repeats)


def flow(manifest: Path, archive: Archive) -> float:
    with flows_ready(False, *READING):
        from flows.ingest import ingest

        return report.seconds(lambda: ingest([manifest], archive.folder))


def bare_loop(manifest: Path, archive: Archive) -> float:
    for module in READING:  # as the command does while Prefect starts
        importlib.import_module(module)
    start = time.perf_counter()
    with plan(archive, [str(manifest)], {}) as todo, ThreadPoolExecutor(cpu_count()) as pool, threadpool_limits(1):
        job = Job(str(archive.folder), Models("yunet", "dlib"), datetime.now(UTC))
        committer = Committer(archive, job, Tally.of(todo))
        for batch in pool.map(lambda items: read_batch(items, job), todo.arrivals(32)):
            committer.add(batch)
    return time.perf_counter() - start


def in_turns(manifest: Path) -> np.ndarray:
    """Seconds and peak memory of the flow on two cores, the flow on one, and the bare loop on two.

    Medians of three rounds, since a shared machine's speed drifts by more than these differ.
    """

    def once(work: Callable[[Path, Archive], float], cores: int) -> tuple[float, float]:
        with tempfile.TemporaryDirectory() as folder:
            return report.alone(work, manifest, Archive(folder), cores=cores)

    return np.median([[once(flow, 2), once(flow, 1), once(bare_loop, 2)] for _ in range(3)], axis=0)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        manifest = write_variants(report.data_folder(__doc__), scratch)
        whole, hog = Archive(scratch / "whole"), Archive(scratch / "hog")
        with commit(hog) as change:
            change.set(models=Models("hog", "dlib"))
        command(*CUTLINE, "ingest", scratch / "0.jpg", "--archive", scratch / "warm-up")
        start = time.perf_counter()
        found = recipe.count_faces(sorted(scratch.glob("*.jpg")))
        baseline = time.perf_counter() - start
        rows = [("The dlib recipe", PHOTOS / baseline, 1.0, found)]
        for label, archive in (("`cutline ingest`, YuNet", whole), ("`cutline ingest`, HOG", hog)):
            seconds = command(*CUTLINE, "ingest", manifest, "--archive", archive.folder)
            rows.append((label, PHOTOS / seconds, baseline / seconds, archive.catalogue().rows("faces")))
        report.table([f"{whole.catalogue().rows('pictures'):,} photos", "Photos a second", "Ratio", "Faces"], rows)

        (on_two, peak), (on_one, _), (looped, _) = in_turns(manifest)
        sql = command(*CUTLINE, "sql", QUERY, "--archive", whole.folder, repeats=9)
        plain = command(sys.executable, "-c", PLAIN_SQL, QUERY, cwd=whole.folder, repeats=9)
        pairs = {
            "The flow against a bare loop": (on_two, looped),
            "One core against two": (on_one, on_two),
            "`cutline sql` against a plain script": (sql, plain),
        }
        report.table(["", "Seconds", "Against", "Ratio"], ((label, a, b, a / b) for label, (a, b) in pairs.items()))
        start_up = command(*CUTLINE, "ingest", scratch / "0.jpg", "--archive", scratch / "single")
        report.table(["Ingest of one photo, s", "Peak of the flow, GB"], [(start_up, peak)])


if __name__ == "__main__":
    main()
