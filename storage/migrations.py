"""Bringing what an earlier release stored up to date. Each migration is one commit, under the job lock."""

from dataclasses import replace

from storage.archive import Archive
from storage.commit import commit
from storage.ids import item_key
from storage.photos import Bulletin, last_delivery
from storage.wire import Item

ITEMS_VERSION = 2


def upgrade_items(archive: Archive) -> None:
    """Give feed items today's keys, and have the cache `items` computed again.

    Format 2 dropped a URI's query from its key, and put the provider's name into that of a NewsML-G2 guid. It also
    erased a notice when its picture was withdrawn. So each kill is first recorded with the photos that it had stopped.
    """
    if archive.settings().items_version == ITEMS_VERSION:
        return
    bulletins = archive.records(Bulletin, "FROM _stored_bulletins")
    new_keys = {(bulletin.item_key, bulletin.item_id): _key_of(bulletin) for bulletin in bulletins}
    items = [
        replace(item, item_key=new_keys.get((item.item_key, item.item_id)) or item.item_key)
        for item in archive.records(Item, "FROM _stored_items")
    ]
    killed = [item for item in items if item.status == "killed" and not item.doubt]
    last = last_delivery(archive)
    with commit(archive) as change:
        change.retire(lambda file: file.table in ("bulletins", "items"))
        change.add("bulletins", [replace(bulletin, item_key=_key_of(bulletin)) for bulletin in bulletins])
        change.add("bulletins", [_as_feed_item(item, sequence) for sequence, item in enumerate(killed, last + 1)])
        change.add("items", items)
        change.set(items_version=ITEMS_VERSION, followed=0, deliveries_made=last + len(killed))


def _key_of(bulletin: Bulletin) -> str | None:
    if not bulletin.item_id or not bulletin.item_key:
        return bulletin.item_key
    provider = bulletin.item_key.removesuffix(f":{bulletin.item_id}")
    return item_key(bulletin.item_id, provider, is_newsml=bulletin.path.lower().endswith((".xml", ".newsml")))


def _as_feed_item(killed: Item, sequence: int) -> Bulletin:
    return Bulletin(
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
