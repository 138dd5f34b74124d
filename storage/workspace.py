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
_FROM_BOTH = ("_mentions", "_settled", "_proposals", "_names")
STALE_SECONDS = 60  # an ingest commits every few seconds, and its photos have no names to review yet


class Workspace(Archive):
    def __init__(self, archive: Archive) -> None:
        super().__init__(archive.folder)
        self._busy = threading.Lock()
        self._db = database(memory=None)
        self._jobs: object = None
        self._files: object = None
        self._decisions = 0
        self._loaded = 0.0

    def table(self, query: str, *parameters: Any, **tables: pa.Table) -> pa.Table:
        with self._busy:
            self.read(self._refresh)
            return result(self._db, query, parameters, tables)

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
        for name, select in views.definitions(catalogue, self.folder).items():
            if name in _FROM_BOTH and not everything:
                self._renew(name, select)
            elif name in _FROM_EDITORS or (everything and name in _FROM_JOBS + _FROM_BOTH):
                self._db.execute(f"CREATE OR REPLACE TEMP TABLE {name} AS {select}")
            elif everything:
                self._db.execute(views.script({name: select}, deferred=True))
        self._jobs, self._decisions = jobs, decisions

    def _renew(self, name: str, select: str) -> None:
        """Replace the rows that new decisions bear on: their photos', or all, after one about a person."""
        new = f"FROM _stored_decisions WHERE sequence > {self._decisions}"
        decided = self._db.sql(
            f"""SELECT DISTINCT coalesce(other.photo_id, d.photo_id) FROM _stored_decisions d
            LEFT JOIN _stored_copies own USING (photo_id) LEFT JOIN _stored_copies other USING (frame_id)
            WHERE kind <> 'undo' AND action_id IN (SELECT coalesce(undoes, action_id) {new})"""
        )
        photos = [photo_id for (photo_id,) in decided.fetchall()]
        rows = f"photo_id IN ({', '.join(map(views.literal, photos))})" if photos and all(photos) else "true"
        self._db.execute(f"DELETE FROM {name} WHERE {rows}; INSERT INTO {name} FROM ({select}) WHERE {rows}")
