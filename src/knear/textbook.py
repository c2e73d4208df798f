"""The kd-tree as it is taught: a point in every node, and a search that records each step.

This is the tree of Li Hang's *Statistical Learning Methods*, chapter 3. It is written to be read;
`knear.Index` gives the same answers far faster.

>>> tree = Tree([(2, 3), (5, 4), (9, 6), (4, 7), (8, 1), (7, 2)])
>>> print(tree)
(7,2)      splits x
  (5,4)    splits y
    (2,3)
    (4,7)
  (9,6)    splits y
    (8,1)
>>> search = tree.search((2, 4.5))
>>> search.points, search.distances
([(2.0, 3.0)], [1.5])
>>> print(search.steps[5])
The plane y = 4 is 0.5 away, within the radius 3.041: cross it.
"""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from knear import checks
from knear.metrics.lp import Lp, norm_for
from knear.metrics.rescaled import Rescaled
from knear.numerals import readable

LARGEST_K = 1000  # every step records all the points that are held

Point = tuple[float, ...]
Move = Literal["descend", "keep", "discard", "cross", "prune"]
Key = tuple[float, int]  # (coordinate, row): equal coordinates rank by row


def numeral(value: float) -> str:
    """Twelve digits, or all those of a whole number such as a timestamp."""
    return f"{value:.16g}" if value % 1 == 0 and abs(value) < 1e16 else f"{value:.12g}"


def spell(point: Sequence[float]) -> str:
    return f"({','.join(map(numeral, point))})"


def told_apart(first: float, second: float) -> tuple[str, str]:
    """With four digits, or up to twelve if it takes more for them to differ.

    >>> told_apart(2.00001, 2), told_apart(0.1, 0.3 - 0.2)
    (('2.00001', '2'), ('0.1', '0.1'))
    """
    pairs = [(readable(first, digits), readable(second, digits)) for digits in range(4, 13)]
    return next((pair for pair in pairs if pair[0] != pair[1]), pairs[0])


def column_names(points: object, names: Sequence[str] | None, count: int) -> list[str]:
    """`names`, or else a data frame's own, or else x, y, z or x1, x2, x3, x4..."""
    if names is None:
        letters = "xyz"[:count] if count <= 3 else [f"x{i + 1}" for i in range(count)]
        names = getattr(points, "columns", letters)
    if len(names) != count:
        raise ValueError(f"names has {len(names)} entries for {count} columns")
    return [str(name) for name in names]


@dataclass(slots=True, eq=False)
class Node:
    """A point, and the plane through it that cuts the node's box in two."""

    point: Point
    row: int
    axis: int
    size: int  # the points in this subtree
    left: "Node | None" = field(repr=False)
    right: "Node | None" = field(repr=False)

    def walk(self, depth: int = 0) -> Iterator[tuple[int, "Node"]]:
        """This subtree's nodes with their depths, parents first."""
        yield depth, self
        for child in filter(None, (self.left, self.right)):
            yield from child.walk(depth + 1)


def select(keys: list[Key], rank: int, dice: random.Random) -> tuple[list[Key], Key, list[Key]]:
    """Quickselect: the keys below the one of this rank, that key, and the keys above it."""
    pivot = dice.choice(keys)
    lower = [key for key in keys if key < pivot]
    higher = [key for key in keys if key > pivot]
    if rank < len(lower):
        below, found, above = select(lower, rank, dice)
        return below, found, [*above, pivot, *higher]
    if rank > len(lower):
        below, found, above = select(higher, rank - len(lower) - 1, dice)
        return [*lower, pivot, *below], found, above
    return lower, pivot, higher


class Tree:
    """A balanced kd-tree with one point in each node.

    Parameters
    ----------
    points : array-like or data frame of shape (n, d)
        At least one point.
    names : sequence of str, default=None
        What to call the columns. By default a frame's own names, or x, y, z, or x1, x2...

    Attributes
    ----------
    root : Node
        With its `point`, `row`, `axis`, `size`, `left` and `right`.
    points : list of tuples
        The points, in their given order.
    names : list of str
        The columns' names.

    Examples
    --------
    >>> Tree([(2, 3), (5, 4), (9, 6)]).root.point
    (5.0, 4.0)
    """

    def __init__(self, points: ArrayLike, names: Sequence[str] | None = None) -> None:
        array = checks.coordinates(points, "points")
        if not array.size:
            raise ValueError("a tree needs at least one point")
        self.names = column_names(points, names, array.shape[1])
        self.points: list[Point] = [tuple(point) for point in array.tolist()]
        self.root = self._build(range(len(array)), 0, random.Random(0))

    def _build(self, rows: Sequence[int], depth: int, dice: random.Random) -> Node:
        axis = depth % len(self.names)
        keys = [(self.points[row][axis], row) for row in rows]
        lower, (_, median), higher = select(keys, len(keys) // 2, dice)
        left = self._build([row for _, row in lower], depth + 1, dice) if lower else None
        right = self._build([row for _, row in higher], depth + 1, dice) if higher else None
        return Node(self.points[median], median, axis, len(rows), left, right)

    def search(self, query: ArrayLike, k: int = 1, p: float = 2) -> "Search":
        """Find the nearest points, and record each step.

        Parameters
        ----------
        query : array-like of shape (d,)
            One point.
        k : int, default=1
            How many neighbours to find, up to 1,000.
        p : float, default=2
            The order of the Minkowski distance, from 1 to infinity.

        Returns
        -------
        Search
            The neighbours, and the steps that found them.

        Examples
        --------
        >>> Tree([(2, 3), (5, 4), (9, 6)]).search((8, 6), k=2).rows
        [2, 1]
        """
        return Search(self, query, k, p)

    def outline(self, levels: float = math.inf) -> list[str]:
        """Write the tree as indented text.

        Parameters
        ----------
        levels : int, default=inf
            How many levels to show, from the root.

        Returns
        -------
        list of str
            A line for each node. Left comes first, and an only child is left.

        Examples
        --------
        >>> Tree([(2, 3), (5, 4), (9, 6)]).outline()
        ['(5,4)    splits x', '  (2,3)', '  (9,6)']
        """
        shown = [("  " * d + spell(n.point), n) for d, n in self.root.walk() if d < levels]
        width = max(len(text) for text, _ in shown)
        return [f"{t:{width}}  splits {self.names[n.axis]}" if n.left else t for t, n in shown]

    def __str__(self) -> str:
        return "\n".join(self.outline())


class Neighbour(NamedTuple):
    distance: float
    row: int  # equal distances go to the lower row


class Step(NamedTuple):
    """One move of a search. `str(step)` tells it in words."""

    kind: Move
    node: Node
    child: Node | None  # the subtree that is entered or pruned
    distance: float  # from the query to the node's point (keep, discard) or else to its plane
    radius: float  # the k-th best distance after this step: infinite until k points are held
    best: tuple[Neighbour, ...]  # the points held after this step, nearest first
    story: str

    def __str__(self) -> str:
        return self.story


class Search:
    """A finished search, as `Tree.search` returns it.

    Parameters
    ----------
    tree : Tree
        The tree to search.
    query : array-like of shape (d,)
        One point.
    k : int
        How many neighbours to find, up to 1,000.
    p : float
        The order of the Minkowski distance, from 1 to infinity.

    Attributes
    ----------
    points, rows, distances : lists
        The neighbours, their row numbers and their distances, nearest first.
    steps : list of Step
        Every move. `str(step)` tells it in words.
    examined : int
        How many points were measured.

    Examples
    --------
    >>> search = Tree([(2, 3), (5, 4), (9, 6)]).search((8, 6))
    >>> search.points, search.distances, search.examined
    ([(9.0, 6.0)], [1.0], 2)
    """

    _best: tuple[Neighbour, ...] = ()

    def __init__(self, tree: Tree, query: ArrayLike, k: int, p: float) -> None:
        dimensions = len(tree.names)
        if np.shape(query) != (dimensions,):
            raise ValueError(f"query must have {dimensions} coordinates, as the points do")
        if not p >= 1:
            raise ValueError(f"p must be a number from 1 to infinity, not {p!r}")
        self.tree, self.k, self.p = tree, checks.positive_integer(k, "k"), p
        if min(k, len(tree.points)) > LARGEST_K:
            raise ValueError(f"k must be at most {LARGEST_K:,} here; knear.Index takes any k")
        self.query: Point = tuple(checks.coordinates([query], "query")[0].tolist())
        self.metric = Lp(norm_for(p))
        self.steps: list[Step] = []
        self._visit(tree.root)
        self.rows: list[int] = [held.row for held in self._best]
        self.points: list[Point] = [tree.points[row] for row in self.rows]
        self.distances: list[float] = [held.distance for held in self._best]
        self.examined = sum(step.kind in ("keep", "discard") for step in self.steps)

    def _visit(self, node: Node) -> None:
        goes_left = self.query[node.axis] < node.point[node.axis]
        near, far = (node.left, node.right) if goes_left else (node.right, node.left)
        gap = self._distance_to(self.foot(node))

        self._record("descend", node, near, gap)
        if near:
            self._visit(near)

        candidate = Neighbour(self._distance_to(node.point), node.row)
        if len(self._best) < self.k or candidate < self._best[-1]:
            self._best = tuple(sorted([*self._best, candidate])[: self.k])
            self._record("keep", node, None, candidate.distance)
        else:
            self._record("discard", node, None, candidate.distance)

        if far and gap <= self.radius:
            self._record("cross", node, far, gap)
            self._visit(far)
        elif far:
            self._record("prune", node, far, gap)

    @property
    def radius(self) -> float:
        return self._best[-1].distance if len(self._best) == self.k else math.inf

    def foot(self, node: Node) -> Point:
        """Find the place on a node's plane that is nearest to the query.

        Parameters
        ----------
        node : Node
            A node of the searched tree.

        Returns
        -------
        tuple of float
            The query, moved along the node's axis onto its plane.

        Examples
        --------
        >>> tree = Tree([(2, 3), (5, 4), (9, 6)])
        >>> tree.search((8, 6)).foot(tree.root)
        (5.0, 6.0)
        """
        return (*self.query[: node.axis], node.point[node.axis], *self.query[node.axis + 1 :])

    def _distance_to(self, point: Sequence[float]) -> float:
        metric = Rescaled(self.metric, len(point))  # right even where a power would overflow
        return float(metric.measure(np.array([point]), np.array([self.query]))[0])

    def _record(self, kind: Move, node: Node, child: Node | None, distance: float) -> None:
        story = self._tell(kind, node, child, distance)
        self.steps.append(Step(kind, node, child, distance, self.radius, self._best, story))

    def _tell(self, kind: str, node: Node, child: Node | None, distance: float) -> str:
        name, split, own = self.tree.names[node.axis], node.point[node.axis], self.query[node.axis]
        point = spell(node.point)
        # What the distance had to beat: the radius before this step.
        rival = self.steps[-1].best[-1] if self.steps and self.steps[-1].radius < math.inf else None
        gap, radius = told_apart(distance, rival.distance if rival else math.inf)
        barely = " by a rounding error" if gap == radius else ""
        held = f"{len(self._best)} of {self.k} points held"
        subject = point if kind in ("keep", "discard") else f"The plane {name} = {numeral(split)}"
        away = f"{subject} is {gap} away"
        match kind:
            case "descend" if node.size == 1:
                return f"Reach the leaf {point}."
            case "descend":
                sign, side = ("<", "left") if own < split else ("≥", "right")
                move = f"go {side}" if child else f"the {side} is empty, so turn back"
                comparison = f"{numeral(own)} {sign} {numeral(split)}"
                return f"At {point} the query's {name} is {comparison}: {move}."
            case "keep" if len(self._best) < self.k:
                return f"{away}: keep it, {held}."
            case "keep":
                shrunk = gap if self.radius == distance else readable(self.radius)
                now = f"The radius is now {shrunk}."
                if not rival:
                    return f"{away}: keep it. {now}"
                tied = ", a tie that the lower row wins" if distance == rival.distance else ""
                why = tied or (barely and f", nearer{barely}")
                return f"{away}{why}: keep it and drop {spell(self.tree.points[rival.row])}. {now}"
            case "discard" if distance == self.radius:
                return f"{away}, a tie that the lower row wins: discard it."
            case "discard":
                return f"{away}, beyond the radius {radius}{barely}: discard it."
            case "cross" if len(self._best) < self.k:
                return f"{away}, with only {held}: cross it."
            case "cross":
                return f"{away}, within the radius {radius}: cross it."
        assert child
        pruned = f"the {child.size:,} points" if child.size > 1 else "the point"
        return f"{away}, beyond the radius {radius}{barely}: prune {pruned} behind it."

    def conclusion(self) -> str:
        """Sum the search up.

        Returns
        -------
        str
            What it found, and how many points it examined.

        Examples
        --------
        >>> Tree([(2, 3), (5, 4), (9, 6)]).search((8, 6)).conclusion()
        'Nearest: (9,6) at 1. Examined 2 of 3 points.'
        """
        found = [
            f"{spell(point)} at {readable(d)}"
            for point, d in zip(self.points, self.distances, strict=True)
        ]
        total = len(self.tree.points)
        return f"Nearest: {', '.join(found)}. Examined {self.examined:,} of {total:,} points."

    def lines(self) -> list[str]:
        """Tell the whole search in words.

        Returns
        -------
        list of str
            The numbered steps, then the conclusion.

        Examples
        --------
        >>> Tree([(2, 3), (5, 4), (9, 6)]).search((8, 6)).lines()[1]
        '  2. Reach the leaf (9,6).'
        """
        return [*(f"{n:3}. {step}" for n, step in enumerate(self.steps, 1)), self.conclusion()]

    def __str__(self) -> str:
        return "\n".join(self.lines())
