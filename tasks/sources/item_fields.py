"""An agency item's id, version and status, as feeds, manifests and embedded metadata spell them."""

import re
from dataclasses import replace
from typing import TypeVar

from storage.subjects.photos import PhotoMetadata
from tasks.sources.embargoes import written_end
from tasks.sources.notices import CORRECTION, KILL, WITHHELD, notice_in

W = TypeVar("W", bound=PhotoMetadata)
_STATUSES = dict.fromkeys(("canceled", "cancelled", "killed", "kill"), KILL) | {
    "withheld": WITHHELD,
    "correction": CORRECTION,
}


def embedded_key(agency: str, item_id: str) -> str:
    return f"{agency.casefold()}:{re.sub(r'[ -]', '', item_id.casefold())}"


def status_notice(*statuses: str | None) -> str | None:
    return next(filter(None, (_STATUSES.get((status or "").strip().lower()) for status in statuses)), None)


def version_of(text: str | None) -> int | None:
    return int(match[1]) if (match := re.fullmatch(r"[vV]?(\d{1,18})(?:\.0)?", text or "")) else None


def with_notice(metadata: W) -> W:
    """Set an item's status and embargo from the wording of its caption and instructions.

    A written kill overrules a stated status, and a stated status overrules any other wording. A stated embargo
    overrules a written one.
    """
    written = notice_in(metadata.caption, metadata.instructions)
    return replace(
        metadata,
        notice=written if written == KILL else metadata.notice or written,
        embargoed_until=metadata.embargoed_until or written_end(metadata.caption, metadata.instructions, metadata.date),
    )
