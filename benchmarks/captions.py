"""The caption reader, cross-validated on labelled captions; and its time and memory."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache

import numpy as np
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import TfidfVectorizer
from threadpoolctl import threadpool_limits

from benchmarks import caption_sets, report
from storage.disk.features import Models
from tasks.captions import reader, reader_version
from tasks.captions.cues import Cues
from tasks.captions.encoder import Encoder
from tasks.captions.fit import encoded, fit_heads
from tasks.captions.labels import Label, Labelled
from tasks.captions.people import CaptionPerson
from tasks.faces import embedders
from tasks.faces.feature_sets import SFACE

FOLDS = 4
ALIKE = 0.5  # the cosine of two captions' letter 4-grams, from which they share a fold


def key(name: str) -> str:
    return re.sub(r"^(prince|princess|queen|king|pope) |[.,\s]", "", name.casefold()).replace("’", "'")


def figures(labels: Sequence[Sequence[Label]], readings: Sequence[Sequence[CaptionPerson]]) -> list[float]:
    count: Counter[object] = Counter()
    for labelled, read in zip(labels, readings, strict=True):
        true, found = {key(p.name): p for p in labelled}, {key(p.name): p for p in read}
        count["names"] += len(true) + len(found)
        count["places"] += sum(p.place is not None for p in true.values()) + sum(p.place is not None for p in read)
        for t, f in ((true[name], found[name]) for name in true.keys() & found.keys()):
            count["right names"] += 1
            count["right places"] += t.place is not None and t.place == f.place
            count[t.pictured, f.pictured >= 0.5] += 1
    recalls = [count[shown, shown] / max(count[shown, True] + count[shown, False], 1) for shown in (True, False)]
    return [2 * count["right names"] / count["names"], 2 * count["right places"] / count["places"], sum(recalls) / 2]


def held_out(captions: list[Labelled]) -> list[list[CaptionPerson]]:
    """Each caption as read by heads that saw neither it nor its like. Cutline's own captions only ever teach."""
    everything = captions + caption_sets.written()
    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 4)).fit_transform([c.caption for c in everything])
    group = connected_components(grams @ grams.T > ALIKE)[1]
    fold = np.random.default_rng(0).permutation(group.max() + 1)[group] % FOLDS
    fold[~np.isin(group, group[: len(captions)])] = -1
    remembered, cues, readings = cache(Encoder()), Cues(reader_version.places()), {}

    def encode(words: list[str]) -> np.ndarray:
        return remembered(tuple(words))

    for held in range(FOLDS):
        with_confident_names = [caption for caption, own in zip(everything, fold, strict=True) if own != held]
        heads = fit_heads(
            [encoded(c.caption, encode) for c in with_confident_names],
            [c.people for c in with_confident_names],
            cues,
            None,
        )
        read = reader.LearnedReader(encode, heads, cues)
        readings |= {n: read(captions[n].caption) for n in np.flatnonzero(fold[: len(captions)] == held).tolist()}
    return [readings[n] for n in range(len(captions))]


def costs(texts: list[str]) -> tuple[float, float]:
    """Milliseconds for a face and for a caption, on one core. With no texts, the reader is not loaded."""
    embedder, chips = embedders.load(Models("yunet", SFACE)), [np.zeros((112, 112, 3), np.uint8)] * 160
    read = reader.load(datetime.now(UTC)) if texts else str
    with threadpool_limits(1):
        face = report.seconds(lambda: embedder(chips), repeats=3) / len(chips)
        return 1000 * face, 1000 * report.seconds(lambda: list(map(read, texts))) / max(len(texts), 1)


def main() -> None:
    sets = caption_sets.real(report.data_folder(__doc__) / "captions")
    captions = [caption for some in sets.values() for caption in some]
    (face, caption), peak = report.alone(costs, [c.caption for c in captions[::4]])
    added = peak - report.alone(costs, [])[1]
    report.table(
        ["Face, ms", "Caption, ms", "At 6 ms a face", "Added, GB"], [(face, caption, 6 * caption / face, added)]
    )
    of_set = np.repeat(list(sets), [len(some) for some in sets.values()])
    groups = {name: of_set == name for name in sets} | {"other languages": np.char.find(of_set, "_") == 2}
    plain = reader.PlainReader()
    for label, readings in (("Learned", held_out(captions)), ("Plain", [plain(c.caption) for c in captions])):
        rows = [
            (
                name,
                *figures([captions[n].people for n in np.flatnonzero(own)], [readings[n] for n in np.flatnonzero(own)]),
            )
            for name, own in groups.items()
        ]
        report.table([label, "Name F1", "Place F1", "Pictured, balanced accuracy"], rows)


if __name__ == "__main__":
    main()
