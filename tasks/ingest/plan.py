"""Deciding which files an ingest has to open."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import chain
from pathlib import Path

from storage.archive import Archive
from storage.errors import CutlineError
from storage.jobs import ingest_plan
from storage.jobs.ingest_plan import ListedFile, Plan
from storage.subjects import photos
from tasks.sources import files
from tasks.sources.listing import lister

KEEP = ".keep"


def plan(archive: Archive, sources: Sequence[str], columns: Mapping[str, str]) -> AbstractContextManager[Plan]:
    list_source = lister(columns)
    offered = chain.from_iterable(_offered(archive, source, list_source(source)) for source in sources)
    return ingest_plan.plan(archive, sources, offered)


def _offered(archive: Archive, source: str, items: Iterator[ListedFile]) -> Iterator[ListedFile]:
    inode = Path(source).stat().st_ino if Path(source).is_dir() else None
    if first := next(items, None):
        ingest_plan.note_folder(archive, source, inode)
        return chain([first], items)
    known = photos.any_from(archive, source)
    if files.is_remote(source) and not known:
        raise CutlineError(f"{source} has no photos. Check its name.")
    # An unmounted share usually still exists as an empty folder, but with another inode.
    is_another = inode not in (None, archive.settings().folders.get(source))
    if known and is_another and not Path(source, KEEP).exists():
        raise CutlineError(
            f"{source} is empty, and is not the folder that photos came from. Check that its share is mounted. "
            f"If it is made anew after each delivery, have a file {KEEP} put in it."
        )
    logging.getLogger("cutline").warning("%s has no photos.", source)
    return iter(())
