"""The export of changes: one series of files for names, and one for photos that were stopped, restored or moved."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from storage.archive import Archive
from storage.subjects import decisions, names, photos
from storage.subjects.photos import PhotoState
from tasks.export.folder import Request, opened, why_nothing
from tasks.export.numbered import Known, Line, NumberedFiles, numbered_files

WHERE = ("face_id", "photo_id", "source_id", "agency", "agency_id", "path", "x", "y", "w", "h")
WHO = ("person_id", "person", "external_id")
STOPPED = ("killed", "withheld", "withdrawn")


@dataclass(frozen=True)
class Changes:
    path: Path | None  # the file of names, if one was written
    counts: Counter[str]
    photos_path: Path | None = None
    explanation: str = ""  # why a first export has no names

    def __str__(self) -> str:
        of_names = ", ".join(f"{self.counts[change]:,} {change}" for change in ("named", "renamed", "unnamed"))
        of_photos = ", ".join(f"{self.counts[change]:,} {change}" for change in (*STOPPED, "restored", "moved"))
        lines = [f"{self.path}: {of_names}."] if self.path else []
        lines += [f"{self.photos_path}: {of_photos}."] if self.photos_path else []
        lines += [f"No names were written. {self.explanation}"] if self.explanation else []
        return "\n".join(lines) or "No name has changed, so nothing was written."


def export_changes(archive: Archive, path: Path, request: Request) -> Changes:
    with opened(archive, path, "changes", request) as folder:
        of_names = NumberedFiles(path, folder.ledger, "face_id", _replay_name)
        has_runs_names = not folder.has_known_options and _has_runs_names(archive, of_names.known)
        folder.refuse_if_unknown(has_files=bool(numbered_files(path)), has_runs_names=has_runs_names)
        folder.save_record(archive)

        # Kills go first, since they are the more urgent.
        photos_ledger = folder.ledger.with_stem(f"{folder.ledger.stem}-photos")
        of_photos = NumberedFiles(path / "photos", photos_ledger, "photo_id", _replay_photo)
        photo_lines = list(_photo_lines(of_photos.known, photos.states(archive)))
        photos_path = of_photos.append(photo_lines)

        current = names.publishable(archive, folder.options.min_confidence)
        name_lines = list(_name_lines(of_names.known, current, photos.paths(archive)))
        names_path = of_names.append(name_lines)
    counts = Counter(line["change"] for line in name_lines + photo_lines)
    return Changes(names_path, counts, photos_path, "" if of_names.number else why_nothing(archive, folder.options))


def _has_runs_names(archive: Archive, known: Known) -> bool:
    """Whether any exported face was named only by a run, and never by an editor or a file."""
    decided = decisions.decided_faces(archive) if known else set()
    unconfirmed = (face for face in (names.current(archive, 0) if known else ()) if face.origin == "run")
    return any(face.face_id in known and face.face_id not in decided for face in unconfirmed)


def _name_lines(known: Known, current: list[names.CurrentName], photo_at: dict[str, str]) -> Iterator[Line]:
    """Return the lines for changed names.

    Removals come first and carry no name, since it may be that of a forgotten person.
    """
    # Where another picture has overwritten a photo's file, the photo's names are removed from that path and sent again
    # under its new path.
    displaced = {
        face_id for face_id, sent in known.items() if photo_at.get(sent["path"]) not in (None, sent["photo_id"])
    }
    for face_id in sorted(displaced | (known.keys() - {face.face_id for face in current})):
        where = {key: known[face_id].get(key) for key in WHERE}
        yield {"change": "unnamed"} | where | dict.fromkeys((*WHO, "confidence", "origin"))
    for face in sorted(current, key=lambda face: (face.path, face.x, face.face_id)):
        line = {key: getattr(face, key) for key in (*WHERE, *WHO, "confidence", "origin")}
        sent = None if face.face_id in displaced else known.get(face.face_id)
        if not sent:
            yield {"change": "named"} | line
        elif sent["name"] != _hashed(line) or (sent.get("origin") or face.origin) != face.origin:
            yield {"change": "renamed"} | line
        else:
            sent["origin"] = face.origin  # the ledger of an earlier release has no origin


def _replay_name(line: Line, known: Known) -> None:
    if line["change"] == "unnamed":
        known.pop(line["face_id"], None)
    else:
        known[line["face_id"]] = {key: line.get(key) for key in (*WHERE, "origin")} | {"name": _hashed(line)}


def _hashed(line: Line) -> str:
    return hashlib.sha256(json.dumps([line[key] for key in ("face_id", *WHO)]).encode()).hexdigest()[:16]


def _photo_lines(known: Known, everything: list[PhotoState]) -> Iterator[Line]:
    """Return the lines for photos whose status or path has changed.

    A photo that is not in `known` is added to it as usable and at its first path, which is what a reader of the files
    would assume.
    """
    for photo in everything:
        if photo.status == "embargoed":
            continue
        sent = known.setdefault(photo.photo_id, {"photo_id": photo.photo_id, "path": photo.path, "status": None})
        path = sent["path"] if sent["path"] in photo.paths or not photo.paths else photo.path
        about = {key: getattr(photo, key) for key in ("photo_id", "source_id", "agency", "agency_id")} | {"path": path}
        if path != sent["path"]:
            yield {"change": "moved"} | about | {"former_path": sent["path"]}
        if photo.status != sent["status"]:
            yield {"change": photo.status or "restored"} | about | {"former_path": None}


def _replay_photo(line: Line, known: Known) -> None:
    sent = known.setdefault(line["photo_id"], {"photo_id": line["photo_id"], "status": None})
    sent["path"] = line["path"]
    if line["change"] != "moved":
        sent["status"] = line["change"] if line["change"] in STOPPED else None
