"""The state of each node part-way through a textbook search, and how each state looks."""

from collections.abc import Iterable
from typing import NamedTuple

from knear.plot.style import BLUE, FAINT, INK, VERMILION
from knear.textbook import Node, Search, Step, Tree

MOST_NAMED = 3  # of the nearest points


class NodeStyle(NamedTuple):
    line: str
    fill: str
    meaning: str


STYLES = {
    "unseen": NodeStyle(INK, "#ffffff", "not reached"),
    "passed": NodeStyle(BLUE, "#ffffff", "passed on the way down"),
    "examined": NodeStyle(BLUE, "#b5dcf5", "examined"),
    "best": NodeStyle(VERMILION, "#ffc266", "nearest"),
    "pruned": NodeStyle(FAINT, "#eceff2", "pruned"),
}


class Progress(NamedTuple):
    """A tree after the first steps of a search, or with no search at all."""

    tree: Tree
    search: Search | None
    steps: list[Step]
    current: Step | None  # the step to point out: none before the start, or once it is all over

    @classmethod
    def of(cls, subject: Tree | Search, step: int | None = None) -> "Progress":
        if isinstance(subject, Tree):
            return cls(subject, None, [], None)
        if not isinstance(subject, Search):
            kind = type(subject).__name__
            raise TypeError(f"expected a knear.textbook.Tree or one of its searches, not {kind}")
        if step is not None and not 0 <= step <= len(subject.steps):
            raise ValueError(f"step must be from 0 to {len(subject.steps)}, not {step}")
        steps = subject.steps[:step]
        return cls(subject.tree, subject, steps, steps[-1] if step else None)

    @property
    def best(self) -> list[int]:
        return [row for _, row in self.steps[-1].best] if self.steps else []

    @property
    def axis(self) -> int:
        """The column to draw across, where only one can be: that of the step's node."""
        return self.current.node.axis if self.current and len(self.tree.names) > 2 else 0

    @property
    def named(self) -> list[int]:
        """The rows to label: the step's point and the one that it drops, or else the nearest."""
        if not self.current:
            return self.best[:MOST_NAMED]
        before = [row for step in self.steps[-2:-1] for _, row in step.best[-1:]]
        return [self.current.node.row, *(row for row in before if row not in self.best)]

    def path(self, row: int) -> list[Node]:
        """From the root down to a row's node."""
        path = [node := self.tree.root]
        while row != node.row:
            is_lower = (self.tree.points[row][node.axis], row) < (node.point[node.axis], node.row)
            path.append(node := (node.left if is_lower else node.right) or node)
        return path

    def states(self, nodes: Iterable[Node]) -> dict[int, str]:
        """A key of `STYLES` for the row of each of `nodes`, which come parents first."""
        known = {s.node.row: "passed" if s.kind == "descend" else "examined" for s in self.steps}
        known |= {s.child.row: "pruned" for s in self.steps if s.kind == "prune" and s.child}
        known |= dict.fromkeys(self.best, "best")
        states = {}
        for node in nodes:
            states[node.row] = known.get(node.row, "unseen")
            if states[node.row] == "pruned":
                known |= {child.row: "pruned" for child in (node.left, node.right) if child}
        return states
