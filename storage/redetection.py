"""Replacing an archive's faces with those of other models.

New faces are staged in tagged files, which the views leave out, and take over in one commit at the end.
So it can be stopped and resumed, and queries meanwhile see the old faces whole.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

from storage import index, upkeep, views
from storage.archive import Archive, Batches
from storage.catalogue import Models
from storage.commit import commit
from storage.faces import Box, Face
from storage.photos import Batch, Picture
from storage.schema import FACE_RESULTS
from storage.vectors import vector_table

_STAGED = ("pictures", "faces", "deep")
_DECIDED = "face_id IN (SELECT face_id FROM _stored_decisions)"


@dataclass(frozen=True)
class Searched:
    """A photo as the old models left it."""

    picture: Picture
    path: str | None
    faces: list[Face]
    decided: list[Face]
    regions: list[Box]
    erased: list[Box]


class Redetection:
    def __init__(self, archive: Archive, models: Models) -> None:
        self._archive, self._models = archive, models
        self._tag = f"{models.detector}-{models.embedder}"
        with commit(archive) as change:  # what a move to yet other models left
            change.retire(lambda file: file.table in _STAGED and file.tag not in (None, self._tag))

    def pending_paths(self) -> list[str]:
        return self._archive.values(f"SELECT path FROM _photos WHERE {self._undone()}")

    def pending(self) -> Batches[Searched]:
        def listed(table: str, where: str) -> str:
            return f"(SELECT coalesce(list(t), []) FROM {table} t WHERE t.photo_id = picture.photo_id AND {where})"

        query = f"""SELECT picture, path, coalesce(regions, []) AS regions, {listed("_stored_faces", "true")} AS faces,
                {listed("_stored_faces", _DECIDED)} AS decided,
                {listed("_stored_suppressions", "kind = 'face'")} AS erased
            FROM _stored_pictures picture LEFT JOIN _photos USING (photo_id) WHERE {self._undone()}"""
        return self._archive.batches(Searched, 16, query)

    def stage(self, batch: Batch) -> None:
        with commit(self._archive) as change:
            change.add("pictures", batch.pictures, self._tag)
            change.add("faces", batch.faces, self._tag)
            change.add("deep", vector_table("face_id", batch.deep), self._tag)
        upkeep.compact(self._archive)

    def switch(self, computed: Collection[str]) -> None:
        """Make the staged faces the archive's. The `computed` features depend on its points, and are made again."""
        archive = self._archive
        with archive.commit_lock():
            with commit(archive) as change:  # a face that was dropped before an editor decided on it
                change.add("faces", archive.table(f"{self._dropped()} AND {_DECIDED}"), self._tag)
            gone = archive.table(f"SELECT face_id {self._dropped()}")
            with commit(archive) as change:
                change.retire(lambda file: file.table in _STAGED or file.table in computed)
                change.added += [replace(file, tag=None) for file in change.retired if file.tag == self._tag]
                for table in {*FACE_RESULTS, "twins", *archive.catalogue().features()} - {*_STAGED, *computed}:
                    change.edit(table, "face_id IN (FROM gone)", gone=gone)
                index.drop(archive)
                change.set(models=self._models)

    def _staged(self, table: str) -> str:
        return views.scan(table, self._archive.catalogue().files_of(table, self._tag), self._archive.folder)

    def _undone(self) -> str:
        return f"photo_id NOT IN (SELECT photo_id FROM ({self._staged('pictures')}))"

    def _dropped(self) -> str:
        return f"FROM _stored_faces WHERE face_id NOT IN (SELECT face_id FROM ({self._staged('faces')}))"
