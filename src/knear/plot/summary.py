"""The report on a fitted model: one self-contained HTML page, made from plain data."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from knear.plot import mistakes, predictions
from knear.plot.importance import important_columns
from knear.plot.markup import Html, page, svg, tag
from knear.plot.scores import Curve, validation_curve


def report(
    *,
    title: str,
    facts: Mapping[str, object],
    used: Mapping[str, str],
    dropped: Mapping[str, str],
    curves: Sequence[Curve],
    score: str,
    actual: ArrayLike,
    predicted: ArrayLike,
    columns: Mapping[str, ArrayLike],
    targets: ArrayLike,
    target: str,
    regression: bool,
    k: int,
    p: float = 2,
    weights: str = "uniform",
) -> str:
    """Make a model's report. Every string is shown as plain text.

    Parameters
    ----------
    title : str
        The heading.
    facts : mapping
        Headline figures by name, such as the held-out score and the baseline.
    used, dropped : mapping of str to str
        The columns by name, with how each was read or why it was left out.
    curves : sequence of Curve
        One for each setting that was tried, the chosen one first.
    score : str
        The name of what the curves measure.
    actual, predicted : array-like of shape (m,)
        The targets of held-out rows, and the predictions for them.
    columns : mapping of str to array-like of shape (n,)
        The numeric columns in their own units, NaN where missing. Predictions are drawn over the
        two most important. With too few, that picture is left out.
    targets : array-like of shape (n,)
        The label or number of each row of `columns`.
    target : str
        The name of what is predicted.
    regression : bool
        Whether the targets are quantities and not classes.
    k, p, weights : int, float, str
        The chosen setting.

    Returns
    -------
    str
        A self-contained HTML page, to be saved as UTF-8.

    Examples
    --------
    >>> html = report(
    ...     title="Fruit", facts={"Accuracy": "75%"}, used={"mass": "number"}, dropped={},
    ...     curves=[Curve([1, 2], [0.75, 0.5])], score="accuracy",
    ...     actual=["fig", "pear"], predicted=["fig", "fig"],
    ...     columns={"mass": [50, 60, 170, 180]}, targets=["fig", "fig", "pear", "pear"],
    ...     target="fruit", regression=False, k=1,
    ... )
    >>> "<h1>Fruit</h1>" in html
    True
    """
    terms = (tag("div", tag("dt", name), tag("dd", _isolated(x))) for name, x in facts.items())
    body = [tag("dl", *terms), tag("h2", "Columns")]
    body += [_columns("Used", used), _columns("Dropped", dropped)]
    if curves and np.size(curves[0].k) > 1:  # else k was pinned
        caption = (
            "A small k follows noise, and a large k blurs real differences. These scores guided "
            "the choice, so the highest of them tends to be optimistic."
        )
        drawn = validation_curve(curves, _axes(9, 3.8), k=k, score=score)
        body += _section("The choice of k", caption, drawn)
    if regression:
        caption = "Each dot is a held-out row. A curve or a funnel shows where the model is weak."
        drawn = mistakes.residuals(actual, predicted, _axes(9, 3.8), target=target)
    else:
        caption = "Held-out rows, by actual and predicted class. Off the diagonal are the mistakes."
        size = mistakes.confusion_size(np.union1d(np.asarray(actual), np.asarray(predicted)))
        drawn = mistakes.confusion(actual, predicted, _axes(*size))
    body += _section("The errors", caption, drawn)
    body += _predictions_section(
        columns, np.asarray(targets), target, regression, k, p=p, weights=weights
    )
    return page(title, *body)


def _predictions_section(
    columns: Mapping[str, Any], targets: Any, target: str, regression: bool, k: int, **setting: Any
) -> list[Html]:
    names = important_columns(columns, targets, regression)
    if len(names) < (1 if regression else 2):
        return []
    points = np.column_stack([np.asarray(columns[name], float) for name in names])
    known = np.isfinite(points).all(axis=1)
    points, targets, k = points[known], targets[known], min(k, int(known.sum()))
    panel = _axes(9, 5.2)
    setting |= {"names": names, "standardise": True, "ties": "share", "resolution": 400}
    if regression:
        predictions.regression(points, targets, k, panel, target=target, **setting)
    else:
        predictions.regions(points, targets, k, panel, **setting)
    over = "the two numeric columns that tell the most" if len(names) == 2 else "one numeric column"
    caption = (
        f"What the chosen k predicts from just {over}, standardised. The dots are the rows. "
        "The full model may predict otherwise."
    )
    return _section("Predictions" if regression else "Decision regions", caption, panel)


def _axes(width: float, height: float) -> Axes:
    return Figure((width, height), layout="constrained").subplots()


def _section(heading: str, caption: str, ax: Any) -> list[Html]:
    return [tag("h2", heading), tag("p", caption), svg(ax.figure, heading)]


def _isolated(text: object) -> Html:
    """Keeps right-to-left text from reordering what stands beside it."""
    return tag("bdi", text)


def _columns(heading: str, reasons: Mapping[str, str]) -> Html:
    """A row for each reason with all of its columns, which stays short for a wide table."""
    groups: dict[str, list[str]] = defaultdict(list)
    for name, reason in reasons.items():
        groups[reason] += [_isolated(name), " "]
    rows = [
        tag("tr", tag("th", _isolated(why)), tag("td", *names)) for why, names in groups.items()
    ]
    return tag("table", tag("caption", f"{heading}: {len(reasons) or 'none'}"), *rows)
