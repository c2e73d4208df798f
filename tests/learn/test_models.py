import subprocess
import sys
from operator import methodcaller

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from knear.learn import TIES, WEIGHTINGS, Classifier, LeftOut, Radius, Regressor, search
from tests.learn import oracle
from tests.learn.oracle import grid

each_rule = pytest.mark.parametrize("ties", TIES)
each_weighting = pytest.mark.parametrize("weights", WEIGHTINGS)


@each_rule
@pytest.mark.parametrize("weights", oracle.POWERS)
@pytest.mark.parametrize("k", [1, 2, 7, 60])
def test_votes_and_means_match_exact_fractions(ties, weights, k):
    rng = np.random.default_rng(k)
    points, queries = grid(60), grid(25, seed=1, side=5)
    codes, values = rng.integers(0, 4, 60), rng.normal(size=60)
    model = Classifier(points, codes, ties=ties, p=1)
    votes = [oracle.vote(points, codes, query, k, weights, ties, 4) for query in queries]
    winners, shares = map(np.array, zip(*votes, strict=True))
    assert_allclose(model.probabilities(queries, k, weights), shares)
    predicted, confidence = model.predict_with_confidence(queries, k, weights)
    assert_allclose(confidence, shares.max(axis=1))
    assert_array_equal(model.predict(queries, k, weights), predicted)
    assert_array_equal(predicted, winners)
    assert_allclose(
        Regressor(points, values, ties=ties, p=1).predict(queries, k, weights),
        [oracle.mean(points, values, query, k, weights, ties) for query in queries],
    )


@each_weighting
def test_shared_ties_ignore_row_order_to_the_bit(weights):
    rng = np.random.default_rng(0)
    points, queries = grid(600), grid(300, seed=1) + rng.integers(0, 2, (300, 3)) / 2
    for kind, targets in (Classifier, rng.integers(0, 3, 600)), (Regressor, rng.normal(size=600)):
        expected = kind(points, targets, ties="share").predict(queries, 15, weights)
        for order in np.arange(600)[::-1], rng.permutation(600):
            model = kind(points[order], targets[order], ties="share")
            assert_array_equal(model.predict(queries, 15, weights), expected)


@each_weighting
def test_shared_ties_ignore_class_names(weights):
    rng = np.random.default_rng(0)
    points, queries = rng.random((40, 2)).repeat(2, axis=0), rng.random((200, 2))
    codes, renamed = rng.integers(0, 3, 40).repeat(2), np.array([2, 0, 1])
    model, other = (Classifier(points, c, ties="share") for c in (codes, renamed[codes]))
    assert_array_equal(
        renamed[model.predict(queries, 4, weights)], other.predict(queries, 4, weights)
    )


@each_rule
def test_blocks_and_batches_change_nothing(ties, monkeypatch):
    rng = np.random.default_rng(0)
    points, queries = grid(200, side=6), grid(40, seed=1, side=6) + 0.5
    classifier = Classifier(points, rng.integers(0, 12, 200), ties=ties)
    regressor = Regressor(points, rng.normal(size=200), ties=ties)
    calls = classifier.probabilities, classifier.predict, regressor.predict
    expected = [call(queries, 20, "distance") for call in calls]
    monkeypatch.setattr(search, "CELLS_PER_BLOCK", 1)
    for call, whole in zip(calls, expected, strict=True):
        assert_array_equal(call(queries, 20, "distance"), whole)
        assert call(queries[:0], 20).shape == whole[:0].shape


@each_rule
@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_each_output_is_predicted_as_if_alone(kind, ties):
    points, targets = grid(90), np.random.default_rng(0).integers(0, 3, (90, 2))
    for queries in grid(30, seed=1), None:
        alone = [kind(points, column, ties=ties).predict(queries, 4) for column in targets.T]
        assert_allclose(kind(points, targets, ties=ties).predict(queries, 4).T, alone)


@each_rule
@pytest.mark.parametrize("queries", [grid(30, seed=1), None, LeftOut(groups=np.arange(90) // 3)])
def test_many_outputs_have_the_means_of_each_alone(ties, queries, monkeypatch):
    monkeypatch.setattr(search, "CELLS_PER_BLOCK", 200)
    points, values = grid(90), np.random.default_rng(0).normal(size=(90, 12))
    model = Regressor(points, values, ties=ties)
    alone = [Regressor(points, column, ties=ties) for column in values.T]
    calls = [methodcaller("sweep", queries, [4, 1], [*WEIGHTINGS, np.exp])]
    for k in 4, Radius(0.5):
        calls += [methodcaller("predict", queries, k, weights) for weights in oracle.POWERS]
    for call in calls:
        assert_allclose(call(model), np.stack(list(map(call, alone)), axis=-1), atol=1e-14)


@each_weighting
@pytest.mark.parametrize("p", [2, np.inf])
def test_many_outputs_share_ties_in_any_order_and_leave_out_as_a_refit(weights, p):
    rng = np.random.default_rng(0)
    points, values = grid(90), rng.normal(size=(90, 12)) * 10.0 ** rng.integers(-20, 20, (90, 12))
    left_out = Regressor(points, values, ties="share", p=p).predict(None, 7, weights)
    for row in range(0, 90, 9):
        others = rng.permutation(np.delete(np.arange(90), row))
        refit = Regressor(points[others], values[others], ties="share", p=p)
        assert_array_equal(refit.predict(points[[row]], 7, weights)[0], left_out[row])


def test_many_outputs_keep_whole_numbers_whole_across_a_tie():
    model = Regressor([[0.0], *[[1.0]] * 49], np.full((50, 8), 7), ties="share")
    assert_array_equal(model.sweep([[0.0], [1.0]], range(1, 51), ["uniform"]), 7)


@pytest.mark.parametrize("k", [1, 4, 40])
def test_a_lone_query_gets_the_bits_of_a_batch(k):
    rng = np.random.default_rng(0)
    points, queries, codes = grid(90), grid(30, seed=1) / 2, rng.integers(0, 4, 90)
    for model in [
        Regressor(points, rng.normal(size=90)),
        Classifier(points, codes),
        Classifier(points, codes, class_weights=[1, 2, 3, 4]),
        Classifier(points, codes, ties="share"),
    ]:
        alone = np.concatenate([model.predict(query[None], k) for query in queries])
        assert_array_equal(alone, model.predict(queries, k), strict=True)
        with pytest.raises(ValueError, match="from 1 to 90"):
            model.predict(queries[:1], 91)


@each_rule
def test_a_weighting_may_overwrite_its_argument(ties):
    model = Regressor(grid(60), np.arange(120.0).reshape(60, 2), ties=ties)
    in_place, plain = (lambda d: np.exp(-d, out=d)), (lambda d: np.exp(-d))
    assert_array_equal(*(model.sweep(None, [2, 9], [w, "distance"]) for w in (in_place, plain)))


def test_balls_are_searched_in_small_blocks_though_few_are_counted(monkeypatch):
    monkeypatch.setattr(search, "CELLS_PER_BLOCK", 20_000)
    queries = np.where(np.arange(3200)[:, None] % 16, 0.0, 9.0)  # every 16th ball is empty
    blocks = Regressor(np.zeros((100, 1)), np.ones(100)).search(queries, Radius(1)).kept().blocks
    sizes = [block.neighbors.ids.size for block in blocks]
    assert sum(sizes) == 3000 * 100
    assert max(sizes) <= 2 * 20_000


@each_rule
@each_weighting
def test_a_vote_among_very_many_classes_is_the_same(ties, weights):
    points, codes, queries = (
        grid(90),
        np.random.default_rng(0).integers(0, 5, 90),
        grid(40, seed=1) / 2,
    )
    factors = np.arange(1, 4002) % 3 + 1
    few = Classifier(points, codes, ties=ties, class_weights=factors[::1000])
    many = Classifier(points, codes * 1000, ties=ties, class_weights=factors)
    assert_array_equal(
        many.sweep(queries, [1, 6], [weights]) // 1000, few.sweep(queries, [1, 6], [weights])
    )
    assert_array_equal(
        many.probabilities(queries, 6, weights)[:, ::1000], few.probabilities(queries, 6, weights)
    )


@each_rule
def test_a_bad_row_is_named_as_the_caller_numbers_it(ties, monkeypatch):
    monkeypatch.setattr(search, "CELLS_PER_BLOCK", 40)
    bad = np.where(np.arange(50)[:, None] == 37, np.nan, grid(50))
    with pytest.raises(ValueError, match="points row 37"):
        Regressor(bad, np.zeros(50), ties=ties)
    with pytest.raises(ValueError, match="targets row 37"):
        Regressor(grid(50), bad[:, 0], ties=ties)
    with pytest.raises(ValueError, match="queries row 37"):
        Regressor(grid(50), np.zeros(50), ties=ties).predict(bad)
    for queries in bad, np.where(np.arange(50)[:, None] < 37, 0, [np.nan] * 3):
        with pytest.raises(ValueError, match="queries row 37"):
            Regressor(grid(50), np.zeros(50)).predict(queries, Radius(1))


@each_rule
def test_class_weights_multiply_the_votes(ties):
    model = Classifier([[0.0], [1], [2]], [0, 0, 1], ties=ties, class_weights=[1, 6])
    assert model.probabilities([[0.0]], 3).tolist() == [[0.25, 0.75]]
    assert model.predict([[0.0]], 3).tolist() == [1]


@each_rule
@pytest.mark.parametrize("scale", [1e-290, 1e290])
def test_weights_stay_in_range(ties, scale):
    model = Regressor(np.array([[1.0], [2.0]]) * scale, [0, 5], ties=ties, p=1)
    assert_allclose(model.predict([[0.0]], 2, "squared_distance"), [1])


def test_a_tie_of_any_size_takes_one_search_for_the_nearest(monkeypatch):
    model = Regressor(np.eye(100), np.arange(100.0), ties="share")
    asked, nearest = [], model.index.nearest
    monkeypatch.setattr(
        model.index, "nearest", lambda q, *k, **more: asked.append(len(q)) or nearest(q, *k, **more)
    )
    assert_array_equal(model.predict(np.zeros((1000, 100)), 1), 49.5)
    assert asked == [1000]


def test_a_repeated_point_is_stored_once_for_each_class():
    model = Classifier(np.zeros((30_000, 2)), np.arange(30_000) % 3 == 0, ties="share")
    assert model.index.size == 2
    assert_allclose(model.probabilities(None, 5)[1], [19_999 / 29_999, 10_000 / 29_999])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.predict([[0.0]], 4), "from 1 to 3"),
        (lambda m: m.predict(None, 3), "from 1 to 2"),
        (lambda m: m.predict([[0.0]], 0), "from 1 to 3"),
        (lambda m: m.predict([[0.0]], 1.5), "whole number"),
        (lambda m: m.predict([[0.0]], 1, "inverse"), "weights must be one of"),
        (lambda m: m.predict([[0.0]], 2, np.zeros_like), "no class a positive vote"),
        (lambda m: m.predict([[0.0]], 2, np.negative), "no class a positive vote"),
        (lambda m: Regressor([[0.0]], [1e308]), r"at most 1e\+300"),
        (lambda m: Regressor([[0.0]], np.array(["NaT"], "M8[s]")), "real numbers"),
        (lambda m: Regressor([[0.0]] * 2, [1, 2], row_weights=[1, -1]), "row 1 holds -1"),
        (lambda m: Regressor([[0.0]] * 2, [1, 2], row_weights=[np.nan, 1]), "row 0 holds nan"),
        (lambda m: Regressor([[0.0]] * 2, [1, 2], row_weights=[0, 0]), "above zero"),
        (lambda m: Regressor([[0.0]] * 2, [1, 2], row_weights=[1]), r"shape \(2,\)"),
        (lambda m: m.predict([[0.0]], Radius(1), "gaussian"), "not a radius"),
        (lambda m: m.predict([[0.0]], 2, np.ravel), "weights returned shape"),
        (lambda m: Classifier([[0.0]], [0], ties="all"), "ties must be one of"),
        (lambda m: Classifier([[0.0]], [0, 1], ties=m.ties), "2 targets for 1 points"),
        (lambda m: Classifier([[0.0]], [-1]), "codes must be zero or more"),
        (lambda m: Classifier([[0.0]], [0], class_weights=[0]), "must be positive"),
    ],
)
@each_rule
def test_bad_input_is_named(ties, call, message):
    with pytest.raises(ValueError, match=message):
        call(Classifier([[0.0], [1], [2]], [0, 0, 1], ties=ties))


def test_a_small_fit_loads_no_heavy_library():
    script = """
import sys, numpy as np
from knear import learn
points = np.random.default_rng(0).random((150, 4))
learn.validate(learn.Classifier(points, np.arange(150) % 3, ties="share"))
print(*{"numba", "scipy", "sklearn"} & set(sys.modules), end="")
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == ""


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_estimated_metrics_share_ties_in_any_order(metric):
    points, queries = grid(300) * [1, 0.3, 7], grid(50, seed=1) * [1, 0.3, 7]
    values = np.random.default_rng(0).normal(size=300)
    model = Regressor(points, values, ties="share", metric=metric)
    assert model.index.size == len(np.unique(points, axis=0))
    of_all_rows = Regressor(points, values, metric=metric).index.nearest(queries + 0.1)
    assert_allclose(model.index.nearest(queries + 0.1).distances, of_all_rows.distances)
    for seed in range(5):
        rows = np.random.default_rng(seed).permutation(300)
        other = Regressor(points[rows], values[rows], ties="share", metric=metric)
        assert_array_equal(*(each.predict(queries, 9, "distance") for each in (model, other)))


def test_a_sweep_keeps_the_order_and_repeats_of_its_ks():
    model, ks = Regressor(grid(60), np.arange(60.0)), [7, 1, 7, 3]
    expected = [[model.predict(None, k, weights) for weights in WEIGHTINGS] for k in ks]
    assert_array_equal(model.sweep(None, ks, WEIGHTINGS), expected)


def test_the_index_of_rows_measures_as_that_of_sites():
    model = Regressor([[3, 4], [3, 4]], [1, 2], ties="share", metric="manhattan")
    assert model.row_index.nearest([0, 0], 2).distances.tolist() == [[7, 7]]


@pytest.mark.parametrize("outputs", [(), (2,), (9,)])
def test_equal_queries_are_asked_once_and_all_answered(outputs):
    points, queries = grid(300), grid(150, seed=1) / 2
    codes = (points.sum(axis=1) + np.arange(300) % 2).astype(int)
    codes = np.add.outer(codes, np.arange(*outputs)) % 5 if outputs else codes
    classifier = Classifier(points, codes, ties="share")
    for ask in (
        Regressor(points, codes / 3, ties="share").predict,
        classifier.predict,
        classifier.probabilities,
        lambda rows, k: np.stack(classifier.predict_with_confidence(rows, k), axis=1),
    ):
        in_small_batches = [ask(rows, 7) for rows in np.split(queries, 3)]
        assert_array_equal(ask(queries, 7), np.concatenate(in_small_batches))
    queries[137] = np.nan
    with pytest.raises(ValueError, match="queries row 137"):
        classifier.predict(queries)
