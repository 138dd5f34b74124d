"""Reading one batch of files into rows. It writes nothing, so it can run anywhere and be run again."""

import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, fields, replace
from datetime import datetime
from functools import lru_cache

import numpy as np

from storage import decisions, faces, frames, photos
from storage.archive import Archive
from storage.arrivals import MISSING, REVISION, WITHDRAWN, Arrival
from storage.errors import CutlineError, Refused, is_interruption
from storage.faces import Face
from storage.features import Models
from storage.photos import Batch, Bulletin, Delivery, Reject, Wording
from tasks import limits
from tasks.captions.mentions import Briefing, with_mentions
from tasks.faces import finder, geometry
from tasks.ingest import deliveries
from tasks.ingest.regions import fitted_regions, in_pixels
from tasks.sources import files
from tasks.sources.feeds.read import read_feed
from tasks.sources.listing import unreadable
from tasks.sources.metadata import Description, read_metadata, too_much_metadata
from tasks.sources.own_sidecars import without_outdated
from tasks.sources.picture import Picture, open_picture, read_photo
from tasks.wire.sketch import sketched

CHIPS = 64  # held at once for the embedder
AHEAD = 3  # files fetched while an earlier one is searched, which hides a network's delay

Fetched = tuple[bytes, dict[str, bytes]]  # a file, and its sidecars


@dataclass(frozen=True)
class Job:
    archive: str
    models: Models
    started: datetime


class Before:
    """What the archive held when the job began."""

    def __init__(self, job: Job) -> None:
        self.archive = Archive(job.archive).require()
        self.searched, self.sketched = photos.ids(self.archive, "pictures"), photos.ids(self.archive, "sketches")
        self.withdrawn = photos.withdrawn(self.archive)
        self.briefing = Briefing.of(self.archive, job.started)
        self.signatures = decisions.signatures(self.archive)


_LOOKING = threading.Lock()
_before = lru_cache(1)(Before)


def read_batch(arrivals: list[Arrival], job: Job) -> Batch:
    with _LOOKING:
        before = _before(job)
    batch, chips = Batch(), dict[str, np.ndarray]()
    for arrival, fetching in _fetched_ahead(arrivals):
        try:
            if arrival.fault == MISSING and arrival.entry and arrival.last_photo:
                batch.deliveries.append(with_mentions(_corrected_in_absence(arrival, job, before), before.briefing))
            elif arrival.fault:
                raise Refused(arrival.fault)
            elif arrival.is_feed:
                batch.bulletins += _bulletins(arrival, fetching.result()[0], job)
            else:
                chips |= _read_photo(arrival, *fetching.result(), job, before, batch)
        except Exception as error:  # one file must not end the ingest, whatever its fault is
            if is_interruption(error) or (isinstance(error, CutlineError) and not isinstance(error, Refused)):
                raise
            stamp, reason = (arrival.stamp, str(error)) if isinstance(error, Refused) else (None, unreadable(error))
            batch.rejects.append(Reject(arrival.path, arrival.source, stamp, arrival.entry, reason, job.started))
        if chips and (len(chips) >= CHIPS or arrival is arrivals[-1]):
            batch.deep |= zip(chips, finder.load(job.models).embedder(list(chips.values())), strict=True)
            chips = {}
    return batch


def _fetched_ahead(arrivals: list[Arrival]) -> Iterator[tuple[Arrival, Future[Fetched]]]:
    with ThreadPoolExecutor(AHEAD) as pool:
        waiting: deque[tuple[Arrival, Future[Fetched]]] = deque()
        for arrival in arrivals:
            waiting.append((arrival, pool.submit(_fetch, arrival)))
            large = int((arrival.stamp or "0").partition(":")[0]) > limits.METADATA_BYTES
            while len(waiting) > (0 if large else AHEAD):
                yield waiting.popleft()
        yield from waiting


def _fetch(arrival: Arrival) -> Fetched:
    if arrival.fault:
        return b"", {}
    if arrival.is_feed:
        return files.read(arrival.path, limits.METADATA_BYTES) or b"", {}  # anything larger is no item
    sidecars = {path: files.read(path, limits.METADATA_BYTES) for path in arrival.sidecars}
    if None in sidecars.values():
        raise too_much_metadata()
    return read_photo(arrival.path), {path: data for path, data in sidecars.items() if data}


def _bulletins(arrival: Arrival, data: bytes, job: Job) -> list[Bulletin]:
    """A file without items gives an empty one, so that it is not opened again."""
    found = read_feed(data, arrival.path)
    for bulletin in found:
        deliveries.check_limits(bulletin)
    return [
        replace(bulletin, stamp=arrival.stamp, revision=REVISION, arrived_at=job.started)
        for bulletin in found or [Bulletin(path=arrival.path)]
    ]


def _corrected_in_absence(arrival: Arrival, job: Job, before: Before) -> Delivery:
    """A manifest's row for a file that its folder has since purged."""
    last = [file for file in photos.files_of(before.archive, [arrival.last_photo or ""]) if file.path == arrival.path][
        -1
    ]
    known = Description(**{field.name: getattr(last, field.name) for field in fields(Wording)})
    known = replace(known, names=[], notice=None, version=None, embargoed_until=None)
    return replace(
        deliveries.delivery_of(arrival, last.photo_id, known, last.regions, [], job.started), stamp=last.stamp
    )


def _read_photo(
    arrival: Arrival, data: bytes, sidecars: dict[str, bytes], job: Job, before: Before, batch: Batch
) -> dict[str, np.ndarray]:
    """Add it to the batch, whole or not at all, and give its new faces' chips."""
    with open_picture(data) as picture:
        photo_id = picture.photo_id()
        described, warnings = read_metadata(picture.image, without_outdated(sidecars, photo_id))
        described = deliveries.without_echoes(described, before.signatures)
        photo_id = _turned(picture, photo_id, described.orientation, before)
        if photo_id in before.withdrawn:
            raise Refused(WITHDRAWN)
        regions = in_pixels(described.regions, picture)
        delivery = deliveries.delivery_of(arrival, photo_id, described, regions, warnings, job.started)
        delivery, found = _with_faces(picture, delivery, described, job, before)
        delivery = with_mentions(delivery, before.briefing)
        if photo_id not in before.sketched:
            batch.sketches.append(frames.Sketch(photo_id, picture.width, *sketched(picture.pixels.rgb)))
    batch.pictures.append(photos.Picture(photo_id, picture.width, picture.height, picture.orientation, job.started))
    batch.deliveries.append(delivery)
    batch.faces += [face for face, _ in found]
    return {face.face_id: chip for face, chip in found}


def _turned(picture: Picture, photo_id: str, orientation: int | None, before: Before) -> str:
    """Turn it as its sidecar says, and give its id. A photo that has decisions as it is stays as it is."""
    if orientation not in (None, picture.orientation) and photo_id not in before.withdrawn:
        if photo_id in before.searched and decisions.any_on(before.archive, photo_id):
            return photo_id
        picture.turn(orientation or 1)
        return picture.photo_id()
    return photo_id


def _with_faces(
    picture: Picture, delivery: Delivery, described: Description, job: Job, before: Before
) -> tuple[Delivery, list[tuple[Face, np.ndarray]]]:
    """New faces, with their chips. A named region becomes a face where none is found, whichever file came first."""
    photo_id, new = delivery.photo_id, delivery.photo_id not in before.searched
    if not new and not delivery.regions:
        return delivery, []
    searcher = finder.load(job.models)
    mentions = with_mentions(delivery, before.briefing).mentions
    found = searcher.find(picture.pixels, photo_id, mentions) if new else []
    known = [face for face, _ in found] if new else faces.in_photos(before.archive, [photo_id])
    erased = [] if new else faces.erased_from(before.archive, photo_id)
    detected = [face for face in known if face.score > finder.DRAWN_SCORE]
    delivery = fitted_regions(delivery, described.regions, picture, [*detected, *erased])
    missed = geometry.unmatched(geometry.boxes_of(delivery.regions), geometry.boxes_of([*known, *erased]))
    return delivery, found + (searcher.cut(picture.pixels, photo_id, missed) if len(missed) else [])
