"""A metric added by the recipe in docs/architecture.md is right under every algorithm."""

import numpy as np
import pytest

from knear import Index
from knear.kernels.simd import jit
from knear.metrics.base import METRICS
from knear.metrics.lp import Lp, Norm
from knear.metrics.minkowski import Columnwise
from knear.search import compile_policy
from tests.contract import check, uniform


class Capped(Norm):
    def term(self, size):
        return np.minimum(size, 1.0)


@pytest.fixture
def _capped_metric():
    class CappedManhattan(Columnwise, names={"capped": ()}):
        columnwise = Lp(Capped(p=1.0))

    yield
    del METRICS["capped"]


@pytest.mark.usefixtures("_capped_metric")
@pytest.mark.parametrize("algorithm", ["auto", "tree", "scan", "plain", "pairwise"])
def test_a_term_that_is_no_norm(algorithm, monkeypatch):
    monkeypatch.setattr(compile_policy, "numpy_seconds", np.inf)
    points, queries = uniform(700, 6) * 5, uniform(3, 6, seed=1) * 5
    matrix = sum(np.minimum(abs(queries[:, [at]] - points[:, at]), 1) for at in range(6))
    index = Index(points, "capped", algorithm=algorithm)
    check(index, queries, matrix, ("nearest", "within"), ks=(7,))
    assert index._searcher.store.has_tree or algorithm in ("plain", "pairwise")


def test_the_key_of_the_kernel_cache_covers_a_norms_source():
    def key(cap):
        scope = {"Norm": Norm, "np": np}
        exec(f"class Capped(Norm):\n def term(self, size): return np.minimum(size, {cap})", scope)
        return repr(jit._numba_type(Lp(scope["Capped"](1.0))))

    assert key(3.0) == key(3.0) != key(2.0)
