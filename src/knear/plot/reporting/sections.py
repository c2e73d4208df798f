"""The parts of a report, each as a list of elements. Every string is shown as plain text."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from knear.arrays import Floats
from knear.plot import markup, mistakes, predictions
from knear.plot.classes import ClassDots
from knear.plot.grid import PixelGrid
from knear.plot.markup import Html, asset, tag
from knear.plot.reporting import calibration
from knear.plot.reporting.figures import picture
from knear.plot.scores import Curve, validation_curve

MOST_BARS = 15
LEAST_PIXELS = 400  # along a side, for a border of one pixel to be a thin line
Section = list[Html]


def page(title: str, *sections: Section) -> str:
    parts = (part for section in sections for part in section)
    return markup.page(title, tag("style", asset("reporting/report.css")), *parts)


def section(heading: str, caption: str, *body: Html) -> Section:
    return [tag("h2", heading), tag("p", caption), *body]


def facts(lines: Iterable[tuple[str, object]]) -> Section:
    terms = (tag("div", tag("dt", name), tag("dd", _isolated(text))) for name, text in lines)
    return [tag("dl", *terms)]


def columns(used: Mapping[str, str], dropped: Mapping[str, str]) -> Section:
    return [tag("h2", "Columns"), _by_reason("Used", used), _by_reason("Dropped", dropped)]


def importance(shares: Mapping[str, float]) -> Section:
    ranked = sorted(shares.items(), key=lambda pair: -pair[1])
    if len(rest := ranked[MOST_BARS:]) > 1:
        ranked[MOST_BARS:] = [(f"{len(rest):,} more", sum(share for _, share in rest))]
    longest = max(share for _, share in ranked)
    rows = (
        tag(
            "tr",
            tag("th", _isolated(name)),
            tag("td", f"{share:.0%}"),
            tag("td", tag("div", style=f"width: {share / longest:.1%}")),
        )
        for name, share in ranked
    )
    caption = (
        "Each column's share of what makes a row's neighbours nearer to it than other rows are. "
        "That is what the model relies on, which need not be a cause."
    )
    return section("Importance", caption, tag("table", *rows, id="importance"))


def choice(reason: str, curves: Sequence[Curve], k: int, score: str) -> Section:
    if not (curves and np.size(curves[0].k) > 1):  # k was pinned
        return section("The setting", reason) if reason else []
    caption = (
        f"{reason} A small k follows noise, and a large k blurs real differences. These rows "
        "guided the choice, so their scores tend to be optimistic."
    )
    draw = partial(validation_curve, curves, k=k, score=score)
    return section("The choice of k", caption.strip(), picture("Validation curve", draw))


def errors(actual: ArrayLike, predicted: ArrayLike, target: str, regression: bool) -> Section:
    if regression:
        caption = "Each dot is a held-out row. A curve or a funnel shows where the model is weak."
        drawn = picture("Residuals", partial(mistakes.residuals, actual, predicted, target=target))
    else:
        caption = "Held-out rows, by actual and predicted class. Off the diagonal are the mistakes."
        classes = np.union1d(np.asarray(actual), np.asarray(predicted))
        width, height = mistakes.confusion_size(classes, np.size(actual))

        def draw(ax: Axes) -> None:  # the layout pushes labels off the edge of axes kept square
            mistakes.confusion(actual, predicted, ax).set_aspect("auto")

        drawn = picture("Confusion", draw, height, width)
    return section("The errors", caption, drawn)


def confidence(claims: Floats, is_right: NDArray[np.bool_]) -> Section:
    caption = (
        f"On held-out rows the confidence averaged {claims.mean():.1%}, and {is_right.mean():.1%} "
        "of the predictions were right. Each dot stands for rows of similar confidence. On the "
        "dashed line it can be taken at its word, and below the line the model is too sure."
    )
    names = "confidence", "predictions that were right"
    draw = partial(calibration.draw, *calibration.reliability(claims, is_right), names)
    return section("Confidence", caption, picture("Calibration", draw, width=5))


def intervals(needed: Floats) -> Section:
    """`needed` has for each row the level beyond which its interval holds it."""
    found = calibration.coverage(needed)
    caption = (
        f"The 90% intervals held {found[calibration.LEVELS == 0.9][0]:.1%} of the held-out values. "
        "On the dashed line an interval can be taken at its word, and below the line it is too "
        "narrow."
    )
    draw = partial(calibration.draw, calibration.LEVELS, found, ("level", "values inside"))
    return section("Intervals", caption, picture("Interval coverage", draw, width=5))


def everywhere(
    caption: str,
    grid: PixelGrid,
    image: NDArray[Any],
    targets: NDArray[Any],
    target: str | None,
    formats: Sequence[Callable[[float], str] | None] = (),
) -> Section:
    """The predicted values of `target` or, without one, the predicted classes."""
    heading = "Decision regions" if target is None else "Predictions"
    if target is None:
        classes, codes = np.unique(image, return_inverse=True)
        dots, times = ClassDots(grid.points, targets, classes), -(-LEAST_PIXELS // len(image))
        image = dots.other_codes[codes.reshape(image.shape)].repeat(times, 0).repeat(times, 1)

    def draw(ax: Axes) -> None:
        if target is None:
            predictions.paint_regions({ax: ""}, grid, [image], dots)
        else:
            predictions.paint_values({ax: ""}, grid, [image], targets, target)
        for axis, text in zip((ax.xaxis, ax.yaxis), formats, strict=False):
            if text:
                axis.set_major_formatter(partial(_tick, text))

    return section(heading, caption, picture(heading, draw, height=4.8))


def example(sentences: Sequence[str], table: Sequence[Sequence[str]], *notes: str) -> Section:
    """On a phone each row of the table becomes a card, in which a cell shows its heading."""
    heads, *rows = table
    body = (
        tag(
            "tr",
            *(
                tag("td", *[_isolated(cell)] * bool(cell), data_head=head)
                for head, cell in zip(heads, row, strict=True)
            ),
        )
        for row in rows
    )
    head = tag("thead", tag("tr", *(tag("th", _isolated(name)) for name in heads)))
    caption, *rest = sentences
    return section(
        "One prediction, explained",
        caption,
        *(tag("p", sentence) for sentence in rest),
        tag("table", head, tag("tbody", *body), id="neighbours"),
        *(tag("p", note, class_="note") for note in notes),
    )


def _tick(text: Callable[[float], str], value: float, _: int) -> str:
    return text(value)


def _isolated(text: object) -> Html:
    """Keeps right-to-left text from reordering what stands beside it."""
    return tag("bdi", text)


def _by_reason(heading: str, reasons: Mapping[str, str]) -> Html:
    """A row for each reason with all of its columns, which stays short for a wide table."""
    groups: dict[str, list[str]] = defaultdict(list)
    for name, reason in reasons.items():
        groups[reason] += [_isolated(name), " "]
    rows = [
        tag("tr", tag("th", _isolated(why)), tag("td", *names)) for why, names in groups.items()
    ]
    caption = tag("caption", f"{heading}: {len(reasons) or 'none'}")
    return tag("table", caption, *rows, class_="columns")
