"""Updating agency items after an ingest: apply their latest metadata, stop the killed ones, and extend erasures to new
copies.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from storage.archive import Archive, Batches
from storage.errors import Refused
from storage.jobs import migrations
from storage.subjects import erasure, photo_batches, photos, wire
from storage.subjects.photo_batches import Batch
from storage.subjects.photos import Delivery, FeedItem
from storage.subjects.wire import Item
from tasks.captions.mentions import ReaderContext, with_mentions
from tasks.runner import Runner
from tasks.sources.notices import CORRECTION, DOUBTFUL_KILL, KILL
from tasks.wire import items
from tasks.wire.items import Version
from tasks.wire.matching import Matches, arrival_of, match

BATCH = 64


def update_items(archive: Archive, began: datetime, runner: Runner) -> None:
    """Recompute the cache table `items`.

    It depends only on the deliveries and notices, never on its own former rows.
    """
    migrations.upgrade_items(archive)
    while until := wire.next_step(archive):
        history = wire.affected_history(archive, until)
        feed_items = _latest_readings(history.feed_items)
        own = [delivery for delivery in history.deliveries if not delivery.follows]
        matches = match(feed_items, own)
        versions = _versions(feed_items, own, matches.item_of)
        if updated := list(_with_latest_metadata(archive, own, matches.item_of, versions)):
            batches = Batches.of(updated, BATCH)
            reader_context = ReaderContext.of(archive, began)
            for batch in runner.in_batches(read_again, batches, reader_context, label="Applying agencies' captions"):
                photo_batches.add(archive, batch)
        computed = [_item(key, its_versions, matches) for key, its_versions in versions.items()]
        outdated = {*versions, *(feed_item.item_key or "" for feed_item in history.feed_items)}
        outdated |= {delivery.item_key or delivery.photo_id for delivery in own}
        wire.replace_items(archive, outdated, computed, until)


def _latest_readings(feed_items: list[FeedItem]) -> list[FeedItem]:
    """Keep each file's latest reading, with the time at which it first arrived.

    A newer release may read the same file again.
    """
    readings = defaultdict(list)
    for feed_item in feed_items:
        readings[feed_item.path, feed_item.stamp, feed_item.item_key].append(feed_item)
    return [
        replace(feed_item, arrived_at=same_file[0].arrived_at)
        for same_file in readings.values()
        for feed_item in same_file
        if feed_item.revision == same_file[-1].revision
    ]


def _versions(
    feed_items: list[FeedItem], deliveries: list[Delivery], item_of: dict[str, str]
) -> dict[str, list[Version]]:
    """Return each item's distinct versions. One that is delivered again keeps its first time of arrival."""
    versions: dict[str, dict[object, Version]] = defaultdict(dict)
    for feed_item in feed_items:
        version = Version(feed_item, (arrival_of(feed_item),) * 2, feed_item.path)
        versions[feed_item.item_key or ""].setdefault(feed_item.digest(), version)
    for delivery in deliveries:
        if delivery.photo_id in item_of:
            seen = delivery.metadata_seen_at or arrival_of(delivery)
            version = Version(delivery, (seen, delivery.modified_at or seen), delivery.path)
            versions[item_of[delivery.photo_id]].setdefault((delivery.digest(), delivery.photo_id), version)
    return {key: list(distinct.values()) for key, distinct in versions.items()}


def _with_latest_metadata(
    archive: Archive, deliveries: list[Delivery], item_of: dict[str, str], versions: dict[str, list[Version]]
) -> Iterator[Delivery]:
    """Return new deliveries for the files that lack their item's latest metadata, or that have a former item's."""
    of_photo = {delivery.photo_id: delivery for delivery in deliveries}
    of_file = {(delivery.path, delivery.photo_id): delivery for delivery in deliveries}
    latest = {key: items.current_version(its_versions) for key, its_versions in versions.items()}
    for current in photos.files_of(archive, of_photo) if of_photo else ():
        own = of_file.get((current.path, current.photo_id)) or replace(of_photo[current.photo_id], path=current.path)
        best = latest.get(item_of.get(current.photo_id, ""))
        if best and best.metadata.digest() != own.digest():
            if (follows := best.metadata.digest()) != current.follows:
                yield replace(items.over(best.metadata, own), metadata_seen_at=best.arrived[0], follows=follows)
        elif current.follows:
            yield own


def read_again(deliveries: list[Delivery], reader_context: ReaderContext) -> Batch:
    batch = Batch()
    for delivery in deliveries:
        try:
            batch.deliveries.append(with_mentions(delivery, reader_context))
        except Refused as error:  # the former names are known to be outdated, so the photo gets none
            batch.deliveries.append(
                replace(delivery, mentions=[], warning=f"its item's caption was not read, as {error}")
            )
    return batch


def _item(key: str, versions: list[Version], matches: Matches) -> Item:
    ordered = items.in_order(versions)
    pictures = sorted(matches.photos_of[key])
    files = [version.metadata for version in ordered if isinstance(version.metadata, Delivery)]
    ordinary = [file.photo_id for file in files if file.notice not in (KILL, DOUBTFUL_KILL)]
    kill_cards = sorted({file.photo_id for file in files if file.notice == KILL} - set(ordinary))
    shown = next(reversed(ordinary or pictures), None)
    item_id, agency = _id_and_agency(key, ordered)
    latest = ordered[-1]
    item = Item(key, item_id, agency, latest.metadata.version, "usable", shown, photos=pictures, cards=kill_cards)

    if stop := items.stopped_by(versions):
        is_matched = ordinary or (pictures and isinstance(stop.metadata, FeedItem))
        doubt = "several files have its name" if key in matches.ambiguous else "no earlier photo matches it"
        status = "killed" if stop.metadata.notice == KILL else "withheld"
        return replace(_with_notice(item, stop), status=status, doubt=None if is_matched else doubt)
    if latest.metadata.notice == DOUBTFUL_KILL:
        return replace(_with_notice(item, latest), doubt="its caption or instructions may mean a kill")
    is_corrected = items.current_version(versions).metadata.notice == CORRECTION
    return replace(item, reason="corrected" if is_corrected else None)


def _id_and_agency(key: str, ordered: list[Version]) -> tuple[str, str | None]:
    """Take each from the latest version that has it. A feed's come before those embedded in its picture."""
    preferred = sorted((version.metadata for version in reversed(ordered)), key=lambda one: one.item_key != key)
    item_id = next((metadata.item_id for metadata in preferred if metadata.item_id), key)
    return item_id, next((metadata.agency for metadata in preferred if metadata.agency), None)


def _with_notice(item: Item, notice: Version) -> Item:
    text = " ".join(filter(None, [notice.metadata.instructions, notice.metadata.caption]))[:300]
    return replace(item, reason=text or "by its status", since=notice.arrived[0], path=notice.path)


def erase_from_copies(archive: Archive) -> None:
    """Withdraw a later copy of a withdrawn photo, and erase a later copy of an erased face."""
    if not archive.catalogue().rows("suppressions"):
        return
    erasure.erase_withdrawn(archive)
    if archive.catalogue().rows("copies"):
        from tasks.wire.erase import erase_copies

        erase_copies(archive)
