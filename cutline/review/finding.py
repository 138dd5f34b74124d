"""Finding photos, and handing them over. A search is wholly in its address, so it can be bookmarked and sent on."""

import tempfile
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse

from cutline.review.rendering import Count, Day, Store, people_meant, render
from storage.archive import Archive
from storage.desk.search import Order, Search, Status, search
from storage.errors import CutlineError
from storage.ids import name_id
from storage.subjects import photos
from tasks.export.photos import Selection

GRID = 48  # photos on a page
MAX_HANDED_OVER = 500

router = APIRouter()


@dataclass
class SearchForm:
    q: str = ""
    person: str = ""  # several are separated by semicolons
    alone: bool = False
    taken_from: Day = None
    taken_to: Day = None
    agency: str = ""
    since: Day = None
    status: Status = ""
    sort: Literal[Order, ""] = ""

    def people(self, store: Archive) -> dict[str, list[str]]:
        names = filter(None, map(str.strip, self.person.split(";")))
        return {name: people_meant(store, name) or [] for name in names}

    def search(self, store: Archive) -> Search:
        # Someone whom only killed photos mention is not in the directory, so their name's id is searched for.
        people = [ids or [name_id(name)] for name, ids in self.people(store).items()]
        order = self.sort or ("quality" if people else "arrival")
        return Search(
            self.q, people, self.alone, self.taken_from, self.taken_to, self.agency, self.since, self.status, order
        )


Form = Annotated[SearchForm, Depends()]
Ticked = Annotated[list[str] | None, Query()]


@router.get("/photos")
def find_photos(request: Request, store: Store, form: Form, page: Count = 0) -> Response:
    asked = form.search(store)
    found = search(store, asked, page * GRID, GRID)
    unknown = [name for name, ids in form.people(store).items() if not ids and not found.total]
    values: dict[str, Any] = {"found": found, "unknown": unknown, "page": page, "more": found.total > (page + 1) * GRID}
    return render(request, "photos", photos=photos.by_ids(store, found.photo_ids), form=form, **values)


@router.get("/download")
def download(store: Store, form: Form, photo: Ticked = None) -> Response:
    selection, content = _selected(store, form, photo), tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
    selection.write_zip(content)
    content.seek(0)
    headers = {"Content-Disposition": 'attachment; filename="photos.zip"'}
    return StreamingResponse(iter(lambda: content.read(2**20), b""), media_type="application/zip", headers=headers)


@router.get("/contact-sheet")
def contact_sheet(store: Store, form: Form, photo: Ticked = None) -> Response:
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
    return HTMLResponse(_selected(store, form, photo).contact_sheet(), headers={"Content-Security-Policy": policy})


def _selected(store: Archive, form: SearchForm, ticked: list[str] | None) -> Selection:
    """The ticked photos, or else all that the search finds."""
    photo_ids = ticked or search(store, form.search(store), 0, MAX_HANDED_OVER + 1).photo_ids
    if len(photo_ids) > MAX_HANDED_OVER:
        raise CutlineError(f"That is over {MAX_HANDED_OVER} photos. Narrow the search, or use `cutline export photos`.")
    selection = Selection.of(store, photo_ids)
    if not selection.included:
        raise CutlineError(f"There is no photo to hand over. {selection.left_out()}")
    return selection
