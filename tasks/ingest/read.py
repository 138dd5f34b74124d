"""Reading one batch of files into rows. It writes nothing, so it can run anywhere and be run again."""

from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, fields, replace

import numpy as np

from storage.errors import CutlineError, Refused, is_interruption
from storage.jobs.ingest_plan import MISSING, REVISION, WITHDRAWN, FileToRead
from storage.subjects import frames, photos
from storage.subjects.faces import DRAWN_SCORE, Face
from storage.subjects.photo_batches import Batch
from storage.subjects.photos import Delivery, FeedItem, PhotoMetadata, Reject
from tasks import limits
from tasks.captions.mentions import with_mentions
from tasks.faces import finder, geometry
from tasks.ingest import deliveries
from tasks.ingest.context import IngestContext, NeedsStoredPhoto, StoredPhoto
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
class ReadRequest:
    arrival: FileToRead
    stored: Mapping[str, StoredPhoto] = field(default_factory=dict)  # the photos that deferred files asked for

    def stored_photo(self, photo_id: str) -> StoredPhoto:
        if photo_id not in self.stored:
            raise NeedsStoredPhoto(photo_id)
        return self.stored[photo_id]


Deferred = tuple[FileToRead, set[str]]  # a file, and the stored photos that are needed to read it


def read_batch(files_to_read: list[ReadRequest], context: IngestContext) -> tuple[Batch, list[Deferred]]:
    batch = Batch()
    deferred = []
    chips = dict[str, np.ndarray]()
    for file, fetching in zip(files_to_read, _fetched_ahead([file.arrival for file in files_to_read]), strict=True):
        arrival = file.arrival
        try:
            if arrival.fault == MISSING and arrival.entry and arrival.last_photo:
                batch.deliveries.append(with_mentions(_corrected_in_absence(file, context), context.reader_context))
            elif arrival.fault:
                raise Refused(arrival.fault)
            elif arrival.is_feed:
                batch.feed_items += _feed_items(arrival, fetching.result()[0], context)
            else:
                chips |= _read_photo(file, *fetching.result(), context, batch)
        except NeedsStoredPhoto as needed:
            deferred.append((arrival, {*file.stored, needed.photo_id}))
        except Exception as error:  # one file must not end the ingest, whatever its fault is
            if is_interruption(error) or (isinstance(error, CutlineError) and not isinstance(error, Refused)):
                raise
            stamp, reason = (arrival.stamp, str(error)) if isinstance(error, Refused) else (None, unreadable(error))
            batch.rejects.append(Reject(arrival.path, arrival.source, stamp, arrival.entry, reason, context.started))
        if chips and (len(chips) >= CHIPS or file is files_to_read[-1]):
            batch.deep |= zip(chips, finder.load(context.models).embedder(list(chips.values())), strict=True)
            chips = {}
    return batch, deferred


def _fetched_ahead(arrivals: list[FileToRead]) -> Iterator[Future[Fetched]]:
    with ThreadPoolExecutor(AHEAD) as pool:
        waiting: deque[Future[Fetched]] = deque()
        for arrival in arrivals:
            waiting.append(pool.submit(_fetch, arrival))
            large = int((arrival.stamp or "0").partition(":")[0]) > limits.METADATA_BYTES
            while len(waiting) > (0 if large else AHEAD):
                yield waiting.popleft()
        yield from waiting


def _fetch(arrival: FileToRead) -> Fetched:
    if arrival.fault:
        return b"", {}
    if arrival.is_feed:
        return files.read(arrival.path, limits.METADATA_BYTES) or b"", {}  # a larger file cannot be a feed item
    sidecars = {path: files.read(path, limits.METADATA_BYTES) for path in arrival.sidecars}
    if None in sidecars.values():
        raise too_much_metadata()
    return read_photo(arrival.path), {path: data for path, data in sidecars.items() if data}


def _feed_items(arrival: FileToRead, data: bytes, context: IngestContext) -> list[FeedItem]:
    """Return the file's items. A file without any gives one empty item, so that it is not opened again."""
    found = read_feed(data, arrival.path)
    for feed_item in found:
        deliveries.check_limits(feed_item)
    return [
        replace(feed_item, stamp=arrival.stamp, revision=REVISION, arrived_at=context.started)
        for feed_item in found or [FeedItem(path=arrival.path)]
    ]


def _corrected_in_absence(file: ReadRequest, context: IngestContext) -> Delivery:
    """Apply a manifest's row to a stored photo whose file has since been deleted."""
    arrival = file.arrival
    *_, last = (one for one in file.stored_photo(arrival.last_photo or "").files if one.path == arrival.path)
    said = Description(**{one.name: getattr(last, one.name) for one in fields(PhotoMetadata)})
    said = replace(said, names=[], notice=None, version=None, embargoed_until=None)
    delivery = deliveries.delivery_of(arrival, last.photo_id, said, last.regions, [], context.started)
    return replace(delivery, stamp=last.stamp)


def _read_photo(
    file: ReadRequest, data: bytes, sidecars: dict[str, bytes], context: IngestContext, batch: Batch
) -> dict[str, np.ndarray]:
    """Add one photo to the batch, completely or not at all, and return the chips of its new faces."""
    with open_picture(data) as picture:
        photo_id = picture.photo_id()
        described, warnings = read_metadata(picture.image, without_outdated(sidecars, photo_id))
        described = deliveries.without_echoes(described, context.signatures)
        if described.orientation not in (None, picture.orientation) and _may_be_turned(file, photo_id, context):
            picture.turn(described.orientation or 1)
            photo_id = picture.photo_id()
        if photo_id in context.withdrawn:
            raise Refused(WITHDRAWN)
        regions = in_pixels(described.regions, picture)
        delivery = deliveries.delivery_of(file.arrival, photo_id, described, regions, warnings, context.started)
        delivery, found = _with_faces(file, picture, delivery, described, context)
        delivery = with_mentions(delivery, context.reader_context)
        if photo_id not in context.sketched:
            batch.sketches.append(frames.Sketch(photo_id, picture.width, *sketched(picture.pixels.rgb)))
    batch.pictures.append(photos.Picture(photo_id, picture.width, picture.height, picture.orientation, context.started))
    batch.deliveries.append(delivery)
    batch.faces += [face for face, _ in found]
    return {face.face_id: chip for face, chip in found}


def _may_be_turned(file: ReadRequest, photo_id: str, context: IngestContext) -> bool:
    """Whether a sidecar may rotate the photo.

    That gives it a new id, so a photo with editors' decisions is never rotated.
    """
    has_decisions = photo_id in context.searched and file.stored_photo(photo_id).has_decisions
    return photo_id not in context.withdrawn and not has_decisions


def _with_faces(
    file: ReadRequest, picture: Picture, delivery: Delivery, described: Description, context: IngestContext
) -> tuple[Delivery, list[tuple[Face, np.ndarray]]]:
    """Return the photo's new faces with their chips.

    A named region becomes a face if none is detected there, even if it arrives later than the photo.
    """
    photo_id, found = delivery.photo_id, []
    if photo_id not in context.searched:
        mentions = with_mentions(delivery, context.reader_context).mentions
        found = finder.load(context.models).find(picture.pixels, photo_id, mentions)
        stored = StoredPhoto([], [face for face, _ in found], [], False)
    elif delivery.regions:
        stored = file.stored_photo(photo_id)
    else:
        return delivery, []
    detected = [face for face in stored.faces if face.score > DRAWN_SCORE]
    delivery = fitted_regions(delivery, described.regions, picture, [*detected, *stored.erased])
    missed = geometry.unmatched(geometry.boxes_of(delivery.regions), geometry.boxes_of([*stored.faces, *stored.erased]))
    return delivery, found + (finder.load(context.models).cut(picture.pixels, photo_id, missed) if len(missed) else [])
