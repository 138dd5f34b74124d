"""Keeping an archive small and quick: compaction, and deleting what no snapshot needs."""

import shutil
import time
from collections import defaultdict
from dataclasses import replace

from storage.archive import SCRATCH, Archive
from storage.archive.commit import commit, publish
from storage.disk.catalogue import File

FAN_IN, NIGHTLY_FAN_IN = 8, 4  # a night ends by merging more eagerly, for the day's queries
FULL_BYTES = 32 * 2**20
GRACE_SECONDS = 24 * 3600


def compact(archive: Archive, fan_in: int = FAN_IN, *, decisions: bool = False) -> None:
    """Merge each table's smallest files, once there are `fan_in` of them of comparable size.

    A row is only rewritten into a much larger file, so that happens only a few times in its life. Editors write
    `decisions` without the job lock, so they compact that table, and jobs compact the others.
    """
    groups: dict[tuple[str, str | None], list[File]] = defaultdict(list)
    for file in sorted(archive.catalogue().files, key=lambda file: file.rows):
        if (file.table == "decisions") == decisions and file.size < FULL_BYTES:
            groups[file.table, file.tag].append(file)
    with commit(archive) as change:
        for files in groups.values():
            while len(files) >= fan_in and files[-1].rows > sum(file.rows for file in files[:-1]) * 2 / fan_in:
                files.pop()
            if len(files) >= fan_in:
                change.rewrite(files)


def delete_unused_files(archive: Archive) -> None:
    """Delete files that were retired over a day ago, or left by a killed writer. The caller holds the job lock."""
    with archive.commit_lock():
        latest = archive.catalogue()
        waiting = {name: when for name, when in latest.retired.items() if time.time() - when < GRACE_SECONDS}
        # Also rewrites a views.sql that a killed commit left outdated.
        publish(archive, replace(latest, retired=waiting))
        keep = {archive.folder / name for name in [*waiting, *(file.name for file in latest.files)]}
        for path in set(archive.folder.glob(f"data/*/{'?' * 16}.parquet")) - keep:
            path.unlink()
        shutil.rmtree(archive.folder / SCRATCH, ignore_errors=True)
