"""What agencies have sent about their items, and the cache of each item's resulting status."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import pyarrow as pa

from storage.archive import Archive
from storage.archive.commit import commit
from storage.errors import CutlineError
from storage.subjects import inbox
from storage.subjects.decisions import Restore
from storage.subjects.photos import Delivery, FeedItem

STEP = 20_000  # deliveries and feed items that are applied at once, so that memory does not grow with an ingest


@dataclass(frozen=True)
class Item:
    item_key: str
    item_id: str
    agency: str | None
    version: int | None
    status: str  # usable, killed or withheld
    photo_id: str | None
    reason: str | None = None
    since: datetime | None = None  # when its notice was received
    path: str | None = None  # the file that brought its notice
    doubt: str | None = None  # why an editor should look at it
    photos: list[str] = field(default_factory=list)  # all its pictures
    cards: list[str] | None = None  # the pictures that only ever came as a kill notice, such as a "PICTURE KILL" card


@dataclass(frozen=True)
class News:
    stopped: list[Item]
    corrected: list[Delivery]
    waiting: list[inbox.InboxRow]


@dataclass(frozen=True)
class Restriction:
    """Why a photo may not be used now."""

    status: str  # withdrawn, killed, withheld or embargoed
    since: datetime
    until: datetime | None  # the end of an embargo
    reason: str | None


@dataclass(frozen=True)
class History:
    """Everything that was ever received about some items and their photos, in order of arrival."""

    feed_items: list[FeedItem]
    deliveries: list[Delivery]


# Items, file names and photos are the nodes of a graph, and a new record can affect only its connected component. A
# photo that has a notice or a version, but no id, is an item by itself.
_AFFECTED = """
WITH RECURSIVE
    feed_links AS (
        SELECT sequence, item_key AS a, unnest(
            aliases || [item_key] || [lower(name) FOR name IN files]
            || [lower(regexp_replace(path, '(\\.(jpe?g|tiff?|png))?\\.\\w+$', '', 'i'))]
        ) AS b
        FROM _stored_feed_items WHERE item_key IS NOT NULL
    ),
    links AS MATERIALIZED (
        FROM feed_links
        UNION ALL
        SELECT sequence, photo_id, coalesce(item_key, photo_id) FROM _stored_deliveries
        WHERE follows IS NULL AND (item_key IS NOT NULL OR notice IS NOT NULL OR version IS NOT NULL)
        UNION ALL
        FROM (
            SELECT sequence, photo_id,
                unnest([photo_id, lower(parse_filename(path)), lower(regexp_replace(path, '\\.\\w+$', ''))]) AS b
            FROM _stored_deliveries WHERE photo_id IS NOT NULL AND follows IS NULL AND EXISTS (FROM feed_links)
        ) SEMI JOIN feed_links USING (b)
    ),
    new AS (
        SELECT a FROM links WHERE sequence > $1 AND sequence <= $2
        UNION SELECT photo_id FROM _stored_deliveries WHERE sequence > $1 AND sequence <= $2 AND follows IS NULL
    ),
    affected(node) AS (
        SELECT a FROM new SEMI JOIN links USING (a)
        UNION
        SELECT there FROM (SELECT a AS node, b AS there FROM links UNION ALL SELECT b, a FROM links)
        SEMI JOIN affected USING (node)
    )
FROM affected"""


def next_step(archive: Archive) -> int | None:
    """Return the sequence number up to which to apply records next, or None if `items` is up to date."""
    settings = archive.settings()
    last = settings.deliveries_made or 0
    return min(settings.followed + STEP, last) if settings.followed < last else None


def affected_history(archive: Archive, until: int) -> History:
    """Return the whole history of the items that the unapplied records up to sequence number `until` affect."""
    nodes = archive.table(_AFFECTED, archive.settings().followed, until)
    if not nodes:
        return History([], [])
    query = "FROM _stored_{} WHERE {} IN (FROM nodes) ORDER BY sequence"
    return History(
        archive.records(FeedItem, query.format("feed_items", "item_key"), nodes=nodes),
        archive.records(Delivery, query.format("deliveries", "photo_id"), nodes=nodes),
    )


def replace_items(archive: Archive, keys: Collection[str], items: Sequence[Item], until: int) -> None:
    """Store `items` in place of those with these keys, and note that the records up to `until` are applied."""
    with commit(archive) as change:
        if keys:
            change.edit("items", "item_key IN (FROM keys)", keys=pa.table({"key": list(keys)}))
        change.add("items", items)
        change.set(followed=until)


def restriction(archive: Archive, photo_id: str) -> Restriction | None:
    query = """SELECT u.*, reason FROM _use_status u LEFT JOIN _stored_items USING (item_key) WHERE u.photo_id = ?"""
    return archive.record(Restriction, query, photo_id)


def restore(archive: Archive, photo_id: str) -> Restore:
    """Return the decision that lifts the photo's present restriction. For a usable photo it lifts nothing."""
    found = restriction(archive, photo_id)
    if found and found.status == "withdrawn":
        raise CutlineError("That photo was withdrawn, which is final, so it cannot be restored.")
    return Restore(photo_id, found.since if found else datetime.fromtimestamp(0, UTC))


def since(archive: Archive, time: datetime) -> News:
    corrected = "FROM _photos WHERE notice = 'correction' AND metadata_seen_at >= ? ORDER BY path"
    return News(
        archive.records(Item, "FROM _stored_items WHERE status <> 'usable' AND since >= ? ORDER BY item_id", time),
        archive.records(Delivery, corrected, time),
        [row for row in inbox.rows(archive) if row.kind != "doubted caption"],
    )


def notice_times(archive: Archive) -> dict[str, datetime]:
    """For each photo that only an editor can restore, when its latest notice was received."""
    query = "SELECT photo_id, since FROM _use_status WHERE until IS NULL AND status <> 'withdrawn'"
    return {row["photo_id"]: row["since"] for row in archive.table(query).to_pylist()}
