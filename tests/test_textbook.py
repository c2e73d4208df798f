import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from knear import Index
from knear.textbook import Tree

A = [(2, 3), (5, 4), (9, 6), (4, 7), (8, 1), (7, 2)]
B = [(2, 3), (6, 4), (9, 6), (4, 7), (8, 1), (7, 2)]


def trace(search):
    return [(step.kind, step.node.point, round(step.distance, 3)) for step in search.steps]


@pytest.mark.parametrize(("points", "second"), [(A, "(5,4)"), (B, "(6,4)")])
def test_the_worked_tree(points, second):
    assert str(Tree(points)).splitlines() == [
        "(7,2)      splits x",
        f"  {second}    splits y",
        "    (2,3)",
        "    (4,7)",
        "  (9,6)    splits y",
        "    (8,1)",
    ]


def test_the_worked_search_step_by_step():
    search = Tree(A).search((2, 4.5))
    assert trace(search) == [
        ("descend", (7, 2), 5),
        ("descend", (5, 4), 0.5),
        ("descend", (4, 7), 2),
        ("keep", (4, 7), 3.202),
        ("keep", (5, 4), 3.041),
        ("cross", (5, 4), 0.5),
        ("descend", (2, 3), 0),
        ("keep", (2, 3), 1.5),
        ("discard", (7, 2), 5.59),
        ("prune", (7, 2), 5),
    ]
    radii = [round(step.radius, 3) for step in search.steps]
    assert radii == [math.inf] * 3 + [3.202] + [3.041] * 3 + [1.5] * 3
    assert (search.points, search.rows, search.distances) == ([(2, 3)], [0], [1.5])
    assert str(search).splitlines()[-3:] == [
        "  9. (7,2) is 5.59 away, beyond the radius 1.5: discard it.",
        " 10. The plane x = 7 is 5 away, beyond the radius 1.5: prune the 2 points behind it.",
        "Nearest: (2,3) at 1.5. Examined 4 of 6 points.",
    ]


@pytest.mark.parametrize(
    ("points", "query", "answer", "order"),
    [
        (A, (3, 4.5), {(2, 3): 1.8027756377319946}, "47 54 23 72"),
        (
            B,
            (7.1, 4.1),
            {(6, 4): 1.1045361017187258, (7, 2): 2.1023796041628633},
            "81 96 72 47 64 23",
        ),
        (B, (9, 2), {(8, 1): 1.4142135623730951, (7, 2): 2.0}, "81 96 72 23 64 47"),
        (B, (6, 2), {(7, 2): 1.0, (6, 4): 2.0}, "23 64 47 72 81 96"),
    ],
)
def test_the_worked_answers_and_the_order_in_which_points_are_examined(
    points, query, answer, order
):
    search = Tree(points).search(query, k=len(answer))
    assert list(zip(search.points, search.distances, strict=True)) == list(answer.items())
    examined = [point for kind, point, _ in trace(search) if kind in ("keep", "discard")]
    assert " ".join(f"{x:.0f}{y:.0f}" for x, y in examined) == order


@pytest.mark.parametrize("points", [[(0, 0)], [(0, 0), (1, 1), (-1, 2)], [*A, (0, 0)]])
def test_the_origin_is_a_point_like_any_other(points):
    tree = Tree(points)
    assert "(0,0)" in str(tree)
    assert tree.search((0.1, 0.1)).points == [(0, 0)]


def test_points_that_share_the_median_coordinate_rank_by_row():
    tree = Tree([(1, 9), (1, 5), (1, 7), (1, 7), (0, 0)])
    assert [node.row for _, node in tree.root.walk()] == [1, 0, 4, 3, 2]
    assert tree.search((1, 7), k=2).rows == [2, 3]


def test_the_plane_is_measured_from_the_query_and_not_from_the_best_point():
    # The radius is 4. The plane x = 5 is 1 from the query, but 5 from the best point, (0,0).
    search = Tree([(0, 0), (5, 9), (6, 0)]).search((4, 0))
    assert ("cross", (5, 9), 1) in trace(search)
    assert search.points == [(6, 0)]


def test_the_story_of_an_empty_side_a_short_list_and_a_tie():
    story = str(Tree(A).search((9, 7), k=3))
    assert "At (9,6) the query's y is 7 ≥ 6: the right is empty, so turn back." in story
    assert "(9,6) is 1 away: keep it, 1 of 3 points held." in story
    assert "The plane y = 6 is 1 away, with only 1 of 3 points held: cross it." in story
    assert "(2) is 1 away, a tie that the lower row wins" in str(Tree([[0], [2]]).search([1]))


def test_the_story_shows_the_digits_that_decide():
    assert "2.00001 away, beyond the radius 2:" in str(Tree([[-2], [2.00001]]).search([0]))
    story = str(Tree([(0.1, 0.2), (0.3, 0.2), (0.2, 0.1), (0.2, 0.3)]).search((0.2, 0.2)))
    assert "0.1 away, beyond the radius 0.1 by a rounding error: discard it." in story
    assert "0.0999" not in story
    assert "(264913) is 264,913 away" in str(Tree([[264913]]).search([0]))


def test_the_story_names_the_point_that_is_dropped():
    steps = Tree(A).search((2, 4.5), k=2).steps
    assert "(2,3) is 1.5 away: keep it and drop (4,7). The radius is now 3.041." in map(str, steps)


@st.composite
def problems(draw):
    rows, columns = draw(st.integers(1, 40)), draw(st.integers(1, 5))
    values = draw(st.sampled_from([st.integers(0, 3).map(float), st.floats(-1e200, 1e200)]))
    cloud = draw(arrays(float, (rows + 1, columns), elements=values, fill=st.nothing()))
    return cloud[1:], cloud[0], draw(st.integers(1, rows))


@seed(0)
@settings(
    max_examples=150, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
@given(problems(), st.sampled_from([1, 2, math.inf]))
def test_answers_equal_the_index_to_the_last_bit(problem, p):
    points, query, k = problem
    search = Tree(points).search(query, k, p)
    distances, rows = Index(points, p=p).nearest([query], k)
    assert (search.rows, search.distances) == (rows[0].tolist(), distances[0].tolist())
    pruned = sum(step.child.size for step in search.steps if step.kind == "prune")
    assert search.examined + pruned == len(points)


@seed(0)
@settings(
    max_examples=50, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
@given(problems())
def test_every_node_is_the_upper_median_of_its_subtree(problem):
    points = problem[0]
    for depth, node in Tree(points).root.walk():
        axis, half = depth % points.shape[1], node.size // 2
        ranked = sorted((points[n.row, axis], n.row) for _, n in node.walk())
        left = {n.row for _, n in node.left.walk()} if node.left else set()
        assert (node.axis, node.row, left) == (axis, ranked[half][1], {r for _, r in ranked[:half]})


@pytest.mark.parametrize("p", [1.5, 3])
def test_any_other_p(p):
    points = np.random.default_rng(0).random((300, 3))
    expected = np.linalg.norm(points - 0.5, ord=p, axis=1)
    search = Tree(points).search([0.5] * 3, k=7, p=p)
    assert search.rows == np.argsort(expected)[:7].tolist()
    assert search.distances == pytest.approx(np.sort(expected)[:7], rel=1e-12)


@pytest.mark.parametrize(("s", "p"), [(1e160, 2), (1e-170, 2), (1e3, 120)])
def test_distances_whose_powers_leave_the_range_of_floats(s, p):
    search = Tree([(3 * s, 0), (2 * s, 0), (s, 0)]).search((0, 0), p=p)
    assert (search.rows, search.distances) == ([2], [s])


def test_equal_points_still_give_a_balanced_tree():
    assert max(depth for depth, _ in Tree(np.ones((2047, 2))).root.walk()) == 10


def test_k_may_exceed_the_points():
    assert len(Tree(A).search((0, 0), k=9).points) == 6


def test_columns_take_their_names_from_a_frame_or_from_their_number():
    assert Tree(pd.DataFrame(A, columns=["age", "pay"])).names == ["age", "pay"]
    assert Tree(np.zeros((1, 4))).names == ["x1", "x2", "x3", "x4"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Tree(np.empty((0, 2))), "at least one point"),
        (lambda: Tree([(1, 2), (3, math.nan)]), "row 1"),
        (lambda: Tree(A, names=["x"]), "1 entries for 2 columns"),
        (lambda: Tree(A).search((1, 2, 3)), "query must have 2"),
        (lambda: Tree(A).search((1, math.inf)), "query"),
        (lambda: Tree(A).search((1, 2), k=0), "k must"),
        (lambda: Tree(A * 200).search((1, 2), k=1001), "at most 1,000"),
        (lambda: Tree(A).search((1, 2), p=0.5), "p must"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_timestamps_are_told_in_full():
    search = Tree([[1_700_000_000_001], [1_700_000_000_005]]).search([1_700_000_000_002])
    assert "is 1700000000002 < 1700000000005: go left" in str(search.steps[0])
    assert search.conclusion().startswith("Nearest: (1700000000001) at 1.")
