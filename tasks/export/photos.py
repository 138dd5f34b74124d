"""Handing photos over: their original files, sidecars, a spreadsheet and a contact sheet."""

import base64
import io
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

import jinja2
from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from PIL import Image

from storage.archive import Archive
from storage.errors import CutlineError
from storage.subjects import names, people, photos
from storage.subjects.photos import Photo
from tasks.export.folder import replacing
from tasks.export.packet import packet
from tasks.export.sidecars import without_forgotten_names
from tasks.sources.picture import read_photo, stored_pixels

THUMBNAIL_SIDE = 480
SPREADSHEET, CONTACT_SHEET = "photos.xlsx", "contact-sheet.html"
# Each column's header, and its width in characters.
_COLUMNS = {"File": 28, "Caption": 80, "Confirmed names": 30, "Unconfirmed names": 30, "Date": 12, "Credit": 24}
_COLUMNS |= {"Agency": 18, "Agency's id": 16, "Copyright": 30, "Usage terms": 30, "Instructions": 30, "photo_id": 22}


@dataclass(frozen=True)
class Included:
    photo: Photo
    faces: list[names.CurrentName]
    source: str  # the path of a file that still holds the picture
    file: str  # its name in the export
    thumbnail: str  # a JPEG, in base 64

    def names(self, *, confirmed: bool) -> str:
        return "; ".join(face.person for face in self.faces if (face.origin != "run") == confirmed)


@dataclass(frozen=True)
class Selection:
    included: list[Included]
    restricted: int  # left out because they are killed, withheld or embargoed
    missing: int  # left out because their files are gone

    @classmethod
    def of(cls, archive: Archive, photo_ids: Sequence[str]) -> "Selection":
        found = photos.by_ids(archive, photo_ids)
        usable = [photo.photo_id for photo in found if not photo.status]
        faces = defaultdict(list)
        paths = defaultdict(list)
        erased = people.erased_ids(archive)
        for face in names.current(archive, 0, usable):
            faces[face.photo_id].append(face)
        for file in photos.files_of(archive, usable):
            paths[file.photo_id].append(file.path)
        included, taken = [], {SPREADSHEET, CONTACT_SHEET}
        for photo in (photo for photo in found if not photo.status):
            if source := _readable(photo, paths[photo.photo_id]):
                name = _unused_name(PurePosixPath(source[0]), taken)
                photo = without_forgotten_names(photo, erased[None] | erased[photo.photo_id])
                included.append(Included(photo, faces[photo.photo_id], source[0], name, source[1]))
        return cls(included, len(found) - len(usable), len(usable) - len(included))

    def left_out(self) -> str:
        causes = {"killed or embargoed": self.restricted, "whose files are missing": self.missing}
        listed = " and ".join(f"{count:,} {cause}" for cause, count in causes.items() if count)
        return listed and f"Left out: {listed}."

    def contact_sheet(self) -> str:
        """Return one HTML page that needs no other file, and is laid out for printing."""
        template = Path(__file__).with_name(CONTACT_SHEET).read_text(encoding="utf-8")
        return jinja2.Environment(autoescape=True).from_string(template).render(selection=self)

    def files(self) -> Iterator[tuple[str, bytes]]:
        for one in self.included:
            yield one.file, read_photo(one.source)
            yield f"{one.file}.xmp", packet(one.photo, one.faces)
        yield SPREADSHEET, self._spreadsheet()
        yield CONTACT_SHEET, self.contact_sheet().encode()

    def write_zip(self, target: Path | IO[bytes]) -> None:
        with zipfile.ZipFile(target, "w") as archive:  # photos do not compress
            for name, content in self.files():
                archive.writestr(name, content)

    def _spreadsheet(self) -> bytes:
        sheet = (book := Workbook()).worksheets[0]
        sheet.append(list(_COLUMNS))
        for one in self.included:
            photo = one.photo
            shown = (one.names(confirmed=True), one.names(confirmed=False))
            rights = photo.copyright, photo.usage_terms, photo.instructions
            cells = one.file, photo.caption, *shown, photo.date, photo.credit, photo.agency, photo.item_id, *rights
            sheet.append(
                [ILLEGAL_CHARACTERS_RE.sub("", c) if isinstance(c, str) else c for c in (*cells, photo.photo_id)]
            )
        for column, width in zip(sheet.iter_cols(), _COLUMNS.values(), strict=True):
            sheet.column_dimensions[column[0].column_letter].width = width
            for cell in (cell for cell in column if isinstance(cell.value, str)):
                cell.data_type = "s"  # so that a caption which begins with = stays text
        book.save(content := io.BytesIO())
        return content.getvalue()


def export_photos(archive: Archive, target: Path, photo_ids: Sequence[str]) -> str:
    """Export to a new folder, or to a zip file if the name ends in .zip. Return a summary."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise CutlineError(
            f"{target} is not empty, and may hold photos that have since been killed. Name a new folder."
        )
    selection = Selection.of(archive, photo_ids)
    if not selection.included:
        raise CutlineError(f"There is no photo to export. {selection.left_out() or 'The query found none.'}")
    if target.suffix.lower() == ".zip" and not target.is_dir():
        with replacing(target) as temporary:
            selection.write_zip(temporary)
    else:
        for name, content in selection.files():
            with replacing(target / name) as temporary:
                temporary.write_bytes(content)
    return f"{len(selection.included):,} photos written to {target}. {selection.left_out()}".strip()


def _readable(photo: Photo, paths: list[str]) -> tuple[str, str] | None:
    """Return a path that still holds this same picture, and a thumbnail of it."""
    for path in dict.fromkeys([photo.path, *paths]):
        if pixels := stored_pixels(path, photo.photo_id, THUMBNAIL_SIDE):
            image = Image.fromarray(pixels.rgb)
            image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
            image.save(thumbnail := io.BytesIO(), "JPEG", quality=80)
            return path, base64.b64encode(thumbnail.getvalue()).decode()
    return None


def _unused_name(path: PurePosixPath, taken: set[str]) -> str:
    """Return a file name that is not taken yet.

    Agencies reuse names, and the receiver's disk may ignore letter case.
    """
    stem = path.stem.replace("\\", "_")
    name, number = f"{stem}{path.suffix}", 1
    while name.casefold() in taken:
        name = f"{stem}-{(number := number + 1)}{path.suffix}"
    taken.add(name.casefold())
    return name
