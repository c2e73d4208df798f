"""The partition beside the tree: as one figure, and as a page that steps through a search."""

import json

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from knear.plot.diagram import Diagram
from knear.plot.markup import Html, asset, page, svg, tag
from knear.plot.replay import LOOKS, Moment
from knear.plot.space import BALL, QUERY, Space, dot
from knear.textbook import Search, Tree, spell

MOST_STEPS = 300


def overview(
    subject: Tree | Search, step: int | None = None, figure: Figure | None = None
) -> Figure:
    """Draw the partition beside the tree, with a key, on `figure` or a new one.

    >>> len(overview(Tree([(2, 3), (5, 4), (9, 6)]).search((3, 4))).axes)
    2
    """
    figure = figure or Figure()
    _side_by_side(Moment.of(subject, step), figure)
    return figure


def _side_by_side(moment: Moment, figure: Figure) -> tuple[Space, Diagram]:
    tree_width = 5 if len(moment.tree.points) < 8 else 7
    figure.set(size_inches=(5.4 + tree_width, 5))
    figure.set_layout_engine("constrained", wspace=0.05, w_pad=0.08, h_pad=0.08)
    left, right = figure.subplots(1, 2, width_ratios=(5, tree_width))
    drawings = Space(moment, left), Diagram(moment, right)
    if moment.search:
        finished = len(moment.steps) == len(moment.search.steps)
        states = ["best", "examined", "pruned", *([] if finished else ["passed", "unseen"])]
        key = [
            Line2D([], [], **QUERY, ls="", label="query"),
            Line2D(
                [], [], ls="", marker="o", ms=15, mfc=BALL["fc"], mec=BALL["ec"], label="its ball"
            ),
            *(Line2D([], [], **dot(state), label=LOOKS[state].meaning) for state in states),
        ]
        figure.legend(handles=key, loc="outside lower center", ncols=len(key), frameon=False)
    return drawings


def stepping_page(subject: Tree | Search) -> str:
    """A self-contained HTML page that steps through a search by button and arrow key.

    It replays the recorded steps. For a tree with no search it holds just the picture.

    >>> "Reach the leaf (2,3)." in stepping_page(Tree([(2, 3), (5, 4)]).search((3, 4)))
    True
    """
    start, figure = Moment.of(subject, 0), Figure()
    space, diagram = _side_by_side(start, figure)
    if not (search := start.search):
        return page("A kd-tree", svg(figure, "The partition beside the tree"))

    shown = min(len(search.steps), MOST_STEPS)
    moments = [*(Moment.of(search, step) for step in range(shown + 1)), Moment.of(search)]
    frames = [_frame(number, moment, space, diagram) for number, moment in enumerate(moments)]
    skipped = f"After {len(search.steps) - shown:,} more steps, which this page leaves out: "
    story = [
        "Start at the root, holding no points. Press Next, or the → key.",
        *map(str, search.steps[:shown]),
        (skipped if shown < len(search.steps) else "") + search.conclusion(),
    ]
    wanted = "point" if search.k == 1 else f"{search.k} points"
    colours = (f"[data-state={s}] {{--line: {x.line}; --fill: {x.fill}}}" for s, x in LOOKS.items())
    return page(
        f"Finding the {wanted} nearest to {spell(search.query)}",
        tag("style", Html("\n".join(colours)), asset("stepper.css")),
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
        tag("script", Html(f"const replay = {json.dumps(frames)};\n"), asset("stepper.js")),
    )


def _frame(number: int, moment: Moment, space: Space, diagram: Diagram) -> dict[str, object]:
    """What the page shows at one moment: the rows in each state, and the ids to pick out."""
    overlay = space.overlay(moment)
    for part, artist in enumerate(overlay):
        artist.set_gid(f"overlay-{number}-{part}")
    active = [artist.get_gid() for artist in overlay]
    if step := moment.current:
        row = step.node.row
        active += [f"point-{row}", f"node-{diagram.stand_in(row)}"]
        if step.kind not in ("keep", "discard"):
            active += [f"plane-{row}", f"box-{(step.child or step.node).row}"]
    in_space = moment.states(cell.node for cell in space.cells)
    seen = [
        {r: s for r, s in each.items() if s != "unseen"}
        for each in (in_space, diagram.states(moment))
    ]
    return {"space": seen[0], "tree": seen[1], "active": active}
