"""The command line and the review page: parse, call, print. Only `open_archive` is public."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cutline.notebook import OpenArchive

__all__ = ["open_archive"]


def open_archive(path: str | Path | None = None) -> "OpenArchive":
    """Open an archive to query and experiment on. The default path is CUTLINE_ARCHIVE, or else ./archive."""
    from cutline.notebook import OpenArchive  # every command imports this package, and few need scikit-learn

    return OpenArchive(path)
