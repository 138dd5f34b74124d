"""Reading files of decisions and of true faces.

They have fixed headers, and may be in any format that a manifest may.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from storage.archive import Archive
from storage.errors import CutlineError, Refused
from storage.subjects import photos
from storage.subjects.faces import Box
from tasks.sources.manifest import bare_header, cell_text
from tasks.sources.tables import read_records
from tasks.sources.text import unguarded

_SYNONYMS = {
    "path": "image",
    "file": "image",
    "filename": "image",
    "photoid": "image",
    "person": "name",
    "decision": "action",
    "kind": "action",
    "alias": "from",
    "spelling": "from",
}


class SheetRow(dict[str, str]):
    """A row's cells, by their headers without case or punctuation. A missing cell is empty."""

    where = ""

    def __missing__(self, header: str) -> str:
        return ""

    def error(self, message: str) -> CutlineError:
        return CutlineError(f"{self.where}: {message}")

    def box(self) -> Box:
        if unclear := next((self[side] for side in "xywh" if re.fullmatch(r"[1-9][.,]\d{3}", self[side])), None):
            raise self.error(f"{unclear} may or may not have a thousands separator. Write it as a whole number.")
        try:
            return Box(*(round(float(self[side].replace(",", "."))) for side in "xywh"))
        except (ValueError, OverflowError):
            raise self.error("x, y, w and h must be numbers of pixels.") from None


def read_sheet(path: Path, required: Sequence[str] = (), optional: Sequence[str] = ()) -> Iterator[SheetRow]:
    def field(header: object) -> str:
        return _SYNONYMS.get(bare := bare_header(str(header)), bare)

    if not path.is_file():
        raise CutlineError(f"{path} does not exist. Check the path.")
    headers: dict[str, str] = {}
    for number, record in read_records(path, lambda cells: len({*required, *optional} & set(map(field, cells)))):
        if isinstance(record, Refused):
            raise CutlineError(f"{path}, row {number}: {record}.")
        headers |= {field(header): header for header in record}
        row = SheetRow({field(header): unguarded(text) for header, cell in record.items() if (text := cell_text(cell))})
        row.where = f"{path}, row {number}"
        if row and set(required) <= set(headers):
            yield row
    if missing := [header for header in required if header not in headers]:
        raise CutlineError(
            f"{path} has no {missing[0]} column (found: {', '.join(headers.values())}). Add it, or rename one."
        )


class PhotoFinder:
    """Finds the photo that a row means: by its id, its path from the sheet's folder, or the unique end of a path."""

    def __init__(self, archive: Archive, sheet: Path) -> None:
        self._home = sheet.resolve().parent
        self._by_name: dict[str, dict[str, str]] = defaultdict(dict)
        for path, photo_id in photos.paths(archive).items():
            self._by_name[path.rpartition("/")[2]][path] = photo_id
        self._ids = {photo_id for files in self._by_name.values() for photo_id in files.values()}

    def find(self, image: str) -> str | None:
        if image in self._ids:
            return image
        given = PurePosixPath(image.replace("\\", "/"))
        files = self._by_name.get(given.name, {})
        ending = {photo_id for path, photo_id in files.items() if path.endswith(f"/{given}")}
        return files.get(os.path.normpath(self._home / given)) or (ending.pop() if len(ending) == 1 else None)
