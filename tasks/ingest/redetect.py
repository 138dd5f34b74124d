"""Moving an archive to another detector or embedder.

New faces are staged in tagged files, which the views leave out, and take over in one commit at the end.
So it can be stopped and resumed, and queries meanwhile see the old faces whole.
"""

import logging
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from storage import upkeep, views
from storage.archive import Archive, Row
from storage.commit import commit
from storage.errors import CutlineError
from storage.vectors import vector_table
from tasks.faces import finder, geometry
from tasks.ingest.read import Batch
from tasks.sources.picture import stored_pixels

log = logging.getLogger("cutline")
_STAGED = ("pictures", "faces", "deep")
_DECIDED = "SELECT face_id FROM _stored_decisions"


class Redetection:
    def __init__(self, archive: Archive, models: finder.Choice) -> None:
        self._archive, self.models = archive, models
        self._tag = f"{models.detector}-{models.embedder}"

    def pending(self) -> tuple[int, Iterator[list[Row]]]:
        """How many photos are still to do, and batches of them with their old faces."""
        with commit(self._archive) as change:
            change.retire(lambda file: file.table in _STAGED and file.tag not in (None, self._tag))
        photos = self._archive.table(
            f"""SELECT p.*, path, regions,
                (SELECT list(f) FROM (SELECT *, face_id IN ({_DECIDED}) AS decided FROM _stored_faces) f
                    WHERE f.photo_id = p.photo_id) AS faces,
                (SELECT list(s) FROM _stored_suppressions s WHERE s.photo_id = p.photo_id AND kind = 'face') AS erased
            FROM _stored_pictures p LEFT JOIN _photos USING (photo_id) WHERE photo_id IN ({self._undone()})"""
        )
        missing = sum(not Path(path).exists() for path in photos["path"].drop_null().to_pylist())
        if missing > self._archive.catalogue().rows("pictures") / 2:
            raise CutlineError(
                f"The files of {missing:,} photos are missing, so they cannot be searched again. Mount their share."
            )
        if missing:
            log.warning("%d photos have no file. They keep their faces, whose features return with the file.", missing)
        return len(photos), (batch.to_pylist() for batch in photos.to_batches(16))

    def stage(self, batch: Batch) -> None:
        with commit(self._archive) as change:
            change.add("pictures", batch.pictures, self._tag)
            change.add("faces", batch.faces, self._tag)
            vectors = {face["face_id"]: vector for face, vector in zip(batch.faces, batch.deep, strict=False)}
            change.add("deep", vector_table("face_id", vectors), self._tag)
        upkeep.compact(self._archive)

    def switch(self) -> None:
        """Make the staged faces the archive's."""
        archive = self._archive
        with archive.commit_lock():
            self._restore_decided()
            gone = archive.table(
                f"SELECT face_id FROM _stored_faces EXCEPT SELECT face_id FROM ({self._staged('faces')})"
            )
            with commit(archive) as change:
                # The papers' descriptors depend on the detector's points, and are made again on demand.
                change.retire(lambda file: file.table in (*_STAGED, "sift", "lbp"))
                change.added += [replace(file, tag=None) for file in change.retired if file.tag == self._tag]
                change.edit("proposals", "face_id IN (FROM gone)", gone=gone)
                change.settings["models"] = asdict(self.models)

    def _restore_decided(self) -> None:
        """Keep a face that was dropped before an editor decided on it."""
        late = self._archive.table(
            f"""FROM _stored_faces WHERE face_id IN ({_DECIDED})
            AND face_id NOT IN (SELECT face_id FROM ({self._staged("faces")}))"""
        )
        with commit(self._archive) as change:
            change.add("faces", late, self._tag)

    def _staged(self, table: str) -> str:
        return views.scan(table, self._archive.catalogue().files_of(table, self._tag), self._archive.folder)

    def _undone(self) -> str:
        return f"SELECT photo_id FROM _stored_pictures ANTI JOIN ({self._staged('pictures')}) USING (photo_id)"


def redetect_batch(photos: list[Row], models: finder.Choice) -> Batch:
    """A face keeps its id by overlap. One that an editor or its file has named stays, found again or not."""
    batch, searcher = Batch(pictures=photos), finder.load(models)
    unseen: list[Row] = []
    for photo in photos:
        old = photo["faces"] or []
        pixels = stored_pixels(photo["path"], photo["photo_id"])
        if pixels is None:
            unseen += old
            continue
        settled = geometry.boxes_of([face for face in old if face["decided"]])
        regions = geometry.boxes_of(photo["regions"] or [])
        others = [n for n in range(len(regions)) if n not in geometry.same_faces(regions, settled)]
        faces, chips = searcher.find(pixels, photo["photo_id"], np.vstack([settled, regions[others]]))
        for new, before in geometry.same_faces(geometry.boxes_of(faces), geometry.boxes_of(old)).items():
            faces[new]["face_id"] = old[before]["face_id"]
        erased = geometry.overlaps(geometry.boxes_of(faces), geometry.boxes_of(photo["erased"] or []))
        kept = [n for n in range(len(faces)) if erased[n].max(initial=0) < geometry.SAME_FACE_OVERLAP]
        batch.faces += [faces[n] for n in kept]
        batch.deep += searcher.embedder([chips[n] for n in kept])
    batch.faces += unseen  # last, as they have no vectors
    return batch
