"""Keeping a folder's XMP sidecars up to date with the current names."""

import json
import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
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


def export_sidecars(archive: Archive, folder: Path, request: Request) -> Exported:
    with opened(archive, folder, "xmp", request) as export:
        ledger, options = export.ledger, export.options
        paths = [_as_folders(path) for path in photos.paths(archive)]
        known = json.loads(ledger.read_bytes()) if ledger.exists() else {"root": None, "written": None}
        root = Path(known["root"] or os.path.commonpath([path.parent for path in paths] or [Path("/")]))
        stems = Counter(str(path.with_suffix("")).casefold() for path in paths)

        def sidecar_of(path: Path, short: bool = False) -> Path:
            """Return the sidecar's path.

            It is beside the photo if that is inside the folder, and otherwise in a tree that mirrors the photo's full
            path.
            """
            inside = next(path.relative_to(top) for top in (folder, root, "/") if path.is_relative_to(top))
            alone = stems[str(path.with_suffix("")).casefold()] == 1  # otherwise `a.xmp` would describe two photos
            return folder / (inside.with_suffix(".xmp") if short and alone else f"{inside}.xmp")

        def remember(sidecars: set[Path]) -> None:
            with private_write(ledger) as partial:
                written = sorted(map(str, sidecars))
                partial.write_text(json.dumps({"root": str(root) if paths else None, "written": written}))

        signed = set(_signed(archive, folder) if known["written"] is None else ())
        ours = {*map(sidecar_of, paths), *map(Path, known["written"] or ()), *signed}
        ours = {sidecar for sidecar in ours if _is_cutlines(sidecar)}
        suggests = not export.has_known_options and any(SUGGESTED in sidecar.read_text("utf-8") for sidecar in ours)
        export.refuse_if_unknown(has_files=bool(ours) and not signed, has_runs_names=suggests)
        export.save_record(archive)
        named = _named(archive, options.min_confidence)
        wanted = {sidecar_of(_as_folders(photo.path), options.lightroom): (photo, faces) for photo, faces in named}
        remember(ours | wanted.keys())  # first, so that an export which fails halfway has recorded all of its files
        done = Exported()
        for sidecar in ours - wanted.keys():
            sidecar.unlink()
            done.removed += 1
        for sidecar, (photo, faces) in wanted.items():
            _write(sidecar, photo, faces, done)
        remember(set(wanted))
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
