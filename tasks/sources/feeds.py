"""NewsML-G2 and ninjs: the picture items in a file. No URL is ever fetched."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from bs4 import BeautifulSoup
from defusedxml import ElementTree

from storage.errors import Refused
from storage.photos import Bulletin, Wording
from tasks.sources.dates import day_of, time_of
from tasks.sources.text import clean, clean_list, decode
from tasks.wire.items import embedded_key, status_notice, version_of, with_notice

_NEWSML = "{http://iptc.org/std/nar/2006-10-01/}"
_SIGNS = re.compile(r'iptc\.org/std/nar/|"(?:uri|guid)"\s*:')
_NOT_CAPTIONS = ("writer", "creditline", "credit", "byline", "copyright")


def read_feed(data: bytes, path: str) -> list[Bulletin]:
    """Nothing for a text item, a package, or any other XML or JSON."""
    text = decode(data).strip()
    if not _SIGNS.search(text.replace("\x00", "")):
        return []
    try:
        items = list(_newsml(text) if text.startswith("<") else _ninjs(json.loads(text)))
    except (ValueError, SyntaxError, RecursionError) as error:
        raise Refused(f"it is a feed item, but broken or cut short ({error}): deliver it again") from None
    return [replace(with_notice(item), path=path) for item in items]


def _item(item_id: str, provider: str | None, files: list[str], aliases: list[str], words: Wording) -> Bulletin:
    # A URI is the same item under any query, and to any agency. A bare number is only its own agency's.
    key = item_id.partition("?")[0] if re.search("[:/]", item_id) else f"{(provider or '').casefold()}:{item_id}"
    names = [unquote(re.split(r"[/\\]", file.partition("?")[0])[-1]).strip() for file in files]
    return Bulletin(**vars(replace(words, item_id=item_id, item_key=key)), files=clean_list(names), aliases=aliases)


def _newsml(text: str) -> Iterator[Bulletin]:
    for item in ElementTree.fromstring(text, forbid_dtd=True).iter(f"{_NEWSML}newsItem"):
        if item.get("guid") and _code(item, "itemClass") in ("picture", "photo", None):
            yield _newsml_item(item)


def _newsml_item(item: Element) -> Bulletin:
    def all_of(name: str) -> list[Element]:
        return item.findall(f".//{_NEWSML}{name}")

    def first(*names: str) -> str | None:
        return next(filter(None, (_named(element) for name in names for element in all_of(name))), None)

    captions = sorted(all_of("description"), key=lambda element: "caption" not in element.get("role", "").lower())
    subjects, provider = all_of("subject"), first("provider") or _code(item, "provider", lower=False)
    places = [
        (place.get("type", "").lower(), _named(place))
        for name in ("located", "subject", "broader", "related")
        for place in all_of(name)
    ]
    words = Wording(
        caption=_named(captions[0]) if captions else None,
        headline=first("headline"),
        instructions=clean(" ".join(filter(None, map(_named, all_of("edNote"))))),
        photographer=first("creator", "by"),
        credit=first("creditline"),
        agency=provider,
        city=next((name for kind, name in places if name and "city" in kind), first("located")),
        country=next((name for kind, name in places if name and "country" in kind), None),
        date=day_of(first("contentCreated")),
        keywords=clean_list(filter(None, map(_named, all_of("keyword")))),
        shown=clean_list(filter(None, (_named(s) for s in subjects if "person" in s.get("type", "").lower()))),
        version=version_of(item.get("version", "1")),
        issued_at=time_of(first("versionCreated")),
        notice=status_notice(_code(item, "pubStatus"))
        or status_notice(*(_last(s.get("qcode")) for s in all_of("signal"))),
    )
    files = [first("fileName"), *(content.get("href") for content in all_of("remoteContent"))]
    files += [
        _named(alternative)
        for content in all_of("remoteContent")
        for alternative in content.iter()
        if "file" in alternative.get("type", "")
    ]
    masters = [_named(element) for element in item.iter() if element.get("type") == "gyiid:masterID"]
    aliases = [embedded_key("Getty Images", master) for master in masters if master]
    return _item(item.get("guid", ""), provider, list(filter(None, files)), aliases, words)


def _named(element: Element) -> str | None:
    name = element.find(f"{_NEWSML}name")
    text = " ".join(" ".join((element if name is None else name).itertext()).split())
    return clean(text or element.get("literal"))


def _code(item: Element, name: str, *, lower: bool = True) -> str | None:
    element = item.find(f"{_NEWSML}itemMeta/{_NEWSML}{name}")
    code = None if element is None else _last(element.get("qcode") or element.get("uri"))
    return code.lower() if code and lower else code


def _last(code: str | None) -> str | None:
    return code and re.split("[:/]", code)[-1]


def _ninjs(content: Any) -> Iterator[Bulletin]:
    """Names differ in letter case from version to version. An API's answer has its items in an envelope."""
    if isinstance(content, list):
        yield from (item for inner in content for item in _ninjs(inner))
    elif isinstance(content, dict):
        item = {name.lower(): value for name, value in content.items()}
        kind = (_text(item.get("type")) or "").lower()
        if not _text(item.get("uri") or item.get("guid")):
            yield from _ninjs([item.get(name) for name in ("data", "item", "items", "_items")])
        elif kind == "picture" or (not kind and item.keys() & {"pubstatus", "renditions"}):
            yield _ninjs_item(item)


def _ninjs_item(item: dict[str, Any]) -> Bulletin:
    def first(*names: str) -> str | None:
        return next(filter(None, (_text(item.get(name)) for name in names)), None)

    def by_role(name: str) -> dict[str, str | None]:
        """Version 1 has `description_text`, and later ones a list of `descriptions` with roles."""
        listed = {
            str(entry.get("role", "")).lower(): _text(entry) for entry in reversed(_entries(item.get(f"{name}s")))
        }
        return dict(reversed(listed.items())) | {
            k[len(name) + 1 :]: _text(v) for k, v in item.items() if k.startswith(f"{name}_")
        }

    descriptions, place = by_role("description"), next(iter(_entries([item.get("datelinelocation")])), {})
    roles = sorted(descriptions.keys() - set(_NOT_CAPTIONS), key=lambda role: (role != "caption", role != "text", role))
    caption = next(filter(None, map(descriptions.get, roles)), None)
    provider, people = first("provider", "source"), _entries(item.get("person")) + _entries(item.get("people"))
    words = Wording(
        caption=clean(BeautifulSoup(caption, "html.parser").get_text())
        if caption and caption.startswith("<")
        else caption,
        headline=first("headline") or next(iter(by_role("headline").values()), None),
        instructions=first("ednote"),
        photographer=first("by", "byline", "photographer"),
        credit=descriptions.get("creditline"),
        agency=provider or first("copyrightholder"),
        city=_text(place.get("city")) or first("located"),
        country=_text(place.get("countryname")),
        date=day_of(first("contentcreated", "firstcreated")),
        keywords=clean_list(
            filter(None, map(_text, item["keywords"] if isinstance(item.get("keywords"), list) else []))
        ),
        shown=clean_list(filter(None, map(_text, people))),
        version=version_of(first("version")),
        issued_at=time_of(first("versioncreated")),
        notice=status_notice(first("pubstatus")),
    )
    renditions = _entries(item.get("renditions"))
    files = [_text(rendition.get(name)) for rendition in renditions for name in ("originalfilename", "href")]
    ap_id = _text(item["altids"].get("itemid")) if isinstance(item.get("altids"), dict) else None
    aliases = [embedded_key("AP", ap_id)] if ap_id else []
    return _item(first("uri", "guid") or "", provider, list(filter(None, files)), aliases, words)


def _entries(value: Any) -> list[dict[str, Any]]:
    entries = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [entry for entry in entries if isinstance(entry, dict)]


def _text(value: Any) -> str | None:
    if isinstance(value, dict):
        return _text(value.get("value") or value.get("name"))
    return clean(str(value)) if isinstance(value, str | int | float) else None
