"""The queue, which asks about one photo at a time, and the same page for any one face."""

from typing import Any

from fastapi import APIRouter, Request, Response

from cutline.review.rendering import Day, Store, about_photo, gone, people_meant, render
from storage.archive import Archive
from storage.desk import people as cards
from storage.desk import queue
from storage.subjects import faces, people
from tasks.desk.questions import PhotoQuestion

router = APIRouter()


@router.get("/")
def next_photo(
    request: Request,
    store: Store,
    since: Day = None,
    taken: Day = None,
    source: str = "",
    person: str = "",
    face: str = "",
) -> Response:
    sessions, browser = request.app.state.sessions, request.state.browser
    queue_filter = queue.QueueFilter(since, taken, source.strip(), people_meant(store, person))
    values: dict[str, Any] = {"queue_filter": queue_filter, "skipped": sessions[browser].skipped}
    if request.state.editor and (photo_id := sessions.next_photo(store, browser, queue_filter)):
        return _ask(request, store, photo_id, face, length=queue.length(store, queue_filter), **values)
    return render(request, "queue", **values)


@router.get("/faces/{face_id}")
def one_face(request: Request, store: Store, face_id: str, like: str = "") -> Response:
    """Ask about one face. With `like`, ask whether it is that person, whom it resembles."""
    photo_id = next((face.photo_id for face in faces.by_ids(store, [face_id])), "")
    return _ask(request, store, photo_id, face_id, person=people.by_id(store, like) if like else None)


def _ask(request: Request, store: Archive, photo_id: str, face_id: str, **values: Any) -> Response:
    if not (about := about_photo(store, photo_id)) or not about["boxes"]:
        return gone(request)
    question = PhotoQuestion.of(about["boxes"], about["mentions"], face_id)
    proposed = values.get("person") or question.current
    others = cards.best_faces(store, proposed.person_id, photo_id) if proposed.person_id else []
    return render(request, "queue", question=question, others=others, **about, **values)
