"""A flow run as an archive's job: waiting its turn, and telling Prefect of the runs that were killed before it."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from uuid import UUID

from filelock import FileLock
from prefect import get_client
from prefect.exceptions import ObjectNotFound
from prefect.runtime import deployment, flow_run
from prefect.states import Crashed

from storage.archive import Archive
from tasks.choices import WAIT_MINUTES


@contextlib.contextmanager
def job(archive: Archive, name: str, wait: float | None = None) -> Iterator[None]:
    """Unless `wait` says how many minutes, only a deployment's run waits for the lock: nobody is there to try again."""
    with watched(archive), archive.job(name, WAIT_MINUTES * bool(deployment.id) if wait is None else wait):
        yield


@contextlib.contextmanager
def watched(archive: Archive) -> Iterator[None]:
    """Each run holds a lock on a file named by its id. So a file that nobody holds is that of a run that has died."""
    archive.catalogue()  # a newer format is refused before anything is written
    own = archive.folder / "running" / f"{flow_run.id}.run"
    with contextlib.ExitStack() as stack:
        with archive.commit_lock():
            dead = [path for path in own.parent.glob("*.run") if not _is_held(path)]
            if flow_run.id:
                stack.enter_context(FileLock(own))
                stack.callback(own.unlink, missing_ok=True)
        for path in dead:
            _report_crash(path.stem)
            path.unlink(missing_ok=True)
        yield


def _is_held(path: Path) -> bool:
    try:
        with FileLock(path, timeout=0):
            return False
    except TimeoutError:
        return True


def _report_crash(run_id: str) -> None:
    with get_client(sync_client=True) as client, contextlib.suppress(ObjectNotFound):  # it may be another server's
        if (state := client.read_flow_run(UUID(run_id)).state) and not state.is_final():
            message = "Its process was killed. The archive is whole as of its last commit."
            client.set_flow_run_state(run_id, Crashed(message=message), force=True)
