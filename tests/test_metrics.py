"""Properties that every metric of `gmsl` has."""

import tracemalloc

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import roc_auc_score

import gmsl
from gmsl.base import Mahalanobis

FROM_PAIRS = [
    gmsl.LDML(),
    gmsl.LDML(4),
    gmsl.LDML(structure="diagonal"),
    gmsl.LDML(structure="block", block_size=5),
    gmsl.MildML(4),
    gmsl.GMSL(),
    gmsl.GMSL(svm=False),
    gmsl.GMSL([2], gamma=60),
    gmsl.GMSL(whitening=gmsl.Whitening()),
    gmsl.Fusion([gmsl.Euclidean(), gmsl.LDML(4)]),
]
FROM_IDENTITIES = [gmsl.FisherLDA(4), gmsl.LMNN(), gmsl.MkNN(20, metric=gmsl.FisherLDA(4))]
BASELINES = [gmsl.Euclidean(), gmsl.Euclidean(6)]


def people(seed):
    """Four dimensions tell people apart, and eight louder ones are noise."""
    rng = np.random.default_rng(seed)
    labels = np.arange(60).repeat(6)
    x = np.hstack([rng.normal(size=(60, 4))[labels] + rng.normal(0, 0.25, (360, 4)), rng.normal(0, 1.5, (360, 8))])
    same = np.column_stack([np.arange(360), np.arange(360) // 6 * 6 + (np.arange(360) + 1) % 6])
    index = rng.permutation(np.vstack([same, rng.integers(360, size=(360, 2))]))
    return x, labels, index, np.where(labels[index[:, 0]] == labels[index[:, 1]], 1, -1)


X, LABELS, INDEX, Y = people(0)
OTHERS, _, OTHER_INDEX, OTHER_Y = people(1)
UNSEEN = OTHERS[OTHER_INDEX]
FITTED = {}


def fitted(learner):
    if repr(learner) not in FITTED:
        FITTED[repr(learner)] = fitted_anew(learner)
    return FITTED[repr(learner)]


def fitted_anew(learner):
    by_identity = isinstance(learner, gmsl.FisherLDA | gmsl.LMNN | gmsl.MkNN)
    return clone(learner).fit(X, LABELS) if by_identity else clone(learner).fit(X[INDEX], Y)


@pytest.mark.parametrize("learner", FROM_PAIRS + FROM_IDENTITIES + BASELINES, ids=repr)
def test_scores_are_finite_symmetric_and_repeatable(learner):
    scores = fitted(learner).pair_score(UNSEEN)
    assert np.isfinite(scores).all()
    np.testing.assert_allclose(fitted_anew(learner).pair_score(UNSEEN[:, ::-1]), scores, atol=1e-8)


@pytest.mark.parametrize("learner", FROM_PAIRS + FROM_IDENTITIES, ids=repr)
def test_learning_beats_the_euclidean_distance_on_unseen_people(learner):
    metric, plain = fitted(learner), fitted(gmsl.Euclidean())
    assert roc_auc_score(OTHER_Y, metric.pair_score(UNSEEN)) > roc_auc_score(OTHER_Y, plain.pair_score(UNSEEN)) + 0.1
    assert metric.score(UNSEEN, OTHER_Y) > 0.8


@pytest.mark.parametrize("learner", [m for m in FROM_PAIRS + FROM_IDENTITIES if isinstance(m, Mahalanobis)], ids=repr)
def test_a_projection_gives_the_metric(learner):
    metric = fitted(learner)
    change = UNSEEN[:, 0] - UNSEEN[:, 1]
    squared = metric.pair_distance(UNSEEN) ** 2
    np.testing.assert_allclose((metric.transform(change) ** 2).sum(1), squared, atol=1e-8)
    np.testing.assert_allclose(np.vecdot(change @ metric.get_mahalanobis_matrix(), change), squared, atol=1e-8)


@pytest.mark.parametrize("learner", [gmsl.LDML(structure="diagonal"), gmsl.GMSL(), gmsl.Euclidean()], ids=repr)
def test_row_numbers_serve_as_pairs(learner):
    by_rows = clone(learner).set_params(preprocessor=X).fit(INDEX, Y)
    assert np.mean(by_rows.predict(INDEX) == fitted(learner).predict(X[INDEX])) > 0.99


@pytest.mark.parametrize("learner", [gmsl.LDML(), gmsl.GMSL(), gmsl.Euclidean()], ids=repr)
def test_misuse_is_explained(learner):
    with pytest.raises(NotFittedError):
        clone(learner).pair_score(UNSEEN)
    with pytest.raises(ValueError, match="some of both"):
        clone(learner).fit(X[INDEX], Y.clip(0))
    with pytest.raises(ValueError, match="preprocessor"):
        clone(learner).fit(INDEX, Y)
    with pytest.raises(ValueError, match="the fit had 12"):
        fitted(learner).pair_score(UNSEEN[..., :5])


def test_ldml_keeps_its_structure():
    diagonal, block, low = (fitted(learner).get_mahalanobis_matrix() for learner in np.take(FROM_PAIRS, [2, 3, 1]))
    assert np.count_nonzero(diagonal) == 12
    assert block[:5, :5].all() and not block[:5, 5:].any()
    assert np.linalg.matrix_rank(low) == 4


def test_mildml_learns_from_bags_in_which_most_pairs_are_strangers():
    strangers = np.random.default_rng(0).integers(len(X), size=(3, len(INDEX), 2))
    index, y, groups = np.vstack([*strangers, INDEX]), np.tile(Y, 4), np.tile(np.arange(len(Y)), 4)
    bags, flat = gmsl.MildML(4).fit(X[index], y, groups), gmsl.LDML(4).fit(X[index], y)
    assert bags.score(UNSEEN, OTHER_Y) > max(flat.score(UNSEEN, OTHER_Y), 0.8)


def test_mknn_counts_shared_neighbours_and_fuses_with_ldml():
    line = np.array([[0.0], [1], [2], [10], [11], [12]])
    mknn = gmsl.MkNN(3).fit(line, ["a", "a", "b", "b", "c", "c"])
    np.testing.assert_allclose(mknn.pair_score([[[0], [1]], [[0], [12]]]), [5 / 9, 1 / 9])
    fused = gmsl.Fusion([gmsl.LDML(4), FrozenEstimator(fitted(FROM_IDENTITIES[2]))]).fit(X[INDEX], Y)
    assert fused.score(UNSEEN, OTHER_Y) > 0.9


def test_whitening_makes_one_persons_differences_spherical():
    white = gmsl.Whitening(shrinkage=0, unit_length=False).fit(X[INDEX], Y).transform(X[INDEX[Y > 0]])
    variances = np.linalg.eigvalsh(np.cov((white[:, 0] - white[:, 1]).T))
    assert variances.max() / variances.min() < 2  # from 36
    np.testing.assert_allclose(np.linalg.norm(gmsl.Whitening(5).fit(X[INDEX], Y).transform(X), axis=1), 1)


def test_the_swarm_sums_to_the_joint_score():
    metric = fitted(gmsl.GMSL())
    np.testing.assert_allclose(metric.swarm(UNSEEN).sum(1), metric.pair_score(UNSEEN), atol=1e-8)
    assert metric.weights_.sum() == pytest.approx(1)


def test_the_papers_literal_gmsl_is_not_symmetric():
    metric = fitted(gmsl.GMSL(gamma=100, weight_rounds=10, offset=False, symmetric=False, inner_folds=0))
    assert not np.allclose(metric.pair_score(UNSEEN), metric.pair_score(UNSEEN[:, ::-1]))


def test_gmsl_never_forms_the_matrix_of_pairs():
    index, y = np.tile(INDEX, (140, 1)), np.tile(Y, 140)
    tracemalloc.start()
    gmsl.GMSL(svm=False, max_iter=3, preprocessor=X).fit(index, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(y) > 100_000 and peak < 50 * 2**20


def test_gmsl_finds_its_threshold_when_every_pair_is_inside_the_margin():
    y = np.tile([1, -1], 100)
    distances = np.where(y > 0, 0.1, 0.3)
    distances[1] = 1.2  # one far stranger draws the middle of the hinge's offsets past all the others
    pairs = np.column_stack([np.zeros(len(y)), distances])[:, :, None]
    assert gmsl.GMSL([1], gamma=1e6, svm=False).fit(pairs, y).score(pairs, y) == 1
