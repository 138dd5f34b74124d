"""One state of an archive, held for a naming: its many queries agree, and the dear views are worked out once."""

from typing import Any

import pyarrow as pa

from storage import views
from storage.archive import Archive, database, result
from storage.catalogue import Catalogue

_HELD = {
    "_photos": "photo_id, caption, names, reader, mentions, regions",
    "_faces": "face_id, photo_id",
    **dict.fromkeys(("_spellings", "_edits", "_barred", "_verdicts", "_mentions", "_settled"), "*"),
}


class Snapshot(Archive):
    def __init__(self, archive: Archive) -> None:
        super().__init__(archive.folder)
        self.db = database()
        archive.read(lambda: self._load(archive.catalogue()))

    def catalogue(self) -> Catalogue:
        return self._catalogue

    def table(self, query: str, *parameters: Any, **tables: pa.Table) -> pa.Table:
        return result(self.db, query, parameters, tables)

    def _load(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        statements = [
            f"CREATE OR REPLACE TEMP TABLE {name} AS SELECT {_HELD[name]} FROM ({select});"
            if name in _HELD
            else views.script({name: select}, deferred=True)
            for name, select in views.definitions(catalogue, self.folder).items()
        ]
        self.db.execute("".join(statements))
