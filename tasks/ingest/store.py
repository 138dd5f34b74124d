"""The single committer of an ingest, and its tally."""

import logging
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from storage import upkeep
from storage.archive import Archive, Row
from storage.commit import commit
from storage.vectors import vector_table
from tasks.ingest.plan import WITHDRAWN, Plan

if TYPE_CHECKING:
    from tasks.ingest.read import Batch, Job

log = logging.getLogger("cutline")
SHOWN_MESSAGES = 20


@dataclass
class Tally:
    """Of files: seen = added + known + refused."""

    seen: int
    added: int = 0
    refused: int = 0
    withdrawn: int = 0  # among the refused
    warnings: int = 0
    faces: int = 0

    @classmethod
    def of(cls, plan: Plan) -> "Tally":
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
    def __init__(self, archive: Archive, job: "Job", tally: Tally) -> None:
        self._archive, self._job, self._tally = archive, job, tally
        self._said = 0
        self._sequence = self._first = archive.values("SELECT coalesce(max(sequence), 0) FROM _stored_deliveries")[0]

    def add(self, batch: "Batch") -> None:
        # Batches in flight together may hold the same picture.
        ids = [picture["photo_id"] for picture in batch.pictures]
        stored = "SELECT photo_id FROM _stored_pictures WHERE photo_id IN (SELECT unnest(?::VARCHAR[]))"
        new = set(ids) - set(self._archive.values(stored, ids) if ids else ())
        faces = [n for n, face in enumerate(batch.faces) if face["photo_id"] in new]
        with commit(self._archive) as change:
            change.add("pictures", [picture for picture in batch.pictures if picture["photo_id"] in new])
            change.add("faces", [batch.faces[n] for n in faces])
            change.add("deep", vector_table("face_id", {batch.faces[n]["face_id"]: batch.deep[n] for n in faces}))
            change.add("deliveries", self._numbered(batch.deliveries))
            change.add("rejects", batch.rejects)
            if new:
                change.settings["models"] = asdict(self._job.models)
        upkeep.compact(self._archive)
        self._count(batch, len(new), len(faces))

    def finish(self) -> None:
        """Of the photos that now have several files: forget the paths they moved from, and report disputes."""
        files = self._archive.table(
            """SELECT path, sequence > $1 AS fresh,
                count(DISTINCT wording) FILTER (sequence > $1) OVER (PARTITION BY photo_id) > 1 AS disputed,
                path IN (SELECT path FROM _photos) AS stands
            FROM _files
            QUALIFY count(*) OVER (PARTITION BY photo_id) > 1 AND max(sequence) OVER (PARTITION BY photo_id) > $1""",
            self._first,
        )
        for some in files.to_batches(8192):
            rows = some.to_pylist()
            for row in rows:
                if row["fresh"] and row["disputed"] and not row["stands"]:
                    self._warn(row["path"], "a later file of the same picture disagrees with it, and was taken")
            with commit(self._archive) as change:
                moved = [{"path": row["path"]} for row in rows if not row["fresh"] and not Path(row["path"]).exists()]
                change.add("deliveries", self._numbered(moved))

    def _numbered(self, rows: list[Row]) -> list[Row]:
        self._sequence += len(rows)
        return [row | {"sequence": n} for n, row in enumerate(rows, self._sequence - len(rows) + 1)]

    def _count(self, batch: "Batch", added: int, faces: int) -> None:
        tally = self._tally
        tally.added, tally.faces = tally.added + added, tally.faces + faces
        for reject in batch.rejects:
            tally.refused += 1
            tally.withdrawn += reject["reason"] == WITHDRAWN
            self._warn(f"Refused {reject['path']}", reject["reason"])
        for delivery in batch.deliveries:
            if delivery["warning"]:
                tally.warnings += 1
                self._warn(delivery["path"], delivery["warning"])

    def _warn(self, path: str, warning: str) -> None:
        self._said += 1
        if self._said <= SHOWN_MESSAGES:
            log.warning("%s: %s.", path, warning)
