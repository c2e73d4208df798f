import io
import math
from itertools import combinations

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from knear import plot
from knear.plot.textbook.replay import STYLES
from knear.textbook import Tree

A = Tree([(2, 3), (5, 4), (9, 6), (4, 7), (8, 1), (7, 2)])
STATES = {(look.line, look.fill): state for state, look in STYLES.items()}


def parts(ax, kind):
    """The artists of one kind, by their node's row."""
    named = [(artist.get_gid() or "", artist) for artist in ax.get_children()]
    return {int(gid.split("-")[1]): artist for gid, artist in named if gid.startswith(f"{kind}-")}


def notes(ax):
    return "\n".join(text.get_text() for text in ax.texts)


def uniform(rows, columns=2):
    return Tree(np.random.default_rng(0).random((rows, columns)))


def test_each_plane_spans_its_own_box():
    ax = plot.partition(A)
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    assert {row: line.get_xydata().tolist() for row, line in parts(ax, "plane").items()} == {
        5: [[7, bottom], [7, top]],
        1: [[left, 4], [7, 4]],
        2: [[7, 6], [right, 6]],
        0: [[2, bottom], [2, 4]],
        3: [[4, 4], [4, top]],
        4: [[8, bottom], [8, 6]],
    }
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_aspect()) == ("x", "y", 1)


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (0, "unseen unseen unseen unseen unseen unseen"),
        (4, "unseen passed unseen best unseen passed"),
        (None, "best examined pruned examined pruned examined"),
    ],
)
def test_partition_and_tree_show_the_same_states(step, expected):
    space, diagram = plot.overview(A.search((2, 4.5)), step).axes
    points = {row: (p.get_mec(), p.get_mfc()) for row, p in parts(space, "point").items()}
    boxes = {row: text.get_bbox_patch() for row, text in parts(diagram, "node").items()}
    nodes = {row: (to_hex(b.get_ec()), to_hex(b.get_fc())) for row, b in boxes.items()}
    assert points == nodes
    assert [STATES[points[row]] for row in range(6)] == expected.split()


@pytest.mark.parametrize("p", [1, 2, 3, math.inf])
def test_the_ball_has_the_shape_of_p_and_reaches_the_kth_neighbour(p):
    search = A.search((3, 4.5), k=2, p=p)
    ax = Figure().subplots()
    assert plot.search(search, ax=ax) is ax
    [ball] = ax.findobj(Polygon)
    radii = np.linalg.norm(ball.get_xy() - (3, 4.5), ord=p, axis=1)
    assert radii == pytest.approx(search.distances[-1])


@pytest.mark.parametrize(("rows", "columns"), [(12, 3), (31, 2), (31, 3), (3000, 2), (100, 9)])
def test_nodes_never_overlap_or_leave_the_figure(rows, columns):
    figure = plot.overview(uniform(rows, columns))
    figure.draw_without_rendering()
    nodes = parts(figure.axes[1], "node").values()
    boxes = [node.get_bbox_patch().get_window_extent() for node in nodes]
    assert len(boxes) == min(rows, 31)
    assert max(box.x1 for box in boxes) < figure.bbox.x1
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def labels(ax):
    return [text for text in ax.texts if text.get_text().startswith("(")]


@pytest.mark.parametrize("query", [(2, 4.5), (15, 12), (40, 30), (1000, -1000), (5, 1e9)])
def test_every_point_has_a_label_of_its_own_however_far_the_query(query):
    figure = plot.overview(A.search(query, k=2))
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in labels(figure.axes[0])]
    assert len(boxes) == 6
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_labels_that_find_no_room_are_counted_and_the_nearest_is_not_among_them():
    ax = plot.search(Tree([*((row, 0) for row in range(7)), (9000, 9000)]).search((3000, 0)))
    assert len(labels(ax)) == 5
    assert labels(ax)[0].get_text() == "(6,0)"
    assert "No room to label 3 of the points" in notes(ax)


@pytest.mark.parametrize("p", [1, 2, 3])
def test_a_far_query_leaves_the_view_to_the_points_and_its_ball_still_parts_them(p):
    search = A.search((4000, 3000), k=2, p=p)
    ax = plot.search(search)
    assert np.ptp(ax.get_xlim()) < 12
    assert "The arrow points to the query, (4000,3000)" in notes(ax)
    [ball] = ax.findobj(Polygon)
    toward = np.array([0.01, 0.01])
    assert ball.get_path().contains_points(search.points + toward).tolist() == [True, True]
    assert ball.get_path().contains_points(search.points - toward).tolist() == [True, False]


def test_a_search_for_the_largest_k_is_drawn():
    assert plot.search(uniform(1100).search((0.5, 0.5), k=1000)).findobj(Polygon)


def test_a_big_tree_gets_its_top_levels_and_says_so():
    space, diagram = plot.overview(uniform(30_000)).axes
    assert len(parts(space, "plane")) == 255
    assert "top 8 of 15 levels drawn\n20,000 of 30,000 points drawn" in notes(space)
    assert "Top 4 of 15 levels drawn" in notes(diagram)


def test_a_search_in_a_big_tree_is_a_close_up_that_misses_no_point():
    tree = uniform(5000)
    search = tree.search((0.3, 0.6), k=4)
    ax = plot.search(search)
    low, high = np.transpose([ax.get_xlim(), ax.get_ylim()])
    in_view = np.flatnonzero(((low <= tree.points) & (tree.points <= high)).all(axis=1))
    assert set(search.rows) < set(in_view) <= set(parts(ax, "point"))
    assert len(in_view) < 150
    assert "Close-up of a tree of 5,000 points" in notes(ax)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "points",
    [
        [[1, 1]],
        [[1], [4], [9]],
        np.ones((300, 2)),
        [[0, 1.7e9], [0, 1.7e9 + 3]],
        [[0, 0], [1e-170, 0]],
    ],
)
def test_degenerate_trees_are_drawn_with_every_point_in_view(points):
    tree = Tree(points, names=["$\\broken$", "$"][: len(points[0])])
    figure = plot.overview(tree.search(points[0]))
    figure.savefig(io.BytesIO(), dpi=30)
    left, right = figure.axes[0].get_xlim()
    assert all(left < point[0] < right for point in points)


def test_what_cannot_be_drawn_is_refused():
    with pytest.raises(ValueError, match="cannot be drawn"):
        plot.partition(Tree([(0, 0), (1e200, 1)]))
    with pytest.raises(ValueError, match="step must be from 0 to 10"):
        plot.search(A.search((2, 4.5)), step=11)
    with pytest.raises(TypeError, match="not list"):
        plot.tree([(2, 3)])


def test_a_search_over_three_columns_is_drawn_at_true_distances_with_the_steps_plane():
    tree = uniform(12, 3)
    search = tree.search((0.4, 0.5, 0.2), p=3)
    true = np.linalg.norm(np.subtract(tree.points, search.query), 3, axis=1)
    step, node = next((n, s.node) for n, s in enumerate(search.steps, 1) if s.node.axis == 2)
    ax = plot.search(search, step=step)
    assert ax.get_xlabel() == "z"
    assert parts(ax, "plane")[node.row].get_xdata().tolist() == [node.point[2]] * 2
    for row, point in parts(ax, "point").items():
        assert np.linalg.norm(point.get_xydata()[0] - (0.2, 0), 3) == pytest.approx(true[row])


def test_near_points_get_different_labels_and_the_nearest_is_named_in_both_pictures():
    rng = np.random.default_rng(0)
    points = np.vstack([rng.normal((42.5, 1.5), 0.001, (20, 2)), rng.normal(0, 60, (11, 2))])
    nodes = parts(plot.tree(Tree(points)), "node").values()
    assert len({node.get_text() for node in nodes}) == 31

    search = uniform(400).search((0.3, 0.6))
    space, diagram = plot.overview(search).axes
    x, y = search.points[0]
    assert labels(space)[0].get_text().startswith(f"({str(x)[:4]}")
    assert f"holds ({x:.4f},{y:.4f})" in notes(diagram)
