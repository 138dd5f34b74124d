"""The review page's routes."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from fastapi.templating import Jinja2Templates

from cutline.review import actions, images
from cutline.review.guard import guard
from storage.archive import Archive, Row
from storage.errors import CutlineError
from tasks.desk import lists
from tasks.desk.workspace import Workspace

HERE = Path(__file__).parent
GROUPS_PER_PAGE, FACES_PER_GROUP = 12, 48
Count = Annotated[int, Query(ge=0, lt=10**9)]

templates = Jinja2Templates(HERE / "templates")


def create_app(archive: Archive, editor: str | None = None) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.middleware("http")(guard)
    app.mount("/static", StaticFiles(directory=HERE / "static"))
    workspace = Workspace(archive)
    rows = workspace.rows

    def render(request: Request, template: str, status: int = 200, **values: Any) -> Response:
        values |= {"section": template, "PAGE": lists.PAGE, "marked": _marked, "describe": actions.describe}
        return templates.TemplateResponse(request, f"{template}.html", values, status)

    @lru_cache(1)
    def groups_of(run_id: str | None) -> list[list[str]]:
        from tasks.desk.groups import group_unnamed

        return archive.read(lambda: group_unnamed(archive))

    @app.exception_handler(CutlineError)
    def explain(request: Request, error: CutlineError) -> Response:
        return JSONResponse({"message": str(error)}, 400)

    @app.get("/")
    def queue(request: Request, skip: Count = 0) -> Response:
        head = lists.queue(rows, skip, 1)
        face = lists.face(rows, head[0]["face_id"]) if head else None
        return render(request, "queue", face=face, skip=skip, length=head[0]["length"] if head else 0)

    @app.get("/faces/{face_id}")
    def face(request: Request, face_id: str) -> Response:
        found = lists.face(rows, face_id)
        return render(request, "queue", face=found, skip=None) if found else render(request, "gone", 404)

    @app.get("/people")
    def people(request: Request, q: str = "", page: Count = 0) -> Response:
        return render(request, "people", people=lists.people(rows, q.strip(), page), q=q, page=page)

    @app.get("/people/{person_id}")
    def person(request: Request, person_id: str, page: Count = 0) -> Response:
        found = rows(
            "FROM people WHERE person_id = coalesce((SELECT person_id FROM _edits WHERE old_id = $1), $1)", person_id
        )
        if not found:
            return render(request, "gone", 404)
        return render(
            request, "person", person=found[0], faces=lists.faces_of(rows, found[0]["person_id"], page), page=page
        )

    @app.get("/groups")
    def groups(request: Request, page: Count = 0) -> Response:
        from tasks.desk.groups import UNNAMED

        [unnamed] = rows(f"SELECT list(face_id) AS ids {UNNAMED}")
        still = set(unnamed["ids"] or ())
        left = [
            kept
            for group in groups_of(archive.setting("current_run"))
            if len(kept := [f for f in group if f in still]) > 1
        ]
        shown = left[page * GROUPS_PER_PAGE :][: GROUPS_PER_PAGE + 1]
        return render(
            request, "groups", groups=shown, total=len(left), page=page, size=GROUPS_PER_PAGE, most=FACES_PER_GROUP
        )

    @app.get("/history")
    def history(request: Request, page: Count = 0) -> Response:
        return render(request, "history", actions=lists.history(rows, page), page=page)

    @app.get("/names")
    def names(q: str) -> list[str]:
        return [row["person"] for row in lists.people(rows, q)[:10]]

    @app.post("/decisions")
    def decide(action: actions.Action) -> Row:
        return actions.apply(action, workspace, editor)

    @app.get("/images/photos/{photo_id}")
    def photo_image(photo_id: str) -> Response:
        return images.photo_image(
            _one(rows("SELECT photo_id, path, width, height FROM photos WHERE photo_id = ?", photo_id))
        )

    @app.get("/images/faces/{face_id}")
    def face_image(face_id: str) -> Response:
        query = """SELECT photo_id, path, width, height, x, y, w, h
            FROM _stored_faces JOIN photos USING (photo_id) WHERE face_id = ?"""
        return images.face_image(_one(rows(query, face_id)))

    return app


def _one(found: list[Row]) -> Row:
    if not found:
        raise HTTPException(404)
    return found[0]


def _marked(caption: str, mentions: list[Row]) -> Iterator[tuple[str, Row | None]]:
    """The caption in pieces, each with the mention that it is."""
    by_text = {mention["mention"]: mention for mention in mentions}
    pattern = "|".join(map(re.escape, sorted(by_text, key=len, reverse=True))) or "(?!)"
    return ((piece, by_text.get(piece)) for piece in re.split(rf"(?<!\w)({pattern})(?!\w)", caption))
