import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from knear.learn import Entries, UniquePoints, unique
from tests.learn.oracle import grid


def test_a_clash_of_hashes_never_merges_different_rows(monkeypatch):
    monkeypatch.setattr(unique, "_ODD", np.uint64(0))
    points, codes = grid(200, side=2), np.arange(200) // 7 % 2
    merged = UniquePoints.of(points, Entries(codes))
    twins = merged.entries.rows[merged.of_row]
    assert len(merged.entries.rows) < 200
    assert_array_equal(np.c_[points, codes][twins], np.c_[points, codes])


@pytest.mark.parametrize("scale", [1e-320, 1, 1e280])
def test_sums_are_rounded_once(scale):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(20, 5000)) * 10.0 ** rng.integers(-15, 15, (20, 5000)) * scale
    merged = UniquePoints.of(grid(5000, side=2), Entries(values.T))
    expected = [[math.fsum(row[merged.of_row == point]) for point in range(8)] for row in values]
    assert merged.entries.targets.T.tolist() == expected
