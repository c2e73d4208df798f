from knear.kdtree.nodes import scipy_class
from tests.peers.swap import Suite, run


def remember_scipys_classes():
    """The `tree` attribute shows SciPy's nodes, so it must get hold of them before the swap."""
    scipy_class("KDTree"), scipy_class("cKDTree")


SUITE = Suite(
    modules=["scipy.spatial.tests.test_kdtree"],
    replaced={"scipy.spatial": ["KDTree", "cKDTree"]},
    excluded={
        "test_kdtree_weights": "calls the private _build_weights; tests/kdtree has its counts",
        "test_query_pairs_eps": "expects pairs beyond the radius, which only eps lets in",
        "test_ckdtree_parallel": "expects an error when the number of cores is unknown",
    },
    least_passed=200,
    prepare=remember_scipys_classes,
)


def test_scipys_own_kdtree_tests_pass():
    run(__name__)
