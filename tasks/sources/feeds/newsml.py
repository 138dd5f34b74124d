"""NewsML-G2."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

from storage.ids import item_key
from storage.subjects.photos import FeedItem, PhotoMetadata
from tasks.sources.dates import day_of, time_of
from tasks.sources.embargoes import stated_end
from tasks.sources.feeds.item import feed_item, without_html
from tasks.sources.item_fields import embedded_key, status_notice, version_of
from tasks.sources.text import clean, clean_list

_G2 = {"": "http://iptc.org/std/nar/2006-10-01/"}
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"


def items(data: bytes) -> Iterator[FeedItem]:
    for item in ElementTree.fromstring(data.lstrip(), forbid_dtd=True).iter(f"{{{_G2['']}}}newsItem"):
        if item.get("guid") and (_code(item.find("itemMeta/itemClass", _G2)) or "picture").lower() in (
            "picture",
            "photo",
        ):
            yield _Item(item).feed_item()


class _Item:
    def __init__(self, element: Element) -> None:
        self._element = element
        # The elements inside a link describe the linked item, not this one.
        for parent in list(element.iter()):
            for link in parent.findall("link", _G2):
                parent.remove(link)

    def feed_item(self) -> FeedItem:
        contents = self._all("remoteContent")
        files = [self._first("fileName"), *(content.get("href") for content in contents)]
        files += [_text(other) for content in contents for other in content.iter() if "file" in other.get("type", "")]
        masters = [_text(element) for element in self._element.iter() if element.get("type") == "gyiid:masterID"]
        aliases = [embedded_key("Getty Images", master) for master in masters if master]
        guid = self._element.get("guid", "")
        return feed_item(guid, item_key(guid, None, is_newsml=True), files, aliases, self._metadata())

    def _metadata(self) -> PhotoMetadata:
        captions = sorted(self._all("description"), key=lambda element: "caption" not in _kind(element, "role"))
        places = [place for name in ("located", "subject", "broader", "related") for place in self._all(name)]
        codes = map(_code, [*self._all("pubStatus"), *self._all("signal")])
        return PhotoMetadata(
            caption=without_html(next(filter(None, map(_text, captions)), None)),
            headline=self._first("headline"),
            instructions=clean(" ".join(filter(None, map(_text, self._all("edNote"))))),
            photographer=self._first("creator", "by"),
            credit=self._first("creditline"),
            agency=self._first("provider") or _code(self._element.find("itemMeta/provider", _G2)),
            city=next((self._name(p) for p in places if "city" in _kind(p, "type")), None) or self._first("located"),
            country=next((self._name(place) for place in places if "country" in _kind(place, "type")), None),
            copyright=self._first("copyrightNotice", "copyrightHolder"),
            usage_terms=self._first("usageTerms"),
            date=day_of(self._first("contentCreated")),
            keywords=clean_list(filter(None, map(_text, self._all("keyword")))),
            shown=clean_list(filter(None, map(self._person, self._all("subject")))),
            version=version_of(self._element.get("version", "1")),
            issued_at=time_of(self._first("versionCreated")),
            notice=status_notice(*codes),
            embargoed_until=next((stated_end(_text(embargo)) for embargo in self._all("embargoed")), None),
        )

    def _all(self, name: str) -> list[Element]:
        return self._english_first(self._element.findall(f".//{name}", _G2))

    def _english_first(self, elements: list[Element]) -> list[Element]:
        usual = self._element.get(_LANGUAGE, "en")
        return sorted(elements, key=lambda element: element.get(_LANGUAGE, usual).lower().partition("-")[0] != "en")

    def _first(self, *names: str) -> str | None:
        return next(filter(None, (self._name(element) for name in names for element in self._all(name))), None)

    def _descriptions(self, concept: Element) -> list[Element]:
        """Return the concept, and each `assert` element that says more about it."""
        ids = {name: concept.get(name) for name in ("literal", "qcode", "uri") if concept.get(name)}
        asserted = self._element.findall("assert", _G2)
        return [concept, *(one for one in asserted if any(one.get(name) == id_ for name, id_ in ids.items()))]

    def _name(self, concept: Element) -> str | None:
        names = self._english_first([name for one in self._descriptions(concept) for name in one.findall("name", _G2)])
        whole = [name for name in names if not _kind(name, "part")]
        parts = [next((n for n in names if part in _kind(n, "part")), None) for part in ("given", "middle", "family")]
        texts = [_text(name) for name in whole[:1] or parts if name is not None]
        return " ".join(filter(None, texts)) or _text(concept) or clean(concept.get("literal"))

    def _person(self, subject: Element) -> str | None:
        is_person = any(
            "person" in _kind(one, "type") + (_code(one.find("type", _G2)) or "").lower()
            or one.find("personDetails", _G2) is not None
            for one in self._descriptions(subject)
        )
        name = self._name(subject) if is_person else None
        # A literal may be a name, or only an id.
        return None if name and name == subject.get("literal") and re.search(r"^\S+$|\d", name) else name


def _text(element: Element) -> str | None:
    return clean(" ".join(" ".join(element.itertext()).split()))


def _kind(element: Element, attribute: str) -> str:
    """Read an attribute that G2 gives either as a short code, or as a URI under a longer name."""
    return element.get(attribute, element.get(f"{attribute}uri", "").rpartition("/")[2]).lower()


def _code(element: Element | None) -> str | None:
    code = None if element is None else element.get("qcode") or element.get("uri")
    return code and re.split("[:/]", code)[-1]
