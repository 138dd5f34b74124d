"""The version of the installed caption reader, which depends on its heads and its table of places.

It is found without loading the reader.
"""

import hashlib
from pathlib import Path

from tasks import models

# Files of these names in CUTLINE_MODELS replace the built-in ones.
HEADS, PLACES = "caption-heads.npz", "caption-places.toml"
SHIPPED = Path(__file__).with_name(HEADS)
PLAIN = "plain"
REVISION = 2  # raise it when a change of code should have stored captions read again


def heads_file() -> Path:
    return models.find_local(HEADS) or SHIPPED


def places() -> list[Path]:
    return list(filter(None, [Path(__file__).with_name(PLACES), models.find_local(PLACES)]))


def installed() -> str:
    """Return the reader version that is stored with each reading."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in [heads_file(), *places()]))
    return f"learned-{REVISION}-{digest.hexdigest()[:8]}"
