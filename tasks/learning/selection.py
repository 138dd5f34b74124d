"""Choosing the default metric: the kind that does best on pairs of faces that it did not learn from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from gmsl.base import accepted_share
from tasks.learning.metric import Metric
from tasks.learning.training_data import NotEnoughData, TrainingData

COSINE = "euclidean"  # which is the cosine, on deep features
CANDIDATES: dict[str, dict[str, str]] = {COSINE: {}, "ldml": {"n_components": "128"}, "gmsl": {}}
HELD_OUT_SHARE, MAX_HELD_OUT = 0.3, 1500  # of the faces whose person is known
MIN_TEST_PAIRS = 200  # of same-person pairs, and of different-person pairs
MIN_FACES = 97  # fewer faces cannot give that many test pairs, so no trial is made
MIN_GAIN = 0.01  # over the cosine, which needs no learning and so wins a tie


@dataclass(frozen=True)
class Selection:
    kind: str
    note: str  # why this kind was chosen


def select_kind(data: TrainingData, learn: Callable[[TrainingData, str, Mapping[str, str]], Metric]) -> Selection:
    try:
        accepted, false_rate = _trial(data, learn)
    except NotEnoughData as shortage:
        return Selection(COSINE, f"Faces are compared by their cosine: it is too early to learn a metric ({shortage}).")
    winner = max(accepted, key=lambda kind: accepted[kind] + MIN_GAIN * (kind == COSINE))
    label = {kind: "the cosine" if kind == COSINE else kind.upper() for kind in accepted}
    others = " and ".join(f"{share:.1%} for {label[kind]}" for kind, share in accepted.items() if kind != winner)
    return Selection(
        winner,
        f"Faces are compared by {label[winner]}. On held-out faces it accepts {accepted[winner]:.1%} of same-person "
        f"pairs at one false pair in {1 / false_rate:,.0f}, against {others}.",
    )


def _trial(
    data: TrainingData, learn: Callable[[TrainingData, str, Mapping[str, str]], Metric]
) -> tuple[dict[str, float], float]:
    """Return the share of held-out same-person pairs that each candidate accepts, and the false-accept rate at which it
    was measured.
    """
    if (faces := len(data.sample())) < MIN_FACES:
        raise NotEnoughData(f"{faces} faces, and it needs {MIN_FACES}")
    pairs = data.pairs()
    known = np.random.default_rng(0).permutation(np.flatnonzero(pairs.person >= 0))
    held_out = known[: min(int(HELD_OUT_SHARE * len(known)), MAX_HELD_OUT)]
    a, b = np.triu_indices(len(held_out), 1)
    person, surname = pairs.person[held_out], pairs.surname[held_out]
    same, different = person[a] == person[b], surname[a] != surname[b]
    if min(same.sum(), different.sum()) < MIN_TEST_PAIRS:
        raise NotEnoughData(f"fewer than {MIN_TEST_PAIRS} pairs to test it on")
    # One person under two unlike names looks like a false pair, and a few of those must not set the threshold.
    false_rate = max(0.001, 30 / different.sum())
    training, accepted = data.without([pairs.face_ids[row] for row in held_out]), {}
    for kind, settings in CANDIDATES.items():
        scores = learn(training, kind, settings).pair_scores(pairs.x[held_out])[a, b]
        accepted[kind] = accepted_share(scores[same], scores[different], false_rate)
    return accepted, false_rate
