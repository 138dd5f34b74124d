"""The truth plays editor: what decisions from the review queue gain, against as many at random."""

import numpy as np

from benchmarks import report
from benchmarks.yahoo_parts import Yahoo
from storage import decisions, names
from storage.archive import Archive
from storage.desk import queue
from tasks.desk.entries import Entries
from tasks.learning import register
from tasks.naming.job import make_run
from tasks.runner import Runner

DECISIONS, SITTING, DRAWS = 200, 40, 3


def answer(yahoo: Yahoo, archive: Archive, face_ids: list[str]) -> None:
    """A face that the truth does not name is none of its photo's names."""
    entries, made = Entries(archive, face_ids), []
    for face in map(entries.face, face_ids):
        name = yahoo.true_name.get(face.face_id)
        made.append(entries.name(face, entries.meant(face, name)) if name else decisions.Nobody(face))
    decisions.record(archive, made, "truth")


def gains(yahoo: Yahoo, archive: Archive, seed: int | None) -> np.ndarray:
    """In F1, at once and after naming again. With a `seed`, the queue is shuffled."""

    def f1(*, rename: bool) -> float:
        if rename:
            make_run(archive, register.recipe(archive), Runner(), relearn=False)
        return yahoo.figures(names.standing(archive, 0))["f1"]

    before = f1(rename=True)
    for sitting in range(DECISIONS // SITTING):
        face_ids = [proposal.face_id for proposal in queue.heads(archive, 10**6)]
        if seed is not None:
            np.random.default_rng([seed, sitting]).shuffle(face_ids)
        answer(yahoo, archive, face_ids[:SITTING])
    return np.array([f1(rename=False), f1(rename=True)]) - before


def measure(yahoo: Yahoo) -> None:
    queue, *random = (gains(yahoo, archive, seed) for seed in (None, *range(DRAWS)) for archive in yahoo.part())
    mean = np.mean(random, axis=0)
    rows = {"From the queue": queue, f"At random, mean of {DRAWS}": mean, "Ratio": queue / mean}
    report.table(
        [f"F1 gained by {DECISIONS} decisions", "At once", "After a rerun"],
        ([label, *(f"{value:.4f}" for value in row)] for label, row in rows.items()),
    )
