import numpy as np
import pytest

from knear import Index, KNeighborsClassifier
from tests.contract import assert_same


@pytest.mark.parametrize("algorithm", ["auto", "plain", "tree", "scan", "pairwise"])
def test_the_largest_product_is_nearest_and_radii_may_be_negative(algorithm):
    index = Index([[1, 0], [3, 1], [0, 5], [-2, 0]], "inner_product", algorithm=algorithm)
    distances, ids = index.nearest([2, 0], 4)
    assert (distances.tolist(), ids.tolist()) == ([[-6, -2, 0, 4]], [[1, 0, 2, 3]])
    assert not np.signbit(distances[0, 2])
    assert index.nearest([2, 0], 2, max_distance=-3).indices.tolist() == [[1, 4]]
    assert index.count([[2, 0]] * 3, [-2, -6.5, -np.inf]).tolist() == [2, 0, 0]
    assert index.pairs(-3).tolist() == [[0, 1], [1, 2]]


def test_what_is_refused():
    with pytest.raises(
        ValueError, match=r"points row 1 holds 1e\+200 in column 0.*at most 1e\+145"
    ):
        Index([[1, 0], [1e200, 0]], "inner_product")
    with pytest.raises(ValueError, match="radius must be a number, but holds nan"):
        Index([[1.0]], "inner_product").count([1], np.nan)
    with pytest.raises(ValueError, match="for Index alone"):
        KNeighborsClassifier(1, metric="inner_product").fit([[0], [1]], [0, 1])


def test_it_is_saved(tmp_path):
    index = Index([[1, 0], [3, 1], [0, 5]], "inner_product")
    index.save(tmp_path / "index")
    assert_same(Index.load(tmp_path / "index").nearest(k=2), index.nearest(k=2))
