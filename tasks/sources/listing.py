"""The files that a source offers, with enough about each to tell that it is unchanged, unopened."""

import json
import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path

from storage.arrivals import Offered
from storage.errors import CutlineError, Refused
from tasks.sources.manifest import Manifest
from tasks.sources.tables import check_table

SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp", ".heic", ".heif", ".hif", ".avif")
_SIDECARS = (".xmp", ".txt")
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")


def check_source(source: Path) -> Path:
    if not source.exists():
        raise CutlineError(f"{source} does not exist. Check the path, and that its share is mounted.")
    if not source.is_dir() and not source.name.lower().endswith(SUFFIXES):
        check_table(source)
    return source


def list_source(source: Path, columns: Mapping[str, str]) -> Iterator[Offered]:
    """`source` is a resolved folder, manifest or photo."""
    check_source(source)
    try:
        if source.is_dir():
            yield from _walk(str(source))
        elif source.name.lower().endswith(SUFFIXES):
            yield _item(str(source), str(source), _sidecars_in(str(source.parent)))
        else:
            yield from _manifest_items(source, columns)
    except OSError as error:
        raise CutlineError(f"{source} cannot be read ({error.strerror or error}). Check its permissions.") from None


# Paths are strings here: pathlib would cost more than the walk itself.
def _walk(source: str) -> Iterator[Offered]:
    folders, seen = [source], set()
    while folders:
        folder = folders.pop()
        try:
            status = os.stat(folder)
            if (identity := (status.st_dev, status.st_ino)) in seen:
                continue  # a loop of links
            seen.add(identity)
            sidecars, inner = _sidecars_in(folder), []
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                        continue
                    linked = entry.is_symlink()
                    if os.path.isdir(entry) if linked else entry.is_dir():
                        inner.append((linked, entry.path))
                    elif entry.name.lower().endswith(SUFFIXES) and (not linked or os.path.exists(entry)):
                        yield _item(entry.path, source, sidecars)
            # Links go last, so that a folder is known by its real path.
            folders[:0] = [path for linked, path in inner if linked]
            folders += [path for linked, path in inner if not linked]
        except OSError as error:
            if folder == source:
                raise
            fault = f"the folder cannot be read ({error.strerror}): check its permissions"
            yield Offered(_printable(folder), source, fault=fault)


def _manifest_items(source: Path, columns: Mapping[str, str]) -> Iterator[Offered]:
    home, sidecars_in, names_in = str(source.parent), cache(_sidecars_in), lru_cache(64)(_names_in)
    for number, image, entry in Manifest(source, columns):
        if image is None or isinstance(entry, Refused):
            yield Offered(f"{source}#row={number}", str(source), fault=f"row {number} was not read, as {entry}")
            continue
        path = os.path.normpath(os.path.join(home, image.replace("\\", "/")))
        if not os.path.exists(path):
            if re.match(r"[A-Za-z]:[\\/]|\\\\|\w+://", image):
                fault = f"{image} is not on this machine: give a path from the manifest's folder"
                yield Offered(f"{source}#row={number}", str(source), fault=fault)
                continue
            path = _as_on_disk(path, names_in)
        item = _item(path, str(source), sidecars_in(os.path.dirname(path)))
        yield item._replace(entry=json.dumps(entry, sort_keys=True))


def _as_on_disk(path: str, names_in: Callable[[str], dict[str, str | None]]) -> str:
    """As on the systems that write manifests, letter case and the form of accents do not count."""
    found = "/"
    for part in path.split("/")[1:]:
        exact = os.path.lexists(os.path.join(found, part))
        found = os.path.join(found, part if exact else names_in(found).get(_folded(part)) or part)
    return found


def _item(path: str, source: str, sidecars: dict[str, str]) -> Offered:
    if not path.isascii() and path != _printable(path):
        return Offered(_printable(path), source, fault="its name is not UTF-8: rename it")
    beside: tuple[str, ...] = ()
    if sidecars:
        name = _folded(os.path.basename(path))
        wanted = (stem + suffix for suffix in _SIDECARS for stem in (name, name.rpartition(".")[0]))
        beside = tuple(sidecars[name] for name in wanted if name in sidecars)
    try:
        status = os.stat(path)
        stamp = f"{status.st_size}:{status.st_mtime_ns}"
        for status in map(os.stat, beside):
            stamp += f" {status.st_size}:{status.st_mtime_ns}"
    except OSError as error:
        return Offered(path, source, fault=unreadable(error))
    return Offered(path, source, stamp, beside)


def unreadable(error: OSError) -> str:
    if isinstance(error, FileNotFoundError):
        return "the file is missing: deliver it, or correct its path"
    return f"{Path(error.filename or 'the file').name} cannot be read ({error.strerror}): it is tried again next time"


def _sidecars_in(folder: str) -> dict[str, str]:
    try:
        with os.scandir(folder) as entries:
            return {_folded(e.name): e.path for e in entries if e.name.lower().endswith(_SIDECARS) and e.is_file()}
    except OSError:
        return {}  # its photos will report the fault


def _names_in(folder: str) -> dict[str, str | None]:
    """Each name by its folded form; None where two names share one."""
    names: dict[str, str | None] = {}
    for name in os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else ():
        names[_folded(name)] = None if _folded(name) in names else name
    return names


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _printable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
