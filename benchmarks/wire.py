"""Naming and face features on today's agency photos. Every figure is of the second half, unless it says otherwise."""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
from scipy.stats import spearmanr

import cutline
from benchmarks import report
from benchmarks.labelled import SETUPS, Named, Wire
from gmsl.base import accepted_share
from gmsl.naming.lineups import is_lineup
from storage.disk.features import DEEP
from storage.ids import words
from storage.subjects import runs
from storage.subjects.faces import Box
from storage.subjects.names import NamedFace
from tasks.choices import AUTO
from tasks.learning.metric import Metric
from tasks.naming.job import learn_kind
from tasks.runner import Runner

SIZES = {"Under 32 px": range(32), "32 to 63 px": range(32, 64), "64 px and more": range(64, 10**6)}
CROWDS = {"0 or 1 face": range(2), "2 or 3 faces": range(2, 4), "4 faces and more": range(4, 10**6)}
COLUMNS = ["True faces", "Right", "Wrong", "Precision", "Recall"]


def counts(
    wire: Wire, names: list[NamedFace], half: int = 1, counted: Callable[[str, Box], bool] = lambda *_: True
) -> list[object]:
    """`counted` chooses faces, by their photo's id and their box."""
    photos = set(wire.halves[half])
    true = sum(counted(photo_id, face) for photo_id in photos for face in wire.truth[photo_id])
    chosen = [name for name in names if name.photo_id in photos and counted(name.photo_id, name)]
    verdicts = [wire.is_right(name.photo_id, name.face_id, name.mention) for name in chosen]
    right, wrong = verdicts.count(True), verdicts.count(False)
    return [true, right, wrong, right / max(right + wrong, 1), right / true]


def breakdown(wire: Wire, names: list[NamedFace]) -> Iterator[list[object]]:
    yield ["First half, which was tuned on", *counts(wire, names, half=0)]
    yield ["Second half", *counts(wire, names)]
    for label, heights in SIZES.items():
        yield [label, *counts(wire, names, counted=lambda _, box, heights=heights: box.h in heights)]
    for label, crowd in CROWDS.items():
        yield [label, *counts(wire, names, counted=lambda photo, _, crowd=crowd: len(wire.faces[photo]) in crowd)]


def in_lineups(wire: Wire, names: list[NamedFace]) -> list[object]:
    """Over all the photos, since few are line-ups: how many listed people are named, and what the labels make of it."""
    listed = set()
    for file in wire.batch.deliveries:
        placed = [mention for mention in file.mentions if mention.place]
        if is_lineup(np.array([mention.place for mention in placed])):
            listed |= {(file.photo_id, mention.mention) for mention in placed}
    given = [name for name in names if (name.photo_id, name.mention) in listed]
    verdicts = [wire.is_right(name.photo_id, name.face_id, name.mention) for name in given]
    return [len(listed), len(given) / len(listed), verdicts.count(True), verdicts.count(False)]


def accepted_pairs(wire: Wire, kind: str) -> float:
    """Of same-person pairs at one false pair in 1,000, among photos with one face and one pictured name.

    It needs no labels, so it takes all the photos. The metric is learned on one half of them and tested on the other.
    Two names that share a word may be one person's, and such a pair counts as neither.
    """
    learned_on = {photo_id for photo_id in wire.photo_ids if int(photo_id, 16) % 2 == 0}
    with wire.part(learned_on) as archive:
        metric = Metric.load(archive, learn_kind(archive, kind, DEEP, {}, Runner()))
    alone = {}
    for file in wire.batch.deliveries:
        pictured = [mention for mention in file.mentions if (mention.pictured or 1) >= 0.5]
        if file.photo_id not in learned_on and len(wire.faces[file.photo_id]) == len(pictured) == 1:
            alone[wire.faces[file.photo_id][0].face_id] = set(words(pictured[0].mention))
    names, (a, b) = list(alone.values()), np.triu_indices(len(alone), 1)
    scores = metric.pair_scores(np.array([wire.batch.deep[face_id] for face_id in alone]))[a, b]
    same = np.array([names[i] == names[j] for i, j in zip(a, b, strict=True)])
    different = np.array([names[i].isdisjoint(names[j]) for i, j in zip(a, b, strict=True)])
    return accepted_share(scores[same], scores[different], 0.001)


def ranking(wire: Wire) -> None:
    """Whether `cutline compare` ranks runs as the labels do. Both halves judge, since nothing is tuned here."""
    with wire.part() as archive:
        opened, made = cutline.open_archive(archive.folder), {}
        metric_ids = [opened.learn(kind) for kind in ("euclidean", "gmsl")]
        for metric_id, method, priors in product(metric_ids, ("em", "hungarian"), (True, False)):
            made[opened.name(metric_id, method=method, priors=priors)] = metric_id, method, "yes" if priors else "no"
        true = {run_id: wire.figures(runs.names(archive, run_id)) for run_id in made}
        score = {row["run_id"]: row["score"] for row in opened.compare(*made)}
    rows = ([*made[run], *list(true[run].values())[:3], score[run]] for run in made)
    report.table(["Metric", "Method", "Priors", "Precision", "Recall", "F1", "`compare`"], rows)
    agreement = spearmanr([true[run]["f1"] for run in made], [score[run] for run in made]).statistic
    report.table(["Spearman's correlation of F1 and `compare`"], [[float(agreement)]])


def main() -> None:
    data = report.data_folder(__doc__)
    wires = {setup: Wire(data, setup) for setup in SETUPS}
    names = {setup: Named(wire.archive).names() for setup, wire in wires.items()}
    report.table(["", *COLUMNS], breakdown(wires["default"], names["default"]))
    report.table(["People in line-ups", "Named", "Right", "Wrong"], [in_lineups(wires["default"], names["default"])])
    rows = ([setup, *counts(wire, names[setup])[3:], *wire.in_small_archives(50)] for setup, wire in wires.items())
    report.table(["Models", "Precision", "Recall", "Precision in 50 photos", "Recall in 50 photos"], rows)
    kinds = "euclidean", "ldml", "gmsl", AUTO
    rows = ([setup, *(accepted_pairs(wires[setup], kind) for kind in kinds)] for setup in ("default", "dlib"))
    report.table(["Pairs accepted", *kinds], rows)
    ranking(wires["default"])


if __name__ == "__main__":
    main()
