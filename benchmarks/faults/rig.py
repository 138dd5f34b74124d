"""A small archive with an editor's decisions, a night's new photos, and real commands in processes of their own."""

import csv
import multiprocessing
import os
import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from cutline.demo.collection import NAMES, Sitter, compose
from storage.archive import Archive
from storage.archive.check import faults

GIGABYTES, SECONDS = 3, 180  # at which a command is stopped
NIGHT = "run", "wire", "--export-changes", "outbox"
_STATE = """SELECT caption, face_id, f.x, f.y, person, origin FROM photos LEFT JOIN faces f USING (photo_id)
LEFT JOIN (SELECT face_id, person, origin FROM named_faces) USING (face_id) ORDER BY ALL"""

# Commands are forked from a process that has imported everything, so that a trial's time goes to the work.
_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(
    ["cutline.__main__", "flows.nightly", "tasks.ingest.read", "tasks.captions.reader", "tasks.naming.name", __name__]
)


class Fault(Exception):
    """A trial has not ended as it should."""


def expect(holds: object, otherwise: object) -> None:
    if not holds:
        raise Fault(str(otherwise)[-600:])


@dataclass(frozen=True)
class Ended:
    code: int
    said: str
    seconds: float

    def well(self) -> "Ended":
        expect(self.code == 0, self.said)
        return self

    def naming(self, cause: str) -> "Ended":
        expect(cause in self.said, f"“{cause}” is not in: {self.said}")
        return self


class Command:
    def __init__(self, *arguments: object, largest_file: int | None = None) -> None:
        self._log = Path(tempfile.mkstemp(".log", dir=".")[1])
        self.process = _forks.Process(target=_main, args=[list(map(str, arguments)), self._log, largest_file])
        self.process.start()

    def end(self) -> Ended:
        began, peak = time.monotonic(), 0.0
        while self.process.is_alive() and peak < GIGABYTES and time.monotonic() < began + SECONDS:
            peak = max(peak, _gigabytes(self.process.pid))
            self.process.join(0.05)
        stopped = self.process.is_alive()
        self.process.kill()
        self.process.join()
        said = self._log.read_text(encoding="utf-8")
        expect(not stopped, f"stopped at {peak:.1f} GB, after {time.monotonic() - began:.0f} s")
        expect("Traceback" not in said, said)
        return Ended(self.process.exitcode or 0, said, time.monotonic() - began)


def cutline(*arguments: object, largest_file: int | None = None) -> Ended:
    return Command(*arguments, largest_file=largest_file).end()


def _main(arguments: list[str], log: Path, largest_file: int | None) -> None:
    from cutline.__main__ import main

    for stream in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    sys.argv = ["cutline", *arguments]
    main()


def _gigabytes(pid: int | None) -> float:
    try:
        return psutil.Process(pid).memory_info().rss / 2**30
    except psutil.NoSuchProcess:
        return 0


def sheet(path: str, header: str, rows: Iterable[Sequence[object]], encoding: str = "utf-8", **form: object) -> str:
    with Path(path).open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **form).writerows([header.split(), *rows])
    return path


def deliver(shots: range) -> None:
    Path("wire").mkdir(exist_ok=True)
    for shot in shots:
        for left, right in ((0, 1), (2, 0), (3, 2), (1, 3)):
            compose([Sitter(left, shot), Sitter(right, shot)], shot)[0].save(f"wire/{shot}-{left}.jpg")
            caption = f"{NAMES[left]}, left, greets {NAMES[right]} in Oslo."
            Path(f"wire/{shot}-{left}.txt").write_text(caption, encoding="utf-8")


class Rig:
    """In the working folder. `fresh` puts the archive back as it was on the evening before the night."""

    def __init__(self) -> None:
        self.archive = Archive("archive")
        deliver(range(1, 6))
        cutline(*NIGHT).well()
        self.faces = self.archive.values("SELECT face_id FROM faces ORDER BY 1")
        cutline("decide", sheet("fix.csv", "face_id name", [(self.faces.pop(), "Ida Brandt")])).well()
        for folder in ("archive", "outbox"):
            shutil.copytree(folder, f"evening/{folder}")
        deliver(range(6, 9))
        self.seconds = cutline(*NIGHT).well().seconds
        self._undisturbed = self.archive.table(_STATE)

    def fresh(self) -> None:
        for folder in ("archive", "outbox"):
            shutil.rmtree(folder)
            shutil.copytree(f"evening/{folder}", folder)

    def expect_whole(self) -> None:
        expect(not (found := faults(self.archive)), found)
        expect("Ida Brandt" in self.archive.values("SELECT person FROM named_faces"), "a correction is lost")

    def expect_recovery(self) -> None:
        self.expect_whole()
        cutline(*NIGHT).well()
        self.expect_whole()
        expect(self.archive.table(_STATE) == self._undisturbed, "it differs from an undisturbed night's archive")
