"""The space that a textbook tree divides, and a search through it."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon, Rectangle

from knear.arrays import Floats
from knear.plot import style
from knear.plot.textbook.labels import name_points, point_labels
from knear.plot.textbook.replay import STYLES, Progress
from knear.plot.textbook.scene import SHAPE, Cell, Scene, holds
from knear.textbook import Search, Tree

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
    """Draws when made. Each node's artists carry its row in their ids."""

    def __init__(self, progress: Progress, ax: Axes | None) -> None:
        self.scene = scene = Scene.of(progress)
        self.places = scene.projection.places
        self.ax = ax = style.axes(ax, (5.8, 5))
        self._frame(*scene.projection.names)

        self.lines = [np.empty((0, 2))]  # places along them, for the labels to keep clear of
        states = progress.states(cell.node for cell in scene.cells)
        for cell in scene.cells:
            self._draw(cell, states[cell.node.row])
        backdrop, sampled = scene.backdrop(style.MOST_DOTS)
        look: dict[str, Any] = style.dots(4 * len(backdrop)) | {"linewidths": 0}
        ax.scatter(*backdrop.T, color=style.FAINT, zorder=0.5, **look)
        heading = "The partition"
        if search := progress.search:
            heading = f"The search: k = {search.k}, p = {search.p:g}".replace("inf", "∞")
            self._draw_search(search, progress)
        style.title(ax, heading, *scene.notes(), sampled, self._name_points(progress))

    def _frame(self, across: str, up: str) -> None:
        view = self.scene.view
        self.ax.set(xlim=view[:, 0], ylim=view[:, 1])
        style.label(self.ax, across, up)
        width, height = np.ptp(view, axis=0)
        if len(self.scene.tree.names) == 1:
            self.ax.set(yticks=[], box_aspect=0.3)
        elif math.isclose(width / height, SHAPE[0], rel_tol=0.01):
            self.ax.set_aspect("equal")
        self.ax.set_anchor("N")

    def _draw(self, cell: Cell, state: str) -> None:
        node, (low, high) = cell.node, cell.box
        if self.scene.has_boxes:
            fill = STYLES[state].fill if state == "pruned" else "none"
            box = Rectangle(low, *(high - low), fc=fill, lw=0, zorder=0, gid=f"box-{node.row}")
            self.ax.add_artist(box)
        if (ends := self.scene.plane(node, cell.box)) is not None:
            self.lines.append(np.linspace(ends[0], ends[1], 60))
            width = max(0.5, 2.2 * 0.62**cell.depth)
            colour = style.FAINT if state == "pruned" else style.MUTED
            plane = Line2D(*ends.T, lw=width, color=colour, solid_capstyle="butt", zorder=1)
            self.ax.add_artist(plane).set_gid(f"plane-{node.row}")
        point = Line2D(*self.places[[node.row]].T, **dot(state, self.scene.dot_size), zorder=4)
        self.ax.add_artist(point).set_gid(f"point-{node.row}")

    def _draw_search(self, search: Search, progress: Progress) -> None:
        """The query, the points held, the ball and the distance that the step measures."""
        scene, add = self.scene, self.ax.add_artist
        if (arrow := scene.arrow()) is None:
            self.ax.plot(*scene.projection.place(search.query).T, **QUERY, zorder=6, gid="query")
        else:
            tail, tip = arrow
            self.ax.annotate("", tip, tail, arrowprops=ARROW, annotation_clip=False, zorder=6)
        add(Line2D(*self.places[progress.best].T, **dot("best", scene.dot_size), zorder=4.5))
        if progress.steps and math.isfinite(radius := progress.steps[-1].radius):
            self.lines.append(outline := scene.ball(radius))
            add(Polygon(outline, **BALL, zorder=2))
        if (ends := scene.measured(progress)) is not None:
            add(Line2D(*ends.T, color=style.INK, lw=1.3, ls=(0, (3, 2)), zorder=3))

    def _name_points(self, progress: Progress) -> str:
        """The step's points and the nearest come first, so as to have a name where few fit."""
        in_view = np.flatnonzero(holds(self.scene.view, self.places)).tolist()
        rows = progress.named + (progress.best + in_view if len(in_view) <= MOST_LABELS else [])
        if not rows:
            return ""
        labels = point_labels([progress.tree.points[row] for row in rows])
        marks: Floats = self.places[rows]
        names = dict(zip(labels, marks, strict=True))
        if progress.search:
            marks = np.vstack([marks, self.scene.projection.place(progress.search.query)])
        left_out = name_points(self.ax, names, marks, np.vstack(self.lines))
        return f"No room to label {left_out} of the points" if left_out else ""
