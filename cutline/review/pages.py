"""The review pages other than the queue and the photo search."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from cutline.review.rendering import Count, Store, about_photo, gone, render
from storage.desk import PAGE, history, queue
from storage.desk import people as cards
from storage.desk.photos import relatives
from storage.subjects import inbox, people, photos, wire
from tasks.desk import directory

GROUPS, FACES_PER_GROUP, CHOICES = 12, 48, 6  # how many of each are shown at once

router = APIRouter()


@router.get("/inbox")
def inbox_page(request: Request, store: Store, page: Count = 0) -> Response:
    rows = inbox.rows(store, page * PAGE, PAGE + 1)
    return render(request, "inbox", rows=rows, notice_times=wire.notice_times(store), page=page)


@router.get("/photos/{photo_id}")
def photo(request: Request, store: Store, photo_id: str) -> Response:
    if not (about := about_photo(store, photo_id)):
        return gone(request)
    others = relatives(store, photo_id)
    return render(
        request,
        "photo",
        restriction=wire.restriction(store, photo_id),
        warnings=inbox.rows_about(store, [photo_id, *others]),
        relatives=photos.by_ids(store, others),
        files=photos.files_of(store, [photo_id]),
        **about,
    )


@router.get("/people")
def everyone(request: Request, store: Store, q: str = "", page: Count = 0) -> Response:
    person_ids = directory.for_searches(store).search(q) if q.strip() else None
    return render(request, "people", people=cards.cards(store, person_ids, page), page=page)


@router.get("/people/{person_id}")
def person(
    request: Request,
    store: Store,
    person_id: str,
    sort: cards.FaceOrder = "doubt",
    after: Annotated[list[str] | None, Query()] = None,
) -> Response:
    """Show a person. `after` holds the last sort key of each earlier page, so an answer never shifts the pages."""
    if not (found := people.by_id(store, person_id)):
        return gone(request)
    total, theirs = cards.faces_of(store, found.person_id, sort, (after or [""])[-1])
    return render(
        request,
        "person",
        person=found,
        faces=theirs,
        total=total,
        sort=sort,
        after=after or [],
        lookalikes=cards.lookalikes_of(store, found.person_id),
        spellings=cards.spellings_of(store, found.person_id),
        namesakes_faces=cards.namesakes_faces(store, found.person_id),
    )


@router.get("/duplicates")
def duplicates(request: Request, store: Store) -> Response:
    return render(request, "duplicates", pairs=cards.duplicates(store, GROUPS))


@router.get("/names")
def names(request: Request, store: Store, q: str) -> Response:
    """List the known people whom a typed name may mean."""
    known = directory.for_searches(store)
    typed = q.strip()
    exact = cards.cards(store, [person.person_id for person in known.matches(typed)])
    others = [
        card for card in cards.cards(store, known.search(typed) if typed else [], count=CHOICES) if card not in exact
    ]
    return render(request, "names", people=(exact + others)[: max(CHOICES, len(exact))], exact=exact, typed=typed)


@router.get("/groups")
def groups(request: Request, store: Store) -> Response:
    skipped = request.app.state.sessions[request.state.browser].skipped
    return render(request, "groups", groups=queue.groups(store, GROUPS, skipped), most=FACES_PER_GROUP, skipped=skipped)


@router.get("/history")
def actions(request: Request, store: Store, q: str = "", page: Count = 0) -> Response:
    return render(request, "history", actions=history.search(store, q, page), page=page)


@router.get("/who")
def who(request: Request) -> Response:
    return render(request, "who")
