"""Erasing a person, and withdrawing a photo. Each leaves a suppression, which keeps them from coming back."""

import getpass
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

import pyarrow as pa

from storage.archive import AMONG, Archive, maintenance
from storage.archive.commit import Change, commit
from storage.ids import name_id
from storage.subjects import frames, metrics, photos
from storage.subjects.faces import Box
from storage.subjects.people import ErasedName, Person

CONTACT_SHEET = "contact-sheet.jpg"  # made by the demo; the only face crops that an archive ever holds

# The tables that keep their rows about a withdrawn photo: editors' and agencies' records, what recognises later copies
# of it, and which run covered it.
_OUTLIVE_A_PHOTO = (
    "decisions",
    "suppressions",
    "deliveries",
    "items",
    "sketches",
    "compared",
    "copies",
    "renamed",
    "digests",
)
# Removing a photo never removes a notice. So its deliveries keep the item's id and notice, and lose the rest.
_KEEP_ONLY_NOTICES = """
FROM old WHERE (photo_id IN (FROM photo)) IS NOT TRUE
UNION ALL BY NAME
SELECT sequence, path, photo_id, source_id, delivered_at, metadata_seen_at, modified_at, follows,
    item_id, item_key, agency, version, issued_at, notice, embargoed_until,
    if(notice IS NULL, NULL, caption) AS caption, if(notice IS NULL, NULL, instructions) AS instructions,
    keywords[:0] AS keywords, names[:0] AS names, shown[:0] AS shown, regions[:0] AS regions, mentions[:0] AS mentions,
    MAP {} AS extra
FROM old WHERE photo_id IN (FROM photo)"""

_IDS = "SELECT unnest($1::VARCHAR[]) AS id UNION SELECT old_id FROM _edits WHERE list_contains($1, person_id)"
_SOMEONE_ELSES = """
SELECT face_id FROM _names WHERE NOT list_contains($1, person_id)
UNION SELECT face_id FROM _rejections WHERE list_contains($1, person_id)"""
_HIDDEN_MENTIONS = """
SELECT photo_id, m.mention, m.name_id, coalesce(l.person_id, m.family_id, m.name_id) AS person_id
FROM (SELECT photo_id, unnest(mentions) AS m FROM _latest_metadata SEMI JOIN _hidden USING (photo_id)) w
LEFT JOIN (SELECT photo_id AS linked_in, name_id AS linked, person_id FROM _current_links) l
    ON (linked_in, linked) = (photo_id, m.name_id)"""
# The people's named faces, and those that any run took for theirs. A killed photo that mentions them may never have
# been named. There, unless one face is known to be theirs, every face that is not someone else's is included.
_FACES = f"""
WITH
    proposed AS (
        SELECT face_id, photo_id FROM _names WHERE list_contains($1, person_id)
        UNION
        SELECT face_id, photo_id FROM _stored_proposals ANTI JOIN _settled USING (face_id)
        WHERE person_id IN ({_IDS}) AND confidence >= 0.3 AND face_id NOT IN ({_SOMEONE_ELSES})
    ),
    in_hidden_photos AS (
        SELECT face_id FROM _stored_faces ANTI JOIN proposed USING (photo_id)
        WHERE photo_id IN (SELECT photo_id FROM ({_HIDDEN_MENTIONS}) WHERE person_id IN ({_IDS}))
            AND face_id NOT IN ({_SOMEONE_ELSES})
            AND face_id NOT IN (
                SELECT face_id FROM _current_proposals WHERE status = 'given' AND person_id NOT IN ({_IDS})
            )
    )
SELECT face_id, true AS is_known FROM proposed UNION SELECT face_id, false FROM in_hidden_photos"""
# A spelling that someone else also goes by is suppressed only in this person's photos.
_SPELLINGS = f"""
SELECT DISTINCT name, name_id, if(shared, photo_id, NULL) AS photo_id
FROM (
    SELECT mention AS name, name_id, photo_id FROM _mentions WHERE list_contains($1, person_id)
    UNION ALL SELECT mention, name_id, photo_id FROM ({_HIDDEN_MENTIONS}) WHERE person_id IN ({_IDS})
    UNION ALL SELECT if(kind = 'rename', person, other), other_id, photo_id FROM _decisions
    WHERE person_id IN ({_IDS}) AND other_id IS NOT NULL AND kind <> 'keep_apart'
    UNION ALL SELECT unnest($2::VARCHAR[]), unnest($1), NULL
    UNION ALL SELECT unnest($2), unnest($3::VARCHAR[]), NULL
), LATERAL (
    SELECT name_id IN (
        SELECT name_id FROM _mentions SEMI JOIN _names USING (photo_id, person_id)
        WHERE NOT list_contains($1, person_id)
    ) AS shared
)
WHERE photo_id IS NOT NULL OR NOT shared"""


@dataclass(frozen=True)
class ErasedFace(Box):
    photo_id: str
    face_id: str = ""  # empty once the face is erased


# Returns a sketch's edges with these faces blanked.
Blank = Callable[[frames.SketchWithFaces, Sequence[ErasedFace]], bytes]


@dataclass(frozen=True)
class Erasure:
    ids: list[str]  # every person_id that they have had
    faces: list[ErasedFace]
    spellings: list[ErasedName]
    metrics: list[str]


def only_in_hidden_photos(archive: Archive, name: str) -> Person | None:
    """Find someone whom only killed or withheld photos mention, and who is therefore missing from the views."""
    query = (
        f"SELECT person_id, mention AS person FROM ({_HIDDEN_MENTIONS}) WHERE ? IN (name_id, person_id) OR name_id = ?"
    )
    return archive.record(Person, query, name, name_id(name))


def faces_of(archive: Archive, people: Sequence[Person]) -> dict[str, bool]:
    """Return the ids of these people's faces, each with True if it is known to be theirs and False if it may be."""
    rows = archive.table(_FACES, [person.person_id for person in people]).to_pylist()
    return {row["face_id"]: row["is_known"] for row in rows}


def owners(archive: Archive, people: Sequence[Person], face_ids: Collection[str]) -> dict[str, str | None]:
    """Return the person_id that each face is named as, or None. Faces rejected as these people are left out."""
    rows = archive.table(
        """SELECT face_id, person_id FROM (SELECT unnest($2::VARCHAR[]) AS face_id) LEFT JOIN _names USING (face_id)
        WHERE face_id NOT IN (SELECT face_id FROM _rejections WHERE list_contains($1, person_id))""",
        [person.person_id for person in people],
        list(face_ids),
    )
    return dict(zip(*rows.to_pydict().values(), strict=True))


def plan(archive: Archive, people: Sequence[Person], face_ids: Collection[str]) -> Erasure:
    """Work out all that must go in order to erase these people and these faces, in every copy of their photos."""
    ids = [person.person_id for person in people]
    names = [person.person for person in people]
    faces = archive.records(
        ErasedFace,
        f"""FROM _stored_faces WHERE face_id {AMONG} OR face_id IN (
            SELECT face_id FROM _stored_twins WHERE twin_id IN (SELECT twin_id FROM _stored_twins WHERE face_id {AMONG})
        )""",
        list(face_ids),
        list(face_ids),
    )
    spellings = archive.records(ErasedName, _SPELLINGS, ids, names, list(map(name_id, names)))
    return Erasure(archive.values(_IDS, ids), faces, spellings, _learned_from(archive, faces))


def _learned_from(archive: Archive, faces: Sequence[ErasedFace]) -> list[str]:
    query = "SELECT metric_id FROM _stored_metrics WHERE list_has_any(learned_from, ?::VARCHAR[]) ORDER BY created_at"
    return archive.values(query, [face.face_id for face in faces])


def erased_faces(archive: Archive) -> list[ErasedFace]:
    return archive.records(ErasedFace, "FROM _stored_suppressions WHERE kind = 'face'")


def forget_faces(archive: Archive, faces: list[ErasedFace], blank: Blank) -> None:
    with archive.commit_lock():
        carry_out(archive, Erasure([], faces, [], _learned_from(archive, faces)), blank)


def carry_out(archive: Archive, erasure: Erasure, blank: Blank) -> None:
    """Erase what was planned. The caller holds the job lock, and the commit lock too, since the log is rewritten."""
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
    maintenance.delete_unused_files(archive)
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
    """Hide a photo and its copies at once, and erase them unless a job is running. Return whether they are erased."""
    signed = {"suppressed_at": datetime.now(UTC), "editor": editor or getpass.getuser()}
    # Locked first, or a job might delete the new file as unlisted.
    with archive.commit_lock(), commit(archive) as change:
        change.add("suppressions", [{"kind": "photo", "photo_id": photo_id} | signed])
    if archive.busy_with():
        return False
    with archive.job("withdraw"):
        erase_withdrawn(archive)
    return True


def erase_withdrawn(archive: Archive) -> None:
    """Erase the photos that are withdrawn but still stored. Their sketches stay, to recognise later copies."""
    if left := archive.values("SELECT photo_id FROM _withdrawn SEMI JOIN _stored_pictures USING (photo_id)"):
        _withdraw(archive, left)


def _withdraw(archive: Archive, photo_ids: list[str]) -> None:
    with commit(archive) as change:
        photo = pa.table({"photo_id": photo_ids})
        faces = archive.table("SELECT face_id FROM _stored_faces SEMI JOIN photo USING (photo_id)", photo=photo)
        for table in set(archive.catalogue().tables_with("photo_id")) - set(_OUTLIVE_A_PHOTO):
            change.edit(table, "photo_id IN (FROM photo)", photo=photo)
        for table in archive.catalogue().features():
            change.edit(table, "face_id IN (FROM faces)", faces=faces)
        change.edit("pairs", "face_a IN (FROM faces) OR face_b IN (FROM faces)", faces=faces)
        change.edit("deliveries", "photo_id IN (FROM photo)", _KEEP_ONLY_NOTICES, photo=photo)
        archive.drop_caches()
        copies = set(photo_ids) - photos.withdrawn(archive)
        change.add(
            "suppressions", [{"kind": "photo", "photo_id": id_, "suppressed_at": datetime.now(UTC)} for id_ in copies]
        )
