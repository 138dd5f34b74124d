"""The process of Cutline's own Prefect server. `flows/server.py` starts it."""

import contextlib
import gc
import os
import socket
import sys
import threading
import time
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlsplit


class OwnOriginsOnly:
    """Refuses requests from other sites' pages and for other host names. CORS alone would only hide the answers."""

    def __init__(self, app: Any, origins: list[str]) -> None:
        self._app = app
        self._origins = origins
        self._hosts = [urlsplit(origin).netloc for origin in origins]

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        from starlette.datastructures import Headers
        from starlette.responses import PlainTextResponse

        app = self._app
        if scope["type"] != "lifespan":
            headers = Headers(scope=scope)
            if headers.get("host") not in self._hosts or headers.get("origin") not in (None, *self._origins):
                app = PlainTextResponse("This server answers only at its own address, and to its own pages.", 403)
        await app(scope, receive, send)


def serve(listener: socket.socket, *, temporary: bool) -> None:
    gc.disable()  # importing makes no garbage, and looking for some takes a second
    import uvicorn
    from filelock import FileLock
    from platformdirs import user_cache_path
    from prefect.server.api.server import create_app

    origins = os.environ["PREFECT_SERVER_CORS_ALLOWED_ORIGINS"].split(",")
    own = f"http://127.0.0.1:{listener.getsockname()[1]}"
    app = OwnOriginsOnly(create_app(ephemeral=temporary), [own, *origins])
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="on"))
    # Servers share Prefect's database, and two must not create it at once.
    starting = FileLock(user_cache_path("cutline", ensure_exists=True) / "server.lock", thread_local=False)

    def once_started() -> None:
        while not server.started:
            time.sleep(0.05)
        starting.release()
        # FastAPI prepares its routes at the first request. This one comes while the command is still importing.
        with contextlib.suppress(OSError), contextlib.closing(HTTPConnection(urlsplit(own).netloc)) as first:
            first.request("GET", "/api/health")
            first.getresponse()
        gc.freeze()
        gc.enable()

    starting.acquire()
    threading.Thread(target=once_started, daemon=True).start()
    server.run([listener])


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)  # its state is in SQLite, which survives a sudden exit


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    serve(socket.socket(fileno=int(sys.argv[1])), temporary=bool(sys.argv[2]))
