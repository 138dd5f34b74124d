"""The archive's views held in memory, so that a page need not read Parquet again at each click."""

import threading
import time
from typing import Any

import pyarrow as pa

from storage import views
from storage.archive import Archive, database, result

_FROM_JOBS = (
    "_stored_pictures",
    "_stored_faces",
    "_stored_suppressions",
    "_current_links",
    "_current_proposals",
    "_current_lookalikes",
    "_current_groups",
    "_joined_spellings",
    "_files",
    "_worded",
    "_hidden",
    "_photos",
    "_stored_copies",
    "_stored_twins",
    "_stored_items",
    "_regions",
    "_spellings",
    "_erased",
    "_stored_respellings",
)
_FROM_EDITORS = ("_stored_decisions", "_edits", "_on_faces", "_barred", "_verdicts", "_meanings")
_FROM_BOTH = ("_mentions", "_settled", "_proposals", "_queue", "_names")
_BY_PHOTO = ("_stored_faces", "_worded", "_photos", "_regions", "_current_links", "_current_proposals", *_FROM_BOTH)
# In order, so that DuckDB can skip most of a table.
_ORDER = dict.fromkeys(_BY_PHOTO, "ORDER BY photo_id") | {"_queue": "ORDER BY usefulness DESC"}
STALE_SECONDS = 60  # an ingest commits every few seconds, and its photos have no names to review yet


class Workspace(Archive):
    def __init__(self, archive: Archive) -> None:
        super().__init__(archive.folder)
        self._busy = threading.Lock()
        self._db = database(memory=None)
        self._jobs: tuple[object, ...] | None = None
        self._files: object = None
        self._decisions = 0
        self._loaded = 0.0

    def table(self, query: str, *parameters: Any, **tables: pa.Table) -> pa.Table:
        with self._busy:
            self.read(self._refresh)
            return result(self._db, query, parameters, tables)

    def load_new_run(self) -> None:
        if not self._jobs or self._jobs[0] != self.settings().current_run:
            self.values("SELECT 1")

    def reload(self) -> None:
        self._jobs = None

    def _refresh(self) -> None:
        catalogue = self.catalogue()
        settings, files = catalogue.settings, catalogue.files_of("deliveries")
        jobs = settings.current_run, settings.models, catalogue.rows("suppressions"), settings.followed
        everything = jobs != self._jobs or (files != self._files and time.monotonic() - self._loaded > STALE_SECONDS)
        decisions = settings.decisions_made
        if not everything and decisions == self._decisions:
            return
        new = f"SELECT coalesce(undoes, action_id) FROM _stored_decisions WHERE sequence > {self._decisions}"
        restored = f"SELECT 1 FROM _stored_decisions WHERE kind = 'restore' AND action_id IN ({new})"
        everything = everything or bool(catalogue.rows("items") and Archive(self.folder).values(restored))
        self._jobs = None  # until it is whole again
        if everything:
            self._db = database(memory=None)
            self._files, self._loaded = files, time.monotonic()
        photos = None
        for name, select in views.definitions(catalogue, self.folder).items():
            if name in _FROM_BOTH and not everything:
                photos = self._decided_photos() if photos is None else photos
                self._renew(name, select, photos)
            elif name in _FROM_EDITORS or (everything and name in _FROM_JOBS + _FROM_BOTH):
                self._db.execute(f"CREATE OR REPLACE TEMP TABLE {name} AS FROM ({select}) {_ORDER.get(name, '')}")
            elif everything:
                self._db.execute(views.script({name: select}, deferred=True))
        self._jobs, self._decisions = jobs, decisions

    def _decided_photos(self) -> list[str]:
        """Those that new decisions bear on. After one about a person that is all, and the list is empty."""
        new = f"FROM _stored_decisions WHERE sequence > {self._decisions}"
        decided = self._db.sql(
            f"""SELECT DISTINCT coalesce(other.photo_id, d.photo_id) FROM _stored_decisions d
            LEFT JOIN _stored_copies own USING (photo_id) LEFT JOIN _stored_copies other USING (frame_id)
            WHERE kind <> 'undo' AND action_id IN (SELECT coalesce(undoes, action_id) {new})"""
        )
        photos = [photo_id for (photo_id,) in decided.fetchall()]
        return photos if all(photos) else []

    def _renew(self, name: str, select: str, photos: list[str]) -> None:
        """Work out these photos' rows again, from only their rows of the large tables."""
        rows = f"photo_id IN ({', '.join(map(views.literal, photos))})" if photos else "true"
        sources = sorted(views.named_in(select).intersection(_BY_PHOTO))
        narrowed = ", ".join(f"{source} AS (FROM temp.{source} WHERE {rows})" for source in sources)
        self._db.execute(
            f"DELETE FROM {name} WHERE {rows}; INSERT INTO {name} WITH {narrowed} FROM ({select}) WHERE {rows}"
        )
