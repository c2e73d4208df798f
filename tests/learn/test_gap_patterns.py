"""Donors that are found pattern by pattern are those that are found by measuring every row."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from knear.learn import Imputer, gap_patterns, imputation

RANDOM = np.random.default_rng(0)
NORMAL = RANDOM.normal(size=(900, 5))
GAPS = RANDOM.random(NORMAL.shape) < [0.2, 0.2, 0.1, 0.02, 0.02]
TABLES = {
    "plain": NORMAL,
    "ties": NORMAL.round(),
    "timestamps": NORMAL.round(1) + np.array([1.7e12, 0, 0, 0, 0]),
    "tiny": NORMAL * 1e-170,
    "huge": NORMAL * 1e170,
    "an empty column": NORMAL * [1, 1, 1, np.nan, 1],
}


@pytest.mark.parametrize(("ties", "weights"), [("first", "distance"), ("share", "uniform")])
@pytest.mark.parametrize("name", TABLES)
def test_the_same_cells_either_way(name, ties, weights, monkeypatch):
    rows = np.where(GAPS, np.nan, TABLES[name])
    queries = np.vstack([rows, np.full((9, 5), np.nan), NORMAL[:20] * [np.nan, 1, 1, 1, 1]])
    imputer = Imputer(rows, feature_weights=[1, 4, 1, 1, 0.5], ties=ties)
    expected = imputer.fill(queries, 4, weights)
    assert "_pattern_search" not in vars(imputer)

    monkeypatch.setattr(imputation, "CELLS_WORTH_PATTERNS", 0)
    monkeypatch.setattr(imputation, "COMMON_AMONG_QUERIES", 8)
    monkeypatch.setattr(gap_patterns, "COMMON_AMONG_DONORS", 15)
    monkeypatch.setattr(gap_patterns, "_HITS_PER_RUN", 500)
    assert len(imputer._by_pattern(queries, 4)) >= 4
    assert_array_equal(imputer.fill(queries, 4, weights), expected)
