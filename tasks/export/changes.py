"""Numbered JSON Lines files, each with the names that have changed since the one before."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from storage import names
from storage.archive import Archive
from storage.errors import CutlineError
from tasks.export.folder import ledger_of, replacing

WHERE = ("face_id", "photo_id", "source_id", "path", "x", "y", "w", "h")
WHO = ("person_id", "person", "external_id")
Line = dict[str, Any]
Told = dict[str, Line]  # what a reader of all the files has, by face: where it is, and a hash of its name


@dataclass(frozen=True)
class Changes:
    path: Path | None
    counts: Counter[str]

    def __str__(self) -> str:
        counts = ", ".join(f"{self.counts[change]:,} {change}" for change in ("named", "renamed", "unnamed"))
        return f"{self.path}: {counts}." if self.path else "No name has changed, so nothing was written."


def export_changes(archive: Archive, folder: Path, min_confidence: float | None) -> Changes:
    with ledger_of(archive, folder, ".parquet") as ledger:
        number, told = _told(ledger, folder)
        lines = list(_lines(told, names.publishable(archive, min_confidence)))
        path = folder / f"{number + 1:08}.jsonl" if lines else None
        if path:
            with replacing(path) as partial, partial.open("w", encoding="utf-8") as file:
                for line in lines:
                    file.write(json.dumps(line, ensure_ascii=False) + "\n")
                    _replay(line, told)
            with replacing(ledger) as partial:
                table = pa.Table.from_pylist(list(told.values()) or [{"face_id": None}])
                pq.write_table(table.replace_schema_metadata({"number": str(number + 1)}), partial)
    return Changes(path, Counter(line["change"] for line in lines))


def _lines(told: Told, standing: list[names.Standing]) -> Iterator[Line]:
    """Removals come first, and carry no name: it may be a forgotten one."""
    for face_id in sorted(told.keys() - {face.face_id for face in standing}):
        where = {key: told[face_id][key] for key in WHERE}
        yield {"change": "unnamed"} | where | dict.fromkeys((*WHO, "confidence", "origin"))
    for face in sorted(standing, key=lambda face: (face.path, face.x, face.face_id)):
        line = {key: getattr(face, key) for key in (*WHERE, *WHO, "confidence", "origin")}
        if face.face_id not in told:
            yield {"change": "named"} | line
        elif told[face.face_id]["name"] != _hashed(line):
            yield {"change": "renamed"} | line


def _told(ledger: Path, folder: Path) -> tuple[int, Told]:
    """The ledger lets readers delete what they have read. Files that it does not know of are replayed."""
    number, told = 0, Told()
    if ledger.exists():
        table = pq.read_table(ledger)
        number = int(table.schema.metadata[b"number"])
        told = {row["face_id"]: row for row in table.to_pylist() if row["face_id"]}
    for path in sorted(folder.glob("*.jsonl")):
        if re.fullmatch(r"\d{8}", path.stem) and int(path.stem) > number:
            try:
                for line in path.read_bytes().splitlines():
                    _replay(json.loads(line), told)
            except (ValueError, KeyError, TypeError):
                raise CutlineError(f"{path} is not as Cutline wrote it. Export to an empty folder.") from None
            number = int(path.stem)
    return number, told


def _replay(line: Line, told: Told) -> None:
    if line["change"] == "unnamed":
        told.pop(line["face_id"], None)
    else:
        told[line["face_id"]] = {key: line[key] for key in WHERE} | {"name": _hashed(line)}


def _hashed(line: Line) -> str:
    return hashlib.sha256(json.dumps([line[key] for key in ("face_id", *WHO)]).encode()).hexdigest()[:16]
