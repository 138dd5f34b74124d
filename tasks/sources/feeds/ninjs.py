"""ninjs, whose names differ in letter case and form from version to version."""

from collections.abc import Iterator
from typing import Any

from storage.ids import item_key
from storage.subjects.photos import FeedItem, PhotoMetadata
from tasks.sources.dates import day_of, time_of
from tasks.sources.embargoes import stated_end
from tasks.sources.feeds.item import feed_item, without_html
from tasks.sources.item_fields import embedded_key, status_notice, version_of
from tasks.sources.text import clean, clean_list

_NOT_CAPTIONS = ("writer", "creditline", "credit", "byline", "copyright")


def items(content: Any) -> Iterator[FeedItem]:
    """Yield the picture items. An API's answer has them in an envelope, and a story has them among its associations."""
    if isinstance(content, list):
        yield from (item for inner in content for item in items(inner))
    elif isinstance(content, dict):
        item = {name.lower(): value for name, value in content.items()}
        if not _text(item.get("uri") or item.get("guid")):
            yield from items([item.get(name) for name in ("data", "item", "items", "_items")])
            return
        kind = (_text(item.get("type")) or "").lower()
        if kind == "picture" or (not kind and item.keys() & {"pubstatus", "renditions"}):
            yield _feed_item(item)
        # An association without a caption or a notice only points to its picture.
        yield from (one for one in items(_entries(item.get("associations"))) if one.caption or one.notice)


def _feed_item(item: dict[str, Any]) -> FeedItem:
    renditions = _entries(item.get("renditions"))
    files = [_text(rendition.get(name)) for rendition in renditions for name in ("originalfilename", "href")]
    ap_id = _text(item["altids"].get("itemid")) if isinstance(item.get("altids"), dict) else None
    aliases = [embedded_key("AP", ap_id)] if ap_id else []
    item_id = _first(item, "uri", "guid") or ""
    key = item_key(item_id, _first(item, "provider", "source"), is_newsml=False)
    return feed_item(item_id, key, files, aliases, _metadata(item))


def _metadata(item: dict[str, Any]) -> PhotoMetadata:
    descriptions = _by_role(item, "description", "descriptions")
    roles = sorted(descriptions.keys() - set(_NOT_CAPTIONS), key=lambda role: (role != "caption", role != "text", role))
    captions = [*map(descriptions.get, roles), *_by_role(item, "body", "bodies").values()]
    people = _entries(item.get("person")) + _entries(item.get("people"))
    place = next(iter(_entries([item.get("datelinelocation")])), {})
    keywords = item["keywords"] if isinstance(item.get("keywords"), list) else []
    embargo = _first(item, "embargoed", "embargoeduntil")
    return PhotoMetadata(
        caption=without_html(next(filter(None, captions), None)),
        headline=_first(item, "headline") or next(iter(_by_role(item, "headline", "headlines").values()), None),
        instructions=_first(item, "ednote"),
        photographer=_first(item, "by", "byline", "photographer"),
        credit=descriptions.get("creditline"),
        agency=_first(item, "provider", "source", "copyrightholder"),
        city=_text(place.get("city")) or _first(item, "located"),
        country=_text(place.get("countryname")),
        copyright=_first(item, "copyrightnotice") or descriptions.get("copyright"),
        usage_terms=_first(item, "usageterms"),
        date=day_of(_first(item, "contentcreated", "firstcreated")),
        keywords=clean_list(filter(None, map(_text, keywords))),
        shown=clean_list(filter(None, (_text(one) for one in people if "mention" not in str(one.get("rel")).lower()))),
        version=version_of(_first(item, "version")),
        issued_at=time_of(_first(item, "versioncreated")),
        notice=status_notice(_first(item, "pubstatus")),
        embargoed_until=stated_end(embargo) if embargo else None,
    )


def _first(item: dict[str, Any], *names: str) -> str | None:
    return next(filter(None, (_text(item.get(name)) for name in names)), None)


def _by_role(item: dict[str, Any], name: str, plural: str) -> dict[str, str | None]:
    """Version 1 has `description_text`, and later ones a list of `descriptions` with roles."""
    texts = {key.removeprefix(f"{name}_"): _text(value) for key, value in item.items() if key.startswith(f"{name}_")}
    for entry in _entries(item.get(plural)):
        texts.setdefault(str(entry.get("role", "")).lower(), _text(entry))
    return texts


def _entries(value: Any) -> list[dict[str, Any]]:
    entries = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [entry for entry in entries if isinstance(entry, dict)]


def _text(value: Any) -> str | None:
    if isinstance(value, dict):
        return _text(value.get("value") or value.get("name"))
    return clean(str(value)) if isinstance(value, str | int | float) else None
