"""Bringing what an earlier release stored up to date. Each migration is one commit, under the job lock."""

from dataclasses import replace

from storage.archive import Archive
from storage.archive.commit import commit
from storage.ids import item_key
from storage.subjects.photo_batches import last_delivery
from storage.subjects.photos import FeedItem
from storage.subjects.wire import Item

ITEMS_VERSION = 2


def upgrade_items(archive: Archive) -> None:
    """Give feed items today's keys, and have the cache `items` computed again.

    Format 2 dropped a URI's query from its key, and put the provider's name into that of a NewsML-G2 guid. It also
    erased a notice when its picture was withdrawn. So each kill is first recorded with the photos that it had stopped.
    """
    if archive.settings().items_version == ITEMS_VERSION:
        return
    feed_items = archive.records(FeedItem, "FROM _stored_feed_items")
    new_keys = {(feed_item.item_key, feed_item.item_id): _key_of(feed_item) for feed_item in feed_items}
    items = [
        replace(item, item_key=new_keys.get((item.item_key, item.item_id)) or item.item_key)
        for item in archive.records(Item, "FROM _stored_items")
    ]
    killed = [item for item in items if item.status == "killed" and not item.doubt]
    last = last_delivery(archive)
    with commit(archive) as change:
        change.retire(lambda file: file.table in ("feed_items", "items"))
        change.add("feed_items", [replace(feed_item, item_key=_key_of(feed_item)) for feed_item in feed_items])
        change.add("feed_items", [_as_feed_item(item, sequence) for sequence, item in enumerate(killed, last + 1)])
        change.add("items", items)
        change.set(items_version=ITEMS_VERSION, followed=0, deliveries_made=last + len(killed))


def _key_of(feed_item: FeedItem) -> str | None:
    if not feed_item.item_id or not feed_item.item_key:
        return feed_item.item_key
    provider = feed_item.item_key.removesuffix(f":{feed_item.item_id}")
    return item_key(feed_item.item_id, provider, is_newsml=feed_item.path.lower().endswith((".xml", ".newsml")))


def _as_feed_item(killed: Item, sequence: int) -> FeedItem:
    return FeedItem(
        sequence=sequence,
        item_key=killed.item_key,
        item_id=killed.item_id,
        agency=killed.agency,
        version=killed.version,
        notice="kill",
        instructions=killed.reason,
        arrived_at=killed.since,
        aliases=killed.photos,
    )
