import numpy as np
import pytest

from knear import KDTree, memory
from tests.contract import uniform


@pytest.mark.parametrize("seed", range(5))
def test_a_few_huge_balls_among_small_ones_are_noticed(seed):
    size = 10_000_000
    counts = np.ones(size, np.int32)
    memory.check_balls(size, size, counts.take)
    copies = int((2 * memory.NEIGHBOURS) ** 0.5)  # of one point, such as a default position
    counts[np.random.default_rng(seed).choice(size, copies, replace=False)] = copies
    with pytest.raises(ValueError, match="radius is too large"):
        memory.check_balls(size, size, counts.take)


@pytest.mark.parametrize(
    "call",
    [
        lambda tree: tree.query_ball_point(tree.data, 2),
        lambda tree: tree.query_ball_tree(tree, 2),
        lambda tree: tree.query_pairs(2),
        lambda tree: tree.sparse_distance_matrix(tree, 2),
        lambda tree: tree.sparse_distance_matrix(tree, 2, output_type="dict"),
    ],
)
def test_python_objects_count_for_what_they_take(monkeypatch, call):
    tree = KDTree(uniform(100, 2))
    monkeypatch.setattr(memory, "NEIGHBOURS", 25_000)
    assert tree.sparse_distance_matrix(tree, 2, output_type="coo_matrix").nnz == 10_000
    with pytest.raises(ValueError, match="is too large"):
        call(tree)
