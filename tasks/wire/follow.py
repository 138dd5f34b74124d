"""After an ingest: give each item's pictures its latest words, stop the killed ones, and carry erasures to copies."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from storage import erasure, migrations, photos, wire
from storage.archive import Archive, Batches
from storage.errors import Refused
from storage.photos import Batch, Bulletin, Delivery
from storage.wire import Item
from tasks.captions.mentions import Briefing, with_mentions
from tasks.runner import Runner
from tasks.wire import items
from tasks.wire.items import Version
from tasks.wire.matching import Matches, arrival_of, match
from tasks.wire.notices import CORRECTION, DOUBTFUL_KILL, KILL

BATCH = 64


def follow_wire(archive: Archive, began: datetime, runner: Runner) -> None:
    """Bring the cache `items` up to date. It is computed from the records alone, never from its former rows."""
    migrations.upgrade_items(archive)
    while until := wire.next_step(archive):
        history = wire.affected_history(archive, until)
        bulletins = _latest_readings(history.bulletins)
        own = [delivery for delivery in history.deliveries if not delivery.follows]
        matches = match(bulletins, own)
        versions = _versions(bulletins, own, matches.item_of)
        if reworded := list(_reworded(archive, own, matches.item_of, versions)):
            batches, briefing = Batches.of(reworded, BATCH), Briefing.of(archive, began)
            for batch in runner.in_batches(read_again, batches, briefing, label="Applying agencies' captions"):
                photos.add(archive, batch)
        computed = [_item(key, its_versions, matches) for key, its_versions in versions.items()]
        outdated = {*versions, *(bulletin.item_key or "" for bulletin in history.bulletins)}
        outdated |= {delivery.item_key or delivery.photo_id for delivery in own}
        wire.replace_items(archive, outdated, computed, until)


def _latest_readings(bulletins: list[Bulletin]) -> list[Bulletin]:
    """A newer release may read the same file again. Its reading wins, but the item arrived when it first did."""
    readings = defaultdict(list)
    for bulletin in bulletins:
        readings[bulletin.path, bulletin.stamp, bulletin.item_key].append(bulletin)
    return [
        replace(bulletin, arrived_at=same_file[0].arrived_at)
        for same_file in readings.values()
        for bulletin in same_file
        if bulletin.revision == same_file[-1].revision
    ]


def _versions(
    bulletins: list[Bulletin], deliveries: list[Delivery], item_of: dict[str, str]
) -> dict[str, list[Version]]:
    """Each item's distinct versions. One that is delivered again keeps its first arrival."""
    versions: dict[str, dict[object, Version]] = defaultdict(dict)
    for bulletin in bulletins:
        version = Version(bulletin, (arrival_of(bulletin),) * 2, bulletin.path)
        versions[bulletin.item_key or ""].setdefault(bulletin.digest(), version)
    for delivery in deliveries:
        if delivery.photo_id in item_of:
            seen = delivery.worded_at or arrival_of(delivery)
            version = Version(delivery, (seen, delivery.modified_at or seen), delivery.path)
            versions[item_of[delivery.photo_id]].setdefault((delivery.digest(), delivery.photo_id), version)
    return {key: list(distinct.values()) for key, distinct in versions.items()}


def _reworded(
    archive: Archive, deliveries: list[Delivery], item_of: dict[str, str], versions: dict[str, list[Version]]
) -> Iterator[Delivery]:
    """New deliveries for the files that do not show their item's latest words, or that show those of a former item."""
    of_photo = {delivery.photo_id: delivery for delivery in deliveries}
    of_file = {(delivery.path, delivery.photo_id): delivery for delivery in deliveries}
    latest = {key: items.standing(its_versions) for key, its_versions in versions.items()}
    for current in photos.files_of(archive, of_photo) if of_photo else ():
        own = of_file.get((current.path, current.photo_id)) or replace(of_photo[current.photo_id], path=current.path)
        best = latest.get(item_of.get(current.photo_id, ""))
        if best and best.words.digest() != own.digest():
            if (follows := best.words.digest()) != current.follows:
                yield replace(items.over(best.words, own), worded_at=best.arrived[0], follows=follows)
        elif current.follows:
            yield own


def read_again(deliveries: list[Delivery], briefing: Briefing) -> Batch:
    batch = Batch()
    for delivery in deliveries:
        try:
            batch.deliveries.append(with_mentions(delivery, briefing))
        except Refused as error:  # the former names are known to be outdated, so it gets none
            batch.deliveries.append(
                replace(delivery, mentions=[], warning=f"its item's caption was not read, as {error}")
            )
    return batch


def _item(key: str, versions: list[Version], matches: Matches) -> Item:
    ordered, stop, pictures = items.in_order(versions), items.stopped_by(versions), sorted(matches.photos_of[key])
    files = [version.words for version in ordered if isinstance(version.words, Delivery)]
    # A feed's id and agency come before those that its picture has in itself.
    told = [v.words for v in ordered if v.words.item_key != key] + [v.words for v in ordered if v.words.item_key == key]
    item_id = next((words.item_id for words in reversed(told) if words.item_id), key)
    agency = next((words.agency for words in reversed(told) if words.agency), None)
    plain = [file.photo_id for file in files if file.notice not in (KILL, DOUBTFUL_KILL)]
    photo_id = next(reversed(plain or pictures), None)
    item = Item(key, item_id, agency, ordered[-1].words.version, "usable", photo_id, photos=pictures)
    item = replace(item, cards=sorted({file.photo_id for file in files if file.notice == KILL} - set(plain)))
    if notice := stop or next((v for v in ordered[-1:] if v.words.notice == DOUBTFUL_KILL), None):
        said = " ".join(filter(None, [notice.words.instructions, notice.words.caption]))[:300]
        item = replace(item, reason=said or "by its status", since=notice.arrived[0], path=notice.path)
    if stop:
        item = replace(item, status="killed" if stop.words.notice == KILL else "withheld")
        matched = bool(plain) or (bool(pictures) and isinstance(stop.words, Bulletin))
        doubt = "several files have its name" if key in matches.ambiguous else "no earlier photo matches it"
        return replace(item, doubt=None if matched else doubt)
    corrected = items.standing(versions).words.notice == CORRECTION
    return (
        replace(item, doubt="its words may mean a kill")
        if notice
        else replace(item, reason="corrected" if corrected else None)
    )


def erase_from_copies(archive: Archive) -> None:
    """A later copy of a withdrawn photo is withdrawn, and a later copy of an erased face erased."""
    if not archive.catalogue().rows("suppressions"):
        return
    erasure.erase_withdrawn(archive)
    if archive.catalogue().rows("copies"):
        from tasks.desk.erase import erase_copies

        erase_copies(archive)
