"""Archives whose queries read another state than the latest."""

from dataclasses import replace
from typing import Any

import pyarrow as pa

from storage.archive import Archive
from storage.disk.catalogue import Catalogue


class Snapshot(Archive):
    """An archive frozen in one state, so that a run's many queries agree while editors go on deciding."""

    def __init__(self, archive: Archive) -> None:
        super().__init__(archive.folder)
        self._catalogue = archive.catalogue()
        self.fill_cache(["_mentions", "_settled", "_rejections"])

    def catalogue(self) -> Catalogue:
        return self._catalogue


class ReviewArchive(Archive):
    """The archive as the review page reads it, with the view cache filled before each query.

    An ingest commits every few seconds, and each commit would outdate the cache. So while a job runs, the page keeps
    the photos that it had, together with the latest decisions. A kill, an erasure or a new run shows at once.
    """

    def __init__(self, archive: Archive) -> None:
        super().__init__(archive.folder)
        self._held = archive.catalogue()

    def queried(self) -> Catalogue:
        latest, held = self.catalogue(), self._held
        if _milestones(latest) != _milestones(held) or not self.busy_with():
            self._held = latest
            return latest
        files = [file for file in held.files if file.table != "decisions"] + latest.files_of("decisions")
        return replace(latest, files=files)

    def table(self, query: str, *parameters: Any, **tables: pa.Table) -> pa.Table:
        self.fill_cache()
        return super().table(query, *parameters, **tables)


def _milestones(catalogue: Catalogue) -> tuple[object, ...]:
    settings = catalogue.settings
    erasures = catalogue.rows("suppressions")
    return settings.current_run, settings.models, settings.followed, settings.faces_drawn, erasures
