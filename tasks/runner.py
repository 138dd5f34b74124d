"""Running a job's steps without Prefect, as in a notebook. `flows/runner.py` runs them with Prefect."""

from collections.abc import Callable, Iterator, Sized
from dataclasses import dataclass
from typing import Any, TypeVar

from storage.archive import Batches
from tasks.pool import open_pool
from tasks.progress import progress

T = TypeVar("T")


@dataclass(frozen=True)
class Runner:
    dask: str | None = None  # the address of a scheduler, whose workers then do the heavy work

    def step(self, function: Callable[..., T], *arguments: Any, **options: Any) -> T:
        return function(*arguments, **options)

    def in_batches(self, function: Callable[..., T], batches: Batches[Any], *arguments: Any, label: str) -> Iterator[T]:
        """`function(batch, *arguments)` for each batch, in order."""
        with open_pool(self.dask) as pool, progress(label, batches.total) as advance:
            for size, result in pool.map(counted, batches.each, function, *arguments):
                advance(size)
                yield result


def counted(batch: Sized, function: Callable[..., T], *arguments: Any) -> tuple[int, T]:
    return len(batch), function(batch, *arguments)
