"""What has changed since the current run, and what that run concluded. Ids go in and out as Arrow tables."""

import pyarrow as pa

from storage.archive import Archive


def digests(archive: Archive, features: str) -> pa.Table:
    """Return two hashes for each photo: of its faces and names (`shown`), and of editors' decisions (`settled`)."""
    return archive.table(
        """SELECT photo_id, bit_xor(shown) AS shown, bit_xor(settled) AS settled FROM (
            FROM _digests
            UNION ALL SELECT photo_id, hash(face_id, 'has no features'), 0::UBIGINT FROM _faces
            WHERE face_id NOT IN (SELECT face_id FROM _stored_vectors WHERE features = ?)
        ) GROUP BY 1""",
        features,
    )


def changed_photos(archive: Archive, now: pa.Table) -> pa.Table:
    """Return the photos whose digests differ from the current run's. `decided` is true where a decision changed."""
    return archive.table(
        """SELECT photo_id, coalesce(a.settled, 0) <> coalesce(b.settled, 0) AS decided
        FROM _current_digests a FULL JOIN latest b USING (photo_id)
        WHERE decided OR a.shown IS DISTINCT FROM b.shown""",
        latest=now,
    )


def people_of(archive: Archive, photo_ids: pa.Table) -> pa.Table:
    """Return photo_id and person_id for everyone whom these photos name now, or named in the current run."""
    return archive.table(
        """SELECT photo_id, person_id FROM _appearances SEMI JOIN scope USING (photo_id)
        UNION SELECT photo_id, person_id FROM _current_proposals SEMI JOIN scope USING (photo_id)""",
        scope=photo_ids,
    )


def photos_of(archive: Archive, person_ids: pa.Table) -> pa.Table:
    """Return these people's photos, with whether each has a decision and whether it uses the person's own spelling."""
    return archive.table(
        """SELECT person_id, photo_id, bool_or(as_written) AS as_written,
            photo_id IN (SELECT photo_id FROM _on_faces UNION SELECT photo_id FROM _settled) AS has_decision
        FROM _appearances SEMI JOIN wanted USING (person_id) GROUP BY person_id, photo_id""",
        wanted=person_ids,
    )


def linked_people(archive: Archive, name_ids: pa.Table) -> pa.Table:
    """Return name_id and person_id for everyone whom the current run took these spellings to mean."""
    query = "SELECT DISTINCT name_id, person_id FROM _current_links SEMI JOIN wanted USING (name_id)"
    return archive.table(query, wanted=name_ids)


def results_for(archive: Archive, face_ids: pa.Array | pa.ChunkedArray) -> pa.Table:
    """Return the current run's likeliest name, lookalike and group for each of these faces that is not hidden."""
    return archive.table(
        """WITH
            proposed AS (
                SELECT DISTINCT ON (face_id) face_id, person_id, person, confidence,
                    status IN ('given', 'settled') AS is_given
                FROM _current_proposals SEMI JOIN wanted USING (face_id) ORDER BY status = 'settled' DESC
            ),
            alike AS (SELECT face_id, person_id AS lookalike_id, confidence AS likeness FROM _current_lookalikes)
        SELECT face_id, photo_id, person_id, person, coalesce(confidence, 0) AS confidence,
            coalesce(is_given, false) AS is_given, lookalike_id, coalesce(likeness, 0) AS likeness, number AS group
        FROM _faces SEMI JOIN wanted USING (face_id) LEFT JOIN proposed USING (face_id) LEFT JOIN alike USING (face_id)
        LEFT JOIN (SELECT face_id, number FROM _current_groups) USING (face_id)""",
        wanted=pa.table({"face_id": face_ids}),
    )


def next_group(archive: Archive) -> int:
    return int(archive.values("SELECT coalesce(max(number), 0) + 1 FROM _current_groups")[0])
