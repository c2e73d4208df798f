import pytest

from knear.dynamic import segments


@pytest.fixture
def small_segments(monkeypatch):
    """Even tiny segments stay apart, and no search merges them."""
    for name in "FEW_CELLS", "POINTS_PER_QUERY", "CELLS_PER_CALL":
        monkeypatch.setattr(segments, name, 0)
