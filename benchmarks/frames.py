"""How many made copies of a folder's photos join their originals, which originals are joined, and what it costs.

The copies are of the second half of the files, by name. The thresholds were chosen on the first 300.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from benchmarks import report
from storage.archive import Archive
from tasks.ingest import read
from tasks.ingest.job import ingest_sources
from tasks.runner import Runner
from tasks.wire import frames


def cropped(image: Image.Image, seed: int) -> Image.Image:
    """Up to a quarter off its width, and off its height."""
    rng = np.random.default_rng(seed)
    lost = rng.uniform(0, 0.25, 2) * image.size
    before = lost * rng.random(2)
    return ImageOps.crop(image, tuple(np.r_[before, lost - before].astype(int).tolist()))


def with_banner(image: Image.Image, seed: int) -> Image.Image:
    image, (width, height) = image.copy(), image.size
    top = np.random.default_rng(seed).uniform(0.1, 0.75) * height
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, top, width, top + 0.14 * height), "#c00")
    draw.text((width / 20, top), "PICTURE KILL", "white", font_size=0.12 * height)
    return image


COPIES: dict[str, Callable[[Image.Image, int], Image.Image]] = {
    "quality 60": lambda image, _: image,
    "half size": lambda image, _: image.reduce(2),
    "toned": lambda image, _: ImageEnhance.Contrast(ImageEnhance.Brightness(image).enhance(1.15)).enhance(0.8),
    "cropped": cropped,
    "banner": with_banner,
}


def timed_ingest(archive: Archive, folder: Path) -> tuple[float, float]:
    """Seconds in all, and of those, in sketching and comparing. One thread does it all."""
    spent = []

    def metered(work: Callable) -> Callable:
        def run(*arguments: object) -> object:
            start = time.process_time()
            result = work(*arguments)
            spent.append(time.process_time() - start)
            return result

        return run

    start, sketched, find_frames = time.process_time(), metered(read.sketched), metered(frames.find_frames)
    with patch.object(read, "sketched", sketched), patch.object(frames, "find_frames", find_frames):
        ingest_sources(archive, [folder], Runner())
    return time.process_time() - start, sum(spent)


def main() -> None:
    source = report.data_folder(__doc__)
    originals = sorted(source.rglob("*.jpg"))
    with tempfile.TemporaryDirectory() as name:
        archive, copies = Archive(Path(name, "archive")), Path(name, "copies")
        whole, part = timed_ingest(archive, source)
        stopped = archive.values("SELECT count(*) FROM items WHERE status <> 'usable'")
        report.table(
            ["Ingest, s of CPU", "Frames, s", "Share", "Stopped items"], [(whole, part, part / whole, *stopped)]
        )
        joined = "SELECT string_agg(parse_filename(path), ' ') FROM photos GROUP BY frame_id HAVING count(*) > 1"
        report.table(["Originals in one frame"], ([files] for files in archive.values(joined)))
        made = [
            (kind, path, n) for n, path in enumerate(originals[len(originals) // 2 :]) for kind in [list(COPIES)[n % 5]]
        ]
        copies.mkdir()
        for kind, path, n in made:
            COPIES[kind](ImageOps.exif_transpose(Image.open(path)).convert("RGB"), n).save(
                copies / f"{n}.jpg", quality=60
            )
        ingest_sources(archive, [copies], Runner())
        table = archive.table("SELECT files.path, frame_id FROM files JOIN photos USING (photo_id)")
        frame = dict(zip(*table.to_pydict().values(), strict=True))
        hits = {
            kind: [frame[str(copies / f"{n}.jpg")] == frame[str(p)] for k, p, n in made if k == kind] for kind in COPIES
        }
        hits["all"] = [hit for some in hits.values() for hit in some]
        report.table(
            ["Copy", "Made", "Joined"], ((kind, len(some), float(np.mean(some))) for kind, some in hits.items())
        )


if __name__ == "__main__":
    main()
