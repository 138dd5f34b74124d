"""How the page puts things."""

import re
from collections.abc import Iterator

from storage.decisions import Entry
from storage.desk.history import Action
from storage.people import Resolved


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def percent(share: float) -> str:
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def describe(entry: Entry, count: int) -> str:
    faces = counted(count, "face")
    return {
        "name": f"Named {faces} {entry.person}.",
        "reject": f"Marked {faces} as not {entry.person}.",
        "nobody": f"Marked {faces} as none of the photo’s names.",
        "not_a_face": f"Marked {faces} as not a face.",
        "alias": f"Gave {entry.person} the id {entry.external_id}."
        if entry.external_id and entry.other == entry.person
        else f"{entry.other} means {entry.person}.",
        "not_a_person": f"{entry.other} is not a person.",
        "identify": f"Gave {entry.person} the id {entry.external_id}."
        if entry.external_id
        else f"Took away the id of {entry.person}.",
        "keep_apart": f"{entry.person} and {entry.other} are two people.",
        "restore": "Restored a photo.",
        "dismiss": "Dismissed a notice.",
        "rename": f"Renamed {entry.other} to {entry.person}.",
        "merge": f"Merged {entry.other} into {entry.person}.",
    }[entry.kind]


def told(action: Action) -> str:
    return f"{counted(action.entries, 'decision')} at once." if action.mixed else describe(action.first, action.entries)


def marked(caption: str, mentions: list[Resolved]) -> Iterator[tuple[str, Resolved | None]]:
    """The caption in pieces, each with the mention that it is."""
    by_text = {mention.mention: mention for mention in mentions}
    pattern = "|".join(map(re.escape, sorted(by_text, key=len, reverse=True))) or "(?!)"
    return ((piece, by_text.get(piece)) for piece in re.split(rf"(?<!\w)({pattern})(?!\w)", caption))
