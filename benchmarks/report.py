"""What the scripts share: their argument, their tables, their plots and their meters."""

import argparse
import contextlib
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from matplotlib.figure import Figure

T = TypeVar("T")
PICTURES = Path(__file__).parents[1] / "docs" / "pictures"
CACHE = Path(__file__).parent / "cache"
CACHE.mkdir(exist_ok=True)


def data_folder(description: str | None) -> Path:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path)
    return Path(parser.parse_args().folder).resolve()


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In Markdown, ready for the docs. A float gets three decimals."""
    for row in chain([headers, ["---"] * len(headers)], rows):
        print(
            "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row) + " |",
            flush=True,
        )
    print(flush=True)


def save(figure: "Figure", name: str) -> None:
    PICTURES.mkdir(parents=True, exist_ok=True)
    figure.savefig(PICTURES / f"{name}.png", dpi=90)


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median time that it takes."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return sorted(times)[repeats // 2]


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """On the cache's file system, so that files can be linked into it."""
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        yield Path(folder)


def size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@contextlib.contextmanager
def on_cores(count: int) -> Iterator[None]:
    """For the processes that are started meanwhile. Linux only."""
    everywhere = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(everywhere)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, everywhere)


def alone(work: Callable[..., T], *arguments: object) -> tuple[T, float]:
    """What `work` gives in a new process, and that process's peak memory in GB. Linux only."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, work, *arguments).result()


def _with_peak(work: Callable[..., T], *arguments: object) -> tuple[T, float]:
    result = work(*arguments)
    # getrusage would include the parent's peak.
    return result, int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 2**20
