import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from knear.learn import sites
from knear.learn.sites import Sites
from tests.learn.oracle import grid


def test_hashes_are_ordered_by_their_lowest_bits_too():
    hashes = np.random.default_rng(0).integers(0, 5000, 1000).astype(np.uint64)
    assert_array_equal(hashes[sites._ascending(hashes)], np.sort(hashes))


def test_a_clash_of_hashes_never_merges_different_rows(monkeypatch):
    monkeypatch.setattr(sites, "_ODD", np.uint64(0))
    monkeypatch.setattr(sites, "CELLS_IN_CACHE", 20)
    points, codes = grid(200, side=2), np.arange(200) // 7 % 2
    merged = Sites.of_equal_rows(points, codes[None])
    twins = merged.first_rows[merged.of_row]
    assert len(merged.first_rows) < 200
    assert_array_equal(np.c_[points, codes][twins], np.c_[points, codes])


@pytest.mark.parametrize("scale", [1e-320, 1, 1e280])
def test_sums_are_rounded_once(scale):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(20, 5000)) * 10.0 ** rng.integers(-15, 15, (20, 5000)) * scale
    merged = Sites.of_equal_rows(grid(5000, side=2), values)
    expected = [[math.fsum(row[merged.of_row == site]) for site in range(8)] for row in values]
    assert merged.targets[:, merged.first_rows].tolist() == expected
