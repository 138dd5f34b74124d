"""The list of an archive's live files: one snapshot."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from storage.disk.features import DEEP, FeatureSet, Models
from storage.disk.schema import FORMAT, FORMER_TABLE_NAMES, TABLES, columns
from storage.errors import CutlineError

NAME = "catalogue.json"


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class File:
    table: str
    name: str  # relative to the archive
    rows: int
    size: int
    sha256: str
    tag: str | None = None

    def damage(self, folder: Path) -> str | None:
        if not (folder / self.name).exists():
            return f"{self.name} is missing ({self.rows:,} rows of {self.table})"
        if sha256(folder / self.name) != self.sha256:
            return f"{self.name} is damaged: its checksum has changed ({self.rows:,} rows of {self.table})"
        return None


@dataclass(frozen=True)
class Settings:
    archive_id: str | None = None  # by which an export folder knows its archive; given at the first write
    models: Models | None = None
    features: dict[str, FeatureSet] = field(default_factory=dict)  # by table, besides the embedder's
    current_run: str | None = None
    chosen_runs: list[str] = field(default_factory=list)  # by `cutline use`, and so never retired
    layers: dict[str, list[str]] = field(default_factory=dict)  # the runs that a run builds on, the full one first
    keywords_from: str | None = None  # a hash of what keywords were last suggested from
    # Counters, so that no number is given twice, even after its row is erased.
    runs_made: int = 0
    metrics_made: int = 0
    decisions_made: int = 0
    last_restore: str | None = None  # when a restore was last made or undone, which outdates the whole view cache
    deliveries_made: int | None = None  # format 1 did not count them
    followed: int = 0  # the last of them that `items` accounts for
    items_version: int = 1  # of the rules by which `items` was computed
    faces_drawn: int = 0  # by editors
    imports: int = 0  # of features
    folders: dict[str, int] = field(default_factory=dict)  # each source folder's inode, when it last had photos


@dataclass(frozen=True)
class Catalogue:
    format: int = FORMAT
    files: list[File] = field(default_factory=list)
    retired: dict[str, float] = field(default_factory=dict)  # name: when
    settings: Settings = Settings()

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
                    f"up to format {FORMAT}. Upgrade Cutline to open it."
                )
            files = [File(**file) for file in stored["files"]]
            files = [replace(file, table=FORMER_TABLE_NAMES.get(file.table, file.table)) for file in files]
            settings = stored["settings"] if stored["format"] >= 3 else _with_declarations(stored["settings"], files)
            return cls(stored["format"], files, stored["retired"], _read_settings(**settings))
        except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
            raise CutlineError(f"{path} is missing or damaged ({error}). Restore it from a backup.") from None

    def dumps(self) -> str:
        return json.dumps(asdict(self), indent=1)

    def to_erase(self) -> list[str]:
        """The retired files that get no day of grace."""
        return [name for name, when in self.retired.items() if not when]

    def files_of(self, table: str, tag: str | None = None) -> list[File]:
        return [file for file in self.files if (file.table, file.tag) == (table, tag)]

    def run_ids(self) -> list[str]:
        return [file.tag for file in self.files if file.table == "runs" and file.tag]

    def layers_of(self, run_id: str) -> list[str]:
        return [*self.settings.layers.get(run_id, []), run_id]

    def rows(self, table: str) -> int:
        return sum(file.rows for file in self.files_of(table))

    def feature_sets(self) -> dict[str, FeatureSet]:
        """The declared ones, by table."""
        models = self.settings.models
        return {DEEP: models.embedder if models else FeatureSet(DEEP)} | self.settings.features

    def features(self) -> list[str]:
        """The tables of those that some face has."""
        return sorted({file.table for file in self.files} & self.feature_sets().keys())

    def tables_with(self, column: str) -> list[str]:
        return [table for table in [*TABLES, *self.feature_sets()] if column in columns(table)]


def _read_settings(features: dict[str, Any], models: dict[str, Any] | None, **plain: Any) -> Settings:
    return Settings(
        models=Models(embedder=FeatureSet(**models.pop("embedder")), **models) if models else None,
        features={table: FeatureSet(**declared) for table, declared in features.items()},
        **plain,
    )


def _with_declarations(settings: dict[str, Any], files: list[File]) -> dict[str, Any]:
    """Formats 1 and 2 declared no feature sets, and knew an embedder only as "dlib" or by its file's hash."""
    features = {file.table: {"name": file.table} for file in files if file.table not in (*TABLES, DEEP)}
    if models := settings.get("models"):
        name, chosen = models["embedder"], models["embedder"] != "dlib"
        models = models | {"embedder": {"name": name, "sha256": name if chosen else None}, "chosen": chosen}
    return settings | {"features": features, "models": models}
