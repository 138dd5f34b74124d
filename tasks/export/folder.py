"""A folder that Cutline exports to, and what the archive remembers of it."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from storage.archive import Archive
from storage.drafts import draft_of
from storage.errors import CutlineError
from tasks.sources.files import is_remote, resolved


def target(folder: str | Path) -> Path:
    if is_remote(path := resolved(folder)):
        raise CutlineError(f"{path} is not a folder. Export to one on this machine, and copy that to the bucket.")
    return Path(path)


@contextmanager
def ledger_of(archive: Archive, folder: Path, suffix: str) -> Iterator[Path]:
    """The file that says what was last written there. It holds no name, and one export at a time has it."""
    ledger = archive.folder / "exports" / (hashlib.sha256(bytes(folder)).hexdigest()[:16] + suffix)
    ledger.parent.mkdir(exist_ok=True)
    with FileLock(f"{ledger}.lock"):
        if not folder.exists():
            ledger.unlink(missing_ok=True)
        with _naming(folder):
            folder.mkdir(parents=True, exist_ok=True)
        yield ledger


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Where to write a file, so that it appears whole or not at all."""
    with _naming(path), draft_of(path, f".{os.getpid()}.part") as draft:
        yield draft


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise CutlineError(f"{path} cannot be written ({cause}). Put that right, and export again.") from None
