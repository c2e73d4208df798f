"""Which part of a textbook tree's space to show, and the boxes that lie in it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from knear.arrays import Floats
from knear.plot.style import padded
from knear.textbook import LARGEST_K, Node, Point, Search, Tree

MOST_CELLS = 255
MARGIN = 0.08
SHAPE = np.array([1.2, 1])  # of a picture with equal scales on both axes


def in_2d(points: object) -> Floats:
    """The first two coordinates of each point, the second being 0 if there is only one."""
    array = np.array(points, float, ndmin=2)[:, :2]
    return np.pad(array, ((0, 0), (0, 2 - array.shape[1])))


class Cell(NamedTuple):
    """A node and the part of its box that is in view, as its low and high corners."""

    node: Node
    depth: int
    box: Floats

    def children(self) -> Iterator["Cell"]:
        axis = self.node.axis
        for side, child in enumerate((self.node.left, self.node.right)):
            box = self.box.copy()
            if axis < 2:
                split = self.node.point[axis]
                box[1 - side, axis] = (min, max)[side](box[1 - side, axis], split)
            if child and (box[0] <= box[1]).all():
                yield Cell(child, self.depth + 1, box)


def cells_in(view: Floats, tree: Tree) -> tuple[list[Cell], bool]:
    """As many whole levels of the cells in `view` as can be told apart, and whether that is all."""
    most = MOST_CELLS if len(tree.names) <= 2 else 31  # planes seen end-on soon become a tangle
    cells: list[Cell] = []
    level = [Cell(tree.root, 0, view)]
    while level and len(cells) + len(level) <= most:
        cells += level
        level = [child for cell in level for child in cell.children()]
    return cells, not level


def view_of(tree: Tree, search: Search | None) -> tuple[Floats, bool]:
    """The corners of the picture, and whether it is a close-up of the nearest points."""
    view, close_up = padded(in_2d(tree.points), MARGIN), False
    if search:
        points, radius = in_2d(tree.points), search.distances[-1]
        if len(tree.names) <= 2 and len(tree.points) > MOST_CELLS:
            around = tree.search(search.query, min(search.k + 30, LARGEST_K), search.p)
            if close_up := around.distances[-1] > 0:
                points, radius = in_2d(around.points), around.distances[-1]
        ball = in_2d(search.query) + np.array([[-radius], [radius]])
        view = padded(np.vstack([points, ball]), MARGIN)
        if 0 < np.ptp(points, axis=0).max() < radius:  # the whole ball would dwarf the points
            view = padded(points, 3 * MARGIN)
    size = np.ptp(view, axis=0)
    if len(tree.names) > 1 and size.max() < 4 * size.min():  # else equal scales leave a sliver
        view += np.outer([-0.5, 0.5], (size / SHAPE).max() * SHAPE - size)
    return view, close_up


def rounded(points: list[Point]) -> list[Point]:
    """Round for labels: not at all if the numbers are short, else to a hundredth of their range."""
    array = np.array(points)
    if all(x % 1 == 0 or float(f"{x:.4g}") == x for x in array.flat):
        return points
    spreads = [np.ptp(column) or abs(column[0]) or 1 for column in array.T]
    decimals = [2 - math.floor(math.log10(spread) + 0.5) for spread in spreads]
    return [tuple(round(x, d) + 0 for x, d in zip(p, decimals, strict=True)) for p in points]
