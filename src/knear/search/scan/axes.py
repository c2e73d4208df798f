"""The points' principal axes, the stages that those fall into, and clusters along the first."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Floats, Ids, Points, aligned
from knear.kernels.scan.prefilters import HUGE
from knear.kernels.scan.stages import multiply
from knear.kernels.simd.vector import LANES
from knear.kernels.tree.arrays import LEAF
from knear.metrics.embedded import EPSILON
from knear.search import costs
from knear.search.scan.frames import Frame, Framed

STAGE_SHARES = 0.75, 0.86, 0.94  # of the variance, that the stages but the last reach
NARROWEST_STAGE = 32  # columns, or its test costs more than its products
POINTS_PER_CLUSTER, MOST_CLUSTERS = 1024, 256
Floats32 = NDArray[np.float32]


class Axes(NamedTuple):
    """`apply` turns x into Qx for an exactly orthogonal Q, give or take `rounding` × |x| + `blur`.

    Only the speed of a search depends on which Q that is, and on the clusters.
    """

    mean: Floats
    matrix: Floats32  # as `multiply` takes it: the axes, then the clusters' centres
    ends: Ids  # of the stages, in columns
    centres: Floats32  # along the first stage's axes
    rounding: float
    blur: float

    def apply(self, framed: Framed) -> tuple[Floats32, Floats32]:
        """Rows that begin with the new coordinates, and scores: the nearest centre's is least."""
        rows = _centred(framed, self.mean)
        products = np.empty((len(rows), len(self.matrix) * LEAF), np.float32)
        multiply.run(None, rows, self.matrix, rows.shape[1], products)
        along_centres = products[:, self.ends[-1] :][:, : len(self.centres)]
        return products, (self.centres**2).sum(axis=1) / 2 - along_centres


def principal_axes(points: Points, frame: Frame) -> Axes | None:
    """Or None, if the variance is spread too evenly for stages to pay."""
    size, dimensions = points.shape
    random = np.random.default_rng(0)
    chosen = random.choice(size, min(size, costs.AXES_SAMPLE), replace=False)
    sample = _centred(frame.points(points[chosen]), np.zeros(dimensions))
    lengths = np.sqrt(np.einsum("ij,ij->i", sample, sample))
    sample = sample[lengths <= 4 * np.median(lengths)]  # an outlier would claim an axis
    sample -= (mean := sample.mean(axis=0))
    # Any axes seem to suit the rows that they are fitted to, so others judge them.
    fitted, others = np.split(sample, [len(sample) * 3 // 4])
    axes = np.linalg.eigh((fitted.T @ fitted).astype(np.float64))[1][:, ::-1].astype(np.float32)
    ends = _stage_ends(((others @ axes) ** 2).sum(axis=0, dtype=np.float64))
    if 2 * ends[0] > dimensions:
        return None
    for start, stop in pairwise([0, *ends.clip(max=dimensions)]):
        # Evened out within a stage, the coordinates round less beside the largest of them.
        mixing = np.linalg.qr(random.standard_normal((stop - start, stop - start)))[0]
        axes[:, start:stop] = axes[:, start:stop] @ mixing
    count = int(np.clip(size // POINTS_PER_CLUSTER, 1, MOST_CLUSTERS))
    centres = _cluster_centres(sample @ axes[:, : ends[0]], count)
    columns = np.zeros((dimensions, -(-(ends[-1] + len(centres)) // LEAF) * LEAF), np.float32)
    columns[:, :dimensions] = axes
    columns[:, ends[-1] :][:, : len(centres)] = axes[:, : ends[0]] @ centres.T
    matrix = aligned((columns.shape[1] // LEAF, dimensions, LEAF), np.float32)
    matrix[:] = columns.reshape(dimensions, -1, LEAF).swapaxes(0, 1)
    # The nearest orthogonal matrix is within `skew` of the axes. Each of the d new coordinates is a
    # float32 sum of d products, which errs by (d + 1) × 2^-24 × |x| with the rounding of x.
    skew = np.linalg.norm(axes.T.astype(np.float64) @ axes - np.eye(dimensions))
    rounding = 1.01 * (skew + (dimensions + 1) ** 1.5 * 2.0**-24)
    blur = 4 * EPSILON * abs(mean).sum()
    return Axes(mean.astype(np.float64), matrix, ends, centres, float(rounding), float(blur))


def _centred(framed: Framed, mean: Floats) -> Floats32:
    with np.errstate(over="ignore"):
        rows = np.subtract(framed.rows, framed.centre)
        rows *= framed.scales
        rows -= mean
        narrow = rows.astype(np.float32)
    return narrow.clip(-2 * HUGE, 2 * HUGE, out=narrow)


def _stage_ends(variances: Floats) -> Ids:
    """In whole vectors of columns."""
    totals, last, ends = variances.cumsum(), -(-len(variances) // LANES) * LANES, [0]
    for share in STAGE_SHARES:
        end = (int(totals.searchsorted(share * totals[-1])) + LANES // 2) // LANES * LANES
        if (end := max(end, ends[-1] + NARROWEST_STAGE)) <= last - 2 * NARROWEST_STAGE:
            ends.append(end)
    return np.array([*ends[1:], last], np.int64)


def _cluster_centres(rows: Floats32, count: int) -> Floats32:
    """A few rounds of k-means, from the first rows."""
    centres = rows[:count]
    for _ in range(3):
        homes = ((centres**2).sum(axis=1) / 2 - rows @ centres.T).argmin(axis=1)
        members = (np.unique(homes)[:, None] == homes).astype(np.float32)
        centres = members @ rows / members.sum(axis=1, keepdims=True)
    return centres
