"""From a file's bytes to the picture items in it."""

import json
import re
from dataclasses import replace

from storage.errors import Refused
from storage.subjects.photos import FeedItem
from tasks.sources.feeds import newsml, ninjs
from tasks.sources.item_fields import with_notice
from tasks.sources.text import decode

_SIGNS = re.compile(r'iptc\.org/std/nar/|"(?:uri|guid)"\s*:')


def read_feed(data: bytes, path: str) -> list[FeedItem]:
    """Return the picture items. A text item, a package, or any other XML or JSON has none."""
    text = decode(data).strip()
    if not _SIGNS.search(text.replace("\x00", "")):
        return []
    try:
        items = list(newsml.items(data) if text.startswith("<") else ninjs.items(json.loads(text)))
    except (ValueError, SyntaxError, LookupError, RecursionError) as error:
        raise Refused(f"it is a feed item, but broken or cut short ({error}): deliver it again") from None
    return [replace(with_notice(item), path=path) for item in items]
