"""A folder that Cutline exports to. A hidden file in it names its archive and its options."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from storage.archive import Archive
from storage.archive.commit import archive_id
from storage.disk.atomic import atomic_write
from storage.errors import CutlineError
from storage.subjects import names
from tasks.sources.files import is_remote, resolved

RECORD = ".cutline-export.json"


@dataclass(frozen=True)
class Request:
    """What a user asks of an export. An option that is None keeps the value that the folder remembers."""

    min_confidence: float | None = None
    lightroom: bool | None = None
    defaults: bool = False  # forget the remembered options first
    take_over: bool = False  # export even though another archive has exported there


@dataclass(frozen=True)
class Options:
    min_confidence: float | None = None  # None exports only the names that an editor or a photo's own file gave
    lightroom: bool = False


@dataclass(frozen=True)
class ExportFolder:
    path: Path
    kind: str  # changes or xmp
    options: Options
    ledger: Path  # a file in the archive that records what was last written to the folder. It holds no names
    is_claimed: bool  # the folder's record names this archive, or the user is taking the folder over
    has_known_options: bool  # false if an earlier release exported there, and the user has stated none

    def refuse_if_unknown(self, *, has_files: bool, has_runs_names: bool) -> None:
        """Refuse a folder for which an earlier release left no record.

        A wrong guess of its archive or options would retract names.
        """
        if has_files and not self.is_claimed and not self.ledger.exists():
            raise _of_another_archive(self.path, "another archive")
        if has_runs_names and not self.has_known_options:
            raise CutlineError(
                f"{self.path} has names that no editor has confirmed, and its threshold was not recorded. Export there "
                "once with --min-confidence P to keep them, or with --defaults to take them back."
            )

    def save_record(self, archive: Archive) -> None:
        record = _read_record(self.path)
        owner = {"archive_id": archive_id(archive), "archive": str(archive.folder)}
        if (updated := record | owner | {self.kind: asdict(self.options)}) != record:
            with replacing(self.path / RECORD) as temporary:
                temporary.write_text(json.dumps(updated), encoding="utf-8")


def target(folder: str | Path) -> Path:
    if is_remote(path := resolved(folder)):
        raise CutlineError(f"{path} is not a folder. Export to one on this machine, and copy that to the bucket.")
    return Path(path)


def check_owner(archive: Archive, folder: Path) -> None:
    """Refuse a folder that belongs to another archive.

    The archive need not exist yet, so a night can check before it creates one.
    """
    record = _read_record(folder)
    if record and record["archive_id"] != archive.settings().archive_id:
        raise _of_another_archive(folder, f"the archive that was at {record['archive']}")


@contextmanager
def opened(archive: Archive, path: Path, kind: str, request: Request) -> Iterator[ExportFolder]:
    """Open the folder and lock it, so that only one export at a time writes there."""
    name = hashlib.sha256(bytes(path)).hexdigest()[:16] + (".json" if kind == "xmp" else ".parquet")
    ledger = archive.subfolder("exports") / name
    with archive.lock(f"exports/{name}.lock"):
        if not request.take_over:
            check_owner(archive, path)
        if not path.exists():
            for outdated in ledger.parent.glob(f"{ledger.stem}*{ledger.suffix}"):
                outdated.unlink()
        with _naming(path):
            path.mkdir(parents=True, exist_ok=True)
        record = _read_record(path)
        remembered = {} if request.defaults else record.get(kind, {})
        stated = {name: value for name in asdict(Options()) if (value := getattr(request, name)) is not None}
        is_known = kind in record or request.defaults or request.min_confidence is not None
        yield ExportFolder(
            path, kind, Options(**remembered | stated), ledger, bool(record) or request.take_over, is_known
        )


def why_nothing(archive: Archive, options: Options) -> str:
    """Explain why an export has no names, and what would change that."""
    if names.current(archive, options.min_confidence):
        return "Every name is in a photo that is under an embargo, or that has it in its own metadata already."
    given = len(names.current(archive, 0))
    if not given:
        return "No face has a name yet. `cutline run` names them, and `cutline review` asks about the doubtful ones."
    if options.min_confidence is None:
        return (
            "By default only names that an editor has confirmed are exported, and there are none yet. Confirm some "
            f"with `cutline review`, or add --min-confidence 0.9 to export the {given:,} that Cutline gave."
        )
    return f"None of the {given:,} names has a confidence of {options.min_confidence:g}. Lower --min-confidence."


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary path to write to, so that the file appears complete or not at all."""
    with _naming(path), atomic_write(path, f".{os.getpid()}.part") as temporary:
        yield temporary


def _read_record(folder: Path) -> dict:
    path = folder / RECORD
    try:
        return json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError:
        raise CutlineError(f"{path} is not as Cutline wrote it. Delete it, and give the export its options.") from None


def _of_another_archive(folder: Path, which: str) -> CutlineError:
    return CutlineError(
        f"{folder} belongs to {which}, and exporting there would take back that archive's names. Check --archive, or "
        "choose another folder. If this archive replaces that one, run `cutline export` once with --take-over."
    )


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise CutlineError(f"{path} cannot be written ({cause}). Put that right, and export again.") from None
