"""Correlation is shortlisted in Euclidean space, and still gives SciPy's bits."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from knear import Index
from tests.contract import GRID, check, uniform


def check_correlation(points, queries, algorithm="scan", **params):
    rows = points if queries is None else queries
    with np.errstate(all="ignore"):
        matrix = cdist(np.float64(rows), np.float64(points), "correlation", **params)
    index = Index(points, "correlation", algorithm=algorithm, metric_params=params)
    check(index, queries, matrix, ks=(7,))


@pytest.mark.parametrize("algorithm", ["pairwise", "scan"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_scattered_rows(algorithm, dtype):
    check_correlation(uniform(400, 21).astype(dtype), uniform(40, 21, seed=1), algorithm)


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_ties_and_constant_rows(columns):
    check_correlation(GRID[:150, :columns] / 10, None)


def test_rows_that_differ_by_rounding_alone():
    rows = uniform(1, 9) * uniform(120, 1, seed=1) + uniform(120, 1, seed=2) * 1e6
    check_correlation(rows, None)


@pytest.mark.parametrize("scale", [1e-170, 1e-160, 1e-120, 1e154, 1e200])
def test_sizes_at_which_scipys_sums_leave_the_range(scale):
    points, queries = uniform(90, 5), uniform(6, 5, seed=1)
    queries[::2] *= scale
    check_correlation(points, queries)
    points[::3] *= scale
    check_correlation(points, queries)


def test_weights():
    check_correlation(uniform(20, 4), uniform(3, 4, seed=1), w=np.arange(1.0, 5))


def test_no_points_and_no_queries():
    check_correlation(uniform(0, 4), uniform(3, 4))
    check_correlation(uniform(9, 4), uniform(0, 4))
