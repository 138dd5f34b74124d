"""Learning each kind of metric from an archive."""

import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

import gmsl
from gmsl.base import Pairs, best_threshold
from gmsl.euclidean import principal_axes
from storage.archive import Archive
from storage.vectors import read_vectors
from tasks.learning.metric import Metric, save
from tasks.learning.pairs import TrainingPairs, training_pairs

log = logging.getLogger("cutline")
ENOUGH_PAIRS = 300  # of one person
SAMPLE = 4000  # faces, for principal axes
RANK = 64
ALPHA, GAMMA = 1000, 3000  # firm pulls towards the start, since some pairs from captions are wrong
DLIB_THRESHOLD = -(0.6**2)  # the distance that its ResNet was trained to


def learn_metric(archive: Archive, kind: str, features: str) -> str:
    """Learn and store a metric, and give its id."""
    pairs = training_pairs(archive, ambiguous=kind == "mildml")
    x, known = _vectors(archive, features, pairs.face_ids)
    pairs = pairs.among(known)
    same, note, used = pairs.count(1), None, pairs.face_ids
    enough = min(same, pairs.count(-1)) >= ENOUGH_PAIRS
    if kind in LEARNERS and enough:
        metric = LEARNERS[kind](x, pairs)
    else:
        if kind in LEARNERS:
            note = (
                f"Too few pairs to learn {kind} ({same} of one person, and it needs {ENOUGH_PAIRS}): "
                f"using the Euclidean distance."
            )
            log.warning(note)
        sample = archive.values(f"SELECT face_id FROM _stored_{features} ORDER BY face_id LIMIT {SAMPLE}")
        metric = _unsupervised(_vectors(archive, features, sample)[0], RANK if kind == "pca" else None)
        used = sorted({*used, *sample})
        if features == "deep" and archive.setting("models", {}).get("embedder") == "dlib" and not enough:
            metric = replace(metric, threshold=np.array(DLIB_THRESHOLD))
        elif enough:
            metric = _calibrated(metric, x, pairs)
    return save(
        archive, metric, {"kind": kind, "features": features, "pairs": same, "note": note, "learned_from": used}
    )


def _vectors(archive: Archive, features: str, face_ids: list[str]) -> tuple[np.ndarray, np.ndarray]:
    x, known = np.zeros((len(face_ids), 0), np.float32), np.zeros(len(face_ids), bool)
    for rows, vectors in read_vectors(archive, features, pa.array(face_ids, pa.string())):
        if not x.size:
            x = np.zeros((len(face_ids), vectors.shape[1]), np.float32)
        x[rows], known[rows] = vectors, True
    return x, known


def _unsupervised(x: np.ndarray, rank: int | None) -> Metric:
    """Without pairs to say better, one person's faces are taken to be half as far apart as any two."""
    if len(x) < 2:
        return Metric(np.array(-1.0))
    # Where it is cheap, even the Euclidean distance is turned to the principal axes: `em` needs uncorrelated ones.
    turn = len(x) >= 4 * RANK if rank else x.shape[1] <= min(512, len(x) // 2)
    if not turn:
        return Metric(np.array(-x.var(0).sum()), mean=x.mean(0))
    axes = principal_axes(x, rank or x.shape[1])
    # dlib's 128 features span only some 75 dimensions, and `em` would take the rounding in the rest for evidence.
    variance = (x @ axes.T).var(0)
    kept = variance >= variance.mean() / 100
    return Metric(np.array(-variance.sum()), mean=x.mean(0), projection=axes[kept])


def _calibrated(metric: Metric, x: np.ndarray, pairs: TrainingPairs) -> Metric:
    scores = -Pairs(metric.apply(x)[0], pairs.index).squared_distances()
    return replace(metric, threshold=np.array(best_threshold(scores, pairs.y)))


def _whitening(x: np.ndarray, pairs: TrainingPairs) -> gmsl.Whitening:
    single = np.bincount(pairs.groups)[pairs.groups] == 1
    rows = single if min(np.sum(single & (pairs.y > 0)), np.sum(single & (pairs.y < 0))) else slice(None)
    # More dimensions than the faces can pin down would whiten noise.
    size = int(np.clip(len(np.unique(pairs.index[rows][pairs.y[rows] > 0])) // 5, 16, 300))
    return gmsl.Whitening(size, preprocessor=x).fit(pairs.index[rows], pairs.y[rows])


def _ldml(x: np.ndarray, pairs: TrainingPairs) -> Metric:
    """MildML, which is LDML where every bag holds one face."""
    whitening = _whitening(x, pairs)
    u = whitening.transform(x)
    ldml = gmsl.MildML(RANK, alpha=ALPHA, preprocessor=u).fit(pairs.index, pairs.y, pairs.groups)
    # Turned to its principal axes, which changes no distance: `em` needs uncorrelated ones.
    projection = principal_axes(ldml.transform(u), RANK) @ ldml.components_
    return Metric(np.array(-ldml.bias_), whitening.mean_, whitening.components_, projection)


def _gmsl(x: np.ndarray, pairs: TrainingPairs) -> Metric:
    whitening = _whitening(x, pairs)
    swarm = gmsl.GMSL(gamma=GAMMA, svm=False, preprocessor=whitening.transform(x)).fit(pairs.index, pairs.y)
    D, S = swarm.joint_form()
    values, axes = (part[..., ::-1] for part in np.linalg.eigh(D + S / 2))
    projection = (axes * np.sqrt(np.abs(values))).T
    return Metric(np.array(swarm.threshold_), whitening.mean_, whitening.components_, projection, np.sign(values), D)


LEARNERS: dict[str, Callable[[np.ndarray, TrainingPairs], Metric]] = {"ldml": _ldml, "mildml": _ldml, "gmsl": _gmsl}
