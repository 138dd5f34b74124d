"""Listing a source's files, with the sizes and times that tell whether each is unchanged without opening it.

Paths are strings here, because pathlib would cost more than the walk itself.
"""

import json
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache, partial
from pathlib import Path

from storage.errors import CutlineError, Refused
from storage.jobs.ingest_plan import MISSING, ListedFile
from tasks.sources import files
from tasks.sources.files import Entry
from tasks.sources.manifest import Manifest
from tasks.sources.tables import check_table

SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp", ".heic", ".heif", ".hif", ".avif")
FEEDS = (".xml", ".json", ".ninjs", ".newsml")
_SIDECARS = (".xmp", ".txt")
_WANTED = SUFFIXES + FEEDS + _SIDECARS
# What storage servers and operating systems keep beside users' files: recycle bins, snapshots and thumbnails.
_SKIPPED = re.compile(
    r"(?i)\..*|[#@$~]_*(recycle|snapshot|recently-snapshot|eadir|thumb|tmp|sharebin|transcode).*"
    r"|__MACOSX|System Volume Information|lost\+found|Network Trash Folder|RECYCLER"
)
Folder = dict[str, Entry]  # a folder's sidecars, by their names without case or accents


def check_source(source: str) -> str:
    if files.is_remote(source):
        return source
    if not os.path.exists(source):
        raise CutlineError(f"{source} does not exist. Check the path, and that its share is mounted.")
    if not os.path.isdir(source) and not source.lower().endswith(SUFFIXES):
        check_table(Path(source))
    return source


def lister(columns: Mapping[str, str]) -> Callable[[str], Iterator[ListedFile]]:
    """Return a function that lists one ingest's sources.

    Thousands of single photos may share a folder, whose sidecars are then listed only once.
    """
    return partial(_list_source, columns=columns, sidecars_in=lru_cache(64)(_sidecars_in))


def _list_source(source: str, columns: Mapping[str, str], sidecars_in: Callable[[str], Folder]) -> Iterator[ListedFile]:
    """`source` is a resolved folder, prefix, manifest or photo."""
    check_source(source)
    try:
        if source.lower().endswith(SUFFIXES) and not os.path.isdir(source):
            yield _looked_at(source, source, sidecars_in(os.path.dirname(source)))
        elif files.is_remote(source) or os.path.isdir(source):
            for folder in (_prefixes if files.is_remote(source) else _walk)(source):
                yield from _offers(folder, source)
        else:
            yield from _manifest_items(source, columns)
    except OSError as error:
        remedy = "its name, and the AWS variables" if files.is_remote(source) else "its permissions"
        raise CutlineError(f"{source} cannot be read ({error.strerror or error}). Check {remedy}.") from None


def _offers(folder: list[Entry | ListedFile], source: str) -> Iterator[ListedFile]:
    sidecars = _sidecars([entry for entry in folder if isinstance(entry, Entry)])
    for entry in folder:
        if isinstance(entry, ListedFile):
            yield entry
        elif not entry.path.lower().endswith(_SIDECARS):
            is_feed = entry.path.lower().endswith(FEEDS)
            yield _offered(entry, source, {})._replace(is_feed=True) if is_feed else _offered(entry, source, sidecars)


def _prefixes(source: str) -> Iterator[list[Entry | ListedFile]]:
    folders: dict[str, list[Entry | ListedFile]] = defaultdict(list)
    for entry in files.objects(source):
        if entry.path.lower().endswith(_WANTED) and not any(
            map(_SKIPPED.fullmatch, entry.path[len(source) + 1 :].split("/"))
        ):
            folders[os.path.dirname(entry.path)].append(entry)
    return iter(folders.values())


def _walk(source: str) -> Iterator[list[Entry | ListedFile]]:
    """Yield each folder's files, or the error for a folder that cannot be listed."""
    folders, seen = [source], set()
    while folders:
        folder = folders.pop()
        try:
            status = os.stat(folder)
            if (identity := (status.st_dev, status.st_ino)) in seen:
                continue  # a loop of links
            seen.add(identity)
            with os.scandir(folder) as listed:
                entries = [entry for entry in listed if not _SKIPPED.fullmatch(entry.name)]
        except OSError as error:
            if folder == source:
                raise
            yield [
                ListedFile(
                    _printable(folder),
                    source,
                    fault=f"the folder cannot be read ({error.strerror}): check its permissions",
                )
            ]
            continue
        found: list[Entry | ListedFile] = []
        for entry in entries:
            linked = entry.is_symlink()
            if os.path.isdir(entry) if linked else entry.is_dir():
                # Links go last, so that a folder is found under its real path.
                folders.insert(0 if linked else len(folders), entry.path)
            elif entry.name.lower().endswith(_WANTED) and (not linked or os.path.exists(entry)):
                try:
                    found.append(files.look_at(entry.path))
                except OSError as error:
                    found.append(ListedFile(_printable(entry.path), source, fault=unreadable(error)))
        yield found


def _manifest_items(source: str, columns: Mapping[str, str]) -> Iterator[ListedFile]:
    home = os.path.dirname(source)
    sidecars_in = cache(_sidecars_in)
    names_in = lru_cache(64)(_names_in)
    listed = lru_cache(64)(lambda prefix: {entry.path: entry for entry in files.objects(prefix, deep=False)})
    for number, image, entry in Manifest(Path(source), columns):
        if image is None or isinstance(entry, Refused):
            yield ListedFile(f"{source}#row={number}", source, fault=f"row {number} was not read, as {entry}")
            continue
        path = os.path.normpath(os.path.join(home, image.replace("\\", "/")))
        if files.is_remote(image):  # one listing of a prefix costs less than a request for each row
            beside = listed(os.path.dirname(files.resolved(image)))
            item = (
                _offered(beside[image], source, sidecars_in(os.path.dirname(image)))
                if image in beside
                else ListedFile(image, source, fault=MISSING)
            )
        elif not os.path.exists(path) and re.match(r"[A-Za-z]:[\\/]|\\\\|\w+://", image):
            yield ListedFile(
                f"{source}#row={number}",
                source,
                fault=f"{image} is not on this machine: give a path from the manifest's folder",
            )
            continue
        else:
            path = path if os.path.exists(path) else _as_on_disk(path, names_in)
            item = _looked_at(path, source, sidecars_in(os.path.dirname(path)))
        yield item._replace(entry=json.dumps(entry, sort_keys=True))


def _as_on_disk(path: str, names_in: Callable[[str], dict[str, str | None]]) -> str:
    """Find a manifest's file on disk.

    Letter case and the Unicode form of accents are ignored, as on the systems that write manifests.
    """
    found = "/"
    for part in path.split("/")[1:]:
        exact = os.path.lexists(os.path.join(found, part))
        found = os.path.join(found, part if exact else names_in(found).get(_folded(part)) or part)
    return found


def _looked_at(path: str, source: str, sidecars: Folder) -> ListedFile:
    try:
        return _offered(files.look_at(path), source, sidecars)
    except OSError as error:
        return ListedFile(_printable(path), source, fault=unreadable(error))


def _offered(entry: Entry, source: str, sidecars: Folder) -> ListedFile:
    if not entry.path.isascii() and entry.path != _printable(entry.path):
        return ListedFile(_printable(entry.path), source, fault="its name is not UTF-8: rename it")
    stamp, beside = f"{entry.size}:{entry.modified}", []
    if sidecars:
        name = _folded(os.path.basename(entry.path))
        wanted = (stem + suffix for suffix in _SIDECARS for stem in (name, name.rpartition(".")[0]))
        beside = [sidecars[name] for name in wanted if name in sidecars]
        stamp += "".join(f" {sidecar.size}:{sidecar.modified}" for sidecar in beside)
    return ListedFile(entry.path, source, stamp, tuple(sidecar.path for sidecar in beside))


def unreadable(error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return MISSING
    name = os.path.basename(getattr(error, "filename", None) or "the file")
    cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return f"{name} cannot be read ({cause}): it is tried again next time"


def _sidecars_in(folder: str) -> Folder:
    if files.is_remote(folder):
        return _sidecars(list(files.objects(folder, deep=False)))
    try:
        with os.scandir(folder) as listed:
            return _sidecars(
                [files.look_at(e.path) for e in listed if e.name.lower().endswith(_SIDECARS) and e.is_file()]
            )
    except OSError:
        return {}  # the error is reported for each of its photos


def _sidecars(entries: list[Entry]) -> Folder:
    return {_folded(os.path.basename(e.path)): e for e in entries if e.path.lower().endswith(_SIDECARS) and e.size >= 0}


def _names_in(folder: str) -> dict[str, str | None]:
    """Map each folded name in a folder to the real name, or to None if two names fold alike."""
    names: dict[str, str | None] = {}
    for name in os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else ():
        names[_folded(name)] = None if _folded(name) in names else name
    return names


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _printable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
