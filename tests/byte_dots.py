"""Check the 8-bit prefilters and the vector pack on this processor: `python -m tests.byte_dots`.

Few kernels are compiled, since under emulation each takes about a minute.
"""

import platform

import numpy as np

from knear.kernels.simd import dots
from knear.metrics.lp import Lp, norm_for
from knear.search.protocol import Request
from knear.search.scan.engine import ScanEngine
from tests import oracle
from tests.contract import assert_same

if __name__ == "__main__":
    rows = np.random.default_rng(0).standard_normal((340, 150)) / np.arange(1, 151) ** 0.7
    points, queries = rows[40:], rows[:40]
    for may_rotate in False, True:
        engine = ScanEngine(points, Lp(norm_for(2)), 1, may_rotate)
        assert engine._usual._prefilter.code_bits == 8
        assert engine.survivors(10) < 30  # or measuring would hide a wrong product
        for asked in queries, points:
            expected = oracle.nearest(oracle.minkowski(points, asked), 10)
            assert_same(engine.nearest(Request(asked, workers=1), 10), expected)
    print(f"Right on {platform.machine()}, in tiles of {dots.TILE}")
