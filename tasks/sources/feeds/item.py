"""What the NewsML-G2 and ninjs readers share."""

import re
from collections.abc import Iterable
from dataclasses import replace
from urllib.parse import unquote

from bs4 import BeautifulSoup

from storage.subjects.photos import FeedItem, PhotoMetadata
from tasks.sources.text import clean, clean_list

_MARKUP = re.compile(r"</\w+>|<br\b|&#?\w+;", re.IGNORECASE)
_BLOCKS = ["p", "br", "div", "li", "tr", "td", "h1", "h2", "h3", "h4", "figcaption", "blockquote"]


def feed_item(
    item_id: str, key: str, files: Iterable[str | None], aliases: list[str], metadata: PhotoMetadata
) -> FeedItem:
    names = [unquote(re.split(r"[/\\]", file.partition("?")[0])[-1]).strip() for file in files if file]
    return FeedItem(**vars(replace(metadata, item_id=item_id, item_key=key)), files=clean_list(names), aliases=aliases)


def without_html(text: str | None) -> str | None:
    if not text or not _MARKUP.search(text):
        return text
    page = BeautifulSoup(text, "html.parser")
    for block in page(_BLOCKS):
        block.insert_before("\n")
        block.insert_after("\n")
    return clean("\n".join(filter(None, (" ".join(line.split()) for line in page.get_text().splitlines()))))
