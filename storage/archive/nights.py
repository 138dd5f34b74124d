"""The record of the last night. It is a file beside the catalogue, since a failing night may commit nothing."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime

from storage.archive import Archive
from storage.disk.access import private_write
from storage.errors import is_interruption

NAME = "night.json"


@dataclass(frozen=True)
class Night:
    result: str  # running, ok, failed or killed
    began: str
    ended: str | None = None
    message: str | None = None


def last(archive: Archive) -> Night | None:
    if not (archive.folder / NAME).exists():
        return None
    before = _read(archive)
    under_way = _is_under_way(archive)
    night = _read(archive)
    is_dead = night == before and night.result == "running" and not under_way
    return replace(night, result="killed") if is_dead else night


def begin(archive: Archive) -> None:
    _write(archive, Night("running", _now()))


def end(archive: Archive, message: str) -> None:
    _write(archive, replace(_read(archive), result="ok", ended=_now(), message=message))


@contextlib.contextmanager
def noting_failure(archive: Archive) -> Iterator[None]:
    """Record any error of the block as a failed night, unless another night is running and owns the record.

    Use it outside the job lock, so that failing to get the lock counts too.
    """
    began = _now()
    try:
        yield
    except BaseException as error:
        message = "It was stopped." if is_interruption(error) else str(error) or type(error).__name__
        with contextlib.suppress(Exception):  # the night's own error is the one to show
            archive.require()  # a missing archive is not made, and one of a newer format is left untouched
            if not _is_under_way(archive):
                (archive.folder / NAME).write_bytes(b"")  # an empty file needs no disk space, and is read as a failure
                _write(archive, Night("failed", began, _now(), message))
        raise


def _is_under_way(archive: Archive) -> bool:
    return (archive.busy_with() or "").startswith("`nightly`")


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _read(archive: Archive) -> Night:
    path = archive.folder / NAME
    if record := path.read_bytes():
        return Night(**json.loads(record))
    when = datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat(timespec="seconds")
    return Night("failed", when, when, "Not even the cause could be written: the disk is probably full.")


def _write(archive: Archive, night: Night) -> None:
    with archive.commit_lock(), private_write(archive.folder / NAME, durable=True) as temporary:
        temporary.write_text(json.dumps(asdict(night)), encoding="utf-8")
