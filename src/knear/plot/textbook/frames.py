"""Each step of a search as plain data. A place is its share of the view's width and height."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from knear.arrays import Floats
from knear.plot.style import few_ticks
from knear.plot.textbook.diagram import LEVELS, layout
from knear.plot.textbook.labels import point_labels
from knear.plot.textbook.replay import STYLES, Progress
from knear.plot.textbook.scene import Projection, Scene
from knear.textbook import Node, numeral

MOST_BACKDROP = 2000
WIDTHS = 308, 460  # of the tree's panel on a phone and on a desktop, in pixels
DIGIT_WIDTH = 7
STATE_CODES = {state: str(code) for code, state in enumerate(STYLES)}


def frames(stages: Sequence[Progress]) -> dict[str, Any]:
    """The scenes, the parts of the tree and the balls, each once, and which each step shows."""
    tree, search = stages[0].tree, stages[0].search
    data: dict[str, Any] = {"scenes": [], "subtrees": [], "balls": [], "states": list(STYLES)}
    rows = {row for stage in stages for row in stage.named}
    sample = [node.point for node, *_ in layout(tree.root, LEVELS)]
    labels = point_labels(sample + [tree.points[row] for row in rows])
    heights = [
        min(_levels_that_fit(labels, width), tree.root.size.bit_length()) for width in WIDTHS
    ]

    def added(kind: str, item: object) -> int:
        data[kind].append(item)
        return len(data[kind]) - 1

    projection_on = cache(lambda axis: Projection(tree, search, axis))

    @cache
    def scene_of(axis: int, zoom: int) -> tuple[Scene, int]:
        scene = Scene(projection_on(axis), zoom)
        rows.update(cell.node.row for cell in scene.cells)
        return scene, added("scenes", _scene(scene))

    @cache
    def subtree_of(top: Node, depth: int, levels: int) -> tuple[list[Node], int]:
        nodes = [position.node for position in layout(top, levels)]
        rows.update(node.row for node in nodes)
        return nodes, added("subtrees", _subtree(top, depth, levels, tree.names, len(tree.points)))

    ball_of = cache(lambda scene, radius: added("balls", _shares(scene, scene.ball(radius))))

    def frame(stage: Progress) -> dict[str, Any]:
        scene, scene_number = scene_of(stage.axis, projection_on(stage.axis).zoom_for(stage))
        path = stage.path(stage.named[0]) if stage.named else [tree.root]
        cells = [cell.node for cell in scene.cells]
        # The levels around the step's node, down to its children.
        lowest = min(len(path) + 1, tree.root.size.bit_length())
        tops = [max(0, lowest - levels) for levels in heights]
        subtrees = list(map(subtree_of, (path[top] for top in tops), tops, heights))
        states = stage.states([*cells, *path, *(node for nodes, _ in subtrees for node in nodes)])
        step, radius = stage.current, stage.steps[-1].radius if stage.steps else math.inf
        is_about_plane = step is not None and step.kind not in ("keep", "discard")
        plane = scene.plane(step.node, _box(scene, step.node)) if step and is_about_plane else None
        return {
            "scene": scene_number,
            "cells": _codes(states, cells),
            "subtrees": [(number, _codes(states, nodes)) for nodes, number in subtrees],
            "ball": ball_of(scene, radius) if math.isfinite(radius) else None,
            "held": _shares(scene, scene.projection.places[stage.best[:MOST_BACKDROP]]),
            "named": [[row, *_shares(scene, scene.projection.places[row])] for row in stage.named],
            "state": states[path[-1].row],
            "entered": (step.child or step.node).row if step and is_about_plane else None,
            "plane": _shares(scene, plane),
            "measured": _shares(scene, scene.measured(stage)),
        }

    data["frames"] = [frame(stage) for stage in stages]
    labels = point_labels([tree.points[row] for row in rows])
    return data | {"widths": WIDTHS, "labels": dict(zip(rows, labels, strict=True))}


def _levels_that_fit(labels: list[str], width: int) -> int:
    """With a line for each coordinate."""
    longest = max(len(part) for label in labels for part in label[1:-1].split(","))
    return min(max(2, (width // (DIGIT_WIDTH * longest + 8)).bit_length()), LEVELS)


def _codes(states: dict[int, str], nodes: list[Node]) -> str:
    return "".join(STATE_CODES[states[node.row]] for node in nodes)


def _box(scene: Scene, node: Node) -> Floats:
    return next((cell.box for cell in scene.cells if cell.node is node), scene.view)


def _shares(scene: Scene, places: Floats | None) -> Any:
    if places is None:
        return None
    return np.round((places - scene.view[0]) / np.ptp(scene.view, axis=0), 4).tolist()


def _scene(scene: Scene) -> dict[str, Any]:
    search, projection = scene.search, scene.projection
    backdrop, note = scene.backdrop(MOST_BACKDROP)
    ticks = [
        [
            [(tick - low) / (high - low), numeral(tick)]
            for tick in map(float, few_ticks(5).tick_values(low, high))
            if low <= tick <= high and name
        ]
        for name, (low, high) in zip(projection.names, scene.view.T.tolist(), strict=True)
    ]
    cells = [
        {
            "row": node.row,
            "depth": depth,
            "at": _shares(scene, projection.places[node.row]),
            "box": _shares(scene, box if scene.has_boxes else None),
            "plane": _shares(scene, scene.plane(node, box)),
        }
        for node, depth, box in scene.cells
    ]
    return {
        "names": projection.names,
        "ticks": ticks,
        "cells": cells,
        "dot": scene.dot_size,
        "backdrop": _shares(scene, backdrop),
        "query": search and _shares(scene, projection.place(search.query)[0]),
        "arrow": search and _shares(scene, scene.arrow()),
        "note": ". ".join(filter(None, [*scene.notes(), note])),
    }


def _subtree(top: Node, depth: int, levels: int, names: list[str], size: int) -> dict[str, Any]:
    nodes = [
        {"row": node.row, "x": x, "depth": below, "parentX": parent_x}
        | {"more": (node.size - 1) * (below == levels - 1)}
        for node, x, below, parent_x in layout(top, levels)
    ]
    height = size.bit_length()
    splits = ", then ".join(names[(depth + below) % len(names)] for below in range(levels))
    part = f"Levels {depth + 1} to {depth + levels} of {height}. " * (levels < height)
    more = ". Under a node is the number of points below it" * any(node["more"] for node in nodes)
    note = f"{part}From the top, the nodes split {splits}{more}"
    return {"nodes": nodes, "levels": levels, "hasParent": depth > 0, "note": note}
