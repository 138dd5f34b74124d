"""Reading one batch of files into rows. It writes nothing, so it can run anywhere and be run again."""

import hashlib
import json
import threading
from dataclasses import asdict, dataclass, replace
from datetime import UTC, date, datetime
from functools import lru_cache
from pathlib import Path

import numpy as np

from storage import decisions, faces, photos
from storage.archive import Archive
from storage.arrivals import WITHDRAWN, Arrival
from storage.catalogue import Models
from storage.errors import Refused
from storage.faces import Face
from storage.ids import name_id
from storage.photos import Batch, Delivery, Region, Reject
from tasks import limits
from tasks.captions.mentions import Briefing, check_names, with_mentions
from tasks.faces import finder, geometry
from tasks.sources.listing import unreadable
from tasks.sources.metadata import Description, read_metadata
from tasks.sources.orientation import area_to_box
from tasks.sources.picture import Picture, open_picture

CHIPS = 64  # held at once for the embedder


@dataclass(frozen=True)
class Job:
    archive: str
    models: Models
    started: datetime


class Before:
    """What the archive held when the job began."""

    def __init__(self, job: Job) -> None:
        self.archive = Archive(job.archive).require()
        self._photos = photos.ids(self.archive)
        self.withdrawn = photos.withdrawn(self.archive)
        self.briefing = Briefing.of(self.archive, job.started)
        self.signatures = decisions.signatures(self.archive)

    def has(self, photo_id: str) -> bool:
        at = self._photos.searchsorted(photo_id.encode())
        return bool(at < len(self._photos) and self._photos[at] == photo_id.encode())


_LOOKING = threading.Lock()
_before = lru_cache(1)(Before)


def read_batch(arrivals: list[Arrival], job: Job) -> Batch:
    with _LOOKING:
        before = _before(job)
    batch, chips = Batch(), {}
    for arrival in arrivals:
        try:
            if arrival.fault:
                raise Refused(arrival.fault)
            with open_picture(Path(arrival.path)) as picture:
                delivery = with_mentions(_delivery(arrival, picture, job, before), before.briefing)
                for face, chip in _new_faces(picture, delivery, job, before):
                    batch.faces.append(face)
                    chips[face.face_id] = chip
            size = picture.width, picture.height, picture.orientation
            batch.pictures.append(photos.Picture(delivery.photo_id, *size, job.started))
            batch.deliveries.append(delivery)
        except (Refused, OSError) as error:
            stamp, reason = (arrival.stamp, str(error)) if isinstance(error, Refused) else (None, unreadable(error))
            batch.rejects.append(Reject(arrival.path, arrival.source, stamp, arrival.entry, reason, job.started))
        if chips and (len(chips) >= CHIPS or arrival is arrivals[-1]):
            batch.deep |= zip(chips, finder.load(job.models).embedder(list(chips.values())), strict=True)
            chips = {}
    return batch


def _new_faces(picture: Picture, delivery: Delivery, job: Job, before: Before) -> list[tuple[Face, np.ndarray]]:
    """With their chips. A named region becomes a face where none is found, whichever file of the photo came first."""
    photo_id, regions = delivery.photo_id, geometry.boxes_of(delivery.regions)
    if not before.has(photo_id):
        return finder.load(job.models).find(picture.decode(), photo_id, regions)
    if len(regions):
        known = [*faces.in_photos(before.archive, [photo_id]), *faces.erased_from(before.archive, photo_id)]
        if len(missed := geometry.unmatched(regions, geometry.boxes_of(known))):
            return finder.load(job.models).cut(picture.decode(), photo_id, missed)
    return []


def _delivery(arrival: Arrival, picture: Picture, job: Job, before: Before) -> Delivery:
    photo_id = picture.photo_id()
    if photo_id in before.withdrawn:
        raise Refused(WITHDRAWN)
    # A walk of its folder does not cost a photo what a manifest said of it.
    stored = arrival.entry or (arrival.last_entry if arrival.last_photo == photo_id else None)
    entry = json.loads(stored or "{}")
    embedded, warnings = read_metadata(picture, list(map(Path, arrival.sidecars)))
    embedded = _without_echoes(embedded, before.signatures)
    given_date = date.fromisoformat(entry["date"]) if "date" in entry else None
    described = Description(entry.get("caption"), entry.get("credit"), given_date, entry.get("keywords", [])) | embedded
    regions = _regions(described, picture, warnings)
    warnings += filter(None, [entry.get("warning")])
    if arrival.disputed:
        warnings.append("two rows of a manifest disagree about it, and the later one was taken: remove one")
    delivery = Delivery(
        path=arrival.path,
        photo_id=photo_id,
        stamp=arrival.stamp,
        entry=stored,
        source_id=entry.get("id"),
        caption=described.caption,
        credit=described.credit,
        date=described.date,
        keywords=described.keywords,
        extra=entry.get("extra", {}),
        names=entry.get("names", []),
        shown=described.shown,
        regions=regions,
        modified_at=None if arrival.entry else datetime.fromtimestamp(picture.path.stat().st_mtime, UTC),
        warning="; ".join(warnings) or None,
    )
    _check_limits(delivery)
    wording = _wording(delivery)
    repeated = (arrival.last_photo, arrival.last_wording) == (photo_id, wording)
    return replace(delivery, wording=wording, worded_at=arrival.last_worded_at if repeated else job.started)


def _wording(delivery: Delivery) -> str | None:
    """A hash of what a file says of its photo. It is compared with stored ones, so its form must stay."""
    regions = [{"name": region.name, "name_id": region.name_id} | asdict(region) for region in delivery.regions]
    said = {"caption": delivery.caption, "names": delivery.names, "shown": delivery.shown}
    said |= {"regions": regions, "keywords": delivery.keywords}  # type: ignore[dict-item]
    return hashlib.sha256(json.dumps(said).encode()).hexdigest()[:16] if any(said.values()) else None


def _without_echoes(described: Description, signatures: set[str]) -> Description:
    """A name that this archive exported is in its log already. Read back, it would outlive an undo."""
    echoes = {region.name for region in described.regions if region.description in signatures}
    return replace(
        described,
        regions=[region for region in described.regions if region.description not in signatures],
        shown=[name for name in described.shown if name not in echoes],
    )


def _regions(described: Description, picture: Picture, warnings: list[str]) -> list[Region]:
    aspect = picture.width / picture.height
    # Programs differ on whether they state a turned picture's size as stored or as displayed.
    shapes = (aspect, 1 / aspect) if picture.orientation > 4 else (aspect,)
    regions = []
    for region in described.regions:
        if region.aspect and all(abs(region.aspect / shape - 1) > 0.03 for shape in shapes):
            warnings.append("its face regions were drawn before it was cropped or turned, and were passed over")
            return []
        x, y, w, h = map(round, area_to_box(region.area, picture.orientation, picture.width, picture.height))
        regions.append(Region(x, y, w, h, region.name, name_id(region.name)))
    return regions


def _check_limits(delivery: Delivery) -> None:
    if len(delivery.caption or "") > limits.CAPTION_CHARACTERS:
        raise Refused(f"its caption is over the limit of {limits.CAPTION_CHARACTERS:,} characters: shorten it")
    if len(delivery.regions) > limits.FACES:
        raise Refused(f"it has over the limit of {limits.FACES:,} face regions: keep only those that matter")
    check_names([*delivery.names, *delivery.shown, *(region.name for region in delivery.regions)])
