"""Who may read an archive. Everything inside it gets the permissions of the archive's folder."""

import logging
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from storage.disk.atomic import atomic_write

OWNER_ONLY = 0o700


def file_mode(folder: Path) -> int:
    return folder.stat().st_mode & 0o666


def make_subfolder(path: Path) -> Path:
    if not path.exists():
        mode = stat.S_IMODE(make_subfolder(path.parent).stat().st_mode)
        path.mkdir(mode, exist_ok=True)
        path.chmod(mode)  # whatever the umask
    return path


@contextmanager
def private_write(path: Path, *, durable: bool = False) -> Iterator[Path]:
    """Write a file inside an archive atomically, with its folder's permissions."""
    make_subfolder(path.parent)
    with atomic_write(path, durable=durable) as temporary:
        yield temporary
        temporary.chmod(file_mode(path.parent))


def close_to_others(folder: Path, contents: list[Path]) -> None:
    """Take all permissions from other users. The group keeps its own if the folder is set up for sharing (setgid)."""
    mode = folder.stat().st_mode
    if not mode & stat.S_IRWXO:
        return
    removed = stat.S_IRWXO if mode & stat.S_ISGID else stat.S_IRWXO | stat.S_IRWXG
    try:
        for path in [folder, *contents]:
            path.chmod(stat.S_IMODE(path.stat().st_mode) & ~removed)
    except PermissionError:
        message = "%s is open to every user of this machine. Have its owner close it: chmod -R o-rwx"
    else:
        message = (
            "%s was open to every user of this machine, and is now closed. docs/operations.md shows how to share it."
        )
    logging.getLogger("cutline").warning(message, folder)
