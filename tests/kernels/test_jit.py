"""How kernels are typed and compiled, and what that needs of Numba."""

from itertools import combinations
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numba.core import caching
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target

from knear.kernels.simd import jit
from tests.processes import run_python


class Pair(NamedTuple):
    left: object
    right: object


class OtherPair(NamedTuple):
    left: object
    right: object


def test_arguments_share_a_key_exactly_when_they_share_a_type():
    dtypes = "f4", "f8", "i4", "i8", "u1", "u8", "?"
    arrays = [np.zeros(shape, dtype) for dtype in dtypes for shape in (0, (2, 3))]
    arrays.append(np.frombuffer(bytes(8)))  # read-only
    numbers = [0, 1, 1.0, True, np.float32(1), np.int32(1), jit.Fixed(1), jit.Fixed(2)]
    simple = arrays + numbers
    pairs = [kind(value, 1) for kind in (Pair, OtherPair) for value in simple]
    values = simple + pairs + [Pair(pair, 1.0) for pair in pairs[::5]]
    described = [(jit.variant_of(value), jit._numba_type(value)) for value in values]
    for (key, kind), (other_key, other_kind) in combinations(described, 2):
        assert (other_key in {key}) == (kind == other_kind) == (repr(kind) == repr(other_kind))


@pytest.mark.parametrize("array", [np.zeros(4)[::2], np.zeros((2, 2)).T, np.zeros((1,) * 5)])
def test_an_array_that_is_no_span_is_refused(array):
    with pytest.raises(AssertionError):
        jit.variant_of(array)


def test_a_kind_that_does_not_decide_the_types_is_caught(monkeypatch, tmp_path):
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    double = jit.Kernel(lambda number: number + number)
    assert [double.run("any", 1), double.run("any", 2)] == [2, 4]
    with pytest.raises(TypeError, match="does not decide"):
        double.run("any", 1.5)


def test_the_private_parts_of_numba_exist():
    """The cache takes any failure to load for a damaged file, which would hide a renaming."""
    needed = {
        CompileResult: "_reduce _rebuild entry_point",
        caching.IndexDataCacheFile: "load save flush",
        caching.UserProvidedCacheLocator: "from_function get_cache_path",
        caching.InTreeCacheLocator: "from_function get_cache_path",
        caching.UserWideCacheLocator: "from_function get_cache_path",
        cpu_target.target_context.codegen(): "magic_tuple",
        numba.config: "BOUNDSCHECK CACHE_DIR DISABLE_JIT OPT reload_config",
    }
    for owner, names in needed.items():
        assert [name for name in names.split() if not hasattr(owner, name)] == [], owner
    record = jit._RecordType([numba.types.literal(1)] * 2, Pair)
    assert numba.types.unliteral(record) is record


def test_with_the_jit_disabled_every_algorithm_is_right(tmp_path):
    """Only the last kernel is sure to be compiled here: the others may come from the cache."""
    program = f"""
    import numba, scipy.sparse
    from knear.kernels.simd.jit import Kernel, inline

    points, queries = uniform(600, 19), uniform(9, 19, 1)
    expected = knear.Index(points, algorithm="plain").nearest(queries, 5)
    for algorithm in "auto", "tree", "scan", "pairwise":
        found = knear.Index(points, algorithm=algorithm).nearest(queries, 5)
        assert (found.indices == expected.indices).all()
    assert_same(knear.Index(scipy.sparse.csr_array(points)).nearest(queries, 5), expected)

    numba.config.CACHE_DIR = {str(tmp_path)!r}
    smaller = inline(lambda values: min(values[0], values[1]))
    kernel = Kernel(lambda values: smaller(values))
    print(kernel(np.array([3.0, 2.0])), numba.njit(inline) is inline)
    """
    assert run_python(program, NUMBA_DISABLE_JIT=1) == "2.0 True"
