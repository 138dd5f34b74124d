"""The list of an archive's live files: one snapshot."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from storage.errors import CutlineError
from storage.schema import FORMAT

NAME = "catalogue.json"


@dataclass(frozen=True)
class File:
    table: str
    name: str  # relative to the archive
    rows: int
    size: int
    sha256: str
    tag: str | None = None


@dataclass(frozen=True)
class Catalogue:
    format: int = FORMAT
    files: list[File] = field(default_factory=list)
    retired: dict[str, float] = field(default_factory=dict)  # name: when
    settings: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """The latest snapshot; an empty one where there is no archive yet."""
        path = folder / NAME
        if not path.exists() and not any(folder.glob("data/*/*.parquet")):
            return cls()
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] > FORMAT:
                raise CutlineError(
                    f"{folder} is an archive of format {stored['format']}, and this Cutline reads "
                    f"format {FORMAT}. Upgrade Cutline to open it."
                )
            return cls(**stored | {"files": [File(**file) for file in stored["files"]]})
        except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
            raise CutlineError(f"{path} is missing or damaged ({error}). Restore it from a backup.") from None

    def dumps(self) -> str:
        return json.dumps(asdict(self), indent=1)

    def files_of(self, table: str, tag: str | None = None) -> list[File]:
        return [file for file in self.files if (file.table, file.tag) == (table, tag)]

    def rows(self, table: str) -> int:
        return sum(file.rows for file in self.files_of(table))
