import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from knear.learn import TIES, WEIGHTINGS, Classifier, LeftOut, Regressor, score, validate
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
    model, queries = kind(*dataset(kind), ties=ties).with_p(1), grid(50, seed=1) / 2
    expected = one_by_one(kind(*dataset(kind), ties=ties, p=1), queries)
    assert_array_equal(model.sweep(queries, KS, SETTINGS), expected)


def test_a_large_target_leaves_no_trace_on_its_twin():
    model = Regressor([[0.0], [0.0]], [1e20, 0.1], ties="share")
    assert model.predict(None, 1).tolist() == [0.1, 1e20]


def test_large_sweeps_are_scored_like_small_ones():
    predictions = np.random.default_rng(0).normal(size=(3, 2, 200_000))
    truth = predictions[0, 0]
    assert_allclose(np.array(score(predictions, truth))[:, 2, 1], score(predictions[2, 1], truth))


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
