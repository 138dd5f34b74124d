"""How a job's steps are run where there is no Prefect, as in a notebook. `flows/runner.py` is its counterpart."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from storage.archive import Batches
from tasks.progress import progress

T = TypeVar("T")


class Runner:
    def step(self, function: Callable[..., T], *arguments: Any) -> T:
        return function(*arguments)

    def in_batches(self, function: Callable[..., T], batches: Batches[Any], *arguments: Any, label: str) -> Iterator[T]:
        """`function(batch, *arguments)` for each batch, in order."""
        with progress(label, batches.total) as advance:
            for batch in batches.each:
                yield function(batch, *arguments)
                advance(len(batch))
