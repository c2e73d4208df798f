"""The kernels with bounds checks on, and as other processors would run them."""

import platform

import pytest
from llvmlite import binding

from benchmarks.suites.avx2 import AVX2
from tests.processes import run_python

CONTRACT = """
from knear.kernels.simd import dots
for algorithm, dtype, columns, p, kinds in {cases}:
    for size in 1, 31, 32, 33, 512, 513, 1100:
        scattered = uniform(size, columns)
        for points in scattered, scattered.round(), np.ones_like(scattered):
            points = points.astype(dtype)
            queries = np.r_[points[:6], uniform(7, columns, 1)]
            index = knear.Index(points, p=p, algorithm=algorithm)
            contract.check(index, queries, oracle.minkowski(points, queries, p), kinds, (2, 70))
print(dots.HAS_MANY_REGISTERS)
"""


def test_no_access_leaves_its_array():
    cases = [
        ("tree", "f8", 19, 2, ("first", "nearest", "within", "count")),
        ("scan", "f8", 19, 2, ("nearest", "count")),
        ("scan", "f8", 19, 1, ("count",)),
    ]
    overrun = """
from knear.kernels.tree import build
from knear.search.tree.building import empty_tree
tree = empty_tree(32, 1, np.dtype(float))
try:
    build.wrap(tree._replace(leaves=np.zeros((1, 31))))
except IndexError:
    print("caught")

from knear.kernels.simd.jit import Kernel
from knear.kernels.simd.vector import splat, store
try:
    Kernel(lambda span: store(span, 0, splat(1.0, 16)))(np.zeros(2))
except IndexError:
    print("again")
"""
    printed = run_python(CONTRACT.format(cases=cases) + overrun, NUMBA_BOUNDSCHECK=1)
    assert printed.split()[-2:] == ["caught", "again"]


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs AVX2")
def test_with_avx2_only():
    cases = [("tree", "f8", 19, 2, ("nearest",)), ("scan", "f8", 19, 2, ("nearest",))]
    assert run_python(CONTRACT.format(cases=cases), **AVX2) == "False"


def test_with_no_vector_extension():
    cases = [("scan", "f4", 19, 2, ("nearest",)), ("tree", "f4", 3, 2, ("within",))]
    assert run_python(CONTRACT.format(cases=cases), NUMBA_CPU_NAME="generic") == "False"


def test_with_avx_vnni_and_no_avx512():
    if not binding.get_host_cpu_features().get("avxvnni"):
        pytest.skip("needs AVX-VNNI")
    features = AVX2["NUMBA_CPU_FEATURES"] + ",+avxvnni"
    code = "import runpy; runpy.run_module('tests.byte_dots', run_name='__main__')"
    assert run_python(code, **AVX2 | {"NUMBA_CPU_FEATURES": features}).endswith("tiles of 2")
