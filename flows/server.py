"""A Prefect server of Cutline's own, on loopback, for when none is configured.

Prefect's own temporary server starts only at the first flow, can time out on a slow machine, and outlives a
killed command. This one starts while the command is still importing, and ends when its parent does. Its socket is
open from the first, so a request simply waits for it.
"""

import contextlib
import os
import re
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from storage.disk.access import OWNER_ONLY, close_to_others
from storage.errors import CutlineError
from tasks.secret import secret_for

START_SECONDS = 300
# Settings that turn off the slow parts, which a temporary server does not need.
_TEMPORARY = {
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
}


@contextlib.contextmanager
def prefect_server(port: int | None = None) -> Iterator[str]:
    """Yield the API address of the configured server, or of a new one. With a `port`, a new one has a UI too."""
    with contextlib.ExitStack() as stack:
        # Only Prefect can tell whether a profile names a server, and it takes seconds to import. So a server that will
        # probably be needed is started first.
        likely = port is None and not os.environ.get("PREFECT_API_URL")
        url = stack.enter_context(_own_server(None)) if likely else None
        from prefect import settings

        if configured := settings.PREFECT_API_URL.value():
            stack.close()
            _check(url := configured)
        else:
            url = url or stack.enter_context(_own_server(port))
            own: dict[Any, Any] = {settings.PREFECT_API_URL: url, settings.PREFECT_API_AUTH_STRING: credentials()}
            own[settings.PREFECT_API_REQUEST_TIMEOUT] = START_SECONDS
            stack.enter_context(settings.temporary_settings(own))
            stack.callback(_flush)
        yield url


def credentials() -> str:
    """The user name and password of Cutline's own servers, as Prefect's `user:password`."""
    return os.environ.get("PREFECT_SERVER_API_AUTH_STRING") or f"cutline:{secret_for('prefect')}"


def _home() -> Path:
    return Path(os.environ.get("PREFECT_HOME") or "~/.prefect").expanduser()


def _check(url: str) -> None:
    import httpx
    from prefect import get_client

    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise CutlineError(f"No Prefect server answers at {url} ({error}). Start it, or unset PREFECT_API_URL.")
        try:
            client.read_flows(limit=1)
        except httpx.HTTPStatusError as refusal:
            raise CutlineError(
                f"The Prefect server at {url} refuses this command ({refusal.response.reason_phrase}). Set "
                "PREFECT_API_AUTH_STRING to its user:password, which `cutline schedule` prints as it starts."
            ) from None


def _flush() -> None:
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=10)
    EventsWorker.drain_all(timeout=10)


@contextlib.contextmanager
def _own_server(port: int | None) -> Iterator[str]:
    try:
        listener = socket.create_server(("127.0.0.1", port or 0))
    except OSError:
        raise CutlineError(
            f"Port {port} is in use. If a Prefect server has it, set PREFECT_API_URL; or choose a --port."
        ) from None
    _home().mkdir(OWNER_ONLY, parents=True, exist_ok=True)
    close_to_others(_home(), list(_home().glob("prefect.db*")))
    with listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
        origins = f"{url.removesuffix('/api')},http://localhost:{listener.getsockname()[1]}"
        settings = _TEMPORARY if port is None else {"PREFECT_SERVER_UI_API_URL": url}
        settings = settings | dict.fromkeys(
            ("PREFECT_SERVER_API_AUTH_STRING", "PREFECT_API_AUTH_STRING"), credentials()
        )
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", "flows.serving", str(listener.fileno()), "temporary" * (port is None)],
            env={"PREFECT_SERVER_CORS_ALLOWED_ORIGINS": origins} | os.environ | settings,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            umask=0o077,
            pass_fds=[listener.fileno()],
            start_new_session=True,  # Ctrl-C is for the command, which still needs the server to say so
        )
    log = deque[bytes](maxlen=200)  # not a file, as the disk may be full
    reader = threading.Thread(target=log.extend, args=[server.stdout], daemon=True)
    reader.start()
    try:
        with server.stdin or contextlib.nullcontext():  # the server ends when that closes
            yield url
    except Exception as error:
        reader.join(10)
        if not _is_from_the_server(error):
            raise
        causes = re.findall(r"(?m)^[\w.]+Error: (.+)", b"".join(log).decode(errors="replace")) or [str(error)]
        raise CutlineError(
            f"Prefect's server failed ({causes[-1]}). It keeps a database in {_home()}: check that the disk is not "
            "full, and can be written. The archive is whole as of its last commit."
        ) from None
    finally:
        server.wait()


def _is_from_the_server(error: BaseException | None) -> bool:
    import httpx

    if error is None or isinstance(error, CutlineError):
        return False
    return isinstance(error, httpx.HTTPError) or _is_from_the_server(error.__cause__)
