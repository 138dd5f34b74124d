"""The ids that archives hold. These functions' results must never change, so they import nothing of Cutline."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from urllib.parse import parse_qsl, urlencode

# Query parameters that belong to a request and not to its item. AP's are `qt` and `et`.
_OF_THE_REQUEST = re.compile(r"(?i)qt|et|api_?key|(access_)?token|signature|expires|x-amz-.*")


def words(name: str) -> tuple[str, ...]:
    """Split a name into words, without case, accents or punctuation."""
    letters = unicodedata.normalize("NFKD", name.replace(".", " ").casefold().replace("’", "'"))
    plain = letters if letters.isascii() else "".join(one for one in letters if not unicodedata.combining(one))
    return tuple(re.findall(r"[^\W_]+", plain.replace("'", "")))


def name_id(name: str, external_id: str | None = None) -> str:
    """Return an id that is equal for spellings which differ only in case, accents or punctuation."""
    key = " ".join(words(name)) or name
    return hashlib.sha256(f"{key}\n{external_id or ''}".encode()).hexdigest()[:14]


def face_id(photo_id: str, detector: str, left: int, top: int, right: int, bottom: int) -> str:
    return hashlib.sha256(f"{photo_id} {detector} {left} {top} {right} {bottom}".encode()).hexdigest()[:16]


def photo_id(width: int, height: int, turn: int, picture: Iterable[bytes]) -> str:
    """Hash a picture without its metadata. `picture` is a JPEG's encoded data, or else the palette and pixels."""
    digest = hashlib.sha256(f"{width}x{height}:{turn}".encode())
    for part in picture:
        digest.update(part)
    return digest.hexdigest()[:20]


def item_key(item_id: str, provider: str | None, *, is_newsml: bool) -> str:
    """Return a key that is equal for all versions of a feed's item.

    A URI or a NewsML-G2 guid is unique by itself. Any other id is unique only within its provider.
    """
    if not is_newsml and not re.search("[:/]", item_id):
        return f"{(provider or '').casefold()}:{item_id}"
    address, _, query = item_id.partition("?")
    identifying = sorted(pair for pair in parse_qsl(query, True) if not _OF_THE_REQUEST.fullmatch(pair[0]))
    return f"{address}?{urlencode(identifying)}" if identifying else address
