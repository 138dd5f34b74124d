"""Moving an archive's faces to other models.

New faces are staged in tagged files, which the views leave out, and take over in one commit at the end.
So the move can be stopped and resumed, and queries meanwhile see the old faces whole. No face is ever dropped.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import pyarrow as pa

from storage import views
from storage.archive import Archive, Batches, index, maintenance
from storage.archive.commit import Change, commit
from storage.archive.vectors import matrix_table, read_vectors, vector_table
from storage.disk.features import DEEP, Models
from storage.subjects.faces import Box, Face
from storage.subjects.people import Mention
from storage.subjects.photo_batches import Batch
from storage.subjects.photos import Picture

_STAGED = ("pictures", "faces", DEEP)


@dataclass(frozen=True)
class Searched:
    """A photo, with the faces that the old models found in it."""

    picture: Picture
    path: str | None
    mentions: list[Mention]
    faces: list[Face]
    erased: list[Box]


class Redetection:
    def __init__(self, archive: Archive, models: Models) -> None:
        self._archive, self._models = archive, models
        self._tag = f"{models.detector}-{models.embedder.space}"
        with commit(archive) as change:  # discard what an unfinished move to yet other models has staged
            change.retire(lambda file: file.table in _STAGED and file.tag not in (None, self._tag))

    def pending_paths(self) -> list[str]:
        return self._archive.values(f"SELECT path FROM _latest_metadata WHERE {self._is_pending()}")

    def pending_count(self) -> int:
        return int(self._archive.values(f"SELECT count(*) FROM _stored_pictures WHERE {self._is_pending()}")[0])

    def pending(self, limit: int | None) -> Batches[Searched]:
        """Return the photos that are still to be searched. Killed ones count too, since an editor may restore one."""

        def listed(table: str, where: str) -> str:
            return f"(SELECT coalesce(list(t), []) FROM {table} t WHERE t.photo_id = picture.photo_id AND {where})"

        query = f"""SELECT picture, path, coalesce(mentions, []) AS mentions,
                {listed("_stored_faces", "true")} AS faces, {listed("_stored_suppressions", "kind = 'face'")} AS erased
            FROM (FROM _stored_pictures WHERE {self._is_pending()} ORDER BY photo_id LIMIT ?) picture
            LEFT JOIN _latest_metadata USING (photo_id)"""
        return self._archive.batches(Searched, 16, query, limit)

    def stage(self, batch: Batch) -> None:
        with commit(self._archive) as change:
            change.add("pictures", batch.pictures, self._tag)
            change.add("faces", batch.faces, self._tag)
            change.add(DEEP, vector_table("face_id", batch.deep), self._tag)
        maintenance.compact(self._archive)

    def switch(self, computed: Collection[str]) -> None:
        """Make the staged faces current.

        The `computed` feature sets depend on the faces' points, so they are dropped.
        """
        archive = self._archive
        with archive.commit_lock(), commit(archive) as change:
            change.retire(lambda file: file.table in _STAGED or file.table in computed)
            change.added += [replace(file, tag=None) for file in change.retired if file.tag == self._tag]
            # An editor or a file may have added a face to a photo since that was staged.
            change.add("faces", archive.table(f"FROM _stored_faces WHERE {self._lacks('faces')}"))
            self._keep_what_has_no_photo(change)
            index.drop(archive)
            change.set(models=self._models)

    def _keep_what_has_no_photo(self, change: Change) -> None:
        """Keep the old vector of each face whose file is gone.

        If the embedder has changed, keep the face's name too.
        """
        archive, former = self._archive, self._archive.catalogue().feature_sets()[DEEP]
        faces = archive.table(f"SELECT face_id FROM _stored_vectors WHERE features = ? AND {self._lacks(DEEP)}", DEEP)
        table = DEEP
        if len(faces) and former.space != self._models.embedder.space:
            table = f"former-{former.name[:8]}"
            change.declare(replace(former, name=table))
            change.edit(table, "face_id IN (FROM faces)", faces=faces)
            self._keep_names(change, faces)
        for rows, vectors in read_vectors(archive, DEEP, faces["face_id"]):
            change.add(table, matrix_table(faces["face_id"].take(rows), vectors))

    def _keep_names(self, change: Change, faces: pa.Table) -> None:
        names = """SELECT face_id, photo_id, name_id, confidence FROM _current_proposals
            SEMI JOIN face_ids USING (face_id) WHERE status <> 'settled' AND name_id IS NOT NULL"""
        change.edit("kept_names", "face_id IN (FROM faces)", faces=faces)
        change.add("kept_names", self._archive.table(names, face_ids=faces))

    def _staged(self, table: str) -> str:
        return views.scan(table, self._archive.catalogue().files_of(table, self._tag), self._archive.folder)

    def _is_pending(self) -> str:
        return f"photo_id NOT IN (SELECT photo_id FROM ({self._staged('pictures')}))"

    def _lacks(self, table: str) -> str:
        return f"face_id NOT IN (SELECT face_id FROM ({self._staged(table)}))"
