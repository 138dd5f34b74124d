"""Reading one batch of files into rows. It writes nothing, so it can run anywhere and be run again."""

import hashlib
import json
import threading
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from functools import lru_cache
from pathlib import Path

import numpy as np

from storage.archive import Archive, Row
from storage.errors import Refused
from tasks import limits
from tasks.captions.mentions import add_mentions, forgotten_names, known_people
from tasks.faces import finder, geometry
from tasks.ingest.plan import WITHDRAWN
from tasks.sources.listing import unreadable
from tasks.sources.metadata import Description, read_metadata
from tasks.sources.orientation import area_to_box
from tasks.sources.picture import Picture, open_picture
from tasks.spelling import name_id


@dataclass(frozen=True)
class Job:
    archive: str
    models: finder.Choice
    started: datetime


@dataclass
class Batch:
    deliveries: list[Row] = field(default_factory=list)
    rejects: list[Row] = field(default_factory=list)
    pictures: list[Row] = field(default_factory=list)
    faces: list[Row] = field(default_factory=list)
    deep: list[np.ndarray] = field(default_factory=list)  # one for each face


class Before:
    """What the archive held when the job began."""

    def __init__(self, job: Job) -> None:
        archive = Archive(job.archive).require()
        ids = archive.table("SELECT photo_id FROM _stored_pictures ORDER BY 1").column(0)
        self._photos = np.concatenate(
            [np.empty(0, "S20"), *(np.array(chunk.to_pylist(), "S20") for chunk in ids.chunks)]
        )
        self.withdrawn = set(archive.values("SELECT photo_id FROM _stored_suppressions WHERE kind = 'photo'"))
        self.forgotten = forgotten_names(archive)
        self.people = known_people(archive)
        self.signatures = set(archive.values("SELECT DISTINCT signature FROM _signatures"))

    def has(self, photo_id: str) -> bool:
        at = self._photos.searchsorted(photo_id.encode())
        return bool(at < len(self._photos) and self._photos[at] == photo_id.encode())


_LOOKING = threading.Lock()
_before = lru_cache(1)(Before)


def read_batch(items: list[Row], job: Job) -> Batch:
    with _LOOKING:
        before = _before(job)
    batch, chips = Batch(), []
    for item in items:
        try:
            if item["fault"]:
                raise Refused(item["fault"])
            with open_picture(Path(item["path"])) as picture:
                delivery = _delivery(item, picture, job, before)
                photo_id = delivery["photo_id"]
                if not before.has(photo_id) and all(p["photo_id"] != photo_id for p in batch.pictures):
                    regions = geometry.boxes_of(delivery["regions"])
                    faces, theirs = finder.load(job.models).find(picture.decode(), photo_id, regions)
                    size = {"width": picture.width, "height": picture.height, "orientation": picture.orientation}
                    batch.pictures.append({"photo_id": photo_id, "ingested_at": job.started, **size})
                    batch.faces += faces
                    chips += theirs
            batch.deliveries.append(delivery)
        except Refused as error:
            batch.rejects.append(item | {"reason": str(error), "rejected_at": job.started})
        except OSError as error:
            batch.rejects.append(item | {"reason": unreadable(error), "rejected_at": job.started, "stamp": None})
        if chips and (len(chips) >= 64 or item is items[-1]):
            batch.deep += finder.load(job.models).embedder(chips)
            chips = []
    add_mentions(batch.deliveries, before.people, before.forgotten)
    return batch


def _delivery(item: Row, picture: Picture, job: Job, before: Before) -> Row:
    photo_id = picture.photo_id()
    if photo_id in before.withdrawn:
        raise Refused(WITHDRAWN)
    # A walk of its folder does not cost a photo what a manifest said of it.
    stored = item["entry"] or (item["last_entry"] if item["last_photo"] == photo_id else None)
    entry = json.loads(stored or "{}")
    embedded, warnings = read_metadata(picture, list(map(Path, item["sidecars"])))
    embedded = _without_echoes(embedded, before.signatures)
    given_date = date.fromisoformat(entry["date"]) if "date" in entry else None
    described = Description(entry.get("caption"), entry.get("credit"), given_date, entry.get("keywords", [])) | embedded
    said = {
        "caption": described.caption,
        "names": entry.get("names", []),
        "shown": described.shown,
        "regions": _regions(described, picture, warnings),
        "keywords": described.keywords,
    }
    _check_limits(said)
    wording = hashlib.sha256(json.dumps(said).encode()).hexdigest()[:16] if any(said.values()) else None
    repeated = (item["last_photo"], item["last_wording"]) == (photo_id, wording)
    warnings += filter(None, [entry.get("warning")])
    if item["disputed"]:
        warnings.append("two rows of a manifest disagree about it, and the later one was taken: remove one")
    return said | {
        "path": item["path"],
        "stamp": item["stamp"],
        "entry": stored,
        "photo_id": photo_id,
        "source_id": entry.get("id"),
        "credit": described.credit,
        "date": described.date,
        "extra": entry.get("extra", {}),
        "wording": wording,
        "worded_at": item["last_worded_at"] if repeated else job.started,
        "modified_at": None if item["entry"] else datetime.fromtimestamp(picture.path.stat().st_mtime, UTC),
        "warning": "; ".join(warnings) or None,
    }


def _without_echoes(described: Description, signatures: set[str]) -> Description:
    """A name that this archive exported is in its log already. Read back, it would outlive an undo."""
    echoes = {region.name for region in described.regions if region.description in signatures}
    return replace(
        described,
        regions=[region for region in described.regions if region.description not in signatures],
        shown=[name for name in described.shown if name not in echoes],
    )


def _regions(described: Description, picture: Picture, warnings: list[str]) -> list[Row]:
    aspect = picture.width / picture.height
    # Programs differ on whether they state a turned picture's size as stored or as displayed.
    shapes = (aspect, 1 / aspect) if picture.orientation > 4 else (aspect,)
    rows = []
    for region in described.regions:
        if region.aspect and all(abs(region.aspect / shape - 1) > 0.03 for shape in shapes):
            warnings.append("its face regions were drawn before it was cropped or turned, and were passed over")
            return []
        box = area_to_box(region.area, picture.orientation, picture.width, picture.height)
        rows.append(
            {"name": region.name, "name_id": name_id(region.name), **dict(zip("xywh", map(round, box), strict=True))}
        )
    return rows


def _check_limits(said: Row) -> None:
    names = [*said["names"], *said["shown"], *(region["name"] for region in said["regions"])]
    if len(said["caption"] or "") > limits.CAPTION_CHARACTERS:
        raise Refused(f"its caption is over the limit of {limits.CAPTION_CHARACTERS:,} characters: shorten it")
    if len(set(names)) > limits.NAMES or len(said["regions"]) > limits.FACES:
        raise Refused(f"it has over the limit of {limits.NAMES} names: list only those who may be pictured")
    if any(len(name) > limits.NAME_CHARACTERS for name in names):
        raise Refused(f"a name is over the limit of {limits.NAME_CHARACTERS} characters: put ; between names")
