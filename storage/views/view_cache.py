"""Evaluating the views, with the expensive ones cached as Parquet files in the archive's `cache/` folder.

A file's name holds a hash of everything that its view reads apart from the editors' log, and the number of the last
decision that it includes. After further decisions, a small patch file replaces the rows of the photos that they
touched. The folder may be deleted at any time.
"""

import hashlib
import os
import shutil
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import duckdb

from storage import views
from storage.disk.access import private_write
from storage.disk.catalogue import Catalogue

FOLDER = "cache"
# In these views, a photo's rows depend only on that photo and its copies, so they can be patched photo by photo.
PER_PHOTO = ("_mentions", "_settled", "_proposals", "_queue", "_names")
_OF_FILES = ("_hidden", "_latest_metadata", "_embargoes", "_spellings", "_regions", "_joined_spellings")
CACHED = (*_OF_FILES, "_edits", "_rejections", "_face_decisions", "_meanings", *PER_PHOTO)
MAX_PATCH = 5_000  # photos. Beyond that, computing the whole view is as quick
_NARROWED = ("_photos", "_regions", "_current_links", "_current_proposals", *PER_PHOTO)
_SORTED_BY_PHOTO = (
    "_latest_metadata",
    "_regions",
    *PER_PHOTO,
)  # so that a query about one photo skips most of the file

# The photos that the decisions after a given one touch. A null stands for a decision that may touch any photo.
_NEW_DECISIONS = """
SELECT DISTINCT coalesce(copy.photo_id, d.photo_id) AS photo_id,
    if(kind = 'alias' OR (kind = 'name' AND other IS NULL), person_id, NULL) AS typed_person_id
FROM _stored_decisions d LEFT JOIN _stored_copies USING (photo_id) LEFT JOIN _stored_copies copy USING (frame_id)
WHERE kind NOT IN ('undo', 'dismiss', 'identify', 'keep_apart')
    AND action_id IN (SELECT coalesce(undoes, action_id) FROM _stored_decisions WHERE sequence > {})"""


class _File(NamedTuple):
    view: str
    key: str
    decision: int  # the number of the last decision that the file includes
    base: int  # `decision` of the whole file that this one patches; its own, if it is whole

    @classmethod
    def named(cls, name: str) -> "_File":
        view, key, decision, base = name.removesuffix(".parquet").split("-")
        return cls(view, key, int(decision), int(base))

    @property
    def name(self) -> str:
        return "-".join(map(str, self)) + ".parquet"


def drop(archive_folder: Path) -> None:
    shutil.rmtree(archive_folder / FOLDER, ignore_errors=True)


def drop_from(archive_folder: Path, decision: int) -> None:
    """Delete cache files that claim to include this new decision, as they can after a restore from a backup."""
    for file in listing(archive_folder):
        if file.decision >= decision:
            (archive_folder / FOLDER / file.name).unlink(missing_ok=True)


def listing(archive_folder: Path) -> set[_File]:
    try:
        return {_File.named(name) for name in os.listdir(archive_folder / FOLDER) if name.endswith(".parquet")}  # noqa: PTH208
    except FileNotFoundError:
        return set()


class Views:
    """Builds queries on one snapshot's views, and keeps their cache."""

    def __init__(self, catalogue: Catalogue, archive_folder: Path) -> None:
        self._settings, self._archive_folder = catalogue.settings, archive_folder
        self._stored = views.stored(catalogue, archive_folder)
        self._files = listing(archive_folder)

    def names(self) -> list[str]:
        return [*self._stored, *views.derived()]

    def compiled(self, query: str, reserved: Collection[str] = ()) -> str:
        """Return the query with the definitions of all views that it reads.

        `reserved` names the caller's own tables.
        """
        cached = {view: self._scan(file) for view in CACHED if (file := self._current(view))}
        names = views.words_in(query) - set(reserved)
        return views.with_views(query, names, self._stored | cached, shared=(*CACHED, "_files"))

    def missing(self, wanted: Iterable[str] = CACHED) -> list[str]:
        """Return the cached views that are out of date, among the `wanted` and those that they read, in order."""
        needed = set(wanted)
        for view in reversed(views.derived()):
            if view in needed and not self._current(view):
                needed.update(views.sources_of(view))
        return [view for view in views.derived() if view in needed and view in CACHED and not self._current(view)]

    def fill(self, db: duckdb.DuckDBPyConnection, wanted: Iterable[str] = CACHED) -> None:
        """Write the missing views. The caller holds the cache's lock."""
        for view in self.missing(wanted):
            key, decision = self._versions[view]
            earlier = max((f for f in self._usable(view) if f.decision < decision), default=None)
            patch = self._patch(db, earlier) if earlier and view in PER_PHOTO else None
            file = _File(view, key, decision, earlier.base if earlier and patch else decision)
            query = f"FROM ({patch or views.derived()[view]}) {'ORDER BY photo_id' if view in _SORTED_BY_PHOTO else ''}"
            with private_write(self._path(file)) as temporary:
                target = f"{views.literal(str(temporary))} (FORMAT parquet, ROW_GROUP_SIZE 16384, USE_TMP_FILE false)"
                db.execute(f"COPY ({self.compiled(query)}) TO {target}")
            self._files.add(file)
            self._prune(file)

    @cached_property
    def _versions(self) -> dict[str, tuple[str, int]]:
        """For each view: its cache key, and the last decision's number if it reads the editors' log, or else 0."""
        folder = str(self._archive_folder)
        found = {name: (_hashed(select.replace(folder, "")), 0) for name, select in self._stored.items()}
        found["_stored_decisions"] = "", self._settings.decisions_made
        for view, select in views.derived().items():
            sources = [found[source] for source in views.sources_of(view) if source in found]
            key = _hashed(select + "".join(key for key, _ in sources))
            found[view] = key, max((decision for _, decision in sources), default=0)
            # Nearly every view reads it, and few decisions change it, so it has its own version.
            if view == "_restores":
                found[view] = _hashed(f"{key} {self._settings.last_restore}"), 0
        return found

    def _usable(self, view: str) -> list[_File]:
        own = [file for file in self._files if file.view == view and file.key == self._versions[view][0]]
        return [file for file in own if file._replace(decision=file.base) in self._files]

    def _current(self, view: str) -> _File | None:
        return next((file for file in self._usable(view) if file.decision == self._versions[view][1]), None)

    def _path(self, file: _File) -> Path:
        return self._archive_folder / FOLDER / file.name

    def _rows(self, file: _File) -> str:
        return f"read_parquet({views.path_literal(self._path(file))}, hive_partitioning = false)"

    def _scan(self, file: _File) -> str:
        whole = self._rows(file._replace(decision=file.base))
        if file.base == file.decision:
            return f"FROM {whole}"
        return f"""FROM {whole} ANTI JOIN {self._rows(file)} patch USING (photo_id)
            UNION ALL BY NAME SELECT * EXCLUDE (is_marker) FROM {self._rows(file)} WHERE is_marker IS NULL"""

    def _patch(self, db: duckdb.DuckDBPyConnection, earlier: _File) -> str | None:
        """Return a SELECT of the patch: a marker and the rows for each photo decided on. None if there are too many."""
        photo_ids = self._touched(db, earlier)
        is_patch = earlier.base < earlier.decision
        kept = db.sql(f"SELECT count(is_marker) FROM {self._rows(earlier)}").fetchall()[0][0] if is_patch else 0
        if photo_ids is None or len(photo_ids) + kept > MAX_PATCH:
            return None
        listed = ", ".join(map(views.literal, ["", *photo_ids]))
        sources = [source for source in views.sources_of(earlier.view) if source in _NARROWED]
        narrowed = ", ".join(f"{source} AS (FROM {source} WHERE photo_id IN ({listed}))" for source in sources)
        parts = [
            f"(WITH {narrowed} FROM ({views.derived()[earlier.view]}) WHERE photo_id IN ({listed}))",
            f"SELECT unnest([{listed}]) AS photo_id, true AS is_marker",
            *[f"FROM {self._rows(earlier)} WHERE photo_id NOT IN ({listed})"] * is_patch,
        ]
        return " UNION ALL BY NAME ".join(parts)

    def _touched(self, db: duckdb.DuckDBPyConnection, earlier: _File) -> set[str] | None:
        """Return the photos whose rows the newer decisions may have changed, or None if that could be any photo."""
        decided = db.sql(self.compiled(_NEW_DECISIONS.format(earlier.decision))).fetchall()
        photo_ids = {photo_id for photo_id, _ in decided}
        typed = {person_id for _, person_id in decided if person_id}
        if None in photo_ids:
            return None
        if typed and earlier.view != "_queue":  # a name that an editor types may change how the person is shown
            outdated = f"""SELECT photo_id FROM ({self._scan(earlier)}) r JOIN _people p ON r.person_id = old_id
                WHERE r.person_id IN ({", ".join(map(views.literal, typed))}) AND r.person <> p.person"""
            photo_ids.update(photo_id for (photo_id,) in db.sql(self.compiled(outdated)).fetchall())
        return photo_ids

    def _prune(self, newest: _File) -> None:
        """Delete this view's outdated files.

        One other snapshot's stay, since the review page may still be reading it.
        """
        older = [file for file in self._files if file.view == newest.view and file != newest]
        others = [file for file in older if file.key != newest.key]
        last = max(others, key=lambda file: self._path(file).stat().st_mtime, default=newest)
        for file in older:
            is_base = file == newest._replace(decision=newest.base)
            if not is_base and (file.key == newest.key or file.key != last.key):
                self._path(file).unlink(missing_ok=True)
                self._files.remove(file)


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:16]
