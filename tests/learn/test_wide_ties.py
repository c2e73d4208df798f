"""Binary columns under p = ∞, where nearly every row ties at distance 1."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from knear.learn import WEIGHTINGS, Classifier, LeftOut, Regressor, explain, search
from tests.learn import oracle

rng = np.random.default_rng(0)
POINTS = np.c_[rng.integers(0, 2, (60, 4)), rng.integers(0, 5, 60) / 4]
QUERIES = np.r_[POINTS[:10], rng.integers(-1, 4, (20, 5)) / 2]
TARGETS = {Classifier: rng.integers(0, 4, (60, 2)), Regressor: rng.normal(size=(60, 2))}
SHARED = {"ties": "share", "p": np.inf}


@pytest.mark.parametrize("weights", oracle.POWERS)
@pytest.mark.parametrize("k", [1, 5, 60])
def test_votes_and_means_match_exact_fractions(k, weights, monkeypatch):
    monkeypatch.setattr(search, "CELLS_PER_BLOCK", 100)
    codes, values = (targets[:, 0] for targets in TARGETS.values())
    votes = [oracle.vote(POINTS, codes, q, k, weights, "share", 4, np.inf) for q in QUERIES]
    winners, shares = zip(*votes, strict=True)
    model = Classifier(POINTS, codes, **SHARED)
    assert_array_equal(model.predict(QUERIES, k, weights), winners)
    assert_allclose(model.probabilities(QUERIES, k, weights), shares)
    assert_allclose(
        Regressor(POINTS, values, **SHARED).predict(QUERIES, k, weights),
        [oracle.mean(POINTS, values, q, k, weights, "share", np.inf) for q in QUERIES],
    )


@pytest.mark.parametrize("groups", [None, np.arange(60) // 2, np.arange(60) % 2])
@pytest.mark.parametrize("kind", TARGETS)
def test_leaving_out_equals_refitting_in_any_order(kind, groups):
    targets, ks, options = TARGETS[kind], [1, 4, 20], {"feature_weights": [0.3] * 5, **SHARED}
    swept = kind(POINTS, targets, **options).sweep(LeftOut(groups=groups), ks, WEIGHTINGS)
    labels = np.arange(60) if groups is None else groups
    for label in np.unique(labels):
        kept = np.flatnonzero(labels != label)[::-1]
        refit = kind(POINTS[kept], targets[kept], **options)
        expected = [[refit.predict(POINTS[labels == label], k, w) for w in WEIGHTINGS] for k in ks]
        assert_array_equal(swept[:, :, labels == label], expected)


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csr_matrix])
def test_queries_may_be_sparse(form):
    model = Regressor(POINTS, TARGETS[Regressor], **SHARED)
    assert_array_equal(model.predict(form(QUERIES), 20), model.predict(QUERIES, 20))


def test_an_explanation_lists_the_whole_tie():
    model = Regressor(POINTS, TARGETS[Regressor][:, 0], **SHARED)
    why = explain(model, POINTS[0], 20)
    assert sorted(why.rows) == list(range(60))
    assert_allclose(why.targets @ why.vote_shares, why.prediction)
    assert why.prediction == model.predict(POINTS[:1], 20)
