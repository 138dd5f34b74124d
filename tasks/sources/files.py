"""One interface for files on disk and objects in S3. A path is a string: absolute, or s3://bucket/key."""

import errno
import os
import re
import stat
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from storage.errors import CutlineError, Refused

if TYPE_CHECKING:
    from pyarrow.fs import FileInfo, S3FileSystem

REMOTE = "s3://"


class Entry(NamedTuple):
    path: str
    size: int
    modified: int  # in nanoseconds


def is_remote(path: object) -> bool:
    return str(path).startswith(REMOTE)


def resolved(source: str | Path) -> str:
    if not str(source).strip():
        raise CutlineError("A source or a folder is blank, as an unset variable leaves it. Give its path.")
    text = re.sub(r"^s3:/(?!/)", REMOTE, str(source))  # pathlib drops one of the two slashes
    if is_remote(text) and "@" in text.split("/")[2]:
        raise OSError(
            errno.EINVAL, "An S3 address must not hold a key. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        )
    return text.rstrip("/") if is_remote(text) else str(Path(text).expanduser().resolve())


def look_at(path: str) -> Entry:
    """Return a file's size and modification time. Raises OSError if there is no such file."""
    if is_remote(path):
        info = _s3().get_file_info(path[len(REMOTE) :])
        if not info.is_file:
            raise FileNotFoundError(errno.ENOENT, "No such object", path)
        return _entry(info)
    status = os.stat(path)
    return Entry(path, status.st_size if stat.S_ISREG(status.st_mode) else -1, status.st_mtime_ns)


def exists(path: str) -> bool:
    try:
        look_at(path)
    except FileNotFoundError:
        return False
    except OSError:
        pass  # the file may still exist, so it is not treated as deleted
    return True


def read(path: str, limit: int) -> bytes | None:
    """Read the whole file at once, so that overwriting it later does no harm. Return None if it is too large."""
    if is_remote(path):
        if "//" in path[len(REMOTE) :]:
            raise Refused("its key has // in it, which the S3 client cannot open: rename it")
        with _s3().open_input_file(path[len(REMOTE) :]) as remote:
            return None if remote.size() > limit else remote.read()
    if (size := look_at(path).size) < 0:
        raise IsADirectoryError(errno.EISDIR, "it is not a file", path)
    with open(path, "rb") as file:
        return None if size > limit else file.read()


def objects(prefix: str, *, deep: bool = True) -> Iterator[Entry]:
    """List all objects under a prefix. A listing that fails halfway raises an error."""
    from pyarrow.fs import FileSelector

    try:
        listed = _s3().get_file_info(FileSelector(prefix[len(REMOTE) :], recursive=deep))
    except FileNotFoundError:  # the prefix is empty. A missing bucket is another error
        listed = []
    return (_entry(info) for info in listed if info.is_file)


def _entry(info: "FileInfo") -> Entry:
    # Only a listing gives fractions of a second.
    return Entry(REMOTE + info.path, info.size, info.mtime_ns // 10**9 * 10**9)


def _s3() -> "S3FileSystem":
    variables = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"), ("AWS_REGION", "AWS_DEFAULT_REGION")
    return _connected(*(os.environ.get(first) or os.environ.get(second) for first, second in variables))


@lru_cache(1)
def _connected(endpoint: str | None, region: str | None) -> "S3FileSystem":
    from pyarrow.fs import S3FileSystem

    return S3FileSystem(endpoint_override=endpoint, region=region, connect_timeout=10, request_timeout=60)
