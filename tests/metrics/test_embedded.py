import numpy as np
import pytest
from scipy.spatial.distance import cdist

from knear import Index
from knear.search import proxy
from knear.settings import Settings, metric_class
from tests import oracle
from tests.contract import assert_same, check, reported, uniform


def ill_conditioned(columns, ratio):
    rotation, _ = np.linalg.qr(uniform(columns, columns))
    return rotation * np.geomspace(1, ratio, columns) @ rotation.T


@pytest.mark.parametrize("step", [1, 1e-4, 1e-9, 1e-15])
@pytest.mark.parametrize("kind", ["cosine", "haversine", "antipodes", "mahalanobis", "far centre"])
def test_proxy_radius_bounds_the_computed_proxy_distance(kind, step):
    columns = 2 if kind in ("haversine", "antipodes") else 12
    queries = (uniform(3000, columns) - 0.5) * (3 if columns > 2 else [2, 18])
    points = queries + (uniform(3000, columns, seed=1) - 0.5) * step
    if kind == "antipodes":
        points = points * [-1, 1] + [0, np.pi]
    name = {"antipodes": "haversine", "far centre": "mahalanobis"}.get(kind, kind)
    settings = Settings(name, 2, None, None, {"VI": ill_conditioned(12, 1e9)}, "auto", "cpu", 1)
    metric = metric_class(settings)(settings, points + 1e9 * (kind == "far centre"))
    points, queries = metric.prepare(points), metric.prepare(queries)
    proxies = np.linalg.norm(metric.embed(points) - metric.embed(queries), axis=1)
    assert (proxies <= metric.proxy_radius(metric.measure(points, queries), queries)).all()


@pytest.mark.parametrize("algorithm", ["plain", "tree", "scan", "pairwise"])
@pytest.mark.parametrize("weights", [None, [1e10, 0.5, 3]], ids=["even", "weighted"])
@pytest.mark.parametrize("scale", [1, 1e-161, 2e154])
def test_squared_distances_even_where_they_leave_the_range(algorithm, weights, scale):
    points, queries = uniform(300, 3) * scale, uniform(9, 3, seed=1) * scale
    index = Index(points, "sqeuclidean", algorithm=algorithm, metric_params={"w": weights})
    with np.errstate(over="ignore"):
        terms = (queries[:, None] - points) * (weights or 1) * (queries[:, None] - points)
        matrix = terms[..., 0] + terms[..., 1] + terms[..., 2]
    assert_same(index.nearest(queries, 9), oracle.nearest(matrix, 9))
    assert_same(index.within(queries, 1e300), oracle.within(matrix, 1e300, True))


def test_a_light_column_cannot_overflow_a_squared_distance():
    index = Index([[2e200], [1e200]], "sqeuclidean", metric_params={"w": [1e-200]})
    np.testing.assert_allclose(index.nearest([0], 2), [[[1e200, 4e200]], [[1, 0]]])
    index = Index([[1e200, 3], [0, 1]], "sqeuclidean", metric_params={"w": [0, 1]})
    assert index.nearest([0, 0], 2).distances.tolist() == [[1, 9]]


def test_cosine_of_special_vectors():
    index = Index([[0, 0], [1, 2], [3e-300, 6e-300], [-2, 1], [-1e299, -2e299]], "cosine")
    distances, ids = index.nearest([[5, 10], [0, 0]], 5)
    assert ids.tolist() == [[1, 2, 0, 3, 4], [0, 1, 2, 3, 4]]
    np.testing.assert_allclose(distances, [[0, 0, 1, 1, 2], [1] * 5], rtol=1e-15)


def test_cosine_tells_nearly_parallel_vectors_apart():
    distances, ids = Index([[1, 3e-9], [1, 2e-9], [1, 1e-9]], "cosine").nearest([1, 0], 2)
    assert ids.tolist() == [[2, 1]]
    np.testing.assert_allclose(distances, [[0.5e-18, 2e-18]], rtol=1e-12)


def test_haversine_refuses_degrees_but_not_the_poles():
    index = Index(np.radians([[90, 0], [-90, 360]], dtype=np.float32), "haversine")
    np.testing.assert_allclose(index.nearest().distances, np.pi, atol=1e-6)
    with pytest.raises(ValueError, match=r"queries row 1 has longitude 103\.8.*degrees"):
        index.nearest([[0, 0], [1.3, 103.8]])
    with pytest.raises(ValueError, match=r"points row 0 has latitude 48\.9.*degrees"):
        Index([[48.9, 2.3]], "haversine")
    with pytest.raises(ValueError, match="2 columns"):
        Index(uniform(4, 3), "haversine")


def test_pairwise_haversine_takes_any_angles():
    points = uniform(30, 2) * 50
    reported(
        Index(points, "haversine", algorithm="pairwise"), points, oracle.haversine(points, points)
    )


@pytest.mark.parametrize(
    "VI",
    [ill_conditioned(3, 1e8), np.diag([1e-20, 1, 1e20]), np.ones((3, 3)), np.triu(np.ones((3, 3)))],
    ids=["ill-conditioned", "uneven units", "singular", "asymmetric"],
)
def test_mahalanobis_far_from_the_origin(VI):
    points, queries = uniform(200, 3) + 1.7e9, uniform(15, 3, seed=1) + 1.7e9
    index = Index(points, "mahalanobis", metric_params={"VI": VI})
    expected = oracle.mahalanobis(points, queries, VI)
    check(index, queries, reported(index, queries, expected, rtol=1e-7, atol=1e-7))


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_mahalanobis_at_extreme_scales(scale):
    points, queries = uniform(50, 3), np.vstack([uniform(5, 3, seed=1), [1e90, 0, 0]])
    index = Index(points * scale, "mahalanobis", metric_params={"VI": np.eye(3)})
    expected = oracle.minkowski(points, queries) * scale
    check(index, queries * scale, reported(index, queries * scale, expected))


def test_a_negative_form_makes_no_neighbour():
    index = Index([[2, 0], [0, 1]], "mahalanobis", metric_params={"VI": np.diag([1, -1])})
    assert_same(index.nearest([0, 0], 2), [np.array([[2, np.inf]]), np.array([[0, 2]])])


@pytest.mark.parametrize("given", [False, True])
def test_mahalanobis_from_a_covariance(given):
    points, queries = uniform(60, 3), uniform(5, 3, seed=1)
    V = np.cov(points.T) * (1 + given)
    index = Index(points, "mahalanobis", metric_params={"V": V} if given else None)
    reported(index, queries, cdist(queries, points, "mahalanobis", VI=np.linalg.inv(V)))


@pytest.mark.parametrize("workers", [1, 3])
def test_shortlists_turn_into_balls_over_many_runs(monkeypatch, workers):
    monkeypatch.setattr(proxy, "CELLS_IN_CACHE", 100)
    points = 1 + uniform(200, 2) * 1e-12  # so close that each shortlist holds many too many
    measured = Index(points, "haversine", algorithm="pairwise")
    index = Index(points, "haversine", algorithm="plain", workers=workers)
    for sort in True, False:
        expected = measured.within(None, 2e-13, sort=sort)
        assert len(expected.indices) > 2000
        assert_same(index.within(None, 2e-13, sort=sort), expected)
