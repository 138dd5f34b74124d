"""The sentences and labels that the pages show."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby

from storage.desk.history import Action
from storage.desk.photos import ShownFace
from storage.subjects.decisions import Entry
from storage.subjects.people import Resolved

MAX_PARTS = 4  # an action with more parts is summed up, not listed
LETTER_WIDTH, LINE_HEIGHT, MAX_LINES = 0.6, 1.25, 4  # of the names under faces, in font sizes


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def percent(share: float) -> str:
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def when(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M}"


def file_name(path: str) -> str:
    return path.rpartition("/")[2]


def describe(entries: list[Entry], photo: str = "the photo") -> str:
    if entries[0].kind == "draw":
        return (
            f"Moved a drawn face in {photo}."
            if "not_a_face" in {e.kind for e in entries}
            else f"Drew a face in {photo}."
        )
    runs = [list(run) for _, run in groupby(entries, lambda e: (e.kind, e.person, None if e.face_id else e.other))]
    if len(runs) > MAX_PARTS:
        what = counted(len(entries), "face") if {entry.kind for entry in entries} == {"name"} else None
        return f"Named {what}." if what else f"{counted(len(entries), 'decision')} at once."
    return " ".join(_describe(run[0], counted(len(run), "face"), photo) for run in runs)


def _describe(entry: Entry, faces: str, photo: str) -> str:
    gave_id = f"Gave {entry.person} the id {entry.external_id}."
    is_only_an_id = entry.external_id and entry.other == entry.person
    return {
        "name": f"Named {faces} {entry.person}.",
        "reject": f"Marked {faces} as not {entry.person}.",
        "nobody": f"Marked {faces} as none of the photo’s names.",
        "not_a_face": f"Marked {faces} as not a face.",
        "alias": gave_id if is_only_an_id else f"{entry.other} means {entry.person}.",
        "not_a_person": f"{entry.other} is not a person.",
        "identify": gave_id if entry.external_id else f"Took away the id of {entry.person}.",
        "keep_apart": f"{entry.person} and {entry.other} are two people.",
        "restore": f"Restored {photo}.",
        "withdraw": f"Withdrew {photo}.",
        "dismiss": _dismissed(entry.other or "", photo if entry.photo_id else None),
        "rename": f"Renamed {entry.other} to {entry.person}.",
        "merge": f"Merged {entry.other} into {entry.person}.",
    }[entry.kind]


def _dismissed(key: str, photo: str | None) -> str:
    """Describe a dismissal. An inbox key begins with the row's kind, and a notice's key continues with its item."""
    kind, _, rest = key.partition(" ")
    what = {"kill": "the kill", "embargo": "the embargo’s notice", "notice": "the notice", "namesake": "the namesake"}
    subject = photo or (rest.rpartition(" ")[0] if kind == "notice" else "a photo")
    return f"Dismissed {what.get(kind, 'the doubt about a name')} for {subject}."


def told(action: Action) -> str:
    return describe(action.entries, action.file or "a photo")


def marked(caption: str, mentions: list[Resolved]) -> Iterator[tuple[str, Resolved | None]]:
    """Split the caption into pieces, each paired with the mention that it spells or with None."""
    by_text = {mention.mention: mention for mention in mentions}
    pattern = "|".join(map(re.escape, sorted(by_text, key=len, reverse=True))) or "(?!)"
    return ((piece, by_text.get(piece)) for piece in re.split(rf"(?<!\w)({pattern})(?!\w)", caption))


def name_places(faces: list[ShownFace], size: float, width: int, height: int) -> dict[str, tuple[float, float]]:
    """Place each face's name on the first free line under it. A name that finds no free line is not drawn."""
    places, taken = {}, list[tuple[float, float, float]]()
    for face in (face for face in faces if face.person and (face.origin or face.is_offered)):
        half = len(face.person or "") * LETTER_WIDTH * size / 2
        x = min(max(face.x + face.w / 2, half), width - half)
        for line in range(MAX_LINES):
            y = min(face.y + face.h + (line + 1) * LINE_HEIGHT * size, height - size / 3)
            if all(abs(x - x2) >= half + half2 or abs(y - y2) >= 0.99 * LINE_HEIGHT * size for x2, y2, half2 in taken):
                places[face.face_id] = x, y
                taken.append((x, y, half))
                break
    return places
