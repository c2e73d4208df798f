"""The range check, in NumPy and compiled."""

import numpy as np
import pytest

from knear import magnitudes
from knear.kernels.magnitudes import use_for_checks


@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_smallest_size_is_never_zero(monkeypatch, dtype, is_compiled):
    use_for_checks()
    if not is_compiled:
        monkeypatch.setattr(magnitudes, "KERNELS", {})
    values, tiny = np.zeros(100_000, dtype), np.finfo(dtype).smallest_subnormal
    assert magnitudes.magnitudes(-values) == (np.inf, 0)
    values[[5, 40_000, 40_001]] = 2, -tiny, -7
    assert magnitudes.magnitudes(values) == (tiny, 7)
    values[0] = np.nan
    assert np.isnan(magnitudes.magnitudes(values)[1])
