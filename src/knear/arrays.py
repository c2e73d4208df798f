"""The names of the array types that every layer passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ids = NDArray[np.int64]
Flags = NDArray[np.bool_]
Points = NDArray[np.floating[Any]]  # float32 or float64, a row for each point
Csr = Any  # a SciPy CSR array, for which SciPy has no annotations
