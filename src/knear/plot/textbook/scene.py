"""Which part of a textbook tree's space a step shows, and where everything in it lies."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from knear.arrays import Flags, Floats
from knear.metrics.rescaled import Rescaled
from knear.plot import style
from knear.plot.text import short
from knear.plot.textbook.labels import point_labels
from knear.plot.textbook.replay import Progress
from knear.textbook import Node, Search, Tree

MOST_CELLS = 255
MARGIN = 0.08
SHAPE = np.array([1.2, 1])  # of a picture with equal scales on both axes
ZOOM, MOST_ZOOMS = 3, 20  # each close-up is this many times narrower than the one before
ELBOW_ROOM = 1.35  # a close-up reaches this many times as far as what it must show


class Projection:
    """How points become places in the plane.

    Usually a place is a point's first two columns. In a search over more columns that would draw
    far points inside the ball. So there, across is the column `axis`, and up is the distance from
    the query over all the others. The distance between the query and a place is then the true one.
    """

    def __init__(self, tree: Tree, search: Search | None, axis: int) -> None:
        self.tree, self.search, names = tree, search, tree.names
        self.is_radial = search is not None and len(names) > 2
        self.columns = [axis] if self.is_radial else [0, 1][: len(names)]  # that are axes
        self.names = [*names, ""][:2]
        if self.is_radial:
            others = names[:axis] + names[axis + 1 :]
            over = " and ".join(others) if len(others) == 2 else "the other columns"
            self.names = [names[axis], f"distance from the query in {over}"]
        self.places = self.place(tree.points)

    def place(self, points: object) -> Floats:
        array = np.array(points, float, ndmin=2)
        places = np.zeros((len(array), 2))
        places[:, : len(self.columns)] = array[:, self.columns]
        if self.search and self.is_radial:
            query = np.array([self.search.query])
            array[:, self.columns] = query[:, self.columns]
            places[:, 1] = Rescaled(self.search.metric, query.size).measure(array, query)
        return places

    def ball_corners(self, radius: float) -> Floats:
        assert self.search
        corners: Floats = self.place(self.search.query) + np.array([[-radius], [radius]])
        if len(self.columns) == 1:
            corners[:, 1] = 0, radius * self.is_radial
        return corners

    @cached_property
    def whole_view(self) -> Floats:
        """The corners of a picture of all the points."""
        view = style.padded(self.places, MARGIN)
        if self.search:
            radius = self.search.distances[-1]
            view = style.padded(np.vstack([self.places, self.ball_corners(radius)]), MARGIN)
            if 0 < np.ptp(self.places, axis=0).max() < radius:  # the ball would dwarf the points
                view = style.padded(self.places, 3 * MARGIN)
        size = np.ptp(view, axis=0)
        if self.names[1] and size.max() < 4 * size.min():  # else equal scales leave a sliver
            shares = [[-0.5, 0], [0.5, 1]] if self.is_radial else [[-0.5], [0.5]]
            view += np.multiply(shares, (size / SHAPE).max() * SHAPE - size)
        return view

    def view(self, zoom: int) -> Floats:
        """A close-up is around the query, as far as the whole view allows."""
        if not (zoom and self.search):
            return self.whole_view
        (low, high), size = self.whole_view, np.ptp(self.whole_view, axis=0)
        half = np.minimum(size, (size / SHAPE).max() * SHAPE / ZOOM**zoom) / 2
        centre = np.clip(self.place(self.search.query)[0], low + half, high - half)
        if self.is_radial:
            centre[1] = (1 - 2 * MARGIN) * half[1]
        return np.array([centre - half, centre + half])

    def zoom_for(self, progress: Progress) -> int:
        """The closest view that holds the query, its ball and the point that the step names."""
        search = self.search
        if not (search and progress.steps):
            return 0
        # A ball of no size would be chased for ever, so the next distance stands in for it.
        gaps = (step.distance for step in search.steps if step.kind == "discard" and step.distance)
        radius = search.distances[-1] or min(gaps, default=0)
        if math.isfinite(progress.steps[-1].radius):
            radius = max(radius, progress.steps[-1].radius)
        query, (low, high) = self.place(search.query), self.whole_view
        if not (radius and holds(self.whole_view, query).all()):
            return 0
        needed = np.vstack([self.ball_corners(radius), self.places[progress.named]])
        needed = np.clip(query + ELBOW_ROOM * (needed - query), low, high)
        zoom = 0
        while zoom < MOST_ZOOMS and ZOOM**zoom * 1e-12 * abs(query).max() < (high - low).max():
            closer = self.view(zoom + 1)
            if not holds(closer + np.outer([-1e-9, 1e-9], np.ptp(closer, axis=0)), needed).all():
                break
            zoom += 1
        return zoom


def holds(view: Floats, places: Floats) -> Flags:
    return np.asarray(((view[0] <= places) & (places <= view[1])).all(axis=1))


class Cell(NamedTuple):
    """A node and the part of its box that is in view, as its low and high corners."""

    node: Node
    depth: int
    box: Floats

    def children(self, columns: list[int]) -> Iterator["Cell"]:
        for side, child in enumerate((self.node.left, self.node.right)):
            box = self.box.copy()
            if self.node.axis in columns:
                corner = 1 - side, columns.index(self.node.axis)
                box[corner] = (min, max)[side](box[corner], self.node.point[self.node.axis])
            if child and (box[0] <= box[1]).all():
                yield Cell(child, self.depth + 1, box)


class Scene:
    """One view, with as many whole levels of the cells in it as can be told apart."""

    def __init__(self, projection: Projection, zoom: int) -> None:
        self.projection, self.zoom, self.view = projection, zoom, projection.view(zoom)
        self.tree, self.search = projection.tree, projection.search
        self.has_boxes = len(self.tree.names) <= 2  # in more columns they hide one another
        most = MOST_CELLS if self.has_boxes else 31
        self.cells: list[Cell] = []
        level = [Cell(self.tree.root, 0, self.view)]
        while level and len(self.cells) + len(level) <= most:
            self.cells += level
            level = [child for cell in level for child in cell.children(projection.columns)]
        self.is_complete = not level
        self.dot_size = 8 if len(self.cells) <= 31 else 5.5 if self.is_complete else 3.5

    @classmethod
    def of(cls, progress: Progress) -> "Scene":
        projection = Projection(progress.tree, progress.search, progress.axis)
        return cls(projection, projection.zoom_for(progress))

    def plane(self, node: Node, box: Floats) -> Floats | None:
        """The ends of a node's plane within a box, if it shows there."""
        if node.axis in (columns := self.projection.columns):
            axis, ends = columns.index(node.axis), box.copy()
            if box[0, axis] <= node.point[node.axis] <= box[1, axis]:
                ends[:, axis] = node.point[node.axis]
                return ends
        return None

    def backdrop(self, most: int) -> tuple[Floats, str]:
        """Some of the places in view if the cells leave any out, and a note if not all."""
        if self.is_complete:
            return np.empty((0, 2)), ""
        places = self.projection.places[holds(self.view, self.projection.places)]
        rows, note = style.sample(len(places), most)
        return places[rows], note

    def notes(self) -> list[str]:
        size, columns = len(self.tree.points), len(self.tree.names)
        notes = [f"Close-up of a tree of {size:,} points"] * bool(self.zoom)
        if not self.is_complete:
            levels = f"{self.cells[-1].depth + 1} of {size.bit_length()} levels"
            notes.append(f"Planes of the top {levels} drawn")
        if self.projection.is_radial:
            across = short(self.projection.names[0], 15)
            notes.append(f"Distances from the query are true. Only the planes of {across} show")
        elif columns > 2:
            notes.append(f"Only the first 2 of {columns} columns, and their planes")
        if self.search and self.arrow() is not None:
            notes.append(f"The arrow points to the query, {point_labels([self.search.query])[0]}")
        return notes

    def arrow(self) -> Floats | None:
        """The tail and tip of an arrow at the edge, if the query is out of view."""
        assert self.search
        [query] = self.projection.place(self.search.query)
        centre, half = self.view.mean(axis=0), np.ptp(self.view, axis=0) / 2
        if (excess := (abs(query - centre) / half).max()) <= 1:
            return None
        return np.asarray(centre + np.outer([0.85, 1], (query - centre) / excess))

    def measured(self, progress: Progress) -> Floats | None:
        """The ends of the distance that a step speaks of."""
        if not (self.search and (step := progress.current) and step.kind != "descend"):
            return None
        end = self.search.foot(step.node) if step.child else step.node.point
        return self.projection.place([self.search.query, end])

    def ball(self, radius: float) -> Floats:
        """The outline of the places within `radius` of the query: a diamond, a disc, a square..."""
        assert self.search
        query = self.projection.place(self.search.query)
        # A huge ball has few of its evenly spaced corners in view, so more are aimed there.
        low, high = self.view - query
        x, y = np.linspace([low, (low[0], high[1])], [high, (high[0], low[1])], 32).T
        evenly = np.linspace(-np.pi, np.pi, 128, endpoint=False)
        angles = np.union1d(evenly, np.arctan2(y, x))
        if self.projection.is_radial:  # no distance is negative
            angles = np.append(angles[angles >= 0], np.pi)
        rays = np.column_stack([np.cos(angles), np.sin(angles)])
        rays /= abs(rays).max(axis=1, keepdims=True)  # so that no power of a ray underflows
        if len(self.tree.names) == 1:  # an interval, drawn as a band
            rays *= (radius, 2 * self.view[1, 1])
        else:
            rays *= radius / self.search.metric.distances(rays, np.zeros(2))[:, None]
        return np.asarray(query + rays)
