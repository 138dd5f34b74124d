"""The pages that an editor reads."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.templating import Jinja2Templates
from pydantic import BeforeValidator

from cutline.review import wording
from storage import faces, people, photos, wire
from storage.desk import PAGE, history, queue
from storage.desk import people as cards
from storage.desk import photos as gallery
from storage.snapshot import ReviewArchive
from tasks.desk import directory

GROUPS, FACES_PER_GROUP, CHOICES = 12, 48, 6  # shown at once


def _store(request: Request) -> ReviewArchive:
    """The decisions are counted before anything is read, so a page never claims to have shown more than it did."""
    request.state.seen = request.app.state.store.settings().decisions_made
    return request.app.state.store


Store = Annotated[ReviewArchive, Depends(_store)]
Count = Annotated[int, Query(ge=0, lt=10**9)]
Day = Annotated[date | None, BeforeValidator(lambda text: text or None)]

router = APIRouter()
templates = Jinja2Templates(Path(__file__).parent / "templates")
templates.env.globals.update(PAGE=PAGE, GRID=gallery.GRID, words=wording)


def _meant(store: ReviewArchive, typed: str) -> list[str] | None:
    """The ids of the people whom a search field may mean; None if it is empty."""
    return directory.for_searches(store).search(typed) if typed.strip() else None


def render(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    template = template if request.state.editor else "who"
    shown = [values.get("person"), values.get("proposed"), *values.get("people", ()), *values.get("mentions", ())]
    person_ids = [person.person_id for person in shown if person]
    values["labels"] = people.labels(request.app.state.store, person_ids) if person_ids else {}
    return templates.TemplateResponse(request, f"{template}.html", values, status)


@router.get("/")
def next_face(
    request: Request, store: Store, since: Day = None, taken: Day = None, source: str = "", person: str = ""
) -> Response:
    seats, browser = request.app.state.seats, request.state.browser
    narrowing = queue.Narrowing(since, taken, source.strip(), _meant(store, person))
    values: dict[str, Any] = {"narrowing": narrowing, "skipped": seats[browser].skipped}
    if request.state.editor and (head := seats.deal(store, browser, narrowing)):
        return _ask(request, store, head.photo_id, head.face_id, length=queue.length(store, narrowing), **values)
    return render(request, "queue", **values)


@router.get("/faces/{face_id}")
def face(request: Request, store: Store, face_id: str) -> Response:
    photo_id = next((face.photo_id for face in faces.by_ids(store, [face_id])), "")
    return _ask(request, store, photo_id, face_id)


def _ask(request: Request, store: ReviewArchive, photo_id: str, face_id: str, **values: Any) -> Response:
    if not (values := values | _of_photo(store, photo_id))["photo"]:
        return render(request, "gone", 404)
    own = next(box for box in values["boxes"] if box.face_id == face_id)
    proposed = queue.proposal(store, photo_id, face_id) or (own if own.person else None)
    others = cards.surest_faces(store, proposed.person_id or "", photo_id) if proposed else []
    return render(request, "queue", face=own, proposed=proposed, others=others, **values)


def _of_photo(store: ReviewArchive, photo_id: str) -> dict[str, Any]:
    boxes, mentions = gallery.faces_in(store, photo_id), people.mentioned_in(store, [photo_id])
    return {"photo": photos.by_id(store, photo_id), "boxes": boxes, "mentions": mentions}


@router.get("/inbox")
def inbox(request: Request, store: Store, page: Count = 0) -> Response:
    return render(request, "inbox", rows=wire.inbox(store, page * PAGE, PAGE + 1), page=page)


@router.get("/photos")
def all_photos(
    request: Request, store: Store, q: str = "", person: str = "", taken: Day = None, page: Count = 0
) -> Response:
    return render(request, "photos", photos=gallery.search(store, q, _meant(store, person), taken, page), page=page)


@router.get("/photos/{photo_id}")
def photo(request: Request, store: Store, photo_id: str) -> Response:
    if not (values := _of_photo(store, photo_id))["photo"]:
        return render(request, "gone", 404)
    values |= {"stopped": wire.restriction(store, photo_id), "relatives": gallery.relatives(store, photo_id)}
    return render(request, "photo", files=photos.files_of(store, [photo_id]), **values)


@router.get("/people")
def everyone(request: Request, store: Store, q: str = "", page: Count = 0) -> Response:
    return render(request, "people", people=cards.cards(store, _meant(store, q), page), page=page)


@router.get("/people/{person_id}")
def person(request: Request, store: Store, person_id: str, after: str = "") -> Response:
    if not (found := people.by_id(store, person_id)):
        return render(request, "gone", 404)
    total, theirs = cards.faces_of(store, found.person_id, after)
    values: dict[str, Any] = {
        "lookalikes": cards.lookalikes_of(store, found.person_id),
        "spellings": cards.spellings_of(store, found.person_id),
        "namesakes_faces": cards.namesakes_faces(store, found.person_id),
    }
    return render(request, "person", person=found, faces=theirs, total=total, **values)


@router.get("/duplicates")
def duplicates(request: Request, store: Store) -> Response:
    return render(request, "duplicates", pairs=cards.duplicates(store, GROUPS))


@router.get("/names")
def names(request: Request, store: Store, q: str) -> Response:
    """The known people whom a typed name may mean."""
    exact = cards.cards(store, [person.person_id for person in directory.for_searches(store).matches(q.strip())])
    others = [card for card in cards.cards(store, _meant(store, q) or [], count=CHOICES) if card not in exact]
    return render(request, "names", people=(exact + others)[: max(CHOICES, len(exact))], exact=exact, typed=q.strip())


@router.get("/groups")
def groups(request: Request, store: Store) -> Response:
    passed = request.app.state.seats[request.state.browser].passed
    found = queue.groups(store, GROUPS, list(passed))
    return render(request, "groups", groups=found, most=FACES_PER_GROUP, skipped=passed)


@router.get("/history")
def actions(request: Request, store: Store, q: str = "", page: Count = 0) -> Response:
    return render(request, "history", actions=history.search(store, q, page), page=page)


@router.get("/who")
def who(request: Request) -> Response:
    return render(request, "who")
