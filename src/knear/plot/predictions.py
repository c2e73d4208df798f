"""What a model predicts everywhere: decision regions, and regression curves and surfaces."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, to_rgb
from numpy.typing import ArrayLike, NDArray

from knear.learn import Classifier, Regressor
from knear.plot import style
from knear.plot.classes import ClassDots
from knear.plot.grid import PixelGrid

Ks = int | Sequence[int]
Panels = Axes | Sequence[Axes] | None


def regions(
    points: ArrayLike, labels: ArrayLike, k: Ks = (1, 5, 15), ax: Panels = None, **options: Any
) -> list[Axes]:
    """Draw the class that each place in the plane is given, in one panel for each k.

    Parameters
    ----------
    points : array-like of shape (n, 2)
        The training points.
    labels : array-like of shape (n,)
        The class of each.
    k : int or sequence of int, default=(1, 5, 15)
        A panel is drawn for each. One above the number of points is left out.
    ax : matplotlib Axes or a sequence of them, optional
        One for each k. By default, a new pyplot figure.
    **options
        `weights` and `ties`, as in the estimators; those of `Index`, such as `p`; `standardise`,
        to give the columns equal spread; their `names`; and `resolution`, the pixels along a side.

    Returns
    -------
    list of matplotlib Axes
        The panels drawn.

    Examples
    --------
    >>> panels = regions([(0, 0), (1, 1), (2, 0)], ["a", "b", "a"], k=(1, 3), resolution=50)
    >>> [panel.get_title("left") for panel in panels]
    ['k = 1', 'k = 3']
    """
    grid = PixelGrid(points, k, **options)
    if grid.points.shape[1] != 2:
        raise ValueError("decision regions need points with two columns")
    dots = ClassDots(grid.points, _one_each(labels, grid))
    tints = np.vstack([0.75 + 0.25 * dots.colours, to_rgb(style.MUTED)])  # the last for borders
    tints = np.round(255 * tints).astype(np.uint8)
    panels = _panels(grid, ax, *dots.notes)
    for panel, winners in zip(panels, grid.predict(Classifier, dots.codes), strict=True):
        border = np.diff(winners, axis=0, prepend=winners[:1]) != 0
        border |= np.diff(winners, axis=1, prepend=winners[:, :1]) != 0
        _paint(panel, grid, tints[np.where(border, -1, winners)])
        dots.draw(panel)
    dots.draw_key(panels[-1])
    return panels


def regression(
    points: ArrayLike,
    targets: ArrayLike,
    k: Ks = (1, 5, 15),
    ax: Panels = None,
    *,
    target: str | None = None,
    **options: Any,
) -> list[Axes]:
    """Draw the prediction as a curve over one column or a surface over two, a panel for each k.

    Parameters
    ----------
    points : array-like of shape (n,) or (n, 2)
        The training points.
    targets : array-like of shape (n,)
        The value of each.
    k : int or sequence of int, default=(1, 5, 15)
        A panel is drawn for each. One above the number of points is left out.
    ax : matplotlib Axes or a sequence of them, optional
        One for each k. By default, a new pyplot figure.
    target : str, optional
        The name of what is predicted. By default, that of a series.
    **options
        `weights` and `ties`, as in the estimators; those of `Index`, such as `p`; `standardise`,
        to give the columns equal spread; their `names`; and `resolution`, the pixels along a side.

    Returns
    -------
    list of matplotlib Axes
        The panels drawn.

    Examples
    --------
    >>> [panel] = regression([0, 1, 2, 3], [0, 10, 20, 60], k=2, resolution=4)
    >>> panel.lines[0].get_ydata().tolist()
    [5.0, 15.0, 15.0, 40.0]
    """
    target = target or getattr(targets, "name", None) or "target"
    grid = PixelGrid(points, k, **options)
    values = _one_each(targets, grid).astype(float)
    if not np.isfinite(values).all():
        raise ValueError("targets must be finite numbers")
    rows, note = style.sample(len(values))
    look = style.dots(len(rows))
    panels = _panels(grid, ax, note)
    scale: dict[str, Any] = {"cmap": "viridis", "norm": Normalize(values.min(), values.max())}
    for panel, means in zip(panels, grid.predict(Regressor, values), strict=True):
        if means.ndim == 1:
            panel.scatter(grid.points[rows], values[rows], c=style.SKY, ec="white", **look)
            panel.plot(grid.ticks[0], means, color=style.VERMILION, lw=1.6)
        else:
            _paint(panel, grid, means, **scale)
            x, y = grid.points[rows].T
            panel.scatter(x, y, c=values[rows], ec=style.INK, **scale, **look)
    if len(grid.names) == 1:
        style.label(panels[0], grid.names[0], target)
    else:
        bar = panels[-1].figure.colorbar(panels[-1].images[-1], ax=panels[-1], aspect=25)
        style.label(style.axes(bar.ax), "", target)
    return panels


def _one_each(targets: ArrayLike, grid: PixelGrid) -> NDArray[Any]:
    if np.shape(targets) != (len(grid.points),):
        raise ValueError(f"{len(grid.points)} points need as many targets, not {np.shape(targets)}")
    return np.asarray(targets)


def _panels(grid: PixelGrid, ax: Panels, *notes: str) -> list[Axes]:
    count, asked = len(grid.ks), grid.asked_ks
    if ax is None:
        panels = style.row_of_axes(count, (3.5 * count + 1.5, 3.7))
    elif len(panels := np.ravel(np.array(ax)).tolist()) == len(asked):
        for panel, k in zip(panels, asked, strict=True):
            if k not in grid.ks:
                style.title(panel, f"k = {k}", f"Left out: there are {len(grid.points):,} points")
                panel.set_axis_off()
        panels = [panel for panel, k in zip(panels, asked, strict=True) if k in grid.ks]
    elif len(panels) != count:
        raise ValueError(f"ax must hold one axes for each k: {len(asked)}, not {len(panels)}")
    for panel, k in zip(panels, grid.ks, strict=True):
        style.axes(panel).set_xlim(*grid.box[:, 0])
        first = panel is panels[0]
        style.label(panel, grid.names[0], grid.names[-1] if first else "")
        style.title(panel, f"k = {k}", *notes)
    return panels


def _paint(ax: Axes, grid: PixelGrid, image: Any, **scale: Any) -> None:
    (left, bottom), (right, top) = grid.box
    ax.imshow(image, extent=(left, right, bottom, top), origin="lower", aspect="auto", **scale)
