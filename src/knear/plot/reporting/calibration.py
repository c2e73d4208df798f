"""Whether a model's confidences and intervals hold for rows that it had not seen."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from knear.arrays import Flags, Floats
from knear.plot import style

MOST_BINS, LEAST_ROWS = 10, 25
LEVELS = np.array([0.5, 0.6, 0.7, 0.8, 0.9, 0.95])


def reliability(confidence: Floats, is_right: Flags) -> tuple[Floats, Floats]:
    """In bins of about equally many rows, the mean confidence and the share that was right."""
    count = int(np.clip(len(confidence) // LEAST_ROWS, 1, MOST_BINS))
    edges = np.quantile(confidence, np.arange(1, count) / count)
    bins = np.unique(np.digitize(confidence, edges), return_inverse=True)[1]
    sizes = np.bincount(bins)
    return np.bincount(bins, confidence) / sizes, np.bincount(bins, is_right) / sizes


def coverage(needed: Floats) -> Floats:
    """The share of rows inside their intervals at each of `LEVELS`, from the level each needs."""
    return np.asarray((needed[:, None] < LEVELS).mean(axis=0))


def draw(claimed: Floats, found: Floats, names: tuple[str, str], ax: Axes) -> None:
    low = min(np.floor(10 * min(claimed.min(), found.min())) / 10, 0.8)
    style.axes(ax).plot([low, 1], [low, 1], "--", color=style.MUTED, lw=1)
    ax.plot(claimed, found, "o", color=style.BLUE, ms=6)
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_locator(style.few_ticks(5))
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    style.label(ax, *names)
