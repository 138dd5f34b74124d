"""What the archive held when an ingest began. Workers get this as arguments and files, and never query the archive."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from storage.archive import Archive
from storage.disk.features import Models
from storage.subjects import decisions, faces, photos
from storage.subjects.faces import Box, Face
from storage.subjects.photos import Delivery
from tasks.captions.mentions import ReaderContext
from tasks.workers import ArrayStore


@dataclass(frozen=True)
class PhotoIds:
    """A set of photo ids, as a sorted array that may be in a file."""

    ids: np.ndarray

    def __contains__(self, photo_id: str) -> bool:
        ids = self.ids[:]
        at = ids.searchsorted(photo_id.encode())
        return bool(at < len(ids) and ids[at] == photo_id.encode())


@dataclass(frozen=True)
class IngestContext:
    models: Models
    started: datetime
    reader_context: ReaderContext
    searched: PhotoIds  # the photos that have been searched for faces
    sketched: PhotoIds
    withdrawn: set[str]
    signatures: set[str]  # identify the names that this archive's editors gave, as its exported sidecars carry them

    @classmethod
    def of(cls, archive: Archive, models: Models, started: datetime, keep: ArrayStore) -> "IngestContext":
        searched, sketched = (PhotoIds(keep(photos.ids(archive, table))) for table in ("pictures", "sketches"))
        reader_context = ReaderContext.of(archive, started)
        signatures = decisions.signatures(archive)
        return cls(models, started, reader_context, searched, sketched, photos.withdrawn(archive), signatures)


@dataclass(frozen=True)
class StoredPhoto:
    """Details of one stored photo, which only a few files need."""

    files: list[Delivery]
    faces: list[Face]
    erased: list[Box]
    has_decisions: bool

    @classmethod
    def of(cls, archive: Archive, photo_ids: set[str]) -> dict[str, "StoredPhoto"]:
        files = photos.files_of(archive, photo_ids)
        found = faces.in_photos(archive, photo_ids)
        erased = faces.erased_from(archive, photo_ids)
        decided = decisions.decided_photos(archive, photo_ids)
        return {
            photo_id: cls(
                [file for file in files if file.photo_id == photo_id],
                [face for face in found if face.photo_id == photo_id],
                [box for box in erased if box.photo_id == photo_id],
                photo_id in decided,
            )
            for photo_id in photo_ids
        }


class NeedsStoredPhoto(Exception):
    """Raised to defer a file. It is read again later, with this photo's `StoredPhoto`."""

    def __init__(self, photo_id: str) -> None:
        self.photo_id = photo_id
