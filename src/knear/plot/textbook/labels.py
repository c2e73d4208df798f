"""Write each point's name beside it, wherever there is room."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from knear.arrays import Floats
from knear.plot import style

FONT_SIZE, GAP = 9, 4  # in typographic points, as is every length here
CORNERS = np.array([(1, 1), (-1, 1), (1, -1), (-1, -1)])
MARK_COST, OUTSIDE_COST = 30, 100  # against 1 for each sample of a line that a name covers


def name_points(ax: Axes, names: Mapping[str, Floats], marks: Floats, lines: Floats) -> int:
    """Put each name in the corner beside its place where it hides the least.

    `lines` holds samples along lines. A name that would touch an earlier one is left out, and the
    result is how many were.
    """
    ax.apply_aspect()
    unit = 72 / ax.figure.dpi
    obstacles = ax.transData.transform(np.vstack([lines, *[marks] * MARK_COST])) * unit
    low, high = ax.bbox.get_points() * unit
    occupied: list[tuple[Floats, Floats]] = []  # the centre and half the size of each name
    for text, place in names.items():
        half = np.array([_width(text), FONT_SIZE]) / 2 + 1
        centres = ax.transData.transform(place) * unit + CORNERS * (GAP + half - 1)
        costs = (abs(centres[:, None] - obstacles) < half + 2).all(axis=2).sum(axis=1, dtype=float)
        costs += OUTSIDE_COST * ((centres - half < low) | (centres + half > high)).any(axis=1)
        for centre, other in occupied:
            costs[(abs(centres - centre) < half + other).all(axis=1)] = np.inf
        if costs[best := costs.argmin()] < np.inf:
            occupied.append((centres[best], half))
            x, y = CORNERS[best]
            name = ax.annotate(text, tuple(place), (GAP * x, GAP * y), textcoords="offset points")
            name.set(ha="left" if x > 0 else "right", va="bottom" if y > 0 else "top")
            name.set(color=style.INK, size=FONT_SIZE, zorder=5, in_layout=False)
    return len(names) - len(occupied)


def _width(text: str) -> float:
    font = FontProperties(size=FONT_SIZE)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
