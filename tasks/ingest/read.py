"""Reading one batch of files into rows. It writes nothing, so it can run anywhere and be run again."""

from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, fields, replace

import numpy as np

from storage import frames, photos
from storage.arrivals import MISSING, REVISION, WITHDRAWN, Arrival
from storage.errors import CutlineError, Refused, is_interruption
from storage.faces import DRAWN_SCORE, Face
from storage.photos import Batch, Bulletin, Delivery, Reject, Wording
from tasks import limits
from tasks.captions.mentions import with_mentions
from tasks.faces import finder, geometry
from tasks.ingest import deliveries
from tasks.ingest.known import Known, NeedsStoredPhoto, StoredPhoto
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
class ToRead:
    arrival: Arrival
    stored: Mapping[str, StoredPhoto] = field(default_factory=dict)  # those that an earlier reading asked for

    def stored_photo(self, photo_id: str) -> StoredPhoto:
        if photo_id not in self.stored:
            raise NeedsStoredPhoto(photo_id)
        return self.stored[photo_id]


PutOff = tuple[Arrival, set[str]]  # a file, and the photos of which its reading needs to know more


def read_batch(files_to_read: list[ToRead], known: Known) -> tuple[Batch, list[PutOff]]:
    batch, put_off, chips = Batch(), [], dict[str, np.ndarray]()
    for file, fetching in zip(files_to_read, _fetched_ahead([file.arrival for file in files_to_read]), strict=True):
        arrival = file.arrival
        try:
            if arrival.fault == MISSING and arrival.entry and arrival.last_photo:
                batch.deliveries.append(with_mentions(_corrected_in_absence(file, known), known.briefing))
            elif arrival.fault:
                raise Refused(arrival.fault)
            elif arrival.is_feed:
                batch.bulletins += _bulletins(arrival, fetching.result()[0], known)
            else:
                chips |= _read_photo(file, *fetching.result(), known, batch)
        except NeedsStoredPhoto as needed:
            put_off.append((arrival, {*file.stored, needed.photo_id}))
        except Exception as error:  # one file must not end the ingest, whatever its fault is
            if is_interruption(error) or (isinstance(error, CutlineError) and not isinstance(error, Refused)):
                raise
            stamp, reason = (arrival.stamp, str(error)) if isinstance(error, Refused) else (None, unreadable(error))
            batch.rejects.append(Reject(arrival.path, arrival.source, stamp, arrival.entry, reason, known.started))
        if chips and (len(chips) >= CHIPS or file is files_to_read[-1]):
            batch.deep |= zip(chips, finder.load(known.models).embedder(list(chips.values())), strict=True)
            chips = {}
    return batch, put_off


def _fetched_ahead(arrivals: list[Arrival]) -> Iterator[Future[Fetched]]:
    with ThreadPoolExecutor(AHEAD) as pool:
        waiting: deque[Future[Fetched]] = deque()
        for arrival in arrivals:
            waiting.append(pool.submit(_fetch, arrival))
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


def _bulletins(arrival: Arrival, data: bytes, known: Known) -> list[Bulletin]:
    """A file without items gives an empty one, so that it is not opened again."""
    found = read_feed(data, arrival.path)
    for bulletin in found:
        deliveries.check_limits(bulletin)
    return [
        replace(bulletin, stamp=arrival.stamp, revision=REVISION, arrived_at=known.started)
        for bulletin in found or [Bulletin(path=arrival.path)]
    ]


def _corrected_in_absence(file: ToRead, known: Known) -> Delivery:
    """A manifest's row for a file that its folder has since purged."""
    arrival = file.arrival
    *_, last = (one for one in file.stored_photo(arrival.last_photo or "").files if one.path == arrival.path)
    said = Description(**{one.name: getattr(last, one.name) for one in fields(Wording)})
    said = replace(said, names=[], notice=None, version=None, embargoed_until=None)
    delivery = deliveries.delivery_of(arrival, last.photo_id, said, last.regions, [], known.started)
    return replace(delivery, stamp=last.stamp)


def _read_photo(
    file: ToRead, data: bytes, sidecars: dict[str, bytes], known: Known, batch: Batch
) -> dict[str, np.ndarray]:
    """Add it to the batch, whole or not at all, and give its new faces' chips."""
    with open_picture(data) as picture:
        photo_id = picture.photo_id()
        described, warnings = read_metadata(picture.image, without_outdated(sidecars, photo_id))
        described = deliveries.without_echoes(described, known.signatures)
        if described.orientation not in (None, picture.orientation) and _may_be_turned(file, photo_id, known):
            picture.turn(described.orientation or 1)
            photo_id = picture.photo_id()
        if photo_id in known.withdrawn:
            raise Refused(WITHDRAWN)
        regions = in_pixels(described.regions, picture)
        delivery = deliveries.delivery_of(file.arrival, photo_id, described, regions, warnings, known.started)
        delivery, found = _with_faces(file, picture, delivery, described, known)
        delivery = with_mentions(delivery, known.briefing)
        if photo_id not in known.sketched:
            batch.sketches.append(frames.Sketch(photo_id, picture.width, *sketched(picture.pixels.rgb)))
    batch.pictures.append(photos.Picture(photo_id, picture.width, picture.height, picture.orientation, known.started))
    batch.deliveries.append(delivery)
    batch.faces += [face for face, _ in found]
    return {face.face_id: chip for face, chip in found}


def _may_be_turned(file: ToRead, photo_id: str, known: Known) -> bool:
    """A sidecar's orientation makes it another photo. One on which editors have decided stays as it is."""
    has_decisions = photo_id in known.searched and file.stored_photo(photo_id).has_decisions
    return photo_id not in known.withdrawn and not has_decisions


def _with_faces(
    file: ToRead, picture: Picture, delivery: Delivery, described: Description, known: Known
) -> tuple[Delivery, list[tuple[Face, np.ndarray]]]:
    """New faces, with their chips. A named region becomes a face where none is found, whichever file came first."""
    photo_id, found = delivery.photo_id, []
    if photo_id not in known.searched:
        mentions = with_mentions(delivery, known.briefing).mentions
        found = finder.load(known.models).find(picture.pixels, photo_id, mentions)
        stored = StoredPhoto([], [face for face, _ in found], [], False)
    elif delivery.regions:
        stored = file.stored_photo(photo_id)
    else:
        return delivery, []
    detected = [face for face in stored.faces if face.score > DRAWN_SCORE]
    delivery = fitted_regions(delivery, described.regions, picture, [*detected, *stored.erased])
    missed = geometry.unmatched(geometry.boxes_of(delivery.regions), geometry.boxes_of([*stored.faces, *stored.erased]))
    return delivery, found + (finder.load(known.models).cut(picture.pixels, photo_id, missed) if len(missed) else [])
