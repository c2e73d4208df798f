"""Answers and costs on Dask's local scheduler, beside the single-machine index."""

import dask
import dask.array as da
import numpy as np
import pytest
from dask.callbacks import Callback
from numpy.testing import assert_array_equal

import knear
from knear.distributed import Index, build
from knear.distributed.capacity import Capacity


def uniform(rows, columns=3, seed=0):
    return np.random.default_rng(seed).random((rows, columns))


def grid(rows, seed=0):
    return np.floor(uniform(rows, seed=seed) * 4)


def chunked(array):
    """Uneven chunks, of which the first, a middle one and the last are empty."""
    third = len(array) // 3
    return da.from_array(array, ((0, third, 0, len(array) - third, 0), *array.shape[1:]))


def assert_same(lazy, expected):
    for array, computed, right in zip(lazy, dask.compute(*lazy), expected, strict=True):
        assert (array.shape, array.dtype) == (right.shape, right.dtype)
        assert_array_equal(computed, right, strict=True)


def assert_agrees(points, queries, shards=7, k=6, **options):
    options = {"algorithm": "plain", **options}
    index, single = Index(chunked(points), shards=shards, **options), knear.Index(points, **options)
    expected = single.nearest(queries, k)
    assert_same(index.nearest(chunked(queries), k), expected)
    assert_same(index.nearest(k=k), single.nearest(k=k))
    radius = abs(expected.distances[:, -1])  # a neighbour lies exactly on every boundary
    assert_same([index.count(chunked(queries), radius)], [single.count(queries, radius)])


class Sizes(Callback):
    """The number of rows in the result of each task whose name starts with `prefix`."""

    def __init__(self, prefix):
        self.prefix, self.rows = prefix, []

    def _posttask(self, key, result, *_):
        if key[0].startswith(self.prefix):
            self.rows.append(len(result[0]))


def visits(index, queries, k):
    """How many queries each task takes to a shard."""
    with Sizes("split-shuffle") as hands:
        dask.compute(index.nearest(queries, k).indices, optimize_graph=False)
    return hands.rows


def shard_sizes(index):
    return [len(shard._index) for shard in dask.compute(*index._shards.to_delayed())]


@pytest.mark.parametrize("shards", [1, 2, 7])
@pytest.mark.parametrize("p", [1, 2, 3, np.inf])
def test_ties_across_shards_go_to_the_lowest_id(shards, p):
    assert_agrees(grid(300), grid(60, 1) + np.array([0, 0.5, -0.5]), shards, k=12, p=p)


@pytest.mark.parametrize(
    "options",
    [
        {"feature_weights": [1e-3, 0, 5]},
        {"boxsize": [1, 0, 0.7]},
        {"boxsize": 1, "p": 1, "feature_weights": [3, 1, 0.1]},
        {"metric": "cosine"},
        {"metric": "canberra"},
        {"metric": "mahalanobis", "metric_params": {"VI": np.diag([1.0, 2, 3])}},
        {"p": 0.5, "algorithm": "pairwise"},
    ],
    ids=str,
)
def test_other_distances(options):
    assert_agrees(uniform(300) * 2 - 0.5, uniform(60, seed=1) * 3 - 1, **options)


def test_a_metric_of_the_callers_own_may_be_negative():
    assert_agrees(uniform(30), uniform(9, seed=1), 3, 2, metric=lambda a, b: -(a @ b))


def test_missing_coordinates():
    points = np.where(uniform(90, seed=2) < 0.4, np.nan, uniform(90))
    assert_agrees(points, points[:20], metric="nan_euclidean")


@pytest.mark.parametrize(
    ("scale", "p"), [(1e160, 2), (1e-170, 2), (1e-154, 2), (5e-324, 2), (1e3, 120), (1e299, 1)]
)
def test_magnitudes_whose_powers_leave_the_range(scale, p):
    assert_agrees(grid(200) * scale, grid(40, 1) * scale, p=p)


@pytest.mark.parametrize("dtype", [np.float32, np.int16, np.int64])
def test_narrow_types(dtype):
    assert_agrees((uniform(200) * 9).astype(dtype), uniform(40, seed=1) * 9)


@pytest.mark.parametrize(("points", "k"), [(40, 25), (5, 9), (1, 1), (0, 2)])
def test_k_beyond_a_shard_or_all_points(points, k):
    assert_agrees(grid(points), grid(12, 1), k=k)


@pytest.mark.parametrize("shards", [1, 3])
def test_no_queries(shards):
    assert_agrees(grid(20), grid(0), shards)


def test_high_dimensions_in_small_blocks(monkeypatch):
    monkeypatch.setattr(Capacity, "current", lambda: Capacity(1, 100_000, 1))
    assert_agrees(uniform(120, 40), uniform(50, 40, 1), shards=6)
    index = Index(uniform(120, 40), shards=6, algorithm="plain")
    with Sizes("knear-nearest") as asked:
        dask.compute(index.nearest(uniform(50, 40, 1), 6).indices, optimize_graph=False)
    assert sum(asked.rows) == 50 * 6
    assert max(asked.rows) == 13


@pytest.mark.parametrize(
    ("points", "options", "is_cut"),
    [
        (uniform(600, 100), {}, False),
        (uniform(600, 100) * 1e200, {}, False),
        (uniform(600, 100), {"feature_weights": [1e6] + [1] * 99}, True),
        (uniform(600, 1) * uniform(1, 100), {}, True),
        (uniform(600, 10), {"p": 1}, True),
        (uniform(600, 3), {"metric": "canberra"}, False),
    ],
)
def test_space_is_cut_only_if_that_spares_visits(points, options, is_cut):
    index = Index(chunked(points), shards=7, algorithm="plain", **options)
    assert (index._boxes is not None) == is_cut
    assert is_cut or set(shard_sizes(index)) == {85, 86}
    assert_agrees(points[::4], points[:9] * 0.9, **options)


def test_only_a_cells_own_rows_travel_to_it():
    with Sizes("split-shuffle") as parts:
        Index(uniform(400, 2), shards=4, algorithm="plain")
    assert parts.rows == [100] * 4


@pytest.mark.parametrize(("size", "expected"), [(402, [100, 101, 100, 101]), (2, [0, 1, 0, 1])])
def test_runs_are_even_whatever_the_chunks(size, expected):
    points = uniform(size, 100)
    index = Index(chunked(points), "cosine", shards=4)
    assert [len(shard._index) for shard in dask.compute(*index._shards.to_delayed())] == expected
    assert_same(index.nearest(points[:2], 3), knear.Index(points, "cosine").nearest(points[:2], 3))


@pytest.mark.parametrize("shards", [1, 5])
def test_max_distance_and_exclude(shards):
    points, queries = grid(200), grid(50, 1)
    index, single = Index(chunked(points), shards=shards), knear.Index(points, algorithm="plain")
    exclude, radius = single.nearest(queries).indices[:, 0], np.arange(50) % 3
    exclude[:2] = -1, 200
    assert_same(
        index.nearest(chunked(queries), 9, max_distance=da.from_array(radius, 7), exclude=exclude),
        single.nearest(queries, 9, max_distance=radius, exclude=exclude),
    )
    assert_same(
        index.nearest(queries[0], 9, max_distance=1), single.nearest(queries[0], 9, max_distance=1)
    )
    assert_same([index.count(radius=1)], [single.count(radius=1)])


def test_a_shuffle_in_several_stages(monkeypatch):
    monkeypatch.setattr(build, "LEVELS_PER_STAGE", 1)
    assert_agrees(grid(300), grid(40, 1), shards=11)


def test_chunks_of_unknown_length_or_split_columns():
    points = uniform(200)
    lazy = da.from_array(points, (30, 2))
    kept = lazy[lazy[:, 0] > 0.5]
    expected = knear.Index(points[points[:, 0] > 0.5], algorithm="plain").nearest(points, 3)
    assert_same(Index(kept, shards=3).nearest(lazy, 3), expected)
    assert np.isnan(kept.shape[0])  # the caller's array is untouched


def test_a_bad_value_in_a_run_that_starts_within_a_chunk():
    bad = np.ones((90, 2))
    bad[77] = np.nan
    with pytest.raises(ValueError, match=r"^points row 77 holds NaN"):
        Index(chunked(bad), "cosine", shards=4)


@pytest.mark.parametrize("shards", [1, 2])
def test_the_caller_may_overwrite_its_array(shards):
    points = uniform(50)
    index, expected = Index(points, shards=shards), knear.Index(points).nearest(k=2)
    points[:] = 0
    assert_same(index.nearest(k=2), expected)


def test_answers_are_lazy_and_chunked_like_the_queries():
    def never(chunk):
        raise AssertionError("computed")

    queries = chunked(uniform(30)).map_blocks(never, meta=np.empty((0, 0)))
    index = Index(uniform(50), shards=3)
    assert index.nearest(queries, 2).indices.chunks == (queries.chunks[0], (2,))
    assert index.count(queries, 0.1).chunks == queries.chunks[:1]


SKEWED = {
    "equal": np.ones((20_000, 3)),
    "half equal": np.vstack([np.full((10_000, 3), 0.5), uniform(10_000)]),
    "grid": grid(20_000),
    "sorted heavy tail": np.sort(uniform(20_000) ** -8, axis=0),
}


@pytest.mark.parametrize("kind", SKEWED)
def test_shards_are_even(kind):
    sizes = shard_sizes(Index(da.from_array(SKEWED[kind], 1500), shards=6, algorithm="plain"))
    assert sum(sizes) == 20_000
    assert max(sizes) < 1.15 * 20_000 / 6


@pytest.mark.parametrize("p", [1, 2, np.inf])
def test_a_shard_that_ties_but_cannot_win_on_id_is_not_visited(p):
    index = Index(np.full((800, 3), 0.1), p=p, shards=8, algorithm="plain")
    assert sum(visits(index, np.vstack([np.full(3, 0.1), uniform(50) / 10]), 5)) == 51


@pytest.mark.parametrize(("scale", "p"), [(1, 2), (1, 3), (1e160, 2), (1e-170, 2)])
def test_most_queries_stay_at_home(scale, p):
    index = Index(uniform(8000, 2) * scale, p=p, shards=8, algorithm="plain")
    assert 200 < sum(visits(index, uniform(200, 2, 1) * scale, 3)) < 240


def test_tasks_grow_slower_than_chunks_times_shards():
    queries = da.zeros((100_000, 3), chunks=(100, 3))
    answer = Index(uniform(200), shards=20).nearest(queries, 2)
    assert len(answer.indices.dask) < 1000 * 20 / 4


def test_points_are_sharded_only_if_they_outgrow_a_worker(monkeypatch):
    monkeypatch.setattr(Capacity, "current", lambda: Capacity(3, 240_000, 1))
    assert Index(uniform(900)).shards == 1
    assert Index(uniform(1500)).shards == 6


@pytest.mark.parametrize(
    ("points", "row_bytes", "shards"),
    [(10**7, 41, 1), (10**4, 4000, 1), (20_000, 4000, 2), (10**5, 4000, 4)],
)
def test_wide_points_are_shared_among_the_workers(points, row_bytes, shards):
    assert Capacity(4, 10**10, 1).shards(points, row_bytes) == shards


@pytest.mark.parametrize("shards", [1, 4])
@pytest.mark.parametrize("source", [chunked, lambda array: chunked(array) + 0])
@pytest.mark.parametrize(
    ("value", "options", "complaint"),
    [
        (np.nan, {}, "holds NaN"),
        (np.inf, {"boxsize": 1}, "holds infinity"),
        (48.0, {"metric": "haversine"}, "has latitude 48"),
        (2**60 + 1, {}, "holds 1152921504606846977"),
    ],
)
def test_a_bad_value_is_named_by_its_global_row(shards, source, value, options, complaint):
    bad = np.zeros((90, 2), type(value))
    bad[77, 0] = value
    with pytest.raises(ValueError, match=f"^points row 77 {complaint}"):
        Index(source(bad), shards=shards, **options)
    answer = Index(uniform(9, 2), shards=shards, **options).nearest(chunked(bad))
    with pytest.raises(ValueError, match=f"^queries row 77 {complaint}"):
        answer.indices.compute()


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda _: Index(da.ones(5)), "points must have shape"),
        (lambda _: Index(grid(5), shards=0), "shards must be a positive integer"),
        (lambda _: Index(grid(5), p=0.5), "p must be"),
        (lambda _: Index(grid(5), "haversine"), "must have 2 columns"),
        (lambda _: Index(grid(5), "mahalanobis"), "'VI'. is required"),
        (lambda _: Index(grid(3), "precomputed"), "precomputed"),
        (lambda _: Index(da.ones((2**32, 1)), shards=1), "each shard has 4,294,967,296 rows"),
        (lambda index: index.nearest(da.ones((4, 2))), "to match the points' 3 columns"),
        (lambda index: index.nearest(k=0), "k must be a positive integer"),
        (lambda index: index.nearest(k=10**15), "k is too large"),
        (lambda index: index.nearest(exclude=[1]), "exclude needs queries"),
        (lambda index: index.nearest(grid(2), exclude=[1]), "one entry per query"),
        (lambda index: index.count(), "radius is required"),
        (lambda index: index.count(radius=-1), "radius must be zero or more"),
    ],
)
def test_mistakes_are_refused_at_once(call, complaint):
    with pytest.raises(ValueError, match=complaint):
        call(Index(grid(5)))
