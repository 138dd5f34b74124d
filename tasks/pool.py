"""Where heavy work runs: on this machine's cores, or on a Dask cluster."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from storage.errors import CutlineError

T = TypeVar("T")


@dataclass(frozen=True)
class Pool:
    submit: Callable[[Callable[[], Any]], Any]  # returns a future
    size: int  # how many calls run at once
    is_remote: bool

    def map(self, function: Callable[..., T], items: Iterable[Any], *arguments: Any) -> Iterator[T]:
        """Yield `function(item, *arguments)` for each item, in order.

        Only a few calls are in flight, so memory does not grow.
        """
        in_flight: deque[Any] = deque()
        for item in items:
            # The arguments are wrapped in a partial, or Dask and Prefect would search every row of them for futures.
            in_flight.append(self.submit(partial(function, item, *arguments)))
            if len(in_flight) > 2 * self.size:
                yield in_flight.popleft().result()
        while in_flight:
            yield in_flight.popleft().result()


@contextlib.contextmanager
def open_pool(dask: str | None) -> Iterator[Pool]:
    """`dask` is a scheduler's address. If one of its workers dies, the others redo its calls."""
    with _on_dask(dask) if dask else _on_threads() as pool:
        yield pool


@contextlib.contextmanager
def _on_threads() -> Iterator[Pool]:
    from joblib import cpu_count
    from threadpoolctl import threadpool_limits

    threads = ThreadPoolExecutor(cpu_count())
    try:
        with threadpool_limits(1, user_api="blas"):  # the threads fill the cores already
            yield Pool(threads.submit, cpu_count(), is_remote=False)
    finally:
        threads.shutdown(cancel_futures=True)


@contextlib.contextmanager
def _on_dask(address: str) -> Iterator[Pool]:
    try:
        from distributed import Client
    except ImportError:
        raise CutlineError("--dask needs Dask. Install Cutline with its extra: cutline[dask].") from None
    with contextlib.ExitStack() as stack:
        try:
            client = stack.enter_context(Client(address, timeout=10, set_as_default=False, direct_to_workers=True))
            client.wait_for_workers(1, timeout=60)
        except (OSError, ValueError) as error:
            raise CutlineError(
                f"No Dask scheduler with a worker answers at {address} ({error}). Start one, or check the address."
            ) from None
        yield Pool(partial(client.submit, pure=False), sum(client.nthreads().values()), is_remote=True)
