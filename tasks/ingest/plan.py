"""What an ingest has to open."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import chain

from storage import arrivals, photos
from storage.archive import Archive
from storage.arrivals import Offered, Plan
from storage.errors import CutlineError
from tasks.sources.listing import list_source


def plan(archive: Archive, sources: Sequence[str], columns: Mapping[str, str]) -> AbstractContextManager[Plan]:
    offered = chain.from_iterable(_offered(archive, source, columns) for source in sources)
    return arrivals.plan(archive, sources, offered)


def _offered(archive: Archive, source: str, columns: Mapping[str, str]) -> Iterator[Offered]:
    items = list_source(source, columns)
    if first := next(items, None):
        return chain([first], items)
    # An unmounted share is usually still there, as an empty folder.
    if photos.any_from(archive, source):
        raise CutlineError(f"{source} is empty, though photos were ingested from it. Check that its share is mounted.")
    logging.getLogger("cutline").warning("%s has no photos.", source)
    return iter(())
