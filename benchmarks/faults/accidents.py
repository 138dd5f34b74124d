"""Kills, crowds, a full disk and damaged files. A trial yields each of its cases, to be called."""

import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks.faults.rig import NIGHT, Command, Rig, cutline, expect, sheet
from storage.archive import nights

Cases = Iterator[Callable[[], object]]


def kills(rig: Rig) -> Cases:
    def case(rng: random.Random) -> None:
        while True:  # until a kill comes before the night's end
            rig.fresh()
            night = Command(*NIGHT)
            time.sleep(rng.uniform(0, rig.seconds))
            night.process.kill()
            if night.end().code:
                break
        expect(nights.last(rig.archive).result != "running", "the status says that it is still running")
        rig.expect_recovery()

    return (partial(case, random.Random(seed)) for seed in range(100))


def two_jobs_and_two_editors(rig: Rig) -> Cases:
    def edit(editor: str, faces: list[str]) -> None:
        for face in faces:
            cutline("decide", sheet(f"{face}.csv", "face_id name", [(face, editor)]), "--editor", editor).well()

    def case(wait: int) -> None:
        rig.fresh()
        jobs, shares = [Command(*NIGHT, "--wait", wait) for _ in range(2)], {"Al": rig.faces[:8], "Bo": rig.faces[8:16]}
        with ThreadPoolExecutor() as pool:
            list(pool.map(edit, shares, shares.values()))
        first, second = sorted((job.end() for job in jobs), key=lambda job: job.code)
        first.well()
        second.well() if wait else second.naming("held by `nightly`")
        rig.expect_whole()
        for editor, faces in shares.items():
            stored = rig.archive.values("SELECT face_id FROM decisions WHERE editor = ? AND person = editor", editor)
            expect(sorted(stored) == faces, f"{editor}'s decisions are {stored}")

    return (partial(case, wait) for wait in (0, 5))


def a_full_disk(rig: Rig) -> Cases:
    """No file may grow past a size, so the night fails at one write after another."""

    def case(kilobytes: int) -> None:
        rig.fresh()
        expect(cutline(*NIGHT, largest_file=kilobytes << 10).naming("File too large").code == 1, "it did not fail")
        rig.expect_recovery()

    return (partial(case, kilobytes) for kilobytes in (2, 4, 8, 16, 32, 64))


def a_damaged_file(rig: Rig) -> Cases:
    """A night that does not read the file may pass."""

    def case(name: str, damaged: Callable[[bytes], bytes]) -> None:
        rig.fresh()
        sound = (path := rig.archive.folder / name).read_bytes()
        path.write_bytes(damaged(sound))
        cutline("check").naming(name)
        if (night := cutline(*NIGHT)).code:
            night.naming(name)
        path.write_bytes(sound)
        rig.expect_recovery()

    def flipped(data: bytes) -> bytes:
        return (
            data[: len(data) // 4]
            + bytes(byte ^ 0xFF for byte in data[len(data) // 4 :][:8])
            + data[len(data) // 4 + 8 :]
        )

    rig.fresh()
    for name in {file.table: file.name for file in rig.archive.catalogue().files}.values():
        yield partial(case, name, lambda data: data[: len(data) // 2])
        yield partial(case, name, flipped)
