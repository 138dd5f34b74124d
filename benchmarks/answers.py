"""The truth plays editor: how many other faces its answers fix and spoil, and what the review queue's order gains."""

from collections.abc import Iterator

import numpy as np

from benchmarks import report
from benchmarks.labelled import Labelled, Wire, Yahoo
from storage.archive import Archive
from storage.desk import queue
from storage.subjects import decisions, names
from tasks.desk.entries import DecisionBuilder
from tasks.naming.job import make_nightly_run, make_run
from tasks.naming.settings import resolve_settings
from tasks.runner import Runner

DECISIONS, SITTING, DRAWS = 200, 40, 3


def answer(labelled: Labelled, archive: Archive, face_ids: list[str]) -> None:
    """A face that the truth does not name is none of its photo's names."""
    entries, made = DecisionBuilder(archive, face_ids), []
    for face in map(entries.face, face_ids):
        name = labelled.true_name.get(face.face_id)
        made.append(entries.name(face, entries.meant(face, name)) if name else decisions.Nobody(face))
    decisions.record(archive, made, "truth")


def queued_faces(archive: Archive) -> list[str]:
    """Each photo's most doubtful face, in the queue's order."""
    doubts = """SELECT photo_id, arg_max(face_id, doubt) FROM (
        SELECT photo_id, face_id, 1 - confidence AS doubt FROM named_faces WHERE origin = 'run'
        UNION ALL SELECT photo_id, face_id, confidence FROM suggested_names
    ) GROUP BY 1"""
    first = dict(zip(*archive.table(doubts).to_pydict().values(), strict=True))
    return [first[photo_id] for photo_id in queue.next_photos(archive, 10**6) if photo_id in first]


def verdicts(labelled: Labelled, archive: Archive) -> dict[str, int]:
    """For each named face: 1 if its name is right, -1 if it is wrong, and 0 if the truth cannot tell."""
    worth = {True: 1, False: -1, None: 0}
    return {n.face_id: worth[labelled.is_right(n.photo_id, n.face_id, n.mention)] for n in names.current(archive, 0)}


def fixed_and_spoiled(labelled: Labelled, count: int, seed: int | None) -> np.ndarray:
    """Of the other faces, after `count` answers and a full run. The answers are on the queue's first faces.

    With a `seed`, they are on faces drawn at random. Either way, only faces that the truth lists are answered.
    """
    with labelled.part() as archive:
        make_nightly_run(archive, Runner())
        before = verdicts(labelled, archive)
        asked = [face_id for face_id in queued_faces(archive) if face_id in labelled.true_name]
        answered = (asked if seed is None else np.random.default_rng(seed).permutation(asked).tolist())[:count]
        answer(labelled, archive, answered)
        make_nightly_run(archive, Runner(), full=True)
        after = verdicts(labelled, archive)
    changes = np.array([after.get(face, 0) - before.get(face, 0) for face in {*before, *after} - set(answered)])
    return np.array([np.sum(changes > 0), np.sum(changes < 0)])


def spread(label: str, labelled: Labelled, count: int) -> Iterator[tuple[object, ...]]:
    for order, seeds in {"the queue's first": [None], f"random, {DRAWS} draws summed": range(DRAWS)}.items():
        fixed, spoiled = sum(fixed_and_spoiled(labelled, count, seed) for seed in seeds).tolist()
        yield label, f"{count:,}, {order}", fixed, spoiled, f"{fixed / max(spoiled, 1):.1f}"


def gains(yahoo: Yahoo, seed: int | None) -> np.ndarray:
    """In F1, at once and after naming again. With a `seed`, the queue is shuffled."""

    def f1(*, rename: bool) -> float:
        if rename:
            make_run(archive, resolve_settings(archive), Runner(), relearn=False)
        return yahoo.figures(names.current(archive, 0))["f1"]

    with yahoo.part() as archive:
        before = f1(rename=True)
        for sitting in range(DECISIONS // SITTING):
            face_ids = queued_faces(archive)
            if seed is not None:
                np.random.default_rng([seed, sitting]).shuffle(face_ids)
            answer(yahoo, archive, face_ids[:SITTING])
        return np.array([f1(rename=False), f1(rename=True)]) - before


def main() -> None:
    data = report.data_folder(__doc__)
    yahoo, wire = Yahoo(data), Wire(data)
    rows = [*spread("Wire", wire, 100), *spread("Yahoo", yahoo, 1000)]
    report.table(["Photos", "Answers", "Other faces fixed", "Spoiled", "Ratio"], rows)
    in_order, *shuffled = (gains(yahoo, seed) for seed in (None, *range(DRAWS)))
    gained = {"From the queue": in_order, f"At random, mean of {DRAWS}": np.mean(shuffled, axis=0)}
    report.table(
        [f"F1 gained by {DECISIONS} decisions", "At once", "After a rerun"],
        ([label, *(f"{value:.4f}" for value in row)] for label, row in gained.items()),
    )


if __name__ == "__main__":
    main()
