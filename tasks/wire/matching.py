"""Which photos belong to which agency item. It is a pure function of what was delivered, and when.

A photo may carry its item's id. A feed's item names its picture's file instead, and agencies reuse file names. So an
item is matched with the photo that had the name when the item arrived, and with those that took the name after it.
"""

import os.path
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from storage.subjects.photos import Delivery, FeedItem
from tasks.sources.notices import KILL

_LONG_AGO = datetime.min.replace(tzinfo=UTC)


@dataclass
class Matches:
    item_of: dict[str, str] = field(default_factory=dict)  # by photo_id: the item whose metadata the photo takes
    # By item: the photos that a kill of it stops.
    photos_of: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    ambiguous: set[str] = field(default_factory=set)  # items whose picture's file name fits several files


def arrival_of(record: FeedItem | Delivery) -> datetime:
    """Return when the ingest that brought it began."""
    time = record.arrived_at if isinstance(record, FeedItem) else record.delivered_at or record.metadata_seen_at
    return time or _LONG_AGO


def match(feed_items: list[FeedItem], deliveries: list[Delivery]) -> Matches:
    """`deliveries` are in order of arrival, and have only their own metadata."""
    files = _Files(deliveries)
    matches = Matches()
    feed_items = sorted(feed_items, key=lambda feed_item: (arrival_of(feed_item), feed_item.issued_at or _LONG_AGO))
    _match_in_own_folder(feed_items, files, matches)
    for feed_item in feed_items:
        beside = files.beside(feed_item)
        # A kill keeps the photo that it found when it arrived, whichever files come later.
        was_alone = not any(arrival_of(file) <= arrival_of(feed_item) for path in beside for file in files.at[path])
        if not beside or (feed_item.notice == KILL and was_alone):
            _match_in_other_folders(feed_item, files, matches)
    _match_by_id(feed_items, deliveries, matches)
    for photo_id, key in matches.item_of.items():
        matches.photos_of[key].add(photo_id)
    return matches


class _Files:
    def __init__(self, deliveries: list[Delivery]) -> None:
        self.at: dict[str, list[Delivery]] = defaultdict(list)  # by path: the first delivery of each photo in turn
        self.by_name: dict[str, list[Delivery]] = defaultdict(list)
        self._paths: dict[str, set[str]] = defaultdict(set)  # by the path in lower case
        self._paths_by_stem: dict[str, set[str]] = defaultdict(set)
        for delivery in deliveries:
            earlier, lower = self.at[delivery.path], delivery.path.lower()
            if not earlier or earlier[-1].photo_id != delivery.photo_id:
                earlier.append(delivery)
                self.by_name[os.path.basename(lower)].append(delivery)
                self._paths[lower].add(delivery.path)
                self._paths_by_stem[os.path.splitext(lower)[0]].add(delivery.path)

    def beside(self, feed_item: FeedItem) -> list[str]:
        """Return the paths in the item's own folder that its renditions name, or else those with the same stem as its
        own file.
        """
        folder = os.path.dirname(feed_item.path)
        named = {path for name in feed_item.files for path in self._paths.get(f"{folder}/{name}".lower(), ())}
        stem = re.sub(r"(\.(jpe?g|tiff?|png))?\.\w+$", "", feed_item.path.lower())
        return sorted(named or self._paths_by_stem.get(stem, set()))


def _match_in_own_folder(feed_items: list[FeedItem], files: _Files, matches: Matches) -> None:
    naming = defaultdict(list)
    for feed_item in feed_items:
        for path in files.beside(feed_item):
            naming[path].append(feed_item)
    for path in sorted(naming):
        # Each item keeps its first photo. A later item takes that photo over only while it has no photo of its own.
        firsts = set()
        for key, photo_ids in _coinciding(files.at[path], naming[path]).items():
            own = [photo_id for photo_id in photo_ids if photo_id not in firsts] or photo_ids
            firsts.add(own[0])
            matches.photos_of[key].add(own[0])
            matches.item_of |= dict.fromkeys(own, key)


def _coinciding(files: Iterable[Delivery], feed_items: Iterable[FeedItem]) -> dict[str, list[str]]:
    """For each item that names one path, the oldest first, return the photo that was at the path when it arrived, and
    those that came next.
    """
    found: dict[str, list[str]] = {}
    photo_id = key = None
    records: list[FeedItem | Delivery] = [*files, *feed_items]
    for record in sorted(records, key=arrival_of):  # stable, so an ingest's photos come before its items
        if isinstance(record, Delivery):
            photo_id = record.photo_id
        else:
            key = record.item_key
        if key and photo_id:
            found.setdefault(key, []).append(photo_id)
    return found


def _match_in_other_folders(feed_item: FeedItem, files: _Files, matches: Matches) -> None:
    """Match items with files in other folders.

    Such a file may share a common name by chance, so it must belong to no other item and be the only candidate.
    """
    key, arrived = feed_item.item_key or "", arrival_of(feed_item)
    for name in feed_item.files:
        free = [file for file in files.by_name.get(name.lower(), ()) if matches.item_of.get(file.photo_id, key) == key]
        by_then = [file for file in free if arrival_of(file) <= arrived]
        in_question = by_then or [file for file in free if arrival_of(file) == arrival_of(free[0])]
        if not free or any(file.photo_id in matches.item_of for file in in_question):
            continue
        with_it = [file for file in in_question if arrival_of(file) == arrived]
        candidates = {file.photo_id for file in with_it or in_question}
        if len(candidates) == 1:
            matches.item_of[candidates.pop()] = key
        else:
            matches.ambiguous.add(key)


def _match_by_id(feed_items: list[FeedItem], deliveries: list[Delivery], matches: Matches) -> None:
    """Match by id. A picture's embedded id and the feed item that the picture belongs to become one item, under the
    feed's key.
    """
    own_key: dict[str, str] = {}
    for delivery in sorted(deliveries, key=lambda delivery: delivery.item_key or ""):
        if delivery.item_key or delivery.notice or delivery.version is not None:
            own_key[delivery.photo_id] = delivery.item_key or delivery.photo_id
    feed_key = {key: matches.item_of[photo_id] for photo_id, key in own_key.items() if photo_id in matches.item_of}
    stated = {alias: feed_item.item_key or "" for feed_item in feed_items for alias in feed_item.aliases}
    for photo_id in dict.fromkeys(delivery.photo_id for delivery in deliveries):
        key = own_key.get(photo_id, "")
        if photo_id in stated:  # a kill that an earlier release matched
            matches.photos_of[stated[photo_id]].add(photo_id)
        if found := stated.get(key) or matches.item_of.get(photo_id) or feed_key.get(key) or key:
            matches.item_of[photo_id] = found
        if key:  # a notice under a photo's own id stops it, even if its metadata comes from another item
            matches.photos_of[key].add(photo_id)
