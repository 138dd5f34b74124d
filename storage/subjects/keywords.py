"""Photos' keywords, their whole-picture descriptors, and suggestions."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from storage.archive import Archive, Batches
from storage.archive.commit import commit
from storage.subjects.photos import PHOTOS, Photo

_KEYWORDED = "coalesce(len(keywords), 0) > 0"
_DESCRIBED = "FROM _photos SEMI JOIN _stored_scenes USING (photo_id)"
_STATE = "SELECT coalesce(bit_xor(hash(photo_id, keywords)), 0)::VARCHAR FROM _photos"


def vocabulary(archive: Archive) -> dict[str, np.ndarray]:
    """Return the visual words of each kind of descriptor. It is empty until they are learned."""
    rows = archive.table("FROM _stored_vocabulary").to_pylist()
    kinds = dict.fromkeys(row["kind"] for row in rows)
    return {kind: np.array([row["centre"] for row in rows if row["kind"] == kind], np.float32) for kind in kinds}


def add_vocabulary(archive: Archive, words: Mapping[str, np.ndarray]) -> None:
    with commit(archive) as change:
        change.add("vocabulary", [{"kind": kind, "centre": centre} for kind in words for centre in words[kind]])


def undescribed(archive: Archive) -> Batches[Photo]:
    query = f"{PHOTOS} SEMI JOIN _photos USING (photo_id) ANTI JOIN _stored_scenes USING (photo_id)"
    return archive.batches(Photo, 64, query)


def count_keyworded(archive: Archive) -> int:
    return int(archive.values(f"SELECT count(*) FROM _photos WHERE {_KEYWORDED}")[0])


def count_suggested(archive: Archive) -> int:
    return int(archive.values("SELECT count(DISTINCT photo_id) FROM suggested_keywords")[0])


def needs_suggestions(archive: Archive) -> bool:
    """Whether some photo lacks keywords, and photos or keywords have changed since the last suggestions."""
    wanted = archive.values(f"SELECT 1 FROM _photos WHERE NOT {_KEYWORDED} LIMIT 1")
    return bool(wanted) and archive.values(_STATE) != [archive.settings().keywords_from]


def described(archive: Archive, *, keyworded: bool, limit: int | None = None) -> pa.Table:
    """Return photo_id and keywords for the photos that have descriptors, either with keywords or without."""
    query = f"SELECT photo_id, keywords {_DESCRIBED} WHERE ({_KEYWORDED}) = ? ORDER BY 1 LIMIT ?"
    return archive.table(query, keyworded, limit)


def replace_suggestions(archive: Archive, parts: list[pa.Table]) -> None:
    with commit(archive) as change:
        change.retire(lambda file: file.table == "suggestions")
        change.add("suggestions", pa.concat_tables(parts) if parts else [])
        change.set(keywords_from=archive.values(_STATE)[0])
