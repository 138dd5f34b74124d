"""What every flow shares: how it is declared, and how it takes the archive's job lock."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from prefect import Flow, get_client
from prefect.exceptions import ObjectNotFound
from prefect.runtime import deployment, flow_run
from prefect.states import Crashed

from storage.archive import Archive
from tasks.choices import WAIT_MINUTES

P = ParamSpec("P")
R = TypeVar("R")
RECORDED_SOURCES = 100


class _Flow(Flow[P, R]):
    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Record only the first sources, since Prefect refuses thousands of paths. The flow still receives them all."""
        if len(sources := parameters.get("sources", ())) > RECORDED_SOURCES:
            more = f"and {len(sources) - RECORDED_SOURCES:,} more"
            parameters = parameters | {"sources": [*sources[:RECORDED_SOURCES], more]}
        return super().serialize_parameters(parameters)


def flow(name: str) -> Callable[[Callable[P, R]], Flow[P, R]]:
    """Declare a flow whose results Prefect does not store, since they may hold people's names."""
    return lambda function: _Flow(function, name=name, persist_result=False)


@contextlib.contextmanager
def job(archive: Archive, name: str, wait: float | None = None) -> Iterator[None]:
    """Hold the job lock. By default only a scheduled run waits for it, since nobody is there to try again."""
    with archive.job(name, WAIT_MINUTES * bool(deployment.id) if wait is None else wait):
        if killed := archive.job_record().flow_run_id:
            _report_crash(killed)
        archive.update_job_record(flow_run_id=flow_run.id)
        try:
            yield
            archive.fill_cache()  # so that the morning's first query or page does not wait for it
        finally:
            with contextlib.suppress(OSError):  # on a full disk, the job's own error is the one to show
                archive.update_job_record(flow_run_id=None)


def _report_crash(run_id: str) -> None:
    # The killed run may have been on another server.
    with get_client(sync_client=True) as client, contextlib.suppress(ObjectNotFound):
        if (state := client.read_flow_run(UUID(run_id)).state) and not state.is_final():
            message = "Its process was killed. The archive is whole as of its last commit."
            client.set_flow_run_state(run_id, Crashed(message=message), force=True)
