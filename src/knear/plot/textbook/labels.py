"""Each point's name, and where there is room to write it."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from knear.arrays import Floats
from knear.plot import style
from knear.textbook import Point, spell

MOST_COORDINATES = 3
FONT_SIZE, GAP = 9, 4  # in typographic points, as is every length here
CORNERS = np.array([(1, 1), (-1, 1), (1, -1), (-1, -1)])
MARK_COST, OUTSIDE_COST = 30, 100  # against 1 for each sample of a line that a name covers


def point_labels(points: Sequence[Point], digits: int = 8) -> list[str]:
    """Points as they were typed, if their numbers have at most so many digits.

    Longer ones keep about half as many digits of their range, or more until the labels differ.

    >>> point_labels([(1 / 3, 2), (0.3341, 2), (90, 7)], digits=4)
    ['(0.333,2)', '(0.334,2)', '(90,7)']
    """
    shown = [point[:MOST_COORDINATES] for point in points]
    labels = list(map(spell, shown))
    if not all(x % 1 == 0 or float(f"{x:.{digits}g}") == x for point in shown for x in point):
        spreads = [np.ptp(column) or abs(column[0]) or 1 for column in np.transpose(shown)]
        decimals = np.array([2 - math.floor(math.log10(spread) + 0.5) for spread in spreads])
        different = len(set(labels))
        for more in range(digits // 2 - 2, 16):
            places = (decimals + more).tolist()
            labels = [spell([x + 0 for x in map(round, point, places)]) for point in shown]
            if len(set(labels)) >= different:
                break
    is_cut = len(points[0]) > MOST_COORDINATES
    return [label.replace(")", ",…)") for label in labels] if is_cut else labels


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
