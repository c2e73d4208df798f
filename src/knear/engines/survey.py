"""One pass over coordinates, for the finiteness check and the range check alike."""

import numpy as np

from knear.engines.protocol import Points


def magnitudes(values: Points) -> tuple[float, float]:
    """The smallest nonzero and the largest absolute value; the latter is NaN if any value is."""
    sizes = abs(values)
    return float(sizes.min(initial=np.inf, where=sizes > 0)), float(sizes.max(initial=0))
