"""The partition beside the tree: as one figure, and as a page that steps through a search."""

import json

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from knear.plot.markup import Html, asset, page, tag
from knear.plot.textbook.diagram import TreeDrawing
from knear.plot.textbook.frames import frames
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
    figure, progress = figure or Figure(), Progress.of(subject, step)
    tree_width = 5 if len(progress.tree.points) < 8 else 7
    figure.set(size_inches=(5.4 + tree_width, 5))
    figure.set_layout_engine("constrained", wspace=0.05, w_pad=0.08, h_pad=0.08)
    left, right = figure.subplots(1, 2, width_ratios=(5, tree_width))
    SpaceDrawing(progress, left)
    TreeDrawing(progress, right)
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
    return figure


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
    start = Progress.of(subject, 0)
    if not (search := start.search):
        return page("A kd-tree", _panels(), *_painter([start]))

    shown = min(len(search.steps), MOST_STEPS)
    stages = [*(Progress.of(search, step) for step in range(shown + 1)), Progress.of(search)]
    skipped = f"After {len(search.steps) - shown:,} more steps, which this page leaves out: "
    story = [
        "Start at the root, holding no points. Press Next, or the → key.",
        *map(str, search.steps[:shown]),
        (skipped if shown < len(search.steps) else "") + search.conclusion(),
    ]
    controls = tag(
        "nav",
        tag("button", "← Back", id="back"),
        tag("button", "Next →", id="next"),
        tag("input", id="position", type="range", max=shown + 1, value=0, aria_label="Step"),
        tag("span", id="count"),
    )
    meanings = {"ball": "its ball"} | {state: look.meaning for state, look in STYLES.items()}
    marks = (tag("span", meaning, data_state=state) for state, meaning in meanings.items())
    key = tag("p", tag("span", "★ query"), *marks, id="key")
    wanted = "point" if search.k == 1 else f"{search.k} points"
    return page(
        f"Finding the {wanted} nearest to {spell(search.query)}",
        tag("div", controls, tag("p", id="story", aria_live="polite"), _panels(), key, id="stage"),
        tag("ol", *(tag("li", line) for line in story), id="steps", start=0),
        *_painter(stages),
    )


def _panels() -> Html:
    space = tag(
        "figure",
        tag("figcaption", "The partition"),
        tag("p", id="up"),
        tag("svg", id="space", role="img", aria_label="The partition"),
        tag("p", id="across"),
        tag("p", id="space-note"),
    )
    diagram = tag(
        "figure",
        tag("figcaption", "The tree"),
        tag("svg", id="tree", role="img", aria_label="The tree"),
        tag("p", id="tree-note"),
    )
    return tag("div", space, diagram, id="panels")


def _painter(stages: list[Progress]) -> list[Html]:
    colours = (
        f"[data-state={s}] {{--line: {x.line}; --fill: {x.fill}}}" for s, x in STYLES.items()
    )
    # A column's name must not be able to end the script.
    data = json.dumps(frames(stages), separators=(",", ":")).replace("<", r"\u003c")
    return [
        tag("style", Html("\n".join(colours)), asset("textbook/stepper.css")),
        tag("script", Html(f"const replay = {data};\n"), asset("textbook/stepper.js")),
    ]
