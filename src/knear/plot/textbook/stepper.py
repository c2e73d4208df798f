"""The partition beside the tree: as one figure, and as a page that steps through a search."""

import json

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from knear.plot.markup import Html, asset, page, svg, tag
from knear.plot.textbook.diagram import TreeDrawing
from knear.plot.textbook.replay import STYLES, Progress
from knear.plot.textbook.space import BALL, QUERY, SpaceDrawing, dot
from knear.textbook import Search, Tree, spell

MOST_STEPS = 300


def overview(
    subject: Tree | Search, step: int | None = None, figure: Figure | None = None
) -> Figure:
    """Draw the partition beside the tree, with a legend.

    Parameters
    ----------
    subject : knear.textbook.Tree or knear.textbook.Search
        A tree, or a search that its `search` method returned.
    step : int, optional
        Draw the search as it stood after this many steps. By default, at its end.
    figure : matplotlib Figure, optional
        An empty figure to draw on. By default a new one, which opens no window.

    Returns
    -------
    matplotlib Figure
        The figure drawn on.

    Examples
    --------
    >>> len(overview(Tree([(2, 3), (5, 4), (9, 6)]).search((3, 4))).axes)
    2
    """
    figure = figure or Figure()
    _side_by_side(Progress.of(subject, step), figure)
    return figure


def _side_by_side(progress: Progress, figure: Figure) -> tuple[SpaceDrawing, TreeDrawing]:
    tree_width = 5 if len(progress.tree.points) < 8 else 7
    figure.set(size_inches=(5.4 + tree_width, 5))
    figure.set_layout_engine("constrained", wspace=0.05, w_pad=0.08, h_pad=0.08)
    left, right = figure.subplots(1, 2, width_ratios=(5, tree_width))
    drawings = SpaceDrawing(progress, left), TreeDrawing(progress, right)
    if progress.search:
        finished = len(progress.steps) == len(progress.search.steps)
        states = ["best", "examined", "pruned", *([] if finished else ["passed", "unseen"])]
        key = [
            Line2D([], [], **QUERY, ls="", label="query"),
            Line2D(
                [], [], ls="", marker="o", ms=15, mfc=BALL["fc"], mec=BALL["ec"], label="its ball"
            ),
            *(Line2D([], [], **dot(state), label=STYLES[state].meaning) for state in states),
        ]
        figure.legend(handles=key, loc="outside lower center", ncols=len(key), frameon=False)
    return drawings


def stepping_page(subject: Tree | Search) -> str:
    """Make a page that steps through a search by button and arrow key.

    For a tree with no search it holds just the picture.

    Parameters
    ----------
    subject : knear.textbook.Tree or knear.textbook.Search
        A tree, or a search that its `search` method returned.

    Returns
    -------
    str
        A self-contained HTML page, to be saved as UTF-8.

    Examples
    --------
    >>> "Reach the leaf (2,3)." in stepping_page(Tree([(2, 3), (5, 4)]).search((3, 4)))
    True
    """
    start, figure = Progress.of(subject, 0), Figure()
    space, diagram = _side_by_side(start, figure)
    if not (search := start.search):
        return page("A kd-tree", svg(figure, "The partition beside the tree"))

    shown = min(len(search.steps), MOST_STEPS)
    stages = [*(Progress.of(search, step) for step in range(shown + 1)), Progress.of(search)]
    frames = [_frame(number, progress, space, diagram) for number, progress in enumerate(stages)]
    skipped = f"After {len(search.steps) - shown:,} more steps, which this page leaves out: "
    story = [
        "Start at the root, holding no points. Press Next, or the → key.",
        *map(str, search.steps[:shown]),
        (skipped if shown < len(search.steps) else "") + search.conclusion(),
    ]
    wanted = "point" if search.k == 1 else f"{search.k} points"
    colours = (
        f"[data-state={s}] {{--line: {x.line}; --fill: {x.fill}}}" for s, x in STYLES.items()
    )
    return page(
        f"Finding the {wanted} nearest to {spell(search.query)}",
        tag("style", Html("\n".join(colours)), asset("textbook/stepper.css")),
        tag(
            "nav",
            tag("button", "← Back", id="back"),
            tag("button", "Next →", id="next"),
            tag("input", id="position", type="range", max=shown + 1, value=0, aria_label="Step"),
            tag("span", id="count"),
        ),
        tag("p", id="story", aria_live="polite"),
        svg(figure, "The partition beside the tree"),
        tag("ol", *(tag("li", line) for line in story), id="steps", start=0),
        tag(
            "script", Html(f"const replay = {json.dumps(frames)};\n"), asset("textbook/stepper.js")
        ),
    )


def _frame(
    number: int, progress: Progress, space: SpaceDrawing, diagram: TreeDrawing
) -> dict[str, object]:
    """What the page shows at one step: the rows in each state, and the ids to pick out."""
    overlay = space.overlay(progress)
    for part, artist in enumerate(overlay):
        artist.set_gid(f"overlay-{number}-{part}")
    active = [artist.get_gid() for artist in overlay]
    if step := progress.current:
        row = step.node.row
        active += [f"point-{row}", f"node-{diagram.drawn_row(row)}"]
        if step.kind not in ("keep", "discard"):
            active += [f"plane-{row}", f"box-{(step.child or step.node).row}"]
    in_space = progress.states(cell.node for cell in space.cells)
    seen = [
        {r: s for r, s in each.items() if s != "unseen"}
        for each in (in_space, diagram.states(progress))
    ]
    return {"space": seen[0], "tree": seen[1], "active": active}
