"""Items, their versions, kills and corrections."""

import json
import shutil
import tempfile
from datetime import UTC, datetime
from itertools import permutations
from pathlib import Path

import pytest
import studio
from conftest import Cutline
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from studio import listed, packet
from test_other_tools import read

from storage.archive.commit import commit
from storage.subjects.photos import FeedItem, PhotoMetadata
from tasks.sources.notices import CORRECTION, DOUBTFUL_KILL, KILL, WITHHELD, notice_in
from tasks.wire.items import Version, current_version, stopped_by

ANN, TOM = "Ann Weller speaks.", "Tom Reyes speaks."
STATE = "SELECT item_id, version, status, caption FROM items LEFT JOIN photos USING (photo_id)"


def ninjs(path, version=1, status="usable", caption=ANN, picture="a.jpg", **more):
    item = {"uri": "urn:agency:1", "type": "picture", "version": str(version), "pubstatus": status}
    item |= {"description_text": caption, "renditions": {"main": {"href": f"https://agency.example/{picture}?key=1"}}}
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(item | more))


def agencys(caption, instructions=""):
    said = f"<photoshop:Instructions>{instructions}</photoshop:Instructions>"
    return packet(listed("dc:description", caption) + said + "<GettyImagesGIFT:AssetID>7</GettyImagesGIFT:AssetID>")


def state(cutline, *sources):
    cutline("ingest", *sources or ["wire"])
    return [tuple(row.values()) for row in cutline.rows(STATE)]


@pytest.mark.parametrize(
    ("caption", "instructions", "notice"),
    [
        ("PICTURE KILL - the event was staged.", None, KILL),
        (ANN, "MANDATORY KILL: remove from all systems", KILL),
        ("Attention editors: Photo kill. Do not use.", None, KILL),
        (" " * 30 + "Photo kill: do not use.", None, KILL),
        ("The agency ordered a photo kill on Monday.", None, DOUBTFUL_KILL),
        ("A scene of the Eliminator Final.", None, None),
        ('"KILLERS OF THE FLOWER MOON" opens. Kill Bill too.', None, None),
        ("CORRECTS NAME TO TOM REYES - Tom Reyes speaks.", None, CORRECTION),
        ("BILDRÜCKZUG - Bitte nicht mehr verwenden.", None, KILL),
        (ANN, "Photo annulée : ne pas utiliser", KILL),
        ("FOTO ANULADA - No usar.", None, KILL),
        (ANN, "Eliminação obrigatória", KILL),
        ("Ana fala. Foto retirada do Facebook.", None, None),
        ("KORREKTUR: Tom Reyes spricht.", None, CORRECTION),
        ("Corrections officers march.", None, None),
    ],
)
def test_notices(caption, instructions, notice):
    assert notice_in(caption, instructions) == notice


def test_an_item_waits_for_its_picture_and_later_ones_come_alone(cutline):
    ninjs("wire/item.json", headline="Talks", person=[{"name": "Ida Brandt"}])
    assert state(cutline) == [("urn:agency:1", 1, "usable", None)]
    studio.blank("wire/A.jpg")
    assert state(cutline) == [("urn:agency:1", 1, "usable", ANN)]
    assert set(cutline.values("SELECT person FROM mentions")) == {"Ann Weller", "Ida Brandt"}
    assert cutline.values("SELECT headline FROM photos") == ["Talks"]
    shutil.rmtree("wire")
    ninjs("late/2.json", 2, "withheld", picture="")
    assert state(cutline, "late") == [("urn:agency:1", 2, "withheld", None)]
    ninjs("late/3.json", 3, caption=TOM, picture="")
    assert state(cutline, "late") == [("urn:agency:1", 3, "usable", TOM)]


def test_newsml_belongs_to_the_picture_with_its_stem(cutline):
    studio.blank("wire/a.jpg")
    Path("wire/a.xml").write_text(
        """<newsItem xmlns="http://iptc.org/std/nar/2006-10-01/" guid="urn:agency:2" version="4">
        <itemMeta><itemClass qcode="ninat:picture"/><pubStatus qcode="stat:usable"/></itemMeta>
        <contentMeta><description role="drol:caption">Ann Weller speaks.</description></contentMeta></newsItem>""",
        encoding="utf-16",
    )
    Path("wire/other.xml").write_text("<rss><item>")
    ninjs("wire/text.json", type="text", uri="urn:agency:3")
    assert state(cutline) == [("urn:agency:2", 4, "usable", ANN)]
    assert cutline.rows("FROM rejects") == []


@pytest.mark.slow
@settings(max_examples=3, phases=[Phase.generate])
@given(st.permutations(range(4)), st.integers(0, 3))
def test_any_order_of_deliveries_gives_the_same_rows(order, repeated):
    with tempfile.TemporaryDirectory() as scratch:
        cutline, wire = Cutline(Path(scratch, "archive")), Path(scratch, "0")
        for night, n in enumerate([*order, repeated]):
            wire = wire.rename(wire.with_name(str(night))) if wire.exists() else wire
            if n:
                ninjs(wire / f"{night}.json", n, "withheld" if n == 2 else "usable", TOM if n == 3 else ANN)
            else:
                studio.blank(wire / "a.jpg", xmp=studio.described("Jo Berg speaks."))
            cutline("ingest", wire)
        assert state(cutline, wire) == [("urn:agency:1", 3, "usable", TOM)]
        assert cutline.values("SELECT person FROM mentions") == ["Tom Reyes"]


def test_a_kill_hides_until_an_editor_restores(cutline):
    studio.photo("wire/a.jpg", 1, xmp=agencys(ANN))
    cutline("run", "wire")
    studio.blank("wire/notice.jpg", xmp=agencys("PICTURE KILL"))
    assert "1 items killed" in cutline("run", "wire").out
    counts = "SELECT [(SELECT count(*) FROM faces), (SELECT count(*) FROM named_faces)]"
    assert cutline.values("SELECT status FROM items") == ["killed"] and cutline.values(counts) == [[0, 0]]
    [row] = cutline.rows("FROM inbox")
    assert (row["kind"], row["text"]) == (
        "kill",
        "Getty Images cancelled this picture (7). The notice says: PICTURE KILL",
    )
    cutline("name")
    cutline.decide("action image", ("restore", "wire/a.jpg"))
    assert cutline.rows("FROM inbox") == []
    assert cutline.values("SELECT status FROM items") == ["usable"] and cutline.values(counts) == [[1, 1]]


def test_a_notice_without_a_photo_waits_for_an_editor(cutline):
    ninjs("wire/kill.json", status="canceled")
    cutline("ingest", "wire")
    [key] = cutline.values("SELECT key FROM inbox WHERE kind = 'notice'")
    cutline.decide("action key", ("dismiss", key))
    assert cutline.rows("FROM inbox") == []


def test_a_new_doubtful_notice_is_asked_about_after_one_was_dismissed(cutline):
    studio.blank("wire/a.jpg", xmp=agencys(ANN, "Please withdraw this photo"))
    cutline("ingest", "wire")
    cutline.decide("action key", ("dismiss", *cutline.values("SELECT key FROM inbox")))
    studio.blank("wire/a.jpg", xmp=agencys(ANN, "We ask again: withdraw this photo"))
    cutline("ingest", "wire")
    assert cutline.values("SELECT kind FROM inbox") == ["notice"]


def test_an_earlier_releases_keys_are_migrated_and_its_kills_and_restores_hold(cutline):
    for shade, name in enumerate("ab"):
        studio.blank(f"wire/{name}.jpg", shade * 50)
        ninjs(f"wire/{name}.json", 1, "canceled", picture=f"{name}.jpg", uri=f"https://agency.example/{name}?id=1")
    cutline("ingest", "wire")
    cutline.decide("action image", ("restore", "wire/b.jpg"))
    with commit(cutline.archive) as change:  # as format 2 had it
        old_key = "split_part(item_key, '?', 1) AS item_key"
        change.edit("items", "true", f"SELECT * REPLACE ({old_key}) FROM old")
        change.edit("feed_items", "true", f"SELECT * REPLACE ({old_key}, NULL AS revision) FROM old")
        change.set(items_version=1)
    cutline("ingest", "wire")
    assert cutline.values("SELECT status FROM items ORDER BY item_id") == ["killed", "usable"]
    assert cutline.values("SELECT parse_filename(path) FROM photos") == ["b.jpg"]


def test_a_correction_outlasts_a_move_and_yields_to_an_editor(cutline):
    studio.photo("wire/a.jpg", 1, xmp=agencys(ANN))
    cutline("ingest", "wire")
    cutline.decide("face_id name", (*cutline.values("SELECT face_id FROM faces"), "Ann Weller"))
    studio.photo("wire/b.jpg", 1, xmp=agencys(f"CORRECTS NAME TO TOM REYES, NOT ANN WELLER - {TOM}"))
    cutline("ingest", "wire")
    Path("wire/a.jpg").rename("wire/z.jpg")
    cutline("ingest", "wire")
    assert cutline.values("SELECT person FROM mentions") == ["Tom Reyes"]
    assert cutline.values("SELECT person FROM named_faces") == ["Ann Weller"]
    assert cutline.values("SELECT kind FROM inbox") == ["second look"]


def test_a_manifest_corrects_and_kills_a_purged_file(cutline):
    def deliver(*row):
        return state(cutline, studio.sheet("list.csv", "image id version status caption", ("a.jpg", "P1", *row)))

    studio.blank("a.jpg")
    deliver(2, "usable", ANN)
    Path("a.jpg").unlink()
    assert deliver(3, "usable", TOM) == deliver(1, "usable", ANN) == [("P1", 3, "usable", TOM)]
    assert deliver(4, "canceled", "") == [("P1", 4, "killed", None)]


def test_a_second_kill_in_the_instructions_outlasts_a_restore(cutline):
    studio.blank("wire/a.jpg", xmp=agencys(ANN, "PICTURE KILL"))
    cutline("ingest", "wire")
    cutline.decide("action image", ("restore", "wire/a.jpg"))
    studio.blank("wire/a.jpg", xmp=agencys(ANN, "MANDATORY KILL: it was staged after all"))
    assert "1 items killed" in cutline("ingest", "wire").out
    assert cutline.rows("FROM photos") == []


def test_no_withdrawal_lifts_a_kill_and_its_card_is_never_a_photo(cutline):
    usable = "SELECT parse_filename(path) FROM photos"
    for shade, (name, caption) in enumerate({"a": ANN, "b": ANN, "card": "PICTURE KILL"}.items()):
        studio.blank(f"wire/{name}.jpg", 60 * shade, xmp=agencys(caption))
    cutline("ingest", "wire")
    cutline("withdraw", "wire/b.jpg", "--yes")
    assert cutline.values(usable) == []
    restored = cutline.decide("action image", ("restore", "wire/a.jpg"))
    assert cutline.values(usable) == ["a.jpg"]
    cutline("decide", "--undo", restored)
    cutline("withdraw", "wire/card.jpg", "--yes")
    studio.blank("wire/again.jpg", 200, xmp=agencys(ANN))
    cutline("ingest", "wire")
    assert cutline.values(usable) == [] and cutline.values("SELECT status FROM items") == ["killed"]


def test_iims_object_kill():
    assert read(studio.with_iptc(studio.blank("a.jpg"), {42: b"01"}))[0].notice == KILL


def version(kind, day, arrived=1, **words):
    issued = day and datetime(2026, 1, day, tzinfo=UTC)
    return Version(kind(issued_at=issued, **words), (datetime(2026, 2, arrived, tzinfo=UTC),), "")


FIRST = version(FeedItem, 1, version=1, caption=ANN)


@pytest.mark.parametrize(
    ("versions", "caption", "withheld"),
    [
        ([FIRST, version(FeedItem, 2, caption=TOM)], TOM, False),  # its version is "1.1"
        ([FIRST, version(PhotoMetadata, None, caption=TOM, notice=CORRECTION)], TOM, False),
        (
            [
                FIRST,
                version(PhotoMetadata, None, caption=TOM, notice=CORRECTION),
                version(FeedItem, 3, arrived=2, version=2, caption="Jo Berg speaks.", notice=WITHHELD),
            ],
            "Jo Berg speaks.",
            True,
        ),
        ([version(FeedItem, 1, caption=ANN, notice=WITHHELD), version(PhotoMetadata, 9, caption=TOM)], ANN, True),
        ([version(FeedItem, 1, notice=WITHHELD), version(PhotoMetadata, 9, caption=TOM, notice=CORRECTION)], TOM, True),
    ],
)
def test_which_version_stands_in_any_order(versions, caption, withheld):
    for some in permutations(versions):
        assert (current_version(some).metadata.caption, bool(stopped_by(some))) == (caption, withheld)
