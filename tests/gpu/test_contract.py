"""The contract suite and the hard cases, on the device's engine.

A GPU takes them whole. The interpreter takes smaller inputs, and leaves out the long ones.
"""

from functools import partial

import numpy as np
import pytest

from knear import Index
from knear.search.gpu.cuda import INTERPRETED
from tests import oracle, test_contract, test_hard_cases
from tests.contract import GRID, assert_same, uniform
from tests.test_contract import LP_CASES, check_lp, each

CASES = [case for case in LP_CASES if case[0] in ("tree", "scan")]
HAVE_KERNELS = [case for case in CASES if case[3]["p"] != 3 and "boxsize" not in case[3]]
on_a_gpu = pytest.mark.skipif(INTERPRETED, reason="too slow for the interpreter")


@pytest.fixture(autouse=True)
def _on_the_device(monkeypatch):
    monkeypatch.setattr(test_contract, "Index", partial(Index, device="cuda"))


@pytest.fixture(params=["tree", "scan"])
def build(request):
    return partial(Index, algorithm=request.param, device="cuda")


def only_nearest(case):
    return *case[:4], ("nearest",)


@each(HAVE_KERNELS)
def test_scattered_points(case, launches):
    points, queries = uniform(300, case[2]) * 2 - 0.5, uniform(35, case[2], seed=1) * 3 - 1
    check_lp(only_nearest(case), points, queries, ks=(3,))
    assert ("find_nearest" if case[0] == "tree" else "measure") in {each.name for each in launches}


@each(HAVE_KERNELS)
def test_ties_and_copies_in_a_self_query(case):
    points = np.resize(GRID, (32 if case[0] == "tree" else 45, case[2])) // 2 / 4
    check_lp(only_nearest(case), points, None, ks=(5,))


@pytest.mark.parametrize("size", [0, 1, 2, 16, 17, 33, 129, 1025])
def test_sizes_around_leaves_and_tiles(build, size):
    points, queries = uniform(size, 3), uniform(3, 3, seed=1)
    index, matrix = build(points), oracle.minkowski(points, queries)
    for k in 1, min(size, 33) + 3:
        assert_same(index.nearest(queries, k), oracle.nearest(matrix, k))
    assert_same(index.nearest(queries[:0], 2), oracle.nearest(matrix[:0], 2))


def test_ties_across_the_walks_of_a_large_k(build):
    matrix, radii = oracle.minkowski(GRID[:150], GRID[:4]), [0, 1.5, 2, np.inf]
    found = build(GRID[:150]).nearest(GRID[:4], 70, max_distance=radii)
    assert_same(found, oracle.nearest(matrix, 70, radii))


@pytest.mark.parametrize("options", [{"p": 3}, {"boxsize": 0.75}, {"algorithm": "plain"}])
def test_calls_without_a_kernel_give_the_processors_answer(options, launches):
    points, queries = uniform(50, 3), uniform(4, 3, seed=1)
    ours, expected = (Index(points, device=device, **options) for device in ("cuda", "cpu"))
    assert_same(ours.nearest(queries, 3), expected.nearest(queries, 3))
    assert not launches


def test_radius_searches():
    check_lp(("auto", "f4", 3, {"p": 2}, ("within", "count")), uniform(90, 3), uniform(9, 3, 1))


@pytest.mark.parametrize("metric", test_contract.EMBEDDED)
def test_changed_coordinates(metric, launches):
    points, queries = (uniform(n, test_contract.EMBEDDED[metric][0], n) for n in (30, 5))
    test_contract.check_embedded(metric, "auto", points, queries, kinds=("first",))
    assert launches


test_timestamps_do_not_cancel = test_hard_cases.test_timestamps_do_not_cancel
test_different_folds_with_one_root_tie = test_hard_cases.test_different_folds_with_one_root_tie
test_equal_points_never_list_themselves = test_hard_cases.test_equal_points_never_list_themselves


@pytest.mark.parametrize("scale", [1e160, 1e-170, 5e-324])
def test_folds_beyond_float64(build, scale):
    test_hard_cases.test_folds_beyond_float64(build, scale, 2)


@on_a_gpu
@each(CASES)
def test_whole_contract(case):
    test_contract.test_scattered_points(case)
    test_contract.test_ties_and_copies_in_a_self_query(case)
    test_contract.test_no_queries(case)


@on_a_gpu
@pytest.mark.parametrize(
    "hard_case",
    [
        test_hard_cases.test_one_huge_column,
        test_hard_cases.test_the_batch_does_not_matter,
        test_hard_cases.test_a_small_k_is_a_prefix_of_a_large_one,
        test_hard_cases.test_leaving_out_equals_rebuilding_without,
        test_hard_cases.test_an_extreme_query_leaves_the_others_bits_alone,
        test_hard_cases.test_two_adjacent_values,
        test_hard_cases.test_small_weights_prune_nothing_wrongly,
    ],
)
def test_long_hard_cases(build, hard_case):
    hard_case(build)


@on_a_gpu
@pytest.mark.parametrize(("size", "columns"), [(2_000_000, 3), (100_000, 128)])
def test_enough_work_to_fill_a_device(size, columns):
    points = uniform(size, columns).astype(np.float32)
    ours, expected = (Index(points, device=device) for device in ("cuda", "cpu"))
    assert_same(ours.nearest(points[::10], 16), expected.nearest(points[::10], 16))
