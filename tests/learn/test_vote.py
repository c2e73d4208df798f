"""Row weights, groups of any size, and the parts of a vote that other models build on."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.metrics import accuracy_score, r2_score

from knear.learn import (
    TIES,
    Classifier,
    LeftOut,
    Radius,
    Regressor,
    explain,
    leave_out,
    score,
    validate,
)
from tests.learn import oracle
from tests.learn.oracle import grid

rng = np.random.default_rng(0)
POINTS, QUERIES = grid(90), grid(20, seed=1, side=8) / 2
CODES, VALUES = rng.integers(0, 3, 90), rng.normal(size=90)
ROW_WEIGHTS = rng.random(90) * (rng.random(90) < 0.8)
each_rule = pytest.mark.parametrize("ties", TIES)


@each_rule
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_row_weights_multiply_votes_and_a_zero_takes_no_place(ties, weights):
    options, kept = {"ties": ties, "p": 1, "row_weights": ROW_WEIGHTS}, ROW_WEIGHTS > 0
    parts = [oracle.row_weights(POINTS[kept], q, 7, weights, ties, 1)[0] for q in QUERIES]
    parts = np.array(parts, float) * ROW_WEIGHTS[kept]
    parts /= parts.sum(axis=1, keepdims=True)
    regressor = Regressor(POINTS, VALUES, **options)
    assert_allclose(regressor.predict(QUERIES, 7, weights), parts @ VALUES[kept])
    shares = Classifier(POINTS, CODES, **options).probabilities(QUERIES, 7, weights)
    assert_allclose(shares, parts @ np.eye(3)[CODES[kept]])
    why = explain(regressor, QUERIES[0], 7, weights)
    assert_allclose(np.bincount(why.rows, why.vote_shares, 90)[kept], parts[0])


@each_rule
@pytest.mark.parametrize(("large", "reads"), [(2, 0), (2, 200), (64, 200)])
@pytest.mark.parametrize("row_weights", [None, ROW_WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("k", [5, Radius(1.0)], ids=str)
def test_leaving_out_groups_of_any_size_equals_refitting(
    ties, large, reads, row_weights, k, monkeypatch
):
    monkeypatch.setattr(leave_out, "_LARGE_GROUP", large)
    monkeypatch.setattr(leave_out, "_READS_PER_BUILT_POINT", reads)
    groups = np.minimum(np.arange(90), 10 + POINTS[:, 0] + np.arange(90) % 2)
    model = Regressor(POINTS, VALUES, ties=ties, row_weights=row_weights)
    predicted = model.predict(LeftOut(groups=groups), k, "distance")
    for group in np.unique(groups):
        kept = np.flatnonzero(groups != group)
        kept = kept[::-1] if ties == "share" else kept
        weights = None if row_weights is None else row_weights[kept]
        refit = Regressor(POINTS[kept], VALUES[kept], ties=ties, row_weights=weights)
        expected = refit.predict(POINTS[groups == group], k, "distance")
        assert_array_equal(predicted[groups == group], expected)


@each_rule
def test_a_vote_takes_values_of_ones_own(ties):
    model = Regressor(POINTS, VALUES, ties=ties, row_weights=ROW_WEIGHTS)
    expected = model.predict(None, 9, lambda distances: np.exp(-distances))
    for rows, vote in model.votes(None, 9, "exponential")[1]:
        found = vote.neighbors
        assert_allclose(vote.mean(), expected[rows])
        assert_allclose(vote.mean(found.targets + rows[found.owners]), expected[rows] + rows)
        assert_allclose(np.bincount(found.owners, vote.shares() * found.targets), expected[rows])
        steps = POINTS[found.rows] - POINTS[rows[found.owners]]
        assert_allclose(np.linalg.norm(steps, axis=1), found.distances)


@each_rule
@pytest.mark.parametrize("sizes", [(1, 49), (3, 7), (5, 29), (11, 6), (10, 3)])
def test_an_exact_tie_under_class_weights_is_a_tie(ties, sizes):
    codes = np.repeat([0, 1], sizes)
    factors = len(codes) / (2 * np.array(sizes))
    model = Classifier(np.arange(len(codes))[:, None], codes, ties=ties, class_weights=factors)
    ends = [[-1.0], [99.0]]
    assert model.predict(ends, len(codes)).tolist() == [0, int(ties == "share")]
    assert_array_equal(model.probabilities(ends, len(codes)), 0.5)


@each_rule
def test_left_out_rows_may_be_searched_from_other_points(ties):
    rows, groups = np.arange(20), np.arange(90) // 3
    predicted = Regressor(POINTS, VALUES, ties=ties).predict(LeftOut(rows, groups, QUERIES), 6)
    for row in rows:
        kept = groups != groups[row]
        refit = Regressor(POINTS[kept], VALUES[kept], ties=ties)
        assert predicted[row] == refit.predict(QUERIES[[row]], 6)


@pytest.mark.parametrize(
    ("kind", "targets", "metric"),
    [(Classifier, CODES, accuracy_score), (Regressor, VALUES, r2_score)],
)
def test_scores_weigh_the_rows(kind, targets, metric):
    model = kind(POINTS, targets, row_weights=ROW_WEIGHTS)
    predictions = model.predict(None, 4)
    expected = metric(targets, predictions, sample_weight=ROW_WEIGHTS)
    assert_allclose(score(predictions, targets, weights=ROW_WEIGHTS * 1e200)[0], expected)
    assert_allclose(validate(model, ks=[4], weightings=["uniform"]).scores, expected)


KERNELS = {
    "triangular": lambda ratios, k: 1 - ratios,
    "epanechnikov": lambda ratios, k: 0.75 * (1 - ratios**2),
    "gaussian": lambda ratios, k: norm.pdf(ratios * norm.ppf(1 / (2 * (k + 1)))),
}


@each_rule
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("k", [1, 6, 89, 90])
def test_kernels_are_scaled_by_the_next_rows_distance(ties, kernel, k):
    expected = []
    for query in QUERIES:
        parts, distances = np.array(oracle.row_weights(POINTS, query, k, "uniform", ties, 1), float)
        ratios = np.minimum(distances / (np.sort(distances)[min(k, 89)] or 1), 1 - 1e-6)
        expected.append(np.average(VALUES, weights=parts * KERNELS[kernel](ratios, k)))
    assert_allclose(Regressor(POINTS, VALUES, ties=ties, p=1).predict(QUERIES, k, kernel), expected)


@each_rule
def test_a_query_has_a_next_row_even_if_another_has_none(ties):
    groups = np.array([0, 0, 0, 1, 2])
    model = Regressor([[0.0], [1], [3], [7], [20]], [0, 10, 30, 70, 200], ties=ties)
    predicted = model.predict(LeftOut(groups=groups), 2, "triangular")
    assert_allclose(predicted[[0, 3]], [70, (30 * 3 + 10 * 1) / 4], rtol=1e-5)
