"""The report on a fitted model: one self-contained HTML page, made from plain data."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from knear.learn import Classifier, Regressor
from knear.plot.classes import classes_of
from knear.plot.grid import PixelGrid
from knear.plot.reporting import sections
from knear.plot.reporting.pair import important_columns
from knear.plot.scores import Curve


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
    return sections.page(
        title,
        sections.facts(facts.items()),
        sections.columns(used, dropped),
        sections.choice("", curves, k, score),
        sections.errors(actual, predicted, target, regression),
        _on_two_columns(columns, np.asarray(targets), target, regression, k, p=p, weights=weights),
    )


def _on_two_columns(
    columns: Mapping[str, Any], targets: Any, target: str, regression: bool, k: int, **setting: Any
) -> sections.Section:
    names = important_columns(columns, targets, regression)
    if len(names) < (1 if regression else 2):
        return []
    points = np.column_stack([np.asarray(columns[name], float) for name in names])
    known = np.isfinite(points).all(axis=1)
    grid, targets = PixelGrid(points[known], names, 400), targets[known]
    classes, goal = (None, targets := targets.astype(float)) if regression else classes_of(targets)
    [image] = grid.sweep(
        Regressor if regression else Classifier,
        goal,
        [min(k, len(targets))],
        standardise=True,
        ties="share",
        **setting,
    )
    image = image if classes is None else classes[image]
    over = "the two numeric columns that tell the most" if len(names) == 2 else "one numeric column"
    caption = (
        f"What k = {min(k, len(targets))} predicts from just {over}, standardised. The dots are "
        "the rows. The full model may predict otherwise."
    )
    return sections.everywhere(caption, grid, image, targets, target if regression else None)
