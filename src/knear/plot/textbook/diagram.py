"""The textbook tree as nodes and edges."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from knear.plot import style
from knear.plot.text import as_typed, short
from knear.plot.textbook.labels import point_labels
from knear.plot.textbook.replay import STYLES, Progress
from knear.textbook import Node, Search, Tree

LEVELS = 5  # whose last, if the tree goes deeper, stands for whole subtrees
EDGE_WIDTHS = {"unseen": 0.9, "pruned": 0.9, "passed": 2, "examined": 2, "best": 2}
EDGE_COLOURS = {"unseen": style.MUTED, "pruned": style.FAINT}


def tree(subject: Tree | Search, ax: Axes | None = None, step: int | None = None) -> Axes:
    """Draw a textbook tree. Given a search, colour the nodes by what it did.

    Parameters
    ----------
    subject : knear.textbook.Tree or knear.textbook.Search
        A tree, or a search that its `search` method returned.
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
    >>> tree(Tree([(2, 3), (5, 4), (9, 6)])).get_title("left")
    'The tree'
    """
    return TreeDrawing(Progress.of(subject, step), ax).ax


class Position(NamedTuple):
    node: Node
    x: float
    depth: int
    parent_x: float


def layout(
    node: Node, levels: int, x: float = 0.5, depth: int = 0, parent_x: float = 0.5
) -> Iterator[Position]:
    yield Position(node, x, depth, parent_x)
    for side, child in (-1, node.left), (1, node.right):
        if child and depth + 1 < levels:
            yield from layout(child, levels, x + side / 2 ** (depth + 2), depth + 1, x)


class TreeDrawing:
    """Draws when made. Each node's artists carry its row in their ids."""

    def __init__(self, progress: Progress, ax: Axes | None) -> None:
        tree = progress.tree
        self.layout = list(layout(tree.root, LEVELS))
        self.ax = ax = style.axes(ax, (8, 4.5))
        height = len(tree.points).bit_length()
        levels, self.collapsed = min(height, LEVELS), height > LEVELS
        ax.set(xlim=(0, 1), ylim=(max(levels, 3) - 0.5, -0.5), xticks=[], frame_on=False)
        splits = [tree.names[depth % len(tree.names)] for depth in range(min(height, LEVELS) - 1)]
        ax.set_yticks(range(len(splits)), [f"splits {short(name, 15)}" for name in splits])
        ax.tick_params(length=0)
        as_typed(ax.get_yticklabels())

        nodes = [position.node for position in self.layout]
        states = progress.states(nodes)
        states |= {progress.path(row)[:LEVELS][-1].row: "best" for row in progress.best}
        rows = [node.row for node in nodes] + progress.named
        digits = 4 if height == LEVELS else 8  # 16 leaves side by side have little room
        labels = point_labels([tree.points[row] for row in rows], digits)
        self.labels = dict(zip(rows, labels, strict=True))
        for depth in range(levels):
            level = [position for position in self.layout if position.depth == depth]
            texts, size = self._labels([position.node for position in level], depth)
            for position, text in zip(level, texts, strict=True):
                self._draw(position, text, size, states[position.node.row])
        if self.collapsed and progress.named:
            self._name_in_subtree(progress.path(progress.named[0]))
        note = f"Top {LEVELS - 1} of {height} levels drawn. Below them, the size of each subtree"
        style.title(ax, "The tree", note if self.collapsed else "")

    def _name_in_subtree(self, path: list[Node]) -> None:
        """Say which box holds a point that is too deep to have a node of its own."""
        if len(path) >= LEVELS:
            x = next(each.x for each in self.layout if each.node is path[LEVELS - 1])
            self.ax.annotate(
                f"holds {self.labels[path[-1].row]}",
                (x, LEVELS - 1),
                (0, -12),
                textcoords="offset points",
                ha="left" if x < 0.2 else "right" if x > 0.8 else "center",
                va="top",
                color=style.VERMILION,
                size=9,
            )

    def _labels(self, nodes: list[Node], depth: int) -> tuple[list[str], float]:
        """One level's labels and font size: on one line if they fit, else a coordinate a line."""
        width = self.ax.bbox.width * 72 / self.ax.figure.dpi / 2**depth

        def size_for(texts: list[str]) -> float:
            longest = max(len(line) for text in texts for line in text.split("\n"))
            return min(10, width / (0.6 * longest + 1.2))

        if self.collapsed and depth == LEVELS - 1:
            texts = [f"{n.size}" if n.size < 1000 else f"{n.size / 1e3:.0f}k" for n in nodes]
            return texts, size_for(texts)
        texts = [self.labels[node.row] for node in nodes]
        if size_for(texts) < 8:
            texts = [text.strip("()").replace(",", "\n") for text in texts]
        return texts, size_for(texts)

    def _draw(self, position: Position, text: str, size: float, state: str) -> None:
        node, x, depth, parent_x = position
        look = STYLES[state]
        if depth:
            edge = Line2D([parent_x, x], [depth - 1, depth], gid=f"edge-{node.row}", zorder=1)
            edge.set(color=EDGE_COLOURS.get(state, style.BLUE), linewidth=EDGE_WIDTHS[state])
            self.ax.add_artist(edge)
        subtree = self.collapsed and depth == LEVELS - 1
        shape = "square,pad=0.3" if subtree else "round,pad=0.35,rounding_size=0.6"
        box: dict[str, Any] = {"boxstyle": shape, "fc": look.fill, "ec": look.line, "lw": 1.2}
        colour = style.MUTED if state == "pruned" else style.INK
        drawn = self.ax.text(x, depth, text, size=size, color=colour, ha="center", va="center")
        drawn.set(bbox=box, gid=f"node-{node.row}", in_layout=False)
