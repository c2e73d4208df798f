"""The tree and the codes must discard most points, and never a neighbour."""

import numpy as np
import pytest
import torch
from triton.runtime.interpreter import interpreter_builder

from knear import Index
from knear.metrics.lp import Euclidean, Lp
from knear.search.gpu import cuda
from knear.search.gpu.codes import Coder
from tests import oracle
from tests.contract import assert_same, uniform


def names(launches):
    return [launch.name for launch in launches]


def check_nearest(points, queries, k, **options):
    expected = oracle.nearest(oracle.minkowski(points, queries, **options), k)
    assert_same(Index(points, device="cuda", **options).nearest(queries, k), expected)


@pytest.mark.skipif(not cuda.INTERPRETED, reason="counts the interpreter's steps")
@pytest.mark.parametrize("kind", ["uniform", "copies", "line", "masked"])
def test_a_walk_reads_few_of_many_leaves(kind, monkeypatch):
    points, queries, mask = uniform(50_000, 3), uniform(4, 3, seed=1), None
    if kind == "copies":
        points[:] = 0.3
    elif kind == "line":
        points[:, 1:], queries[:, 1:] = 0, 0
    elif kind == "masked":
        mask = np.arange(len(points)) < 3
    roots, root = [], interpreter_builder.create_sqrt
    monkeypatch.setattr(interpreter_builder, "create_sqrt", lambda x: roots.append(x) or root(x))
    found = Index(points, device="cuda").nearest(queries, 4, mask=mask)
    assert_same(found, oracle.nearest(oracle.minkowski(points, queries), 4, mask=mask))
    assert 12 < len(roots) < 250  # one for each box tried, of 8,191, and each point offered


def test_codes_leave_few_points_to_measure(launches):
    rng = np.random.default_rng(0)
    points = rng.standard_normal((8000, 100)) + 1000
    points[::2000] *= [[1e3], [1e12], [1e20], [1e100]]  # an outlier loosens no other row's bound
    check_nearest(points, rng.standard_normal((3, 100)) + 1000, 2)
    assert names(launches)[-2:] == ["filter_codes", "measure"]
    assert sum(launch.arguments[1] for launch in launches if launch.name == "measure") < 3 * 150


def test_data_that_blurs_the_codes_is_scanned_directly(launches):
    points = uniform(2000, 12)
    points[:, 0] = np.arange(2000) % 2 * 1e9
    check_nearest(points, points[1:7:2] + 0.01, 2)
    assert names(launches)[-3:] == ["filter_codes", "filter_directly", "measure"]
    assert launches[-1].arguments[1] < 3 * 30


def test_a_device_without_byte_products_scans_directly(launches, monkeypatch):
    monkeypatch.setattr(cuda, "multiplies_bytes", lambda device: False)
    check_nearest(uniform(99, 12), uniform(3, 12, seed=1), 2)
    assert set(names(launches)) == {"filter_directly", "measure"}


@pytest.mark.parametrize("seed", range(4))
def test_codes_keep_a_point_on_the_radius(seed):
    """Rows of integers up to 127 are coded without error, so only the margins keep them."""
    rng = np.random.default_rng(seed)
    points = rng.integers(-127, 128, (400, 70)).astype(float)
    points[:, 0], points[::7] = rng.choice([-127, 127], 400), 0
    points *= 10.0 ** rng.integers(-30, 30)
    queries = points[1:7].copy()
    queries[:, 1] = points[8:14, 1]
    radii = oracle.minkowski(points, queries).min(axis=1)
    found = Index(points, device="cuda").nearest(queries, max_distance=radii)
    assert_same(found, [radii[:, None], np.arange(1, 7)[:, None]])


def test_the_bound_allows_for_the_errors_of_both_codes(launches):
    """In two columns, an error often lies along the line between query and point."""
    points, queries = uniform(500, 2), uniform(200, 2, seed=1)
    expected = oracle.nearest(oracle.minkowski(points, queries), 1)
    index = Index(points, algorithm="scan", device="cuda")
    assert_same(index.nearest(queries, max_distance=expected[0][:, 0]), expected)
    assert "filter_directly" not in names(launches)


def test_a_codes_error_covers_its_distance_from_the_row():
    rows = np.random.default_rng(0).standard_cauchy((300, 9))
    rows[:151] = 0  # puts the centre at 0, and the unit at 1
    points = cuda.uploaded(rows, cuda.current())
    codes = Coder(points, Lp(Euclidean(2.0))).encode(
        points, torch.arange(300, device=points.device)
    )
    digits, steps, squares, errors = (part.numpy(force=True).astype(float) for part in codes)
    coded = digits[:, :9] * steps[:, None]
    assert (np.linalg.norm(rows - coded, axis=1) <= errors).all()
    assert (errors <= 1.5 * steps + 1e-14).all()
    assert (squares <= (coded**2).sum(axis=1)).all()
