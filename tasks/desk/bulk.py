"""Decisions from a file: all of them as one action, or on any error none."""

from collections import defaultdict
from pathlib import Path

from storage.archive import Archive, Row
from storage.errors import CutlineError
from tasks.desk import log
from tasks.desk.entries import FACE_KINDS, Entries
from tasks.faces.geometry import boxes_of, same_faces
from tasks.sources.sheet import PhotoFinder, SheetRow, read_sheet
from tasks.spelling import name_id

COLUMNS = ("action", "faceid", "image", "name", "from", "context", "externalid")
ACTIONS = (*FACE_KINDS, "alias", "rename", "merge")


def decide_from(archive: Archive, path: Path, editor: str | None) -> tuple[int, int]:
    """The number of decisions, and their action's id."""
    rows = list(read_sheet(path, optional=COLUMNS))
    if not rows:
        raise CutlineError(f"{path} has no decisions. Give it a header, such as face_id,name, and a row for each.")
    _locate(archive, path, rows)
    entries = Entries(archive.rows, {row["faceid"] for row in rows})
    external_ids: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        external_ids[name_id(row["name"])].update(filter(None, [row["externalid"]]))
    for person in archive.rows("FROM people WHERE external_id IS NOT NULL") if any(external_ids.values()) else ():
        external_ids[name_id(person["person"])].add(person["external_id"])
    made = []
    for row in rows:
        try:
            made.append(_entry(entries, row, shared=len(external_ids[name_id(row["name"])]) > 1))
        except CutlineError as error:
            raise row.error(f"{error} Nothing was stored.") from None
    return len(made), log.record(archive, made, editor)


def _locate(archive: Archive, path: Path, rows: list[SheetRow]) -> None:
    """Fill in the photo, and the face, of rows that give an image and a box."""
    placed = [row for row in rows if row["image"] and not row["faceid"]]
    if not placed:
        return
    photos, faces = PhotoFinder(archive, path), defaultdict(list)
    for row in placed:
        row["photo"] = photos.find(row["image"]) or ""
        if not row["photo"]:
            raise row.error(f"{row['image']} is not one photo of the archive. Give its full path, or its photo_id.")
    among = "SELECT * EXCLUDE (points) FROM _stored_faces WHERE photo_id IN (SELECT unnest(?::VARCHAR[]))"
    for face in archive.rows(among, [row["photo"] for row in placed]):
        faces[face["photo_id"]].append(face)
    for row in placed:
        if any(row[side] for side in "xywh"):
            match = same_faces(boxes_of([row.box()]), boxes_of(faces[row["photo"]]))
            if not match:
                raise row.error("no face was found at that box. The view `faces` has the photo's boxes.")
            row["faceid"] = faces[row["photo"]][match[0]]["face_id"]


def _entry(entries: Entries, row: SheetRow, *, shared: bool) -> Row:
    """`shared` says that several external ids go by this row's name."""
    action = "_".join(row["action"].lower().replace("-", " ").split()) or ("name" if row["faceid"] else "alias")
    action, external_id = "name" if action == "confirm" else action, row["externalid"] or None
    if action not in ACTIONS:
        raise CutlineError(f"{row['action']} is not an action. Choose from {', '.join(ACTIONS)}.")
    if action in FACE_KINDS and not row["faceid"]:
        raise CutlineError(f"`{action}` needs a face_id, or an image with x, y, w and h.")
    if action in ("nobody", "not_a_face"):
        return entries.face(action, row["faceid"])
    if not row["name"]:
        raise CutlineError(
            "it has no name. Give one, or the action `nobody` for a face that has none of its photo's names."
        )
    if action in ("rename", "merge"):
        if not row["from"]:
            raise CutlineError(f"`{action}` needs the person's present name in the column `from`.")
        person = entries.require(row["from"])
        return (
            entries.rename(person, row["name"])
            if action == "rename"
            else entries.merge(person, entries.require(row["name"]))
        )
    if action in FACE_KINDS:
        who = entries.person(row["name"], external_id, namesake=shared) if external_id else row["name"]
        return entries.face(action, row["faceid"], who) | {"external_id": external_id}
    scoped = bool(row["context"] or row["photo"])
    person = entries.person(
        row["name"], external_id, namesake=bool(external_id) and (shared or (scoped and not row["from"]))
    )
    scope = {"photo_id": row["photo"] or None, "context": row["context"] or None}
    return entries.alias(row["from"] or row["name"], person, **scope) | {"external_id": external_id}
