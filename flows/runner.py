"""Running steps and batches as Prefect tasks."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.task_runners import ThreadPoolTaskRunner

from storage.archive import Batches
from storage.errors import CutlineError, is_interruption
from tasks.pool import Pool, open_pool
from tasks.progress import progress
from tasks.runner import Runner, counted

T = TypeVar("T")


class PrefectRunner(Runner):
    """Runs each step and each batch as a Prefect task, which is retried after an error that may be temporary."""

    def step(self, function: Callable[..., T], *arguments: Any, **options: Any) -> T:
        result: T = _run.with_options(name=function.__name__)(partial(function, *arguments, **options)).pop()
        return result

    def in_batches(self, function: Callable[..., T], batches: Batches[Any], *arguments: Any, label: str) -> Iterator[T]:
        """With Dask, each task runs here and waits for a worker, so the workers need no access to Prefect's server."""
        run = _run.with_options(name=function.__name__)
        with open_pool(self.dask) as pool, progress(label, batches.total) as advance:
            threads: ThreadPoolTaskRunner[Any] = ThreadPoolTaskRunner(max_workers=pool.size * (1 + pool.is_remote))

            def as_task(call: Callable[[], Any]) -> Any:
                return threads.submit(run, {"call": partial(_on_worker, pool, call) if pool.is_remote else call})

            with threads:
                finished: Iterator[Any] = replace(pool, submit=as_task).map(counted, batches.each, function, *arguments)
                for boxed in finished:
                    size, result = boxed.pop()
                    advance(size)
                    yield result


def _on_worker(pool: Pool, call: Callable[[], T]) -> T:
    return pool.submit(call).result()


def _may_pass(task: Any, run: Any, state: Any) -> bool:
    return not isinstance(state.data, CutlineError) and not is_interruption(state.data)


@task(cache_policy=NO_CACHE, persist_result=False, retries=2, retry_delay_seconds=2, retry_condition_fn=_may_pass)
def _run(call: Callable[[], Any]) -> list[Any]:
    """Run `call`. Prefect keeps whatever a task returns, so the result comes in a list that the caller empties."""
    return [call()]
