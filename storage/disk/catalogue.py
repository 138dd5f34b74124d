"""The catalogue: the list of an archive's live files, and its settings. One catalogue is one snapshot."""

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
    archive_id: str | None = None  # set at the first write, so that an export folder can recognise its archive
    models: Models | None = None
    # The feature sets besides the embedder's, by table name.
    features: dict[str, FeatureSet] = field(default_factory=dict)
    current_run: str | None = None
    # Runs chosen with `cutline use`, which are never deleted automatically.
    chosen_runs: list[str] = field(default_factory=list)
    # For each run, the runs that it builds on, beginning with a full run.
    layers: dict[str, list[str]] = field(default_factory=dict)
    keywords_from: str | None = None  # a hash of the photos and keywords that the suggestions were made from
    # These counters ensure that no number is given twice, even after its row is erased.
    runs_made: int = 0
    metrics_made: int = 0
    decisions_made: int = 0
    last_restore: str | None = None  # when a restore was last made or undone, which outdates the whole view cache
    deliveries_made: int | None = None  # format 1 did not count them
    followed: int = 0  # the sequence number of the last delivery that the table `items` accounts for
    items_version: int = 1  # the version of the rules by which `items` was computed
    faces_drawn: int = 0  # how many faces editors have drawn
    imports: int = 0  # how many times features were imported
    folders: dict[str, int] = field(default_factory=dict)  # each source folder's inode, when it last had photos


@dataclass(frozen=True)
class Catalogue:
    format: int = FORMAT
    files: list[File] = field(default_factory=list)
    # Each retired file's name, with the time when it was retired.
    retired: dict[str, float] = field(default_factory=dict)
    settings: Settings = Settings()

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read the latest catalogue. Where there is no archive yet, return an empty one."""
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
        """Return the retired files that must be deleted at once, not a day later."""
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
        """Return the declared feature sets, by table name."""
        models = self.settings.models
        return {DEEP: models.embedder if models else FeatureSet(DEEP)} | self.settings.features

    def features(self) -> list[str]:
        """Return the table names of the feature sets that some face has."""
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
    """Convert the settings of formats 1 and 2, which declared no feature sets and knew an embedder only by name."""
    features = {file.table: {"name": file.table} for file in files if file.table not in (*TABLES, DEEP)}
    if models := settings.get("models"):
        name, chosen = models["embedder"], models["embedder"] != "dlib"
        models = models | {"embedder": {"name": name, "sha256": name if chosen else None}, "chosen": chosen}
    return settings | {"features": features, "models": models}
