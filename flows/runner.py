"""Running steps as Prefect tasks, on every core or on a Dask cluster."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from storage.archive import Batches
from storage.errors import CutlineError, is_interruption
from tasks.progress import progress
from tasks.runner import Runner

T = TypeVar("T")


class PrefectRunner(Runner):
    """Each step and each batch is a task, which is tried again after a fault that may pass."""

    def __init__(self, dask: str | None = None) -> None:
        self._dask = dask

    def step(self, function: Callable[..., T], *arguments: Any) -> T:
        result: T = _run.with_options(name=function.__name__)(partial(function, *arguments)).pop()
        return result

    def in_batches(self, function: Callable[..., T], batches: Batches[Any], *arguments: Any, label: str) -> Iterator[T]:
        """Only a few are in flight, so memory stays flat."""
        run = _run.with_options(name=function.__name__)
        flying: deque[tuple[Any, int]] = deque()
        with _workers(self._dask) as (runner, workers), progress(label, batches.total) as advance:

            def landed() -> T:
                future, size = flying.popleft()
                result = future.result()
                advance(size)
                return result.pop()

            for batch in batches.each:
                # Inside a partial, or Prefect would search every row for futures.
                flying.append((runner.submit(run, {"call": partial(function, batch, *arguments)}), len(batch)))
                if len(flying) > 2 * workers:
                    yield landed()
            while flying:
                yield landed()


def _may_pass(task: Any, run: Any, state: Any) -> bool:
    return not isinstance(state.data, CutlineError) and not is_interruption(state.data)


@task(cache_policy=NO_CACHE, persist_result=False, retries=2, retry_delay_seconds=2, retry_condition_fn=_may_pass)
def _run(call: Callable[[], Any]) -> list[Any]:
    """The result comes in a list that the caller empties, since Prefect holds on to what a task returns."""
    return [call()]


@contextlib.contextmanager
def _workers(dask: str | None) -> Iterator[tuple[TaskRunner[Any], int]]:
    from joblib import cpu_count
    from threadpoolctl import threadpool_limits

    if dask is None:
        threads: TaskRunner[Any] = ThreadPoolTaskRunner(max_workers=cpu_count())
        with threads, threadpool_limits(1):
            yield threads, cpu_count()
        return
    try:
        from prefect_dask import DaskTaskRunner
    except ImportError:
        raise CutlineError("--dask needs prefect-dask. Install Cutline with its extra: cutline[dask].") from None
    with contextlib.ExitStack() as stack:
        try:
            cluster = stack.enter_context(DaskTaskRunner(address=dask, client_kwargs={"timeout": 10}))
            cluster.client.wait_for_workers(1, timeout=60)
        except (OSError, ValueError) as error:
            raise CutlineError(
                f"No Dask scheduler with a worker answers at {dask} ({error}). Start one, or check the address."
            ) from None
        yield cluster, sum(cluster.client.nthreads().values())
