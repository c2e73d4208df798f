"""A large compiled search by an installed knear. The Makefile runs it in new environments."""

import platform
import sys

import numpy as np

import knear

assert knear.__file__.startswith(sys.prefix), f"{knear.__file__} is not an installed copy"
for dimensions in 3, 64:
    points, queries = np.split(np.random.default_rng(0).random((202_000, dimensions)), [200_000])
    found = knear.Index(points).nearest(queries, k=10)
    expected = knear.Index(points, algorithm="plain").nearest(queries[:5], k=10)
    np.testing.assert_array_equal([array[:5] for array in found], expected)
own = knear.Index(points[:, :3], workers=2).nearest().indices[:, 0]
assert (own != np.arange(len(points))).all(), "a point is its own neighbour"
assert "numba" in sys.modules
print(f"\nCompiled searches are exact in 3 and 64 dimensions on Python {platform.python_version()}")
