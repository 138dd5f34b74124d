"""`cutline ingest` on a folder of agency photos and on large originals, start-up included, against the dlib recipe."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import recipe, report, scale
from storage.archive import Archive

CUTLINE = [sys.executable, "-m", "cutline"]
LARGE, SIDE = 200, 5472  # photos, and their longer side: a camera's 20 megapixels
ROUNDS = 3  # since a shared machine's speed drifts
PLAIN_FLOW = "from prefect import flow; flow(lambda: None, name='nothing')()"


def enlarged(photos: list[Path], folder: Path) -> list[Path]:
    """With their metadata, and a sensor's noise, so that they are as expensive to decode as a camera's files."""
    folder.mkdir()
    noise = np.random.default_rng(0).integers(0, 9, (SIDE, SIDE, 1), np.uint8)
    for path in photos:
        with Image.open(path) as image:
            size = [round(side * SIDE / max(image.size)) for side in image.size]
            pixels = np.minimum(image.convert("RGB").resize(size), 247) + noise[: size[1], : size[0]]
            metadata = {name: image.info[name] for name in ("xmp", "exif") if name in image.info}
        Image.fromarray(pixels).save(folder / path.name, quality=90, **metadata)
    return sorted(folder.iterdir())


def ingest(folder: Path, *options: str, cores: int = 2) -> tuple[float, int]:
    """Seconds, and faces found."""
    with tempfile.TemporaryDirectory() as archive, report.on_cores(cores):
        command = [*CUTLINE, "ingest", folder, "--archive", archive, *options]
        seconds = report.seconds(lambda: subprocess.run(command, check=True, capture_output=True))
        return seconds, Archive(archive).catalogue().rows("faces")


def by_the_recipe(sample: list[Path], of: int) -> tuple[float, int]:
    """The same, scaled up from a sample."""
    start, faces = time.perf_counter(), recipe.count_faces(sample)
    return (time.perf_counter() - start) * of / len(sample), faces * of // len(sample)


def speeds(photos: list[Path], every: int) -> None:
    """The recipe reads one photo in `every`, and other ones in each round."""
    folder, rounds = photos[0].parent, []
    for number in range(ROUNDS):
        times = by_the_recipe(photos[number::every], len(photos)), ingest(folder), ingest(folder, cores=1)
        with scale.dask(2) as address:
            rounds.append([*times, ingest(folder, "--dask", address)])
    seconds, faces = np.median(rounds, axis=0).T
    labels = "The dlib recipe", "`cutline ingest`", "On one core", "On Dask, with two new worker processes"
    rows = zip(labels, len(photos) / seconds, seconds[0] / seconds, faces.astype(int), strict=True)
    report.table([f"{len(photos):,} photos", "A second", "Ratio", "Faces"], rows)


def waiting(*command: object) -> tuple[float, float]:
    """Seconds until it prints, and until it ends."""
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.read(1)
        printed = time.perf_counter()
        process.stdout.read()
    return printed - start, time.perf_counter() - start


def main() -> None:
    photos = sorted(report.data_folder(__doc__).iterdir())
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        os.environ |= {"PREFECT_HOME": f"{scratch}/prefect", "DO_NOT_TRACK": "1"}
        subprocess.run([*CUTLINE, "run", shutil.copy(photos[0], "one.jpg")], check=True, capture_output=True)
        commands = {
            "An empty flow, on Prefect's own temporary server": [sys.executable, "-c", PLAIN_FLOW],
            "`cutline run`, with nothing new": [*CUTLINE, "run", "one.jpg"],
            "`cutline name`, on one photo": [*CUTLINE, "name"],
        }
        times = np.median([[waiting(*command) for command in commands.values()] for _ in range(5)], axis=0)
        report.table(
            ["", "First output, s", "End, s", "Ratio"], zip(commands, *times.T, times[:, 1] / times[0, 1], strict=True)
        )
        speeds(photos, every=8)
        speeds(enlarged(photos[:: len(photos) // LARGE], Path(scratch, "large")), every=34)


if __name__ == "__main__":
    main()
