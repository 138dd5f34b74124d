"""The review page's routes."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from fastapi.templating import Jinja2Templates

from cutline.review import actions, images
from cutline.review.guard import guard
from storage import desk, faces, people, photos
from storage.archive import Archive
from storage.errors import CutlineError
from storage.workspace import Workspace

T = TypeVar("T")
HERE = Path(__file__).parent
GROUPS_PER_PAGE, FACES_PER_GROUP = 12, 48
Count = Annotated[int, Query(ge=0, lt=10**9)]

templates = Jinja2Templates(HERE / "templates")


def create_app(archive: Archive, editor: str | None = None) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.middleware("http")(guard)
    app.mount("/static", StaticFiles(directory=HERE / "static"))
    store = Workspace(archive)

    def render(request: Request, template: str, status: int = 200, **values: Any) -> Response:
        values |= {"section": template, "PAGE": desk.PAGE, "marked": _marked, "describe": actions.describe}
        return templates.TemplateResponse(request, f"{template}.html", values, status)

    @app.exception_handler(CutlineError)
    def explain(request: Request, error: CutlineError) -> Response:
        return JSONResponse({"message": str(error)}, 400)

    def ask(request: Request, face_id: str, **values: Any) -> Response:
        photo = next((photos.by_id(store, face.photo_id) for face in faces.by_ids(store, [face_id])), None)
        if not photo:
            return render(request, "gone", 404)
        boxes = desk.faces_in(store, photo.photo_id, face_id)
        own = next(box for box in boxes if box.face_id == face_id)
        proposed = desk.proposal(store, face_id) or (own if own.person else None)
        others = desk.surest_faces(store, proposed.person_id or "", photo.photo_id) if proposed else []
        values |= {"boxes": boxes, "mentions": people.mentioned_in(store, [photo.photo_id]), "others": others}
        return render(request, "queue", face_id=face_id, photo=photo, proposed=proposed, **values)

    @app.get("/")
    def queue(request: Request, skip: Count = 0) -> Response:
        for head in desk.queue(store, skip, 1):
            return ask(request, head.face_id, skip=skip, length=desk.queue_length(store))
        return render(request, "queue", skip=skip)

    @app.get("/faces/{face_id}")
    def face(request: Request, face_id: str) -> Response:
        return ask(request, face_id, skip=None)

    @app.get("/people")
    def everyone(request: Request, q: str = "", page: Count = 0) -> Response:
        return render(request, "people", people=desk.people(store, q.strip(), page), q=q, page=page)

    @app.get("/people/{person_id}")
    def person(request: Request, person_id: str, page: Count = 0) -> Response:
        if not (found := people.by_id(store, person_id)):
            return render(request, "gone", 404)
        total, theirs = desk.faces_of(store, found.person_id, page)
        return render(request, "person", person=found, faces=theirs, total=total, page=page)

    @app.get("/groups")
    def groups(request: Request, page: Count = 0) -> Response:
        found = desk.groups(store, page * GROUPS_PER_PAGE, GROUPS_PER_PAGE + 1)
        values = {"total": found[0].total if found else 0, "size": GROUPS_PER_PAGE, "most": FACES_PER_GROUP}
        return render(request, "groups", groups=[group.faces for group in found], page=page, **values)

    @app.get("/history")
    def history(request: Request, page: Count = 0) -> Response:
        return render(request, "history", actions=desk.history(store, page), page=page)

    @app.get("/names")
    def names(q: str) -> list[str]:
        return [card.person for card in desk.people(store, q)[:10]]

    @app.post("/decisions")
    def decide(action: actions.Action) -> actions.Done:
        return actions.apply(action, store, editor)

    @app.get("/images/photos/{photo_id}")
    def photo_image(photo_id: str) -> Response:
        return images.photo_image(_found(photos.by_id(store, photo_id)))

    @app.get("/images/faces/{face_id}")
    def face_image(face_id: str) -> Response:
        face = _found(next(iter(faces.by_ids(store, [face_id])), None))
        return images.face_image(_found(photos.by_id(store, face.photo_id)), face)

    return app


def _found(thing: T | None) -> T:
    if thing is None:
        raise HTTPException(404)
    return thing


def _marked(caption: str, mentions: list[people.Resolved]) -> Iterator[tuple[str, people.Resolved | None]]:
    """The caption in pieces, each with the mention that it is."""
    by_text = {mention.mention: mention for mention in mentions}
    pattern = "|".join(map(re.escape, sorted(by_text, key=len, reverse=True))) or "(?!)"
    return ((piece, by_text.get(piece)) for piece in re.split(rf"(?<!\w)({pattern})(?!\w)", caption))
