"""Each optimiser against something independent: finite differences, a general solver, brute force."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import approx_fprime, minimize

import gmsl
from gmsl import ldml, lmnn, tagprop
from gmsl.base import Pairs
from gmsl.naming import graph as graphs
from gmsl.naming.appearance import Embedded, Similarities, compare
from gmsl.naming.graph import Graph

RNG = np.random.default_rng(0)
X, INDEX, Y = RNG.normal(size=(30, 6)), RNG.integers(30, size=(40, 2)), np.tile([1.0, 1, -1, -1], 10)


def assert_gradient(loss, point):
    numeric = approx_fprime(point, lambda p: loss(p)[0], 1e-7)
    np.testing.assert_allclose(loss(point)[1], numeric, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("groups", [None, np.arange(40) // 2])
@pytest.mark.parametrize("start", [np.eye(6)[None, :3], np.tile(np.eye(4), (2, 1, 1)), np.ones((6, 1, 1))])
def test_ldmls_gradient(start, groups):
    loss = ldml.Likelihood(Pairs(X, INDEX), Y, groups, start, alpha=2)
    assert_gradient(loss, np.random.default_rng(1).normal(0, 0.2, len(loss.start)))


def test_lmnns_gradient():
    labels = np.arange(30) % 4
    targets = lmnn.target_neighbours(X, labels, 2)
    assert_gradient(lambda flat: lmnn.loss(flat, X, labels, targets, 0.4), np.random.default_rng(1).normal(size=18))


@pytest.mark.parametrize(("weights", "size"), [("rank", 5), ("learned", 3)])
def test_tagprops_gradient(weights, size):
    rng = np.random.default_rng(1)
    words = sparse.csr_array((rng.random((30, 7)) < 0.4).astype(float))
    loss = tagprop.Likelihood(words, rng.integers(30, size=(30, 5)), rng.random((30, 5, 3)), weights)
    assert_gradient(loss, rng.random(size))


def test_ldml_recovers_the_metric_that_drew_its_labels():
    rng, true = np.random.default_rng(2), np.diag([2.0, 0.5, 0])
    pairs = rng.normal(size=(20_000, 2, 3))
    change = pairs[:, 0] - pairs[:, 1]
    y = np.where(rng.logistic(size=len(pairs)) < 3 - np.vecdot(change @ true, change), 1, -1)
    metric = gmsl.LDML(alpha=0).fit(pairs, y)
    np.testing.assert_allclose(metric.get_mahalanobis_matrix(), true, atol=0.1)
    assert metric.bias_ == pytest.approx(3, abs=0.15)


@pytest.mark.parametrize("offset", [False, True])
def test_gmsls_dual_agrees_with_a_general_solver(offset):
    """The dual's matrix is written out here as the paper has it: element-wise products of Gram matrices."""
    a, b, gamma, delta = X[:20] / 3, X[10:] / 3, 30, 0.5
    y, centred = Y[:20], lambda v: v - v.mean(1, keepdims=True)
    sides = [(-1, a - b, a - b), (-1, centred(a - b), centred(a - b)), (1, a, b), (1, centred(a), centred(b))]
    K = sum((u @ u.T) * (v @ v.T) for _, u, v in sides) / (gamma * 0.25**2)
    prior = sum(h * delta * np.vecdot(u, v) for h, u, v in sides)
    general = minimize(
        lambda alpha: (alpha * y) @ K @ (alpha * y) / 2 - alpha @ (1 - y * prior),
        np.zeros(20),
        method="SLSQP",
        bounds=[(0, 1)] * 20,
        constraints=[{"type": "eq", "fun": lambda alpha: alpha @ y}] * offset,
        tol=1e-12,
    )
    options = {"weight_rounds": 0, "symmetric": False, "svm": False, "tol": 1e-9, "max_iter": 5000}
    metric = gmsl.GMSL(gamma=gamma, delta=delta, offset=offset, **options).fit(np.stack([a, b], 1), y)
    np.testing.assert_allclose(metric.dual_coef_, general.x, atol=1e-3)
    np.testing.assert_allclose(metric.pair_score(np.stack([a, b], 1)), prior + K @ (general.x * y), atol=1e-3)
    assert min(metric.duality_gaps_) > -1e-9 and metric.duality_gaps_[-1] < 1e-9 < metric.duality_gaps_[0]


def every_assignment(faces, names):
    """Each as a faces-by-names matrix of 0 and 1."""
    choices = set(permutations([*range(names), *[names] * faces], faces))
    return np.array([np.eye(names + 1)[list(choice)][:, :names] for choice in choices])


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(1, 4)), min_size=1, max_size=4), st.integers(0, 1000))
def test_assignments_and_their_chances_agree_with_brute_force(shapes, seed):
    graph = Graph(*(np.arange(len(shapes)).repeat(counts) for counts in np.transpose(shapes)))
    scores = np.random.default_rng(seed).normal(0.5, 2, len(graph))
    best, chances = graph.best(scores), graph.marginals(scores)
    for photo, shape in enumerate(shapes):
        options, own = every_assignment(*shape).reshape(-1, np.prod(shape)), graph.photo == photo
        totals = options @ scores[own]
        np.testing.assert_array_equal(best[own], options[totals.argmax()])
        np.testing.assert_allclose(chances[own], np.exp(totals) @ options / np.exp(totals).sum())


def test_chances_in_a_large_group_are_close_to_the_exact_ones(monkeypatch):
    photo, scores = np.zeros(8, int), np.random.default_rng(0).normal(0, 2, 64)
    exact = Graph(photo, photo).marginals(scores)
    monkeypatch.setattr(graphs, "EXACT_UP_TO", 2)
    assert 0 < np.abs(Graph(photo, photo).marginals(scores) - exact).max() < 0.12


def test_running_sums_give_the_sum_of_similarities_with_other_photos():
    z, person = X.astype(np.float32), np.arange(30) // 8
    faces = Embedded(z, np.ones(6, np.float32), np.vecdot(z, z), -10.0, np.ones(30, bool))
    model = Similarities.of(faces)
    score, count = compare(model.statistics(faces), person, np.arange(30), np.ones(30), model)
    others = (person[:, None] == person) & ~np.eye(30, dtype=bool)
    np.testing.assert_allclose(score, ((10 - ((X[:, None] - X) ** 2).sum(2)) * others).sum(1), atol=1e-3)
    np.testing.assert_array_equal(count, others.sum(1))
