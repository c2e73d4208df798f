"""Maximum inner product search, as a search for the least distance."""

import numpy as np

from knear import checks
from knear.arrays import Floats, Points
from knear.magnitudes import Extent
from knear.metrics.base import Metric, Settings

LONGEST_COMPILED = 8192  # columns. NumPy may sum a longer row in pieces, as its buffers dictate
LARGEST = 1e145  # products of two such coordinates add up to a finite sum


class InnerProduct(Metric, names={"inner_product": ()}):
    """Minus the dot product. It has no triangle inequality, and so no tree."""

    is_signed = True

    def __init__(self, settings: Settings, points: Points) -> None:
        self.settings = settings
        if points.shape[1] <= LONGEST_COMPILED:
            self.dot_form, self.can_prefilter = "negated", True

    def checked(self, rows: Points, name: str) -> tuple[Points, Extent]:
        if (extent := checks.finite(rows, name))[1] > LARGEST:
            row, column = np.argwhere(abs(rows) > LARGEST)[0]
            raise ValueError(
                f"{name} row {row} holds {rows[row, column]:g} in column {column}, but under "
                f"metric 'inner_product' values must be at most {LARGEST:g} in size"
            )
        return rows, extent

    def measure(self, points: Points, queries: Points) -> Floats:
        return 0.0 - dot(points, queries)  # which, unlike a negation, never gives -0.0


def dot(left: Points, right: Points) -> Floats:
    """NumPy sums each contiguous row alike, whatever rows surround it."""
    return np.asarray(np.multiply(left, right, dtype=np.float64, order="C").sum(axis=-1))
