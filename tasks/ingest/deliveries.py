"""Building a delivery: what a file, its sidecars and its manifest row say about a photo."""

import hashlib
import json
from dataclasses import asdict, fields, replace
from datetime import UTC, date, datetime

from storage.errors import Refused
from storage.jobs.ingest_plan import REVISION, FileToRead
from storage.subjects.photos import Delivery, PhotoMetadata, Region
from tasks import limits
from tasks.captions.dates import date_of
from tasks.captions.mentions import check_names
from tasks.sources import item_fields
from tasks.sources.embargoes import stated_end
from tasks.sources.metadata import Description


def delivery_of(
    arrival: FileToRead,
    photo_id: str,
    described: Description,
    regions: list[Region],
    warnings: list[str],
    now: datetime,
) -> Delivery:
    # Ingesting a photo's folder must not lose what a manifest said about the photo earlier.
    stored = arrival.entry or (arrival.last_entry if arrival.last_photo == photo_id else None)
    entry = json.loads(stored or "{}")
    metadata = item_fields.with_notice(
        _of_entry(entry) | (replace(described, issued_at=None) if "caption" in entry else described)
    )
    if metadata.digitized and not metadata.date and not date_of(metadata.caption):
        metadata = replace(metadata, date=metadata.digitized)
    warnings = [*warnings, *filter(None, [entry.get("warning")])]
    if arrival.disputed:
        warnings.append("two rows of a manifest disagree about it, and the later one was taken: remove one")
    modified = None if arrival.entry else int((arrival.stamp or "").split()[0].partition(":")[2]) / 1e9
    delivery = Delivery(
        **{field.name: getattr(metadata, field.name) for field in fields(PhotoMetadata)},
        path=arrival.path,
        photo_id=photo_id,
        stamp=arrival.stamp,
        delivered_at=now,
        revision=REVISION,
        entry=stored,
        source_id=entry.get("id"),
        extra=entry.get("extra", {}),
        regions=regions,
        modified_at=None if modified is None else datetime.fromtimestamp(modified, UTC),
        warning="; ".join(dict.fromkeys(warnings)) or None,
    )
    check_limits(delivery)
    if len(regions) > limits.FACES:
        raise Refused(f"it has over the limit of {limits.FACES:,} face regions: keep only those that matter")
    check_names([*delivery.names, *delivery.shown, *(region.name for region in regions)])
    return replace(delivery, metadata_hash=_metadata_hash(delivery), metadata_seen_at=now)


def check_limits(metadata: PhotoMetadata) -> None:
    if max(len(metadata.caption or ""), len(metadata.instructions or "")) > limits.CAPTION_CHARACTERS:
        raise Refused(f"its caption is over the limit of {limits.CAPTION_CHARACTERS:,} characters: shorten it")


def _of_entry(entry: dict) -> Description:
    """Return a manifest row's metadata.

    Its ids identify agency items only if it also gives versions or statuses, since two manifests may both count from 1.
    """
    extra = {"_".join(header.lower().split()): text for header, text in entry.get("extra", {}).items()}
    status = extra.get("status") or extra.get("pubstatus")
    version = item_fields.version_of(extra.get("version"))
    item_id = (
        entry.get("id") if version is not None or item_fields.status_notice(status) or status == "usable" else None
    )
    embargo = next((text for header, text in extra.items() if header.startswith("embargo") and text), "no")
    told = ("headline", "instructions", "photographer", "agency", "city", "country", "copyright", "usage_terms")
    return Description(
        caption=entry.get("caption"),
        credit=entry.get("credit"),
        date=date.fromisoformat(entry["date"]) if "date" in entry else None,
        keywords=entry.get("keywords", []),
        names=entry.get("names", []),
        **{name: extra[name] for name in told if name in extra},
        version=version,
        notice=item_fields.status_notice(status),
        embargoed_until=None if embargo.lower() in ("no", "none", "false", "0", "-") else stated_end(embargo),
        item_id=item_id,
        item_key=item_id and item_fields.embedded_key(extra.get("agency", ""), item_id),
    )


def _metadata_hash(delivery: Delivery) -> str | None:
    """Hash what a file says about its photo.

    The hash is compared with stored ones, so the way it is computed must not change.
    """
    regions = [{"name": region.name, "name_id": region.name_id} | asdict(region) for region in delivery.regions]
    said: dict[str, object] = {"caption": delivery.caption, "names": delivery.names, "shown": delivery.shown}
    said |= {"regions": regions, "keywords": delivery.keywords}
    return hashlib.sha256(json.dumps(said).encode()).hexdigest()[:16] if any(said.values()) else None


def without_echoes(described: Description, signatures: set[str]) -> Description:
    """Remove the names that this archive exported itself. Otherwise a name that was undone would be imported again."""
    echoes = {region.name for region in described.regions if region.description in signatures}
    return replace(
        described,
        regions=[region for region in described.regions if region.description not in signatures],
        shown=[name for name in described.shown if name not in echoes],
    )
