"""After an ingest: give each item's pictures its latest words, stop the killed ones, and carry erasures to copies."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime

from storage import erasure, photos, wire
from storage.archive import Archive, Batches
from storage.errors import Refused
from storage.photos import Batch, Bulletin, Delivery
from storage.wire import Item
from tasks.captions.mentions import Briefing, with_mentions
from tasks.runner import Runner
from tasks.wire import items
from tasks.wire.items import Version
from tasks.wire.notices import CORRECTION, DOUBTFUL_KILL, KILL

BATCH = 64


def follow_wire(archive: Archive, began: datetime, runner: Runner) -> None:
    if not wire.is_behind(archive):
        return
    bulletins, namings, deliveries = wire.unsettled(archive)
    key_of, doubts = _items_of_photos(bulletins, namings, deliveries)
    versions = _versions(bulletins, deliveries, key_of)
    reworded = list(_reworded(archive, deliveries, key_of, versions))
    if reworded:
        batches = Batches(len(reworded), (reworded[n : n + BATCH] for n in range(0, len(reworded), BATCH)))
        for batch in runner.in_batches(read_again, batches, Briefing.of(archive, began), label="Following the wire"):
            photos.add(archive, batch)
    pictures = defaultdict(list)
    for photo_id, key in sorted(key_of.items()):
        pictures[key].append(photo_id)
    made = [_item(key, own, pictures[key], _files_among(own), doubts.get(key)) for key, own in versions.items()]
    former = {*versions, *(delivery.item_key or delivery.photo_id for delivery in deliveries)}
    wire.settle(archive, made, sorted(former))


def _files_among(versions: list[Version]) -> list[Delivery]:
    return [version.words for version in items.in_order(versions) if isinstance(version.words, Delivery)]


def _items_of_photos(
    bulletins: list[Bulletin], namings: list[wire.Naming], deliveries: list[Delivery]
) -> tuple[dict[str, str], dict[str, str]]:
    """Each photo's item; and the items whose picture cannot be told."""
    key_of: dict[str, str] = {}
    for delivery in sorted((d for d in deliveries if not d.follows), key=lambda d: d.item_key or ""):
        if delivery.item_key or delivery.notice or delivery.version is not None:
            key_of[delivery.photo_id] = delivery.item_key or delivery.photo_id
    named, first_issued, doubts = defaultdict(list), dict[str | None, datetime](), dict[str, str]()
    for naming in namings:
        named[naming.item_key].append(naming)
    for bulletin in bulletins:
        issued = bulletin.issued_at or bulletin.arrived_at or datetime.now(UTC)
        first_issued[bulletin.item_key] = min(issued, first_issued.get(bulletin.item_key, issued))
    claims = []
    for key, found in named.items():
        # A rendition beside the item comes before its own stem. A file elsewhere may only share a common name.
        best = max((naming.closeness for naming in found if naming.closeness < 4), default=0)
        kept = [naming for naming in found if naming.closeness in (best, 0, 4)]
        if best == 1 and len({naming.photo_id for naming in kept if naming.closeness == 1}) > 1:
            kept = [naming for naming in kept if naming.closeness != 1]
            doubts |= {} if kept else {key: "several files have its picture's name"}
        claims += [(naming.closeness not in (1, 4), first_issued[key], key, naming.photo_id) for naming in kept]
    # Of two items that name one file, the later has it: the file's name was used again.
    return key_of | {photo_id: key for *_, key, photo_id in sorted(claims)}, doubts


def _versions(
    bulletins: list[Bulletin], deliveries: list[Delivery], key_of: dict[str, str]
) -> dict[str, list[Version]]:
    versions: dict[str, dict[tuple[str, ...], Version]] = defaultdict(dict)
    for bulletin in bulletins:
        arrived = bulletin.arrived_at or datetime.now(UTC)
        versions[bulletin.item_key or ""].setdefault(
            (bulletin.digest(),), Version(bulletin, (arrived, arrived), bulletin.path)
        )
    for delivery in deliveries:
        if not delivery.follows and delivery.photo_id in key_of:
            seen = delivery.worded_at or datetime.now(UTC)
            version = Version(delivery, (seen, delivery.modified_at or seen), delivery.path)
            versions[key_of[delivery.photo_id]].setdefault((delivery.digest(), delivery.photo_id), version)
    return {key: list(own.values()) for key, own in versions.items()}


def _reworded(
    archive: Archive, deliveries: list[Delivery], key_of: dict[str, str], versions: dict[str, list[Version]]
) -> Iterator[Delivery]:
    """The files that do not have their item's standing words yet, with them."""
    own = {(delivery.path, delivery.photo_id): delivery for delivery in deliveries if not delivery.follows}
    for now in photos.files_of(archive, key_of) if key_of else ():
        base, best = own[now.path, now.photo_id], items.standing(versions[key_of[now.photo_id]])
        follows = None if base.digest() == best.words.digest() else best.words.digest()
        if follows != now.follows:
            newer = replace(items.over(best.words, base), worded_at=best.arrived[0], follows=follows)
            yield newer if follows else base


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


def _item(key: str, versions: list[Version], pictures: list[str], files: list[Delivery], doubt: str | None) -> Item:
    ordered, stop = items.in_order(versions), items.stopped_by(versions)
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
        return replace(item, doubt=None if matched else doubt or "no earlier photo matches it")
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
