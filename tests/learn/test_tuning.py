import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from knear.learn import TIES, WEIGHTINGS, Classifier, LeftOut, Regressor, score, search, validate
from tests.learn.oracle import grid

KS = [5, 1, 2, 12]


def by_the_last(distances):
    """A weighting that depends on k."""
    return 1 + distances[:, -1:] - distances


SETTINGS = [*WEIGHTINGS, by_the_last]
GROUPS = {
    "rows": None,
    "pairs": np.arange(72) // 2,
    "large and small": np.minimum(np.arange(72) % 60, 20).astype(str),
}


def dataset(kind):
    rng = np.random.default_rng(0)
    return grid(72, side=3), rng.integers(0, 3, 72) if kind is Classifier else rng.normal(size=72)


def one_by_one(model, queries):
    return np.array([[model.predict(queries, k, w) for w in SETTINGS] for k in KS])


@pytest.mark.parametrize("groups", GROUPS)
@pytest.mark.parametrize("ties", TIES)
@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_leaving_out_equals_refitting(kind, ties, groups):
    points, targets = dataset(kind)
    rows = np.random.default_rng(1).permutation(72)[:40]
    swept = kind(points, targets, ties=ties).sweep(LeftOut(rows, GROUPS[groups]), KS, SETTINGS)
    labels = np.arange(72) if GROUPS[groups] is None else GROUPS[groups]
    for label in np.unique(labels[rows]):
        kept, asked = labels != label, labels[rows] == label
        refit = one_by_one(kind(points[kept], targets[kept], ties=ties), points[rows[asked]])
        assert_array_equal(swept[..., asked], refit)


@pytest.mark.parametrize("ties", TIES)
@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_a_sweep_has_the_bits_of_each_prediction(kind, ties):
    model, queries = kind(*dataset(kind), ties=ties, p=1), grid(50, seed=1) / 2
    assert_array_equal(model.sweep(queries, KS, SETTINGS), one_by_one(model, queries))


@pytest.mark.parametrize("large", [1e14 / 3, 1e20, 1e200])
@pytest.mark.parametrize("largest", [0, 1e300])
def test_a_large_target_leaves_no_trace_on_its_twin(large, largest):
    points = [[0.0], [0.0], *[[9.0]] * 5000]
    model = Regressor(points, [large, 1e-3, *[largest] * 5000], ties="share")
    assert model.predict(LeftOut([0, 1]), 1).tolist() == [1e-3, large]


@pytest.mark.parametrize("groups", GROUPS)
def test_what_is_left_of_a_point_is_rounded_once(groups):
    rng = np.random.default_rng(0)
    values = rng.normal(size=72) * 10.0 ** rng.integers(-40, 40, 72)
    values[36:] = -values[:36]
    labels = np.arange(72) if GROUPS[groups] is None else GROUPS[groups]
    rests = [values[labels != label] for label in labels]
    model = Regressor(np.zeros((72, 1)), values, ties="share")
    predictions = model.predict(LeftOut(groups=GROUPS[groups]), 1)
    assert predictions.tolist() == [math.fsum(rest) / len(rest) for rest in rests]


@pytest.mark.parametrize("groups", GROUPS)
@pytest.mark.parametrize("ties", TIES)
@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_scoring_block_by_block_equals_scoring_at_once(kind, ties, groups, monkeypatch):
    points, targets = dataset(kind)
    model, left_out = kind(points, targets, ties=ties), LeftOut(groups=GROUPS[groups])
    expected = score(model.sweep(left_out, KS, SETTINGS), targets, GROUPS[groups])
    monkeypatch.setattr(search, "CELLS_PER_BLOCK", 200)
    curves = validate(model, left_out, ks=KS, weightings=SETTINGS)
    assert_allclose((curves.scores, curves.errors), expected)


def test_a_constant_target_scores_one_only_if_it_is_met():
    scores, errors = score(np.array([[0.1, 0.1, 0.1], [0.1, 0.1, 0.2]]), [0.1] * 3)
    assert (scores.tolist(), errors.tolist()) == ([1, 0], [0, 0])


def test_validate_drops_large_ks_and_prefers_the_first_setting():
    model = Classifier([[0.0], [1], [2], [10], [11], [12]], [0, 0, 0, 1, 1, 1])
    scores = validate(model, ks=[9, 2, 1, 5, 6])
    assert scores.ks == [2, 1, 5]
    assert scores.scores.tolist() == [[1, 1], [1, 1], [0, 1]]
    assert scores.best() == (2, "uniform", 1, 0)
    assert validate(model, LeftOut(groups=[0, 0, 0, 0, 1, 1])).ks == [1, 2]
    assert validate(model, [[0.0], [20.0]], [0, 0], ks=[1, 6, 7]).scores[:, 0].tolist() == [0.5, 1]
    with pytest.raises(ValueError, match="only 5 rows"):
        validate(model, ks=[6])


def test_standard_errors_match_the_spread_of_repeated_samples():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(400, 200))
    results = np.array([score(t + rng.normal(size=200) / 2, t) for t in truth])
    assert_allclose(results[:, 0].mean(), 0.75, atol=0.01)
    assert_allclose(results[:, 1].mean(), results[:, 0].std(), rtol=0.1)


def test_copies_within_a_group_do_not_shrink_the_error():
    predictions, truth = np.array([0, 1, 1, 0, 1]), np.ones(5, int)
    copied = score(np.tile(predictions, 9), np.tile(truth, 9), np.tile(np.arange(5), 9))
    assert_allclose(copied, score(predictions, truth))


@pytest.mark.parametrize("unit", [2.0**700, 2.0**-700])
def test_r2_is_the_same_in_any_unit(unit):
    points = np.random.default_rng(0).random((60, 2))
    scores = [
        validate(Regressor(points, points[:, 0] * each), ks=KS, weightings=WEIGHTINGS).best()
        for each in (1, unit)
    ]
    assert scores[0] == scores[1]
