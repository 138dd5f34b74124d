"""Recognising the sidecars that Cutline exported, so that metadata which they copied from a photo never overrides the
photo's own.
"""

import hashlib
import re
from collections.abc import Mapping

_SEAL = b"\n<!-- Cutline "
# The fields of `Description` that a sidecar copies, besides the caption, the credit and the keywords.
COPIED = ("headline", "instructions", "city", "country", "copyright", "usage_terms", "date", "created", "item_id")


def sealed(content: bytes) -> bytes:
    """Append the sidecar's own hash.

    A sidecar whose hash no longer matches was edited by another program, and is treated as that program's.
    """
    return content + _SEAL + hashlib.sha256(content).hexdigest().encode() + b" -->\n"


def is_sealed(content: bytes) -> bool:
    return content == sealed(content.rpartition(_SEAL)[0])


def checksum(*values: object) -> str:
    """Return a checksum to store beside copied values.

    It identifies them as copies for as long as they are unchanged.
    """
    return hashlib.sha256("\n".join(str(value or "") for value in values).encode()).hexdigest()[:16]


def without_outdated(sidecars: Mapping[str, bytes], photo_id: str) -> dict[str, bytes]:
    """Drop a sidecar that Cutline wrote for another picture with the same file name."""
    return {path: data for path, data in sidecars.items() if _written_for(data) in (None, photo_id)}


def _written_for(content: bytes) -> str | None:
    found = re.search(rb"<cutline:PhotoId>(\w+)<", content) if is_sealed(content) else None
    return found[1].decode() if found else None
