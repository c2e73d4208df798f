"""The vector steps that searches are made of, each beside NumPy."""

import numpy as np
import pytest

import knear.kernels.tree.arrays  # noqa: F401  (lets kernels call the norms)
from knear.kernels.bound import reduced_radius
from knear.kernels.candidates import candidate_buffer, cutoff_for, rank
from knear.kernels.simd.jit import Kernel
from knear.kernels.simd.sorting import just_above_kth, select
from knear.kernels.simd.vector import LANES, load, store
from knear.metrics import power
from knear.metrics.lp import Euclidean, Power

rng = np.random.default_rng(0)


@Kernel
def selected(values, count, place):
    return select(values, count, place)


@Kernel
def ranked(candidates, norm, held):
    rank(candidates, norm, held, True)


@Kernel
def cutoff(candidates, held, k):
    return cutoff_for(candidates, held, k)


@Kernel
def above_kth(values, k):
    return just_above_kth(load(values, 0, 32), k)


@Kernel
def raised(values, p):
    for at in range(0, len(values), LANES):
        store(values, at, power.raised(load(values, at, LANES), p))


@Kernel
def reduced_limit(norm, radius):
    return reduced_radius(norm, radius)


PATTERNS = {
    "random": rng.random,
    "rising": lambda n: np.arange(n, dtype=float),
    "equal": np.ones,
    "two values": lambda n: rng.integers(2, size=n).astype(float),
    "periodic": lambda n: np.arange(n) % 16.0,
    "last bits": lambda n: 1 + rng.integers(50, size=n) * 2.0**-52,
}
SIZES = [1, 15, 16, 17, 32, 33, 48, 100, 257, 4096]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_select_finds_the_value_and_its_place_among_equals(pattern):
    for size in SIZES:
        values = PATTERNS[pattern](size)
        for place in {1, (size + 1) // 2, size}:
            wanted = np.sort(values)[place - 1]
            found = selected(np.append(values, np.zeros(2 * LANES)), size, place)
            assert found == (wanted, place - (values < wanted).sum())


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("points", [5000, 2**31 - 65])
def test_rank_orders_by_distance_and_then_id(pattern, points):
    for size in SIZES:
        candidates = candidate_buffer(size, points)
        reduced = candidates.reduced[:size] = PATTERNS[pattern](size)
        ids = candidates.ids[:size] = rng.choice(points, size, replace=False)
        ranked(candidates, Euclidean(2.0), size)
        np.testing.assert_array_equal(candidates.order[:size], np.lexsort((ids, np.sqrt(reduced))))


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("shift", [0, -0.5, -1e4])
def test_a_cutoff_keeps_at_least_k_candidates(pattern, shift):
    for size in SIZES:
        candidates = candidate_buffer(size, 5000)
        reduced = candidates.reduced[:size] = PATTERNS[pattern](size) + shift
        for k in {1, (size + 1) // 2, size}:
            assert (reduced <= cutoff(candidates, size, k)).sum() >= k
        assert cutoff(candidates, size, 1) <= reduced.max() + 0.01


@pytest.mark.parametrize("pattern", PATTERNS)
def test_the_first_bound_lies_just_above_the_kth(pattern):
    values = rng.permutation(PATTERNS[pattern](32))
    for k, kth in enumerate(np.sort(values), 1):
        assert kth < above_kth(values, k) <= kth * (1 + 2.0**-20) + 1e-300


@pytest.mark.parametrize("p", [1.0001, 1.5, 3.0, 7.25, 64.0, 120.0])
def test_powers_are_close_over_the_whole_range(p):
    values = 2.0 ** (rng.uniform(-1020, 1020, 1 << 16) / p)
    values[:3] = 0, 1, 1e300
    with np.errstate(over="ignore"):
        expected, in_numpy = values**p, power.raised(values, p)
    raised(values, p)
    np.testing.assert_array_equal(values, in_numpy)
    np.testing.assert_allclose(values, expected, rtol=3e-13)


def test_whole_powers_of_integers_are_exact():
    values = np.arange(64.0)
    raised(values, 5.0)
    assert values.tolist() == [n**5 for n in range(64)]


@pytest.mark.parametrize(
    ("norm", "finish"), [(Euclidean(2.0), np.sqrt), (Power(4.0), lambda x: x**0.25)]
)
def test_the_largest_fold_within_a_radius_is_exactly_that(norm, finish):
    for radius in [0.0, 1.0, 3.0, *10 ** rng.uniform(-60, 60, 200)]:
        value = reduced_limit(norm, float(radius))
        assert finish(value) <= radius < finish(float(np.nextafter(value, np.inf)))
    assert reduced_limit(norm, 1e300) == np.finfo(float).max
