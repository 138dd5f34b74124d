"""What the wire says of items: feeds' bulletins, the versions to weigh, and the outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

import pyarrow as pa

from storage.archive import Archive
from storage.commit import Change, commit
from storage.photos import Bulletin, Delivery


@dataclass(frozen=True)
class Item:
    item_key: str
    item_id: str
    agency: str | None
    version: int | None
    status: str  # usable, killed or withheld
    photo_id: str | None
    reason: str | None = None
    since: datetime | None = None  # when it was stopped: only a later `restore` lifts that
    path: str | None = None  # of the notice
    doubt: str | None = None  # why an editor should look at it
    photos: list[str] = field(default_factory=list)  # all its pictures
    cards: list[str] | None = None  # those of them that only ever came as a kill notice


@dataclass(frozen=True)
class Attention:
    """A row of `inbox`."""

    kind: str
    key: str
    photo_id: str | None
    face_id: str | None
    path: str | None
    text: str


@dataclass(frozen=True)
class News:
    stopped: list[Item]
    corrected: list[Delivery]
    waiting: list[Attention]


@dataclass(frozen=True)
class Naming:
    """A file that a bulletin may be about."""

    item_key: str
    photo_id: str
    closeness: int  # by an embedded id 0; a name elsewhere 1; its own stem 2; a name beside it 3; an earlier match 4


# Whatever has been said of items that anything new bears on. A photo with a notice and no id is an item by itself.
_TOUCHED = """
WITH
    own AS (
        SELECT *, coalesce(item_key, if(notice NOT NULL OR version NOT NULL, photo_id, NULL)) AS key
        FROM _stored_deliveries WHERE photo_id IS NOT NULL AND follows IS NULL
    ),
    files AS (
        SELECT photo_id, parse_dirpath(path) AS folder, lower(parse_filename(path)) AS name,
            lower(parse_filename(path, true)) AS stem
        FROM (SELECT DISTINCT path, photo_id FROM _files)
    ),
    bulletins AS (SELECT *, parse_dirpath(path) AS folder FROM _stored_bulletins WHERE item_key IS NOT NULL),
    namings AS (
        SELECT item_key, photo_id, if(b.folder = f.folder, 3, 1) AS closeness
        FROM (SELECT item_key, folder, lower(unnest(files)) AS name FROM bulletins) b JOIN files f USING (name)
        UNION SELECT item_key, photo_id, 2 FROM bulletins b
        JOIN files f ON f.folder = b.folder
            AND f.stem = lower(regexp_replace(parse_filename(path, true), '\\.(jpe?g|tiff?|png)$', '', 'i'))
        UNION SELECT b.item_key, photo_id, 0
        FROM (SELECT item_key, unnest(aliases || [item_key]) AS key FROM bulletins) b JOIN own USING (key)
        UNION SELECT item_key, unnest(photos), 4 FROM _stored_items SEMI JOIN bulletins USING (item_key)
    ),
    links AS (SELECT item_key, photo_id FROM namings UNION SELECT key, photo_id FROM own WHERE key IS NOT NULL),
    new AS (
        SELECT item_key FROM bulletins WHERE sequence > $1
        UNION SELECT item_key FROM links WHERE photo_id IN (SELECT photo_id FROM _stored_deliveries WHERE sequence > $1)
    ),
    near AS (SELECT photo_id FROM links SEMI JOIN new USING (item_key)),
    touched AS (FROM new UNION SELECT item_key FROM links SEMI JOIN near USING (photo_id))
"""


def is_behind(archive: Archive) -> bool:
    settings = archive.settings()
    return settings.followed < (settings.deliveries_made or 0)


def unsettled(archive: Archive) -> tuple[list[Bulletin], list[Naming], list[Delivery]]:
    """Of the items that anything has come for since the last `settle`: bulletins, files that those may be about, and
    every delivery of their photos."""
    since = archive.settings().followed
    bulletins = f"{_TOUCHED} FROM _stored_bulletins SEMI JOIN touched USING (item_key) ORDER BY sequence"
    photos = "SELECT photo_id FROM links SEMI JOIN touched USING (item_key)"
    deliveries = archive.records(
        Delivery, f"{_TOUCHED} FROM _stored_deliveries WHERE photo_id IN ({photos}) ORDER BY sequence", since
    )
    if not archive.catalogue().rows("bulletins"):
        return [], [], deliveries
    namings = f"{_TOUCHED} FROM namings SEMI JOIN touched USING (item_key)"
    return archive.records(Bulletin, bulletins, since), archive.records(Naming, namings, since), deliveries


def settle(archive: Archive, items: Sequence[Item], replaced: Sequence[str]) -> None:
    """Store these items in place of those with the `replaced` keys."""
    with commit(archive) as change:
        if replaced:
            change.edit("items", "item_key IN (FROM keys)", keys=pa.table({"key": list(replaced)}))
        change.add("items", items)
        change.set(followed=archive.settings().deliveries_made or 0)


def keep_notices_of(change: Change, withdrawn: pa.Table) -> None:
    """Take photos out of their items. What they said to stop an item stays, as if a feed had said it."""
    notices = change.archive.table(
        """SELECT sequence, '' AS path, worded_at AS arrived_at, item_id, item_key, agency, version, issued_at, notice,
            instructions, [] AS keywords, [] AS names, [] AS shown, [] AS files, [] AS aliases
        FROM _stored_deliveries SEMI JOIN withdrawn USING (photo_id)
        WHERE notice IN ('kill', 'withheld') AND item_key IS NOT NULL AND follows IS NULL""",
        withdrawn=withdrawn,
    )
    change.add("bulletins", notices.to_pylist())
    change.edit(
        "items",
        "list_has_any(photos, (SELECT list(photo_id) FROM withdrawn))",
        """SELECT * EXCLUDE (gone, rest) REPLACE (rest AS photos, if(photo_id IN gone, rest[-1], photo_id) AS photo_id)
        FROM (
            SELECT *, list_filter(photos, lambda photo: photo NOT IN gone) AS rest
            FROM old, (SELECT list(photo_id) AS gone FROM withdrawn)
        )
        WHERE len(rest) > 0 OR len(photos) = 0""",
        withdrawn=withdrawn,
    )


def since(archive: Archive, time: datetime) -> News:
    corrected = "FROM _photos WHERE notice = 'correction' AND worded_at >= ? ORDER BY path"
    if not archive.catalogue().rows("items"):
        return News([], [], [])
    return News(
        archive.records(Item, "FROM _stored_items WHERE status <> 'usable' AND since >= ? ORDER BY item_id", time),
        archive.records(Delivery, corrected, time),
        [row for row in inbox(archive) if row.kind != "doubted caption"],
    )


def inbox(archive: Archive, skip: int = 0, count: int | None = None) -> list[Attention]:
    query = "FROM inbox ORDER BY kind = 'doubted caption', kind, key LIMIT ? OFFSET ?"
    return archive.records(Attention, query, count, skip)


def why_hidden(archive: Archive, photo_id: str) -> Item | None:
    query = "SELECT i.* FROM _hidden h JOIN _stored_items i USING (item_key) WHERE h.photo_id = ?"
    return archive.record(Item, query, photo_id)
