"""What has changed since the current run, and which photos that can reach. Tables of ids go in and come out."""

import json
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from storage import index
from storage.access import private_write
from storage.archive import Archive
from storage.snapshot import Snapshot

_NOTES = "current-run.parquet"


@dataclass(frozen=True)
class Notes:
    """What a run leaves for the next night. They are derived, like the indexes: without them, all is named again."""

    run_id: str
    digests: pa.Table
    fitted: dict[str, np.ndarray]


def digests(now: Snapshot) -> pa.Table:
    return now.table("FROM _digests")


def leave(archive: Archive, notes: Notes) -> None:
    fitted = {name: array.tolist() for name, array in notes.fitted.items()}
    about = json.dumps({"run_id": notes.run_id, "imports": archive.settings().imports, "fitted": fitted})
    table = notes.digests.replace_schema_metadata({"about": about})
    with private_write(index.folder(archive) / _NOTES) as draft, draft.open("wb") as file:
        pq.write_table(table, file, compression="zstd", use_dictionary=False, write_page_checksum=True)


def left(archive: Archive) -> Notes | None:
    """The current run's, if they are there and no features have been imported since."""
    try:
        with (index.folder(archive) / _NOTES).open("rb") as file:
            table = pq.ParquetFile(file, page_checksum_verification=True).read()
        about, settings = json.loads(table.schema.metadata[b"about"]), archive.settings()
    except (OSError, ValueError):
        return None
    if (about["run_id"], about["imports"]) != (settings.current_run, settings.imports):
        return None
    return Notes(about["run_id"], table, {name: np.array(values) for name, values in about["fitted"].items()})


def changed(now: Snapshot, before: pa.Table, after: pa.Table) -> pa.Table:
    """Between two tables of digests: each photo_id that came, went or differs, and whether it was `decided` on."""
    return now.table(
        """SELECT photo_id, coalesce(a.settled, 0) <> coalesce(b.settled, 0) AS decided
        FROM earlier a FULL JOIN later b USING (photo_id) WHERE decided OR a.shown IS DISTINCT FROM b.shown""",
        earlier=before,
        later=after,
    )


def faces_in(now: Snapshot, photos: pa.Table) -> pa.Table:
    return now.table("SELECT face_id, photo_id FROM _faces SEMI JOIN photo_ids USING (photo_id)", photo_ids=photos)


def moved(now: Snapshot, changes: pa.Table, alike: pa.Table, *, share: float, decision: int, sure: float) -> pa.Table:
    """The changed photos, those of the people for whom the changes count, and those of the `alike` faces.

    Changes count where they are this `share` of the person's photos, and a decided photo counts as `decision` photos.
    An `alike` face is a face_id beside the changed photo_id that has its like. One that is `sure` to be someone
    moves only with that person, or after a decision.
    """
    return now.table(
        f"""WITH
            known AS (
                SELECT face_id, person_id FROM _current_proposals WHERE confidence >= {sure}
                UNION ALL SELECT face_id, person_id FROM _current_lookalikes WHERE confidence >= {sure}
            ),
            likes AS (FROM alike JOIN changes USING (photo_id) LEFT JOIN known USING (face_id)),
            touching AS (
                SELECT photo_id, person_id FROM _appearances SEMI JOIN changes USING (photo_id)
                UNION SELECT photo_id, person_id FROM _current_proposals SEMI JOIN changes USING (photo_id)
                UNION SELECT photo_id, person_id FROM likes
            ),
            touched AS (
                SELECT person_id, sum(if(decided, {decision}, 1)) AS weight
                FROM touching JOIN changes USING (photo_id) GROUP BY 1
            )
        SELECT photo_id FROM _appearances JOIN touched USING (person_id)
        QUALIFY weight >= {share} * count(*) OVER (PARTITION BY person_id)
        UNION SELECT photo_id FROM changes
        UNION SELECT photo_id FROM _faces
        WHERE face_id IN (SELECT face_id FROM likes WHERE decided OR person_id IS NULL)""",
        changes=changes,
        alike=alike,
    )


def with_witnesses(now: Snapshot, photos: pa.Table, alike: pa.Table) -> pa.Table:
    """These photo_ids, and for each of their people so many `witnesses`: other photos, the decided ones first.

    Their people include whom a spelling may stand for: those whom it stands for elsewhere, and those with a like
    name on an `alike` face, which is a face_id beside the photo_id in which its like was found.
    """

    def stems(name: str) -> str:
        return f"[word[:3] FOR word IN regexp_extract_all(strip_accents(lower({name})), '\\pL+')]"

    return now.table(
        f"""WITH
            own AS (FROM _mentions JOIN photo_ids USING (photo_id)),
            people AS (
                SELECT person_id, max(witnesses) AS witnesses FROM (
                    SELECT person_id, witnesses FROM _appearances JOIN photo_ids USING (photo_id)
                    UNION ALL SELECT l.person_id, witnesses
                    FROM (SELECT DISTINCT name_id, person_id FROM _current_links) l JOIN own USING (name_id)
                    UNION ALL SELECT p.person_id, witnesses
                    FROM alike JOIN own USING (photo_id) JOIN _current_proposals p USING (face_id)
                    WHERE p.person_id <> own.person_id AND list_has_any({stems("p.person")}, {stems("own.mention")})
                ) GROUP BY 1
            ),
            decided AS (SELECT photo_id FROM _on_faces UNION SELECT photo_id FROM _settled)
        SELECT photo_id FROM _appearances JOIN people USING (person_id)
        QUALIFY row_number() OVER (
            PARTITION BY person_id ORDER BY photo_id NOT IN (FROM decided), NOT as_written, photo_id
        ) <= witnesses
        UNION SELECT photo_id FROM photo_ids""",
        photo_ids=photos,
        alike=alike,
    )


def as_they_were(now: Snapshot, faces: pa.Table) -> pa.Table:
    """These face_ids and photo_ids, with the current run's person_id, status, confidence and group `number`."""
    return now.table(
        """SELECT f.*, person_id, status, coalesce(confidence, 0) AS confidence, number FROM face_ids f
        LEFT JOIN (
            SELECT face_id, person_id, status, confidence FROM _current_proposals SEMI JOIN face_ids USING (face_id)
            QUALIFY row_number() OVER (PARTITION BY face_id ORDER BY status = 'settled' DESC) = 1
        ) USING (face_id)
        LEFT JOIN (SELECT face_id, number FROM _current_groups) USING (face_id) ORDER BY face_id""",
        face_ids=faces,
    )


def next_group(now: Snapshot) -> int:
    return int(now.values("SELECT coalesce(max(number), 0) + 1 FROM _current_groups")[0])
