"""What the scripts share: their argument, their tables, their plots and their clock."""

import argparse
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from matplotlib.figure import Figure

PICTURES = Path(__file__).parents[1] / "docs" / "pictures"
CACHE = Path(__file__).parent / "cache"


def data_folder(description: str | None) -> Path:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path)
    return Path(parser.parse_args().folder).resolve()


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In Markdown, ready for the docs. A float gets three decimals."""
    for row in (headers, ["---"] * len(headers), *rows):
        print("| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row) + " |")
    print(flush=True)


def save(figure: Figure, name: str) -> None:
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
