"""The space that a textbook tree divides, and a search through it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon, Rectangle

from knear.arrays import Floats
from knear.plot import style
from knear.plot.textbook.cells import SHAPE, Cell, cells_in, in_2d, rounded, view_of
from knear.plot.textbook.labels import name_points
from knear.plot.textbook.replay import STYLES, Progress
from knear.textbook import Search, Tree, spell

QUERY: dict[str, Any] = {"marker": "*", "ms": 14, "mfc": style.INK, "mec": "white", "mew": 0.6}
BALL: dict[str, Any] = {"fc": (style.ORANGE, 0.16), "ec": style.VERMILION, "lw": 1.3}
ARROW: dict[str, Any] = {"arrowstyle": "-|>", "color": style.INK, "lw": 2, "mutation_scale": 16}
MOST_LABELS = 12


def partition(tree: Tree, ax: Axes | None = None) -> Axes:
    """Draw a textbook tree's points and the planes through them, upper levels heavier.

    Parameters
    ----------
    tree : knear.textbook.Tree
        Of more than two columns, the first two are drawn.
    ax : matplotlib Axes, optional
        Where to draw. By default, a new pyplot figure.

    Returns
    -------
    matplotlib Axes
        The axes drawn on.

    Examples
    --------
    >>> partition(Tree([(2, 3), (5, 4), (9, 6)])).get_title("left")
    'The partition'
    """
    return SpaceDrawing(Progress.of(tree), ax).ax


def search(search: Search, ax: Axes | None = None, step: int | None = None) -> Axes:
    """Draw a search over its partition: the query's ball, and what was examined and pruned.

    Parameters
    ----------
    search : knear.textbook.Search
        As a tree's `search` method returns it.
    ax : matplotlib Axes, optional
        Where to draw. By default, a new pyplot figure.
    step : int, optional
        Draw the search as it stood after this many steps. By default, at its end.

    Returns
    -------
    matplotlib Axes
        The axes drawn on.

    Examples
    --------
    >>> search(Tree([(2, 3), (5, 4), (9, 6)]).search((3, 4), k=2, p=1)).get_title("left")
    'The search: k = 2, p = 1'
    """
    return SpaceDrawing(Progress.of(search, step), ax).ax


def dot(state: str, size: float = 8) -> dict[str, Any]:
    look = STYLES[state]
    colours = {"mec": look.line, "mfc": look.fill}
    return {"marker": "o", "ls": "", "ms": size, "mew": size / 6} | colours


class SpaceDrawing:
    """Draws when made. Each node's artists carry its row in their ids, for the stepping page."""

    def __init__(self, progress: Progress, ax: Axes | None) -> None:
        tree, search = progress.tree, progress.search
        self.view, close_up = view_of(tree, search)
        self.cells, complete = cells_in(self.view, tree)
        self.ax = ax = style.axes(ax, (5.8, 5))
        self.dimensions = len(tree.names)
        self.dot_size = 8 if len(self.cells) <= 31 else 5.5 if complete else 3.5
        self._frame(tree.names)

        self.planes: list[Floats] = []
        states = progress.states(cell.node for cell in self.cells)
        for cell in self.cells:
            self._draw(cell, states[cell.node.row])
        notes = [f"Close-up of a tree of {len(tree.points):,} points" if close_up else ""]
        if not complete:
            levels = f"{self.cells[-1].depth + 1} of {len(tree.points).bit_length()} levels"
            notes += [f"Planes of the top {levels} drawn", self._draw_backdrop(tree)]
        if self.dimensions > 2:
            notes.append(f"Only the first 2 of {self.dimensions} columns, and their planes")
        if len(tree.points) <= MOST_LABELS:
            notes.append(self._name_points(progress))
        heading = "The partition"
        if search:
            heading = f"The search: k = {search.k}, p = {search.p:g}".replace("inf", "∞")
            notes.append(self._draw_query(search))
            self.overlay(progress)
        style.title(ax, heading, *notes)

    def _frame(self, names: Sequence[str]) -> None:
        self.ax.set(xlim=self.view[:, 0], ylim=self.view[:, 1])
        style.label(self.ax, names[0], names[1] if self.dimensions > 1 else "")
        width, height = np.ptp(self.view, axis=0)
        if self.dimensions == 1:
            self.ax.set(yticks=[], box_aspect=0.3)
        elif math.isclose(width / height, SHAPE[0], rel_tol=0.01):
            self.ax.set_aspect("equal")
        self.ax.set_anchor("N")

    def _draw(self, cell: Cell, state: str) -> None:
        node, (low, high) = cell.node, cell.box
        if self.dimensions <= 2:  # else boxes hide one another
            fill = STYLES[state].fill if state == "pruned" else "none"
            box = Rectangle(low, *(high - low), fc=fill, lw=0, zorder=0, gid=f"box-{node.row}")
            self.ax.add_artist(box)
        if node.axis < 2 and low[node.axis] <= node.point[node.axis] <= high[node.axis]:
            ends = cell.box.copy()
            ends[:, node.axis] = node.point[node.axis]
            self.planes.append(ends)
            width = max(0.5, 2.2 * 0.62**cell.depth)
            colour = style.FAINT if state == "pruned" else style.MUTED
            plane = Line2D(*ends.T, lw=width, color=colour, solid_capstyle="butt", zorder=1)
            self.ax.add_artist(plane).set_gid(f"plane-{node.row}")
        point = Line2D(*in_2d(node.point).T, **dot(state, self.dot_size), zorder=4)
        self.ax.add_artist(point).set_gid(f"point-{node.row}")

    def _draw_backdrop(self, tree: Tree) -> str:
        rows, note = style.sample(len(tree.points))
        points = in_2d([tree.points[row] for row in rows])
        look: dict[str, Any] = style.dots(4 * len(rows)) | {"linewidths": 0}
        self.ax.scatter(*points.T, color=style.FAINT, zorder=0.5, **look)
        return note

    def _name_points(self, progress: Progress) -> str:
        """The nearest points come first, so that they have a name even where few fit."""
        search = progress.search
        points = [*(search.points if search else []), *progress.tree.points]
        points = list(dict.fromkeys(point[:2] for point in points))
        lines = [np.empty((0, 2)), *(np.linspace(start, end, 60) for start, end in self.planes)]
        marks = in_2d(points)
        names = dict(zip(map(spell, rounded(points)), marks, strict=True))
        if search:
            lines.append(self._ball(search, search.distances[-1]))
            marks = np.vstack([marks, in_2d(search.query)])
        left_out = name_points(self.ax, names, marks, np.vstack(lines))
        return f"No room to label {left_out} of the points" if left_out else ""

    def _draw_query(self, search: Search) -> str:
        """A star, or an arrow at the edge if the query is out of view."""
        [query] = in_2d(search.query)
        centre, half = self.view.mean(axis=0), np.ptp(self.view, axis=0) / 2
        if (excess := (abs(query - centre) / half).max()) <= 1:
            self.ax.plot(*query, **QUERY, zorder=6, gid="query")
            return ""
        tail, tip = centre + np.outer([0.85, 1], (query - centre) / excess)
        self.ax.annotate("", tip, tail, arrowprops=ARROW, annotation_clip=False, zorder=6)
        return f"The arrow points to the query, {spell(rounded([search.query[:2]])[0])}"

    def overlay(self, progress: Progress) -> list[Artist]:
        """Draw what moves with each step: the ball, the points held, the distance measured."""
        search, step = progress.search, progress.current
        if not (search and progress.steps):
            return []
        held = in_2d([progress.tree.points[row] for row in progress.best] or np.empty((0, 2)))
        artists: list[Artist] = [Line2D(*held.T, **dot("best", self.dot_size), zorder=4.5)]
        if math.isfinite(radius := progress.steps[-1].radius):
            artists.append(Polygon(self._ball(search, radius), **BALL, zorder=2))
        if step and step.kind != "descend":
            ends = in_2d([search.query, search.foot(step.node) if step.child else step.node.point])
            artists.append(Line2D(*ends.T, color=style.INK, lw=1.3, ls=(0, (3, 2)), zorder=3))
        return [self.ax.add_artist(artist) for artist in artists]

    def _ball(self, search: Search, radius: float) -> Floats:
        """The outline of the places within `radius` of the query: a diamond, a disc, a square..."""
        # A huge ball has few of its evenly spaced corners in view, so more are aimed there.
        low, high = self.view - in_2d(search.query)
        x, y = np.linspace([low, (low[0], high[1])], [high, (high[0], low[1])], 32).T
        evenly = np.linspace(-np.pi, np.pi, 128, endpoint=False)
        angles = np.union1d(evenly, np.arctan2(y, x))
        rays = np.column_stack([np.cos(angles), np.sin(angles)])
        rays /= abs(rays).max(axis=1, keepdims=True)  # so that no power of a ray underflows
        if self.dimensions == 1:  # an interval, drawn as a band
            rays *= (radius, 2 * self.view[1, 1])
        else:
            rays *= radius / search.metric.distances(rays, np.zeros(2))[:, None]
        return np.asarray(in_2d(search.query) + rays)
