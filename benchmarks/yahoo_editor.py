"""The truth plays editor: what decisions from the review queue gain, against as many at random."""

import shutil
import tempfile

import numpy as np

from benchmarks import report
from storage.archive import Archive, Row
from tasks.desk import lists, log
from tasks.desk.entries import Entries
from tasks.faces.geometry import boxes_of, same_faces
from tasks.naming import evaluate, runs
from tasks.naming.name import name_archive

DECISIONS, SITTING, DRAWS = 200, 10, 5
Truth = dict[str, list[Row]]


def answer(archive: Archive, items: list[Row], truth: Truth) -> None:
    """A face that the truth does not name is none of its photo's names."""
    ids = [item["face_id"] for item in items]
    entries, made = Entries(archive.rows, ids), []
    for face in archive.rows("FROM faces WHERE list_contains(?, face_id)", ids):
        true = truth.get(face["photo_id"], [])
        match = same_faces(boxes_of([face]), boxes_of(true))
        name = true[match[0]]["name"] if match else ""
        made.append(entries.face("name" if name else "nobody", face["face_id"], name))
    log.record(archive, made, "truth")


def f1(archive: Archive, truth: Truth) -> float:
    return evaluate.score_names(archive.rows("FROM named_faces"), truth).figures()["f1"]


def gains(original: Archive, truth: Truth, metric_id: str, seed: int | None) -> list[float]:
    """In F1, at once and after naming again. With a `seed`, the queue is shuffled."""
    with tempfile.TemporaryDirectory() as scratch:
        archive = Archive(shutil.copytree(original.folder, f"{scratch}/archive"))
        before = f1(archive, truth)
        for sitting in range(DECISIONS // SITTING):
            items = lists.queue(archive.rows, 0, 10**6)
            if seed is not None:
                np.random.default_rng([seed, sitting]).shuffle(items)
            answer(archive, items[:SITTING], truth)
        at_once = f1(archive, truth)
        name_archive(archive, runs.Settings(), metric_id, nightly=False)
        return [at_once - before, f1(archive, truth) - before]


def measure(archive: Archive, truth: Truth, metric_id: str) -> None:
    queue = np.array(gains(archive, truth, metric_id, None))
    random = np.mean([gains(archive, truth, metric_id, seed) for seed in range(DRAWS)], axis=0)
    rows = {"From the queue": queue, f"At random, mean of {DRAWS}": random, "Ratio": queue / random}
    report.table(
        [f"F1 gained by {DECISIONS} decisions", "At once", "After a rerun"],
        ([label, *(f"{value:.4f}" for value in row)] for label, row in rows.items()),
    )
