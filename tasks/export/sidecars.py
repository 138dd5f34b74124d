"""Keeping a folder's XMP sidecars up to date with the current names."""

import json
import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from storage.archive import Archive
from storage.disk.access import private_write
from storage.ids import name_id, words
from storage.subjects import decisions, names, people, photos
from storage.subjects.photos import Photo
from tasks.export.folder import Request, opened, replacing, why_nothing
from tasks.export.packet import packet
from tasks.sources.own_sidecars import is_sealed
from tasks.sources.regions import SUGGESTED

log = logging.getLogger("cutline")
LONGEST_NAME = 7  # words


@dataclass
class Exported:
    written: int = 0
    unchanged: int = 0
    removed: int = 0  # Cutline's own sidecars, whose photos no longer have names
    foreign: int = 0
    explanation: str = ""  # why there is no sidecar at all

    def __str__(self) -> str:
        counts = (
            f"{self.written:,} sidecars written, {self.unchanged:,} unchanged, "
            f"{self.removed:,} outdated ones removed, {self.foreign:,} left alone."
        )
        return f"{counts} {self.explanation}".strip()


class _Sidecars:
    """Says where each photo's sidecar goes in one folder, and keeps the ledger of those that were written."""

    def __init__(self, archive: Archive, folder: Path, ledger: Path) -> None:
        self._folder, self._ledger = folder, ledger
        self._photos = [_as_folders(path) for path in photos.paths(archive)]
        self._stems = Counter(str(path.with_suffix("")).casefold() for path in self._photos)
        recorded = json.loads(ledger.read_bytes()) if ledger.exists() else {"root": None, "written": None}
        self._written = set(map(Path, recorded["written"] or ()))
        folders = [path.parent for path in self._photos] or [Path("/")]
        self._root = Path(recorded["root"] or os.path.commonpath(folders))
        self.signed = set(_signed(archive, folder) if recorded["written"] is None else ())

    def path_of(self, photo: Path, lightroom: bool = False) -> Path:
        """It is beside the photo if that is inside the folder, and otherwise in a mirror of the photos' tree."""
        relative = next(photo.relative_to(top) for top in (self._folder, self._root, "/") if photo.is_relative_to(top))
        # If two photos share a stem, `a.xmp` would describe both.
        is_short = lightroom and self._stems[str(photo.with_suffix("")).casefold()] == 1
        return self._folder / (relative.with_suffix(".xmp") if is_short else f"{relative}.xmp")

    def own(self) -> set[Path]:
        """Return the sidecars in the folder that Cutline wrote, and that no other program has edited."""
        return set(filter(_is_cutlines, {*map(self.path_of, self._photos), *self._written, *self.signed}))

    def record(self, sidecars: Iterable[Path]) -> None:
        entries = {"root": str(self._root) if self._photos else None, "written": sorted(map(str, sidecars))}
        with private_write(self._ledger) as temporary:
            temporary.write_text(json.dumps(entries))


def export_sidecars(archive: Archive, folder: Path, request: Request) -> Exported:
    with opened(archive, folder, "xmp", request) as export:
        options = export.options
        sidecars = _Sidecars(archive, folder, export.ledger)
        own = sidecars.own()
        suggests = not export.has_known_options and any(SUGGESTED in path.read_text("utf-8") for path in own)
        export.refuse_if_unknown(has_files=bool(own) and not sidecars.signed, has_runs_names=suggests)
        export.save_record(archive)

        named = _named(archive, options.min_confidence)
        wanted = {
            sidecars.path_of(_as_folders(photo.path), options.lightroom): (photo, faces) for photo, faces in named
        }
        sidecars.record(own | wanted.keys())  # first, so that an export which fails halfway has recorded all its files
        done = Exported()
        for path in own - wanted.keys():
            path.unlink()
            done.removed += 1
        for path, (photo, faces) in wanted.items():
            _write(path, photo, faces, done)
        sidecars.record(wanted)
    if done == Exported():
        done.explanation = why_nothing(archive, options)
    return done


def _write(sidecar: Path, photo: Photo, faces: list[names.CurrentName], done: Exported) -> None:
    existing = sidecar.read_bytes() if sidecar.is_file() else None
    is_news = any(face.origin != "file" for face in faces)
    if existing is not None and not is_sealed(existing):
        if is_news:
            log.warning("%s is another program's sidecar, and was left alone. Export to another folder.", sidecar)
            done.foreign += 1
    elif is_news or existing:  # the file's names may be those that a lost archive exported
        if (content := packet(photo, faces)) == existing:
            done.unchanged += 1
            return
        with replacing(sidecar) as partial:
            partial.write_bytes(content)
        done.written += 1


def _named(archive: Archive, min_confidence: float | None) -> Iterator[tuple[Photo, list[names.CurrentName]]]:
    of_photo = defaultdict(list)
    erased = people.erased_ids(archive)
    for face in names.publishable(archive, min_confidence):
        of_photo[face.photo_id].append(face)
    has_file = set(photos.paths(archive).values())  # an overwritten photo's sidecar would lie beside another picture
    for photo in photos.usable(archive):
        if photo.photo_id in has_file and (faces := of_photo.get(photo.photo_id)):
            yield without_forgotten_names(photo, erased[None] | erased[photo.photo_id]), faces


def without_forgotten_names(photo: Photo, erased: set[str]) -> Photo:
    """Return the photo without any caption, keyword or other text that contains a forgotten name."""

    def kept(text: str | None) -> str | None:
        said = words(re.sub(r"['’]s\b", "", text or "")) if erased else ()
        spans = (said[start : start + n + 1] for start in range(len(said)) for n in range(LONGEST_NAME))
        return None if any(name_id(" ".join(span)) in erased for span in spans) else text

    texts = ("caption", "headline", "instructions", "credit", "photographer", "copyright", "usage_terms")
    rest: dict[str, Any] = {field: kept(getattr(photo, field)) for field in texts}
    return replace(photo, keywords=list(filter(kept, photo.keywords)), **rest)


def _signed(archive: Archive, folder: Path) -> Iterator[Path]:
    """Where there is no ledger, recognise this archive's sidecars by the signatures of its editors' names."""
    signatures = decisions.signatures(archive)
    for sidecar in filter(_is_cutlines, folder.rglob("*.xmp")):
        if not signatures.isdisjoint(re.findall(r">([^<>]+)<", sidecar.read_text("utf-8"))):
            yield sidecar


def _is_cutlines(sidecar: Path) -> bool:
    return sidecar.is_file() and is_sealed(sidecar.read_bytes())


def _as_folders(path: str) -> Path:
    """Treat s3://bucket/key as /s3/bucket/key. No key can lead out of the export folder."""
    return Path("/", *("__" if part == ".." else part for part in path.replace("s3://", "s3/", 1).split("/")))
