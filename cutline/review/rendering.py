"""What the pages share: the archive, their parameters' types, and filling in a template."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response
from fastapi.templating import Jinja2Templates
from pydantic import BeforeValidator

from cutline.review import phrases
from storage.archive import Archive
from storage.desk import PAGE
from storage.desk.photos import faces_in
from storage.subjects import people, photos
from storage.subjects.faces import DRAWN_SCORE
from tasks.desk import directory
from tasks.sources import files


def _store(request: Request) -> Archive:
    """Return the archive, after noting its last decision, so a page never claims to be newer than it is."""
    request.state.seen = request.app.state.store.settings().decisions_made
    return request.app.state.store


Store = Annotated[Archive, Depends(_store)]
Count = Annotated[int, Query(ge=0, lt=10**9)]
Day = Annotated[date | None, BeforeValidator(lambda text: text or None)]

templates = Jinja2Templates(Path(__file__).parent / "templates")
templates.env.globals.update(PAGE=PAGE, DRAWN_SCORE=DRAWN_SCORE, words=phrases)


def render(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    store, editor = request.app.state.store, request.state.editor
    shown = [values.get("person"), *values.get("people", ()), *values.get("mentions", ())]
    person_ids = [person.person_id for person in shown if person]
    values["labels"] = people.labels(store, person_ids) if person_ids else {}
    return templates.TemplateResponse(request, f"{template if editor else 'who'}.html", values, status)


def gone(request: Request) -> Response:
    return render(request, "problem", 404, title="Not in the archive", text="It may have been withdrawn or erased.")


def people_meant(store: Archive, typed: str) -> list[str] | None:
    """Return the ids of the people whom a search field may mean, or None if the field is empty."""
    if not typed.strip():
        return None
    known = directory.for_searches(store)
    return [person.person_id for person in known.matches(typed.strip())] or known.search(typed)


def about_photo(store: Archive, photo_id: str) -> dict[str, Any] | None:
    """Return the values that the template macro `picture` needs, or None if the photo is gone."""
    if not (photo := photos.by_id(store, photo_id)):
        return None
    has_file = files.exists(photo.path) or any(files.exists(file.path) for file in photos.files_of(store, [photo_id]))
    mentions = people.mentioned_in(store, [photo_id])
    return {"photo": photo, "boxes": faces_in(store, photo_id), "mentions": mentions, "has_file": has_file}
