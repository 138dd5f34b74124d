"""The review page's server, and what can be posted to it."""

import asyncio
import contextlib
import threading
from collections import OrderedDict
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Literal

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from cutline.review import actions, images, pages
from cutline.review.guard import Guard, Proxy
from cutline.review.seats import Seats
from storage.archive import Archive
from storage.errors import CutlineError
from storage.workspace import Workspace

REMEMBERED = 1000  # actions, any of which may be sent again
WATCH_SECONDS = 5


class Skip(BaseModel):
    kind: Literal["skip", "skip_group", "unskip"]
    faces: list[str] = []


@contextlib.asynccontextmanager
async def _keeping_ready(app: FastAPI) -> AsyncIterator[None]:
    """A large archive takes seconds to load. That is done as a night ends, and not at the morning's first click."""

    async def watch() -> None:
        while True:
            with contextlib.suppress(Exception):  # the next request meets the same fault, and reports it
                await asyncio.to_thread(app.state.store.load_new_run)
            await asyncio.sleep(WATCH_SECONDS)

    watching = asyncio.create_task(watch())
    yield
    watching.cancel()


def create_app(archive: Archive, secret: str, editor: str | None = None, proxy: Proxy | None = None) -> FastAPI:
    app = FastAPI(openapi_url=None, lifespan=_keeping_ready)
    app.state.store, app.state.seats, app.state.proxy = Workspace(archive), Seats(), proxy
    app.middleware("http")(Guard(editor, proxy, secret))
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    app.include_router(pages.router)
    app.include_router(images.router)
    answered, answering = OrderedDict[str, actions.Done](), threading.Lock()

    @app.exception_handler(CutlineError)
    def explain(request: Request, error: CutlineError) -> Response:
        kinds = {"question": isinstance(error, actions.Question), "outdated": isinstance(error, actions.Outdated)}
        return JSONResponse({"message": str(error), **kinds}, 409 if any(kinds.values()) else 400)

    @app.post("/decisions")
    def decide(request: Request, action: actions.Action) -> actions.Done:
        with answering:
            done = answered.get(action.once) or actions.apply(action, app.state.store, request.state.editor or None)
            if action.once:
                answered[action.once] = done
            if len(answered) > REMEMBERED:
                answered.popitem(last=False)
        return done

    @app.post("/skips")
    def skip(request: Request, what: Skip) -> actions.Done:
        seat = app.state.seats[request.state.browser]
        if what.kind == "unskip":
            seat.skipped, seat.passed = set(), set()
        else:
            (seat.skipped if what.kind == "skip" else seat.passed).update(what.faces)
        return actions.Done(message="")

    return app
