"""Which reader is installed: its heads and its table of places. Known without loading it."""

import hashlib
from pathlib import Path

from tasks import models

HEADS, PLACES = "caption-heads.npz", "caption-places.toml"  # a desk's own, in CUTLINE_MODELS, come first
SHIPPED = Path(__file__).with_name(HEADS)
PLAIN = "plain"
REVISION = 2  # raise it when a change of code should have stored captions read again


def heads_file() -> Path:
    return models.find_local(HEADS) or SHIPPED


def places() -> list[Path]:
    return list(filter(None, [Path(__file__).with_name(PLACES), models.find_local(PLACES)]))


def installed() -> str:
    """The id that is stored with each reading."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in [heads_file(), *places()]))
    return f"learned-{REVISION}-{digest.hexdigest()[:8]}"
