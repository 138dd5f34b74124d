"""What goes wrong where nobody watches. Each failure must be seen, and must cost no more than its own cause."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks import bucket
from benchmarks.faults.accidents import Cases
from benchmarks.faults.rig import NIGHT, Command, Rig, cutline, expect


@contextlib.contextmanager
def _archive_on_its_own_disk(rig: Rig) -> Iterator[None]:
    """Mount a small file system over the archive's folder, with a copy of the archive on it."""
    rig.fresh()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m,mode=700", "tmpfs", "archive"], check=True)
    try:
        shutil.copytree("evening/archive", "archive", dirs_exist_ok=True)
        yield
    finally:
        subprocess.run(["umount", "--lazy", "archive"], check=True)


def _can_mount(rig: Rig) -> bool:
    try:
        with _archive_on_its_own_disk(rig):
            return True
    except (OSError, subprocess.CalledProcessError):
        print("No file system can be mounted here, so this trial has no cases.", file=sys.stderr)
        return False


def a_full_or_read_only_file_system(rig: Rig) -> Cases:
    def full(free_kilobytes: int) -> None:
        with _archive_on_its_own_disk(rig):
            filler = Path("archive/filler")
            filler.write_bytes(bytes(shutil.disk_usage("archive").free - (free_kilobytes << 10)))
            expect(cutline(*NIGHT).naming("space").code == 1, "the night did not fail")
            expect(cutline("status", "--within", 36).naming("failed").code == 1, "the status hides the failure")
            filler.unlink()
            rig.expect_recovery()
            cutline("status", "--within", 36).well()

    def read_only() -> None:
        with _archive_on_its_own_disk(rig):
            subprocess.run(["mount", "-o", "remount,ro", "archive"], check=True)
            cutline("status", "--within", 36).well()
            cutline("sql", "FROM named_faces").well().naming("Ida Brandt")

    if _can_mount(rig):
        yield from (partial(full, kilobytes) for kilobytes in (0, 64, 256, 512))
        yield read_only


def an_operators_slips(rig: Rig) -> Cases:
    def exported() -> list[Path]:
        return sorted(Path("outbox").rglob("*.jsonl"))

    def a_mistyped_archive() -> None:
        before = exported()
        cutline(*NIGHT, "--archive", "archiv").naming("belongs to")
        expect(exported() == before and not Path("archiv").exists(), "a new archive took the folder over")

    def a_forgotten_option() -> None:
        cutline("name", "--min-confidence", 0.5).well()
        cutline("name", "--method", "hungarian").well()
        expect(rig.archive.values("SELECT min_confidence FROM runs WHERE is_current") == [0.5], "the threshold is lost")
        cutline("export", "changes", "outbox", "--min-confidence", 0.5).well()
        before = exported()
        cutline("export", "changes", "outbox").well()
        expect(exported() == before, "names were taken back")

    def ten_thousand_paths() -> None:
        Path("many").mkdir()
        for number in range(10_000):
            Path(f"many/{number}.jpg").hardlink_to("wire/1-0.jpg")
        cutline("ingest", *Path("many").iterdir()).well().naming("10,000 photos seen")

    def ctrl_c_in_an_export(delay: float) -> None:
        export = Command("export", "xmp", f"sidecars-{delay}", "--min-confidence", 0)
        time.sleep(delay)
        with contextlib.suppress(ProcessLookupError):
            os.kill(export.process.pid or 0, signal.SIGINT)
        expect(export.end().code in (0, 130), "it ended with an error")

    def a_key_with_two_slashes() -> None:
        with bucket.serving() as served:
            for key in ("in/a.jpg", "in//b.jpg"):
                served.put(key, Path("wire/1-0.jpg").read_bytes())
            # A process of its own, since the forked ones would not get the bucket's settings.
            ingest = [sys.executable, "-m", "cutline", "ingest", "s3://wire/in"]
            ended = subprocess.run(ingest, capture_output=True, text=True, check=False)
        expect(ended.returncode == 0 and "1 known + 1 refused" in ended.stdout, ended.stdout + ended.stderr)

    def on_a_fresh_archive(case: Callable[[], None]) -> None:
        rig.fresh()
        case()
        rig.expect_whole()

    cases = [a_mistyped_archive, a_forgotten_option, ten_thousand_paths, a_key_with_two_slashes]
    cases += [partial(ctrl_c_in_an_export, delay) for delay in (0.2, 0.5, 0.8, 1.1)]
    return (partial(on_a_fresh_archive, case) for case in cases)
