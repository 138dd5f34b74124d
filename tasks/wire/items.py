"""An item's versions: which of them stands, and whether it may be used. No rule depends on the order of arrival."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from typing import Any, TypeVar

from storage.photos import Wording
from tasks.wire.notices import CORRECTION, DOUBTFUL_KILL, KILL, WITHHELD, notice_in

W = TypeVar("W", bound=Wording)
_STATUSES = dict.fromkeys(("canceled", "cancelled", "killed", "kill"), KILL) | {
    "withheld": WITHHELD,
    "correction": CORRECTION,
}
_NEVER, _LATEST = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Version:
    words: Wording
    arrived: tuple[datetime, ...]  # when these words were first seen, which no move or second delivery changes
    path: str


def embedded_key(agency: str, item_id: str) -> str:
    return f"{agency.casefold()}:{re.sub(r'[ -]', '', item_id.casefold())}"


def status_notice(*statuses: str | None) -> str | None:
    return next(filter(None, (_STATUSES.get((status or "").strip().lower()) for status in statuses)), None)


def version_of(text: str | None) -> int | None:
    return int(match[1]) if (match := re.fullmatch(r"[vV]?(\d{1,18})(?:\.0)?", text or "")) else None


def with_notice(words: W) -> W:
    """A kill in words outweighs any status, and a status any other words."""
    written = notice_in(words.caption, words.instructions)
    return replace(words, notice=written if written == KILL else words.notice or written)


def in_order(versions: Sequence[Version]) -> list[Version]:
    """The oldest first: by version number, then by their own time stamps, then a correction, and only then arrival."""
    numbers = [version.words.version for version in versions if version.words.version is not None]

    def age(version: Version) -> tuple[Any, ...]:
        words, corrects = version.words, version.words.notice == CORRECTION
        # A correction without a number or a time follows the latest that has one. Anything else comes before it.
        number = words.version if words.version is not None else max(numbers, default=0) if corrects else -1
        return number, words.issued_at or (_LATEST if corrects else _NEVER), corrects, version.arrived, words.digest()

    return sorted(versions, key=age)


def standing(versions: Sequence[Version]) -> Version:
    """The latest that describes the picture, which a kill notice does not."""
    ordered = in_order(versions)
    describing = [v for v in ordered if v.words.caption and v.words.notice not in (KILL, DOUBTFUL_KILL)]
    return (describing or ordered)[-1]


def stopped_by(versions: Sequence[Version]) -> Version | None:
    """A kill is for good. A withholding lasts until a later version."""
    ordered = in_order(versions)
    kills = [version for version in ordered if version.words.notice == KILL]
    return kills[-1] if kills else ordered[-1] if ordered[-1].words.notice == WITHHELD else None


def over(newer: Wording, own: W) -> W:
    """A file's own words, under those of a newer version. The people that it listed go with its caption."""
    said = {field.name: getattr(newer, field.name) for field in fields(Wording)}
    given = {name: value for name, value in said.items() if value is not None and value != []}
    people: dict[str, Any] = {"shown": newer.shown, "names": newer.names} if newer.notice == CORRECTION else {}
    return replace(replace(own, **given | people), notice=newer.notice, instructions=newer.instructions)
