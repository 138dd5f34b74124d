"""A series of numbered JSON Lines files, and the state of a program that has read them all."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from storage.disk.access import private_write
from storage.errors import CutlineError
from tasks.export.folder import replacing

Line = dict[str, Any]
Known = dict[str, Line]  # by a face's or a photo's id


def numbered_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*.jsonl") if re.fullmatch(r"\d{8}", path.stem))


class NumberedFiles:
    """Writes the series. Readers may delete the files that they have read, so a ledger in the archive keeps `known`.

    Files that are newer than the ledger are replayed into it.
    """

    def __init__(self, folder: Path, ledger: Path, key: str, replay: Callable[[Line, Known], None]) -> None:
        self._folder, self._ledger, self._key, self._replay = folder, ledger, key, replay
        self.number, self.known = 0, Known()
        if ledger.exists():
            table = pq.read_table(ledger)
            self.number = int(table.schema.metadata[b"number"])
            self.known = {row[key]: row for row in table.to_pylist() if row[key]}
        for path in numbered_files(folder):
            if int(path.stem) > self.number:
                self._read(path)

    def append(self, lines: list[Line]) -> Path | None:
        """Write the next file, unless there are no lines, and bring the ledger up to date."""
        path = self._folder / f"{self.number + 1:08}.jsonl" if lines else None
        if path:
            with replacing(path) as temporary, temporary.open("w", encoding="utf-8") as file:
                for line in lines:
                    file.write(json.dumps(line, ensure_ascii=False) + "\n")
                    self._replay(line, self.known)
            self.number += 1
        columns = dict.fromkeys([self._key, *(column for row in self.known.values() for column in row)])
        table = pa.table({column: [row.get(column) for row in self.known.values()] for column in columns})
        with private_write(self._ledger) as temporary:
            pq.write_table(table.replace_schema_metadata({"number": str(self.number)}), temporary)
        return path

    def _read(self, path: Path) -> None:
        try:
            for line in path.read_bytes().splitlines():
                self._replay(json.loads(line), self.known)
        except (ValueError, KeyError, TypeError):
            raise CutlineError(f"{path} is not as Cutline wrote it. Export to an empty folder.") from None
        self.number = int(path.stem)
