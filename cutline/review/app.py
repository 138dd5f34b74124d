"""The review page's server, and what can be posted to it."""

import threading
from collections import OrderedDict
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
from storage.snapshot import ReviewArchive

REMEMBERED = 1000  # actions, any of which may be sent again


class Skip(BaseModel):
    kind: Literal["skip", "skip_group", "unskip"]
    faces: list[str] = []


def create_app(archive: Archive, secret: str, editor: str | None = None, proxy: Proxy | None = None) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.store, app.state.seats, app.state.proxy = ReviewArchive(archive), Seats(), proxy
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
