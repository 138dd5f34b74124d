"""A Prefect server of Cutline's own, on loopback, for when none is configured.

Prefect's own temporary server starts only at the first flow, can time out on a slow machine, and outlives a
killed command. This one starts while the command is still importing, and ends when its parent does.
"""

import contextlib
import gc
import os
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator

from storage.errors import CutlineError

START_SECONDS = 300


@contextlib.contextmanager
def prefect_server(meanwhile: Callable[[], object], *, port: int | None = None) -> Iterator[str]:
    """Make sure of a server, and give its API's address. With a `port`, a new one schedules and has a UI.

    `meanwhile` is called only if there is a start to wait for.
    """
    from prefect.settings import PREFECT_API_URL, temporary_settings

    if configured := PREFECT_API_URL.value():
        _check(configured)
        yield configured
        return
    with _own_server(meanwhile, port) as url, temporary_settings({PREFECT_API_URL: url}):
        try:
            yield url
        finally:
            _flush()


def _check(url: str) -> None:
    from prefect import get_client

    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise CutlineError(f"No Prefect server answers at {url} ({error}). Start it, or unset PREFECT_API_URL.")


def _flush() -> None:
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=10)
    EventsWorker.drain_all(timeout=10)


@contextlib.contextmanager
def _own_server(meanwhile: Callable[[], object], port: int | None) -> Iterator[str]:
    import httpx
    from filelock import FileLock
    from platformdirs import user_cache_path

    try:
        listener = socket.create_server(("127.0.0.1", port or 0))
    except OSError:
        raise CutlineError(
            f"Port {port} is in use. If a Prefect server has it, set PREFECT_API_URL; or choose a --port."
        ) from None
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
    settings = (
        {"PREFECT_SERVER_UI_API_URL": url}
        if port is not None
        else {"PREFECT_UI_ENABLED": "0", "PREFECT__SERVER_EPHEMERAL": "1"}
    )
    with contextlib.ExitStack() as stack:
        # Servers share Prefect's database, and two must not create it at once.
        with FileLock(user_cache_path("cutline", ensure_exists=True) / "server.lock"), listener:
            log = stack.enter_context(tempfile.TemporaryFile())
            server = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(listener.fileno())],
                env=os.environ | settings | {"PREFECT__SERVER_FINAL": "1"},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[listener.fileno()],
                start_new_session=True,  # Ctrl-C is for the command, which still needs the server to say so
            )
            stack.enter_context(server)  # on leaving, closes its input and waits
            listener.close()
            meanwhile()
            try:
                httpx.get(f"{url}/health", timeout=START_SECONDS, trust_env=False).raise_for_status()
            except httpx.HTTPError:
                server.kill()
                log.seek(0)
                cause = b"".join(log.read().strip().splitlines()[-1:]).decode(errors="replace")
                raise CutlineError(
                    f"Prefect's server did not start ({cause}). Try `prefect server start` to see why."
                ) from None
        yield url


def _serve(descriptor: int) -> None:
    def end_with_parent() -> None:
        sys.stdin.read()
        os._exit(0)  # its state is in SQLite, which needs no farewell

    threading.Thread(target=end_with_parent, daemon=True).start()
    gc.disable()  # importing makes no garbage, and looking for some takes a second
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app()
    gc.freeze()
    gc.enable()
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
