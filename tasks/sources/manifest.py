"""Reading a manifest's rows, whichever headers its columns have."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypedDict

from storage.errors import CutlineError, Refused
from tasks.sources.dates import DateColumn
from tasks.sources.tables import read_records
from tasks.sources.text import clean, clean_list, decode

# The headers that each field may have, without case, spaces or punctuation. If a manifest has two of them, the earlier
# one here is used.
HEADERS = {
    "image": "image imagepath imagefile imagefilename filepath path filename file sourcefile photo picture img",
    "caption": "caption description cutline captionabstract imagedescription captiontext",
    "names": "names people persons personinimage personshown",
    "keywords": "keywords tags keyword subject",
    "date": "date datecreated datetaken datetimeoriginal creationdate createdate capturedate created",
    "id": "id sourceid assetid photoid imageid",
    "credit": "credit photographer byline creator",
}


class Entry(TypedDict, total=False):
    """What a row says of its photo. It is stored as JSON, and has no key for an empty cell."""

    caption: str
    names: list[str]
    keywords: list[str]
    date: str
    id: str
    credit: str
    extra: dict[str, str]
    warning: str


class Manifest:
    def __init__(self, path: Path, columns: Mapping[str, str]) -> None:
        if unknown := set(columns) - set(HEADERS):
            raise CutlineError(f"--column cannot name {min(unknown)}. Choose from {', '.join(HEADERS)}.")
        self.path, self._named = path, columns
        self._spellings = {field: spellings.split() for field, spellings in HEADERS.items()}
        self._spellings |= {field: [bare_header(header)] for field, header in columns.items()}
        self._columns = cache(self._find_columns)
        self._dates = DateColumn(self._date_cells)

    def __iter__(self) -> Iterator[tuple[int, str, Entry] | tuple[int, None, Refused]]:
        """Yield each row's number with its image and entry, or with the reason why it cannot be used."""
        headers: dict[str, None] = {}
        for number, record in read_records(self.path, self._likeness):
            if isinstance(record, Refused):
                yield number, None, record
                continue
            headers |= dict.fromkeys(record)
            columns = self._columns(tuple(record))
            if image := cell_text(record.get(columns.get("image", ""))):
                yield number, image, self._entry(record, columns)
            elif any(map(cell_text, record.values())):
                yield number, None, Refused("it has no image: fill in the file's name")
        for field in ("image", *self._named):
            if field not in self._columns(tuple(headers)):
                raise CutlineError(self._lacks(field, list(headers)))

    def _lacks(self, field: str, headers: list[str]) -> str:
        if not headers:
            return f"{self.path} is empty. Give it a header with an image column, and a row for each photo."
        wanted = f"column {self._named[field]}" if field in self._named else f"{field} column"
        found = [clean(header[:40]) or "" for header in headers[:20]]
        return f"{self.path} has no {wanted} (found: {', '.join(found)}). Name it with --column {field}={found[0]}."

    def _find_columns(self, headers: tuple[str, ...]) -> dict[str, str]:
        """For each field, its header. Those that the user named are taken first."""
        free = {bare_header(header): header for header in reversed(headers)}
        columns = {}
        for field in sorted(self._spellings, key=lambda field: field not in self._named):
            if spelling := next((s for s in self._spellings[field] if s in free), None):
                columns[field] = free.pop(spelling)
        return columns

    def _likeness(self, cells: Sequence[Any]) -> int:
        columns = self._find_columns(tuple(map(str, cells)))
        return len(columns) + 10 * ("image" in columns)

    def _date_cells(self) -> Iterator[str]:
        for _, record in read_records(self.path, self._likeness):
            if isinstance(record, dict):
                yield cell_text(record.get(self._columns(tuple(record)).get("date", ""))) or ""

    def _entry(self, record: dict[str, Any], columns: dict[str, str]) -> Entry:
        cells = {field: record[header] for field, header in columns.items()}
        entry: dict[str, Any] = {field: cell_text(cells.get(field)) for field in ("caption", "id", "credit")}
        entry |= {field: _list(cells.get(field)) for field in ("names", "keywords")}
        used = {header for field, header in columns.items() if field != "credit"}
        if date := cell_text(cells.get("date")):
            try:
                entry["date"] = self._dates.read(date).isoformat()
            except ValueError as error:
                entry["warning"] = str(error)
                used.remove(columns["date"])
        entry["extra"] = {clean(h) or "": text for h in record if h not in used and (text := cell_text(record[h]))}
        return Entry(**{field: value for field, value in entry.items() if value})  # type: ignore[typeddict-item]


def bare_header(header: str) -> str:
    return re.sub(r"[\W_]+", "", (clean(header) or "").casefold())


def cell_text(cell: Any) -> str | None:
    if cell is None or cell != cell:  # NaN is an empty cell
        return None
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, dict | list):
        return json.dumps(cell, ensure_ascii=False, default=str) if cell else None
    return clean(decode(cell) if isinstance(cell, bytes) else str(cell))


def _list(cell: Any) -> list[str]:
    return clean_list(
        part for item in (cell if isinstance(cell, list) else [cell]) for part in (cell_text(item) or "").split(";")
    )
