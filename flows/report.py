"""The report that a flow run leaves in Prefect. It holds no names or captions, since `forget` cannot erase it."""

import re
from collections.abc import Sequence
from datetime import datetime

from prefect.artifacts import create_markdown_artifact

from storage.archive import Archive
from storage.subjects import names, photos, runs, wire
from tasks.ingest.store import IngestCounts
from tasks.status import fallback_notice

ROWS = 50


def report(key: str, *sections: str) -> None:
    create_markdown_artifact("\n\n".join(sections), key=f"cutline-{key}")


def the_wire(archive: Archive, since: datetime) -> str:
    news = wire.since(archive, since)
    tables: list[tuple[str, Sequence[str], Sequence[Sequence[object]]]] = [
        ("Killed or withheld", ("Item", "Status"), [(item.item_id, item.status) for item in news.stopped]),
        ("Corrections", ("File",), [(file.path,) for file in news.corrected]),
        ("For an editor", ("File", "Why"), [(row.path, row.kind) for row in news.waiting]),
    ]
    return "\n\n".join(_table(title, headers, rows[:ROWS], len(rows)) for title, headers, rows in tables)


def ingested(archive: Archive, counts: IngestCounts) -> str:
    refused = photos.latest_rejects(archive, ROWS) if counts.refused else []
    row = [(counts.seen, counts.added, counts.known, counts.refused, counts.faces)]
    return "\n\n".join(
        [
            _table("Photos", ("Seen", "Added", "Known", "Refused", "New faces"), row, None),
            _table("Refused files", ("File", "Reason"), [(r.path, r.reason) for r in refused], counts.refused),
        ]
    )


def named(archive: Archive, before: str | None, after: str | None) -> str:
    if after is None:
        return "## Names\n\nNothing has changed, so there is no new run."
    new_people = runs.count_new_people(archive, before, after)
    changes = runs.changes(archive, before, after)
    changes = changes.filter(changes["before"].is_valid())
    some = [(row["path"],) for row in changes[:ROWS].to_pylist()]
    return "\n\n".join(
        [
            f"## Names\n\n{after}. Now {names.summary(archive)}. {fallback_notice(archive)}",
            f"## New people: {new_people:,}",
            _table("Names that changed", ("Photo",), some, len(changes)),
        ]
    )


def exported(done: object) -> str:
    return f"## Export\n\n{_as_text(done)}"


def _table(title: str, headers: Sequence[str], rows: Sequence[Sequence[object]], total: int | None) -> str:
    heading = f"## {title}" if total is None else f"## {title}: {total:,}"
    lines = [headers, ["---"] * len(headers), *([_as_text(cell) for cell in row] for row in rows)]
    return "\n".join([heading, "", *("| " + " | ".join(line) + " |" for line in lines)]) if rows else heading


def _as_text(cell: object) -> str:
    return re.sub(r"[\\`*_\[\]<>|&!#~:@]", r"\\\g<0>", " ".join(str("" if cell is None else cell).split()))
