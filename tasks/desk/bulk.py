"""Importing decisions from a file. All of them are stored as one action, or none if any row has an error."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from storage.archive import Archive
from storage.errors import CutlineError
from storage.ids import name_id
from storage.subjects import decisions, faces, people
from storage.subjects.decisions import Alias, Decision, Dismiss, KeepApart, Nobody, NotAFace, NotAPerson, Reject
from tasks.desk.entries import DecisionBuilder
from tasks.faces.geometry import boxes_of, same_faces
from tasks.sources.sheet import PhotoFinder, SheetRow, read_sheet

COLUMNS = ("action", "faceid", "image", "name", "from", "context", "externalid", "key")
FACE_KINDS = ("name", "reject", "nobody", "not_a_face")
ACTIONS = (*FACE_KINDS, "alias", "not_a_person", "rename", "merge", "keep_apart", "restore", "dismiss")


def decide_from(archive: Archive, path: Path, editor: str | None) -> tuple[int, int]:
    """Return the number of decisions, and the id of their action."""
    rows = list(read_sheet(path, optional=COLUMNS))
    if not rows:
        raise CutlineError(f"{path} has no decisions. Give it a header, such as face_id,name, and a row for each.")
    _locate(archive, path, rows)
    entries = DecisionBuilder(archive, {row["faceid"] for row in rows})
    external_ids: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        external_ids[name_id(row["name"])].update(filter(None, [row["externalid"]]))
    for person in people.everyone(archive) if any(external_ids.values()) else ():
        external_ids[name_id(person.person)].update(filter(None, [person.external_id]))
    made: list[Decision] = []
    for row in rows:
        try:
            made.append(_decision(entries, row, shared=len(external_ids[name_id(row["name"])]) > 1))
            made += _consequences(entries, made[-1])
        except CutlineError as error:
            raise row.error(f"{error} Nothing was stored.") from None
    return len(made), decisions.record(archive, made, editor)


def _consequences(entries: DecisionBuilder, decision: Decision) -> list[Decision]:
    """Return the decisions that follow from these: a name that is not a person's cannot stay on the faces that were
    confirmed under it.
    """
    if not isinstance(decision, NotAPerson) or decision.photo_id or decision.context:
        return []
    called_so = [
        p for p in entries.directory.matches(decision.spelling) if name_id(p.person) == name_id(decision.spelling)
    ]
    return [nobody for person in called_so for nobody in entries.unconfirm(person)]


def _locate(archive: Archive, path: Path, rows: list[SheetRow]) -> None:
    """Fill in the photo and the face of each row that gives an image and a box."""
    placed = [row for row in rows if row["image"] and not row["faceid"]]
    if not placed:
        return
    photos = PhotoFinder(archive, path)
    of_photo = defaultdict(list)
    for row in placed:
        row["photo"] = photos.find(row["image"]) or ""
        if not row["photo"]:
            raise row.error(f"{row['image']} is not one photo of the archive. Give its full path, or its photo_id.")
    for face in faces.in_photos(archive, {row["photo"] for row in placed}):
        of_photo[face.photo_id].append(face)
    for row in placed:
        if any(row[side] for side in "xywh"):
            match = same_faces(boxes_of([row.box()]), boxes_of(of_photo[row["photo"]]))
            if not match:
                raise row.error("no face was found at that box. The view `faces` has the photo's boxes.")
            row["faceid"] = of_photo[row["photo"]][match[0]].face_id


def _decision(entries: DecisionBuilder, row: SheetRow, *, shared: bool) -> Decision:
    """Make one row's decision. `shared` says that several external ids have this row's name."""
    action = "_".join(row["action"].lower().replace("-", " ").split()) or ("name" if row["faceid"] else "alias")
    action = "name" if action == "confirm" else action
    external_id = row["externalid"] or None
    if action not in ACTIONS:
        raise CutlineError(f"{row['action']} is not an action. Choose from {', '.join(ACTIONS)}.")
    if action in ("restore", "dismiss"):
        if not row["photo" if action == "restore" else "key"]:
            raise CutlineError("`restore` needs an image, and `dismiss` a key from the view `inbox`.")
        return entries.restore(row["photo"]) if action == "restore" else Dismiss(row["key"])
    if action in FACE_KINDS and not row["faceid"]:
        raise CutlineError(f"`{action}` needs a face_id, or an image with x, y, w and h.")
    if action in ("nobody", "not_a_face"):
        return (Nobody if action == "nobody" else NotAFace)(entries.face(row["faceid"]))
    photo_id, context = row["photo"] or None, row["context"] or None
    if action == "not_a_person" and (spelling := row["from"] or row["name"]):
        return NotAPerson(spelling, photo_id, context)
    if not row["name"]:
        raise CutlineError(
            "it has no name. Give one, or the action `nobody` for a face that has none of its photo's names."
        )
    if action in ("rename", "merge", "keep_apart"):
        if not row["from"]:
            raise CutlineError(f"`{action}` needs the person's present name in the column `from`.")
        person = entries.directory.require(row["from"])
        if action == "rename":
            return entries.rename(person, row["name"])
        other = entries.directory.require(row["name"])
        return entries.merge(person, other) if action == "merge" else KeepApart(person, other)
    if action in FACE_KINDS:
        face = entries.face(row["faceid"])
        who = (
            entries.person(row["name"], external_id, namesake=shared)
            if external_id
            else entries.meant(face, row["name"])
        )
        return replace(entries.name(face, who) if action == "name" else Reject(face, who), external_id=external_id)
    apart = bool(photo_id or context) and not row["from"]  # a namesake, in this photo only
    person = entries.person(row["name"], external_id, namesake=bool(external_id) and (shared or apart))
    return Alias(row["from"] or row["name"], person, photo_id, context, external_id)
