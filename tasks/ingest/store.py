"""Committing an ingest's batches, from one thread, and counting the files."""

import logging
from dataclasses import dataclass, replace
from datetime import datetime

from storage.archive import Archive
from storage.disk.features import Models
from storage.jobs.ingest_plan import WITHDRAWN, Plan
from storage.subjects import photo_batches, photos
from tasks.captions.reread import keep_better_readings
from tasks.sources import files
from tasks.sources.listing import FEEDS

log = logging.getLogger("cutline")
SHOWN_MESSAGES = 20


@dataclass
class IngestCounts:
    """Counts of files, where seen = added + known + refused."""

    seen: int
    added: int = 0
    refused: int = 0
    withdrawn: int = 0  # among the refused
    warnings: int = 0
    faces: int = 0

    @classmethod
    def of(cls, plan: Plan) -> "IngestCounts":
        return cls(plan.seen, refused=plan.still_refused, withdrawn=plan.still_withdrawn)

    @property
    def known(self) -> int:
        return self.seen - self.added - self.refused

    def __str__(self) -> str:
        text = f"{self.seen:,} photos seen = {self.added:,} added + {self.known:,} known + {self.refused:,} refused"
        text += f"; {self.faces:,} new faces"
        if self.refused:
            text += '\nFor the reasons: cutline sql "FROM rejects"'
        if self.warnings:
            text += f'\n{self.warnings:,} with warnings: cutline sql "FROM files WHERE warning NOT NULL"'
        return text


class Committer:
    def __init__(self, archive: Archive, models: Models, started: datetime, counts: IngestCounts) -> None:
        self._archive, self._models, self._started, self._counts = archive, models, started, counts
        self._said = 0
        self._began_after = photo_batches.last_delivery(archive)

    def add(self, batch: photo_batches.Batch) -> None:
        batch = replace(batch, deliveries=keep_better_readings(self._archive, batch.deliveries, self._started))
        added, faces = photo_batches.add(self._archive, batch, self._models)
        counts = self._counts
        counts.added, counts.faces = counts.added + added, counts.faces + faces
        for reject in batch.rejects:
            counts.refused += 1
            # Feed files that were read without error are not counted.
            counts.seen += reject.path.lower().endswith(FEEDS) and not reject.entry
            counts.withdrawn += reject.reason == WITHDRAWN
            self._warn(f"Refused {reject.path}", reject.reason)
        for delivery in batch.deliveries:
            if delivery.warning:
                counts.warnings += 1
                self._warn(delivery.path, delivery.warning)

    def finish(self) -> None:
        """For the photos that now have several files, drop the paths that they have moved from, and report conflicting
        metadata.
        """
        for duplicates in photos.duplicates_since(self._archive, self._began_after).each:
            for file in duplicates:
                if file.overruled:
                    self._warn(file.path, "a later file of the same picture disagrees with it, and was taken")
            photo_batches.drop_paths(
                self._archive, [f.path for f in duplicates if not f.fresh and not files.exists(f.path)]
            )

    def _warn(self, path: str, warning: str) -> None:
        self._said += 1
        if self._said <= SHOWN_MESSAGES:
            log.warning("%s: %s.", path, warning)
