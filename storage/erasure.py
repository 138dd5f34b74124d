"""Erasing a person, and withdrawing a photo. Each leaves an entry that keeps them from coming back."""

import getpass
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

import pyarrow as pa

from storage import frames, index, metrics, photos, upkeep, wire
from storage.archive import Archive
from storage.commit import Change, commit
from storage.faces import Box
from storage.ids import name_id
from storage.people import ErasedName, Person

CONTACT_SHEET = "contact-sheet.jpg"  # the demo's, and the only crops that an archive ever holds

# The editors' record, what keeps a withdrawn photo and its copies from coming back, and which run covered it.
_OUTLIVE_A_PHOTO = ("decisions", "suppressions", "sketches", "compared", "copies", "renamed")

_IDS = "SELECT $1 AS id UNION SELECT old_id FROM _edits WHERE person_id = $1"
# Their named faces; and those that any run took for theirs, unless they are now known to be someone else's.
_FACES = f"""
WITH theirs AS (
    SELECT face_id FROM _names WHERE person_id = $1
    UNION
    SELECT face_id FROM _stored_proposals ANTI JOIN _names USING (face_id) ANTI JOIN _settled USING (face_id)
    WHERE person_id IN ({_IDS}) AND confidence >= 0.3
        AND face_id NOT IN (SELECT face_id FROM _barred WHERE person_id = $1)
)
SELECT face_id, photo_id, x, y, w, h FROM _stored_faces WHERE face_id IN (
    FROM theirs
    UNION SELECT face_id FROM _stored_twins
    WHERE twin_id IN (SELECT twin_id FROM _stored_twins SEMI JOIN theirs USING (face_id))
)"""
# A spelling that someone else also goes by is suppressed only in this person's photos.
_SPELLINGS = f"""
SELECT DISTINCT name, name_id, if(shared, photo_id, NULL) AS photo_id
FROM (
    SELECT mention AS name, name_id, photo_id FROM _mentions WHERE person_id = $1
    UNION ALL SELECT if(kind = 'rename', person, other), other_id, photo_id FROM _decisions
    WHERE person_id IN ({_IDS}) AND other_id IS NOT NULL AND kind <> 'keep_apart'
    UNION ALL SELECT $2, unnest([$1, $3]), NULL
), LATERAL (
    SELECT name_id IN (SELECT name_id FROM _mentions SEMI JOIN _names USING (photo_id, person_id) WHERE person_id <> $1)
        AS shared
)
WHERE photo_id IS NOT NULL OR NOT shared"""


@dataclass(frozen=True)
class ErasedFace(Box):
    photo_id: str
    face_id: str = ""  # none once it is erased


Blank = Callable[[frames.Drawn, Sequence[ErasedFace]], bytes]  # gives a sketch's edges without those faces


@dataclass(frozen=True)
class Erasure:
    person: str
    ids: list[str]
    faces: list[ErasedFace]
    spellings: list[ErasedName]
    metrics: list[str]

    def __str__(self) -> str:
        names = ", ".join(sorted({row.name for row in self.spellings}))
        return (
            f"{self.person}: {len(self.faces):,} faces in {len({face.photo_id for face in self.faces}):,} photos, "
            f"with their features, boxes, decisions and names in every run\nNames never given again: {names}\n"
            f"Metrics learned from those faces: {', '.join(self.metrics) or 'none'}"
        )


def plan(archive: Archive, person: Person) -> Erasure:
    faces = archive.records(ErasedFace, _FACES, person.person_id)
    return Erasure(
        person.person,
        archive.values(_IDS, person.person_id),
        faces,
        archive.records(ErasedName, _SPELLINGS, person.person_id, person.person, name_id(person.person)),
        _learned_from(archive, faces),
    )


def _learned_from(archive: Archive, faces: Sequence[ErasedFace]) -> list[str]:
    query = "SELECT metric_id FROM _stored_metrics WHERE list_has_any(learned_from, ?::VARCHAR[]) ORDER BY created_at"
    return archive.values(query, [face.face_id for face in faces])


def erased_faces(archive: Archive) -> list[ErasedFace]:
    return archive.records(ErasedFace, "FROM _stored_suppressions WHERE kind = 'face'")


def forget(archive: Archive, person: Person, blank: Blank) -> Erasure:
    # Editors wait too, since their log is among the files rewritten.
    with archive.job("forget"), archive.commit_lock():
        _carry_out(archive, erasure := plan(archive, person), blank)
    return erasure


def forget_faces(archive: Archive, faces: list[ErasedFace], blank: Blank) -> None:
    with archive.commit_lock():
        _carry_out(archive, Erasure("", [], faces, [], _learned_from(archive, faces)), blank)


def _carry_out(archive: Archive, erasure: Erasure, blank: Blank) -> None:
    index.drop(archive)  # first, so that a kill cannot leave their faces in it
    with commit(archive) as change:
        _erase(change, erasure)
        frames.redraw(change, {face.photo_id for face in erasure.faces}, lambda sketch: blank(sketch, erasure.faces))
        now = {"suppressed_at": datetime.now(UTC)}
        entries = [asdict(name) | now | {"kind": "name"} for name in erasure.spellings]
        for face in erasure.faces:
            entries.append(
                asdict(Box(face.x, face.y, face.w, face.h)) | now | {"kind": "face", "photo_id": face.photo_id}
            )
        change.add("suppressions", entries)
        change.urgent = True
    upkeep.sweep(archive)
    (archive.folder / CONTACT_SHEET).unlink(missing_ok=True)


def _erase(change: Change, erasure: Erasure) -> None:
    lists = {
        "faces": [face.face_id for face in erasure.faces],
        "ids": erasure.ids,
        "keys": [row.name_id + (row.photo_id or "") for row in erasure.spellings],
    }
    tables = {name: pa.table({"value": pa.array(values, pa.string())}) for name, values in lists.items()}

    def theirs(spelling: str) -> str:
        return f"coalesce(list_has_any((SELECT list(value) FROM keys), [{spelling}, {spelling} || photo_id]), false)"

    with_their_own_rules = {"decisions", "proposals", "lookalikes", *erasure.metrics}
    for table in set(change.archive.catalogue().tables_with("face_id")) - with_their_own_rules:
        change.edit(table, "face_id IN (FROM faces)", **tables)
    linked = f"person_id IN (FROM ids) OR {theirs('name_id')}"
    change.edit("links", linked, **tables)
    change.edit(
        "decisions",
        "face_id IN (FROM faces) OR person_id IN (FROM ids) "
        "OR (kind IN ('merge', 'keep_apart') AND other_id IN (FROM ids))",
        **tables,
    )
    gone = f"face_id IN (FROM faces) OR {linked}"
    second = f"(runner_up_id IN (FROM ids) OR runner_up_person_id IN (FROM ids) OR {theirs('runner_up_id')})"
    blanked = ", ".join(
        f"if({second}, NULL, {c}) AS {c}"
        for c in ("runner_up_id", "runner_up_person_id", "runner_up", "runner_up_confidence")
    )
    change.edit(
        "proposals",
        f"{gone} OR {second}",
        f"SELECT * REPLACE ({blanked}) FROM old WHERE ({gone}) IS NOT TRUE",
        **tables,
    )
    kept = "list_filter({0}, lambda m: NOT list_has_any(all_keys, [m.name_id, m.name_id || photo_id])) AS {0}"
    change.edit(
        "deliveries",
        f"EXISTS (SELECT 1 FROM unnest(mentions) u(m) WHERE {theirs('m.name_id')})",
        f"SELECT * REPLACE ({kept.format('mentions')}, {kept.format('regions')}) FROM old, "
        f"(SELECT list(value) AS all_keys FROM keys)",
        **tables,
    )
    change.edit("duplicates", "person_id IN (FROM ids) OR other_id IN (FROM ids)", **tables)
    change.edit("lookalikes", "face_id IN (FROM faces) OR person_id IN (FROM ids)", **tables)
    metrics.retire(change, erasure.metrics)


def withdraw(archive: Archive, photo_id: str, editor: str | None) -> bool:
    """Hide it and its copies at once, and erase them unless a job is running. Gives whether they are erased."""
    signed = {"suppressed_at": datetime.now(UTC), "editor": editor or getpass.getuser()}
    with archive.commit_lock(), commit(archive) as change:  # or a job might sweep the file away before it is listed
        change.add("suppressions", [{"kind": "photo", "photo_id": photo_id} | signed])
    if archive.busy_with():
        return False
    with archive.job("withdraw"):
        erase_withdrawn(archive)
    return True


def erase_withdrawn(archive: Archive) -> None:
    """Their sketches stay, by which later copies are known."""
    if left := archive.values("SELECT photo_id FROM _withdrawn SEMI JOIN _stored_pictures USING (photo_id)"):
        _withdraw(archive, left)


def _withdraw(archive: Archive, photo_ids: list[str]) -> None:
    with commit(archive) as change:
        photo = pa.table({"photo_id": photo_ids})
        faces = archive.table("SELECT face_id FROM _stored_faces SEMI JOIN photo USING (photo_id)", photo=photo)
        paths = archive.table("SELECT path FROM _files SEMI JOIN photo USING (photo_id)", photo=photo)
        for table in set(archive.catalogue().tables_with("photo_id")) - {"deliveries", "items", *_OUTLIVE_A_PHOTO}:
            change.edit(table, "photo_id IN (FROM photo)", photo=photo)
        for table in archive.catalogue().features():
            change.edit(table, "face_id IN (FROM faces)", faces=faces)
        change.edit("pairs", "face_a IN (FROM faces) OR face_b IN (FROM faces)", faces=faces)
        index.drop(archive)
        wire.keep_notices_of(change, photo)
        # Also what its paths held before it, which would otherwise stand again.
        change.edit("deliveries", "photo_id IN (FROM photo) OR path IN (FROM paths)", photo=photo, paths=paths)
        copies = set(photo_ids) - photos.withdrawn(archive)
        change.add(
            "suppressions", [{"kind": "photo", "photo_id": id_, "suppressed_at": datetime.now(UTC)} for id_ in copies]
        )
