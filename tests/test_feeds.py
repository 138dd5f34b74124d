"""NewsML-G2 and ninjs items, as their specifications define them."""

import json
from datetime import UTC, datetime

import pytest

from tasks.sources.embargoes import NO_END
from tasks.sources.feeds.read import read_feed
from tasks.sources.notices import KILL

CAPTION = '<description role="drol:caption">Ann Weller speaks.</description>'


def g2(content="", meta="", rest="", encoding="utf-8"):
    text = f"""<?xml version="1.0" encoding="{encoding}"?>
    <newsItem xmlns="http://iptc.org/std/nar/2006-10-01/" guid="urn:agency:1">
    <itemMeta><itemClass qcode="ninat:picture"/>{meta}</itemMeta>
    <contentMeta>{content}</contentMeta>{rest}</newsItem>"""
    [item] = read_feed(text.encode(encoding), "a.xml")
    return item


def ninjs(**fields):
    [item] = read_feed(json.dumps({"uri": "urn:agency:1", "type": "picture"} | fields).encode(), "a.json")
    return item


def test_what_a_link_says_is_not_the_items_own():
    other = '<description>Tom Reyes waves.</description><fileName>b.jpg</fileName><signal qcode="sig:kill"/>'
    item = g2(CAPTION, f'<link rel="irel:seeAlso">{other}</link>')
    assert (item.caption, item.files, item.notice) == ("Ann Weller speaks.", [], None)


@pytest.mark.parametrize(
    ("subject", "rest"),
    [
        (
            '<subject type="cpnat:person" literal="p1"/>',
            '<assert literal="p1"><name>Ann Weller</name></assert>',
        ),
        ('<subject literal="Ann Weller" typeuri="http://cv.iptc.org/newscodes/cpnature/person"/>', ""),
        ('<subject><name>Ann Weller</name><personDetails/></subject><subject type="cpnat:person" literal="p2"/>', ""),
        (
            '<subject type="cpnat:person"><name part="nprt:family">Weller</name><name part="nprt:given">Ann</name>'
            "</subject>",
            "",
        ),
    ],
)
def test_a_person_is_read_in_each_form(subject, rest):
    assert g2(subject, rest=rest).shown == ["Ann Weller"]


def test_codes_may_be_uris_and_english_comes_first():
    role = 'roleuri="http://cv.iptc.org/newscodes/descriptionrole/caption"'
    texts = f"""<description>A summary.</description><description {role} xml:lang="de">Sie spricht.</description>
        <description {role} xml:lang="en-GB">She speaks.</description>"""
    item = g2(texts, '<signal uri="http://cv.iptc.org/newscodes/signal/correction"/>')
    assert (item.caption, item.notice) == ("She speaks.", "correction")


def test_the_declared_encoding_is_followed():
    assert g2("<description>Łukasz Żak</description>", encoding="iso-8859-2").caption == "Łukasz Żak"


@pytest.mark.parametrize(
    ("fields", "caption"),
    [
        ({"body_text": "Ann Weller speaks."}, "Ann Weller speaks."),
        ({"description_html": "<p>Ann Weller</p><p>Houston</p>"}, "Ann Weller\nHouston"),
        ({"descriptions": [{"value": "Judge <b>Ren&eacute;e</b> arrives."}]}, "Judge Renée arrives."),
        ({"description_text": "Scores of 3 < 4 & more."}, "Scores of 3 < 4 & more."),
    ],
)
def test_a_ninjs_caption(fields, caption):
    assert ninjs(**fields).caption == caption


def test_a_storys_pictures_are_read_and_a_mentioned_person_is_not_shown():
    people = [{"name": "Ann Weller", "rel": "about"}, {"name": "Tom Reyes", "rel": "mentions"}]
    picture = {"uri": "urn:agency:2", "type": "picture", "description_text": "A march.", "person": people}
    item = ninjs(type="text", associations={"main": picture, "pointer": {"uri": "urn:agency:3", "type": "picture"}})
    assert (item.item_id, item.shown) == ("urn:agency:2", ["Ann Weller"])


@pytest.mark.parametrize("kind", ["Picture", " picture ", None])
def test_a_kill_is_read_however_its_type_is_written(kind):
    assert ninjs(type=kind, pubstatus="canceled").notice == KILL


def test_embargoes():
    end, text = datetime(2031, 3, 12, 11, tzinfo=UTC), "2031-03-12T12:00:00+01:00"
    stated = ninjs(embargoed=text), ninjs(embargoedUntil=text), g2(meta=f"<embargoed>{text}</embargoed>")
    assert [item.embargoed_until for item in stated] == [end] * 3
    assert (g2(meta="<embargoed/>").embargoed_until, g2(CAPTION).embargoed_until) == (NO_END, None)


def test_real_items(shared):
    items = {path.name: read_feed(path.read_bytes(), path.name) for path in (shared / "feeds").iterdir()}
    [item] = items["superdesk-core_tag_reuters.com_2014_newsml_LYNXMPEA6F0MS_version_2.xml"]
    assert (item.version, item.notice) == (2, None) and item.caption.startswith("A still image taken from video")
    assert [item.notice for item in items["newsinjson_1.0_023_pubstatus_canceled.json"]] == [KILL]
    assert items["newsml-g2_LISTING_6_Simple_NewsML-G2_Package.xml"] == []
