"""Which photos a feed's item is about, where file names are used again."""

from datetime import UTC, datetime

import pytest

from storage.ids import item_key
from storage.subjects.photos import Delivery, FeedItem
from tasks.sources.notices import CORRECTION
from tasks.wire.items import Version, current_version
from tasks.wire.matching import match


def photo(photo_id, night, path="/wire/a.jpg", **more):
    return Delivery(path=path, photo_id=photo_id, delivered_at=datetime(2026, 1, night, tzinfo=UTC), **more)


def item(key, night, path="/wire/item.json", **more):
    return FeedItem(item_key=key, path=path, files=["A.jpg"], arrived_at=datetime(2026, 1, night, tzinfo=UTC), **more)


@pytest.mark.parametrize(("item_night", "photo_night"), [(2, 2), (2, 3), (3, 2)])
def test_a_reused_name_gives_each_item_its_own_photo(item_night, photo_night):
    items = [item("old", 1), item("new", item_night), item("old", 4, notice="kill")]
    found = match(items, [photo("first", 1), photo("second", photo_night)])
    assert found.item_of == {"first": "old", "second": "new"}
    assert found.photos_of == {"old": {"first"}, "new": {"second"}}


def test_a_photo_that_was_overwritten_before_an_item_came_is_not_its_picture():
    assert match([item("new", 2)], [photo("first", 1), photo("second", 2)]).item_of == {"second": "new"}


def test_a_new_id_for_the_same_file_lifts_no_kill():
    found = match([item("old", 1, notice="kill"), item("new", 2)], [photo("first", 1)])
    assert "first" in found.photos_of["old"]


def test_a_later_file_of_the_same_name_lifts_no_kill():
    photos = [photo("first", 1, "/monday/a.jpg"), photo("second", 3, "/tuesday/a.jpg"), photo("third", 4)]
    assert "first" in match([item("old", 2, notice="kill")], photos).photos_of["old"]


def test_several_files_elsewhere_are_left_to_an_editor():
    found = match([item("old", 2)], [photo("first", 1, "/monday/a.jpg"), photo("second", 1, "/tuesday/a.jpg")])
    assert (found.item_of, found.ambiguous) == ({}, {"old"})


def test_a_kill_under_the_pictures_own_id_reaches_the_feeds_item():
    photos = [
        photo("first", 1, item_key="getty:7"),
        photo("card", 2, "/kills/b.jpg", item_key="getty:7", notice="kill"),
    ]
    assert match([item("feed", 1)], photos).item_of == {"first": "feed", "card": "feed"}


def test_an_items_key_keeps_its_query_but_not_the_requests_own():
    def key(item_id, provider=None, is_newsml=False):
        return item_key(item_id, provider, is_newsml=is_newsml)

    assert key("https://agency.example/item?id=1") != key("https://agency.example/item?id=2")
    assert key("https://agency.example/content/1?qt=x&et=0a1") == key("https://agency.example/content/1?qt=y&et=1a1")
    assert key("A17", "Agency", is_newsml=True) == key("A17", is_newsml=True)
    assert key("17", "One") != key("17", "Other")


def test_a_correction_in_a_picture_follows_the_feeds_version_of_the_same_moment():
    first, second = (datetime(2026, 1, day, tzinfo=UTC) for day in (1, 2))
    sent = [
        item("a", 1, version=1, issued_at=first, caption="First."),
        item("a", 2, version=2, issued_at=second, caption="Second."),
        photo("a", 2, issued_at=second, notice=CORRECTION, caption="Corrected."),
    ]
    versions = [Version(metadata, (second,), metadata.path) for metadata in sent]
    assert current_version(versions).metadata.caption == "Corrected."
