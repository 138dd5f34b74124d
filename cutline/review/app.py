"""The review page's server, and what can be posted to it."""

import threading
from collections import OrderedDict
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from cutline.review import actions, finding, images, pages, queue
from cutline.review.guard import Guard, Proxy
from cutline.review.protocol import Action, Done, Outdated, Question
from cutline.review.rendering import render
from cutline.review.sessions import EditorSessions, Session
from storage.archive import Archive
from storage.archive.snapshot import ReviewArchive
from storage.errors import CutlineError

REMEMBERED = 1000  # replies that are kept, so that an action which is sent twice is stored once


def create_app(archive: Archive, secret: str, editor: str | None = None, proxy: Proxy | None = None) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.store = ReviewArchive(archive)
    app.state.sessions = EditorSessions()
    app.state.proxy = proxy
    app.middleware("http")(Guard(editor, proxy, secret))
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    for module in (queue, finding, pages, images):
        app.include_router(module.router)
    app.exception_handler(CutlineError)(_explain)
    app.exception_handler(RequestValidationError)(_explain_invalid)
    answered = OrderedDict[str, Done]()
    answering = threading.Lock()

    @app.post("/decisions")
    def decide(request: Request, action: Action) -> Done:
        session = app.state.sessions[request.state.browser]
        if action.kind in ("skip", "unskip"):
            return _skip(action, session)
        with answering:
            done = answered.get(action.once) or actions.apply(action, app.state.store, request.state.editor or None)
            if action.once:
                answered[action.once] = done
            if len(answered) > REMEMBERED:
                answered.popitem(last=False)
        if action.kind.startswith("undo"):
            session.photo_id = ""  # so the queue goes back to the photo of the undone answer
        return done

    return app


def _skip(action: Action, session: Session) -> Done:
    if action.kind == "skip":
        session.skipped.add(action.key)
        return Done(message="Skipped.", undo=Action(kind="unskip", key=action.key))
    session.skipped -= {action.key} if action.key else set(session.skipped)
    session.photo_id = action.key
    return Done(message="It is no longer skipped." if action.key else "Nothing is skipped now.")


def _explain(request: Request, error: CutlineError) -> Response:
    if request.method == "GET":
        return render(request, "problem", 400, title="That cannot be shown", text=str(error))
    question = vars(error) if isinstance(error, Question) else None
    answer = {"message": str(error), "question": question, "outdated": isinstance(error, Outdated)}
    return JSONResponse(answer, 409 if isinstance(error, Question | Outdated) else 400)


def _explain_invalid(request: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    remedy = "Give a date such as 2026-03-12." if "date" in first["type"] else "Go back and correct it."
    return _explain(
        request, CutlineError(f"“{str(first['input'])[:60]}” is not valid for {first['loc'][-1]}. {remedy}")
    )
