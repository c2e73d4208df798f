"""Small calls, which reuse a plan and buffers, or list their balls in one pass."""

import numpy as np
import pytest

from knear import Index
from knear.search import compile_policy
from knear.search.compiled import FEW_PAIRS
from tests import oracle
from tests.contract import GRID, assert_same, check, uniform

pytestmark = pytest.mark.usefixtures("checked_kinds")


@pytest.fixture(autouse=True)
def compiled(monkeypatch):
    monkeypatch.setattr(compile_policy, "numpy_seconds", np.inf)


@pytest.mark.parametrize("size", [1, 33, 128, 129, 600])
def test_batches_of_changing_length(size):
    points = GRID[:size]
    index = Index(points)
    for rows in 25, 25, 25, 1, 7, 25, 0, 26:
        queries = GRID[-rows - 1 : -1]
        check(index, queries, oracle.minkowski(points, queries))
    for _ in range(2):
        check(index, None, oracle.minkowski(points, points))


def test_an_answer_is_not_overwritten_by_the_next():
    index = Index(GRID[:128], algorithm="tree")
    balls = [index.within(GRID[:128], radius) for radius in (9.0, 9.0, 1.0)]
    pairs = [index.pairs(radius) for radius in (9.0, 9.0, 1.0)]
    assert len(balls[0].indices) == FEW_PAIRS
    assert_same([*balls[1], pairs[1]], [*balls[0], pairs[0]])


@pytest.mark.parametrize("sort", [True, False])
def test_a_lone_ball_that_outgrows_its_room(sort):
    points = uniform(FEW_PAIRS + 9, 3)
    index, matrix = Index(points, algorithm="tree"), oracle.minkowski(points, points[:1])
    for radius in np.sort(matrix[0])[[5, 510, 511, 512, FEW_PAIRS - 1, FEW_PAIRS, -1, 5]].tolist():
        assert_same(index.within(points[0], radius, sort=sort), oracle.within(matrix, radius, sort))
        assert index.ids_within(points[0], radius) == np.flatnonzero(matrix <= radius).tolist()


def test_a_batch_of_balls_that_outgrows_its_room():
    index, matrix = Index(GRID, algorithm="tree"), oracle.minkowski(GRID, GRID[:99])
    for radius in 1.0, 1.0, 3.0, 9.0, 0.0:
        assert_same(index.within(GRID[:99], radius), oracle.within(matrix, radius, True))


def test_pairs_that_take_more_than_one_step():
    points = uniform(128, 8000)
    index, matrix = Index(points, algorithm="tree"), oracle.minkowski(points, points)
    radius = float(np.median(matrix))
    for _ in range(2):
        assert_same([index.pairs(radius)], [np.argwhere(np.triu(matrix <= radius, 1))])


def test_lone_queries_share_buffers_but_not_answers_or_limits():
    points = uniform(600, 3)
    index, matrix = Index(points, algorithm="tree"), oracle.minkowski(points, points[:4])
    calls = [(row, k, limit) for row in range(4) for k in (1, 5) for limit in (0.08, np.inf)]
    answers = [index.nearest(points[row], k, max_distance=limit) for row, k, limit in calls]
    for (row, k, limit), found in zip(calls, answers, strict=True):
        assert_same(found, oracle.nearest(matrix[[row]], k, limit))
