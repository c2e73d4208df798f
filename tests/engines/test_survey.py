"""The range check, in NumPy and compiled."""

import numpy as np
import pytest

from knear.engines import survey


@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_smallest_size_is_never_zero(monkeypatch, dtype, is_compiled):
    survey.use_kernel()
    if not is_compiled:
        monkeypatch.setattr(survey, "_compiled", {})
    values, tiny = np.zeros(100_000, dtype), np.finfo(dtype).smallest_subnormal
    assert survey.magnitudes(-values) == (np.inf, 0)
    values[[5, 40_000, 40_001]] = 2, -tiny, -7
    assert survey.magnitudes(values) == (tiny, 7)
    values[0] = np.nan
    assert np.isnan(survey.magnitudes(values)[1])
