"""Build and query on one GPU, from float32 data that is already there. See docs/gpu.md."""

import os
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np

import knear
from benchmarks.race import Options, Table, race
from benchmarks.workloads import clustered, gaussian, narrowed, uniform

MILLION = 1_000_000
CHECKED = 200  # queries


def with_knear(points, queries, k):
    return knear.Index(points, device="cuda").nearest(queries, k).distances


def with_cupy(points, queries, k):
    import cupy
    from cupyx.scipy.spatial import KDTree

    return KDTree(cupy.from_dlpack(points)).query(cupy.from_dlpack(queries), k)[0]


def with_jztree(points, queries, k):
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # else JAX takes the device
    import jztree
    from jax.numpy import from_dlpack

    others = {} if queries is points else {"part_query": from_dlpack(queries)}
    return jztree.knn.knn.jit(from_dlpack(points), k=k, **others)[0].block_until_ready()


def with_cdist(points, queries, k):
    import torch

    parts = queries.split(2**30 // len(points))
    return torch.cat([torch.cdist(part, points).topk(k, largest=False).values for part in parts])


TREES = {"cupy": with_cupy, "jztree": with_jztree}
SCANS = {"torch": with_cdist}


def workloads(options: Options) -> Iterator[tuple]:
    """Name, points, queries, values of k, and rivals by the package that they need."""
    for make, millions in (uniform, 1), (uniform, 10), (clustered, 1), (clustered, 10):
        name, size = f"{make.__name__} 3-D {millions}M × {millions}M", millions * MILLION
        yield name, make(size, 3), make(size, 3, 1), (1, 16), TREES
    if data := options.real("lonestar"):
        points = data["X"]
        yield "lonestar × itself", points, points, (1, 16), TREES
    for make in gaussian, clustered:
        points, queries = make(MILLION, 128), make(MILLION // 100, 128, 1)
        yield f"{make.__name__} 128-D 1M × 10k", points, queries, (10,), SCANS


def contest(searches: dict, points: np.ndarray, queries: np.ndarray, k: int, same: bool) -> dict:
    """Best times, once knear has matched the processor to the bit and each rival closely."""
    import torch

    from knear.search.gpu import cuda

    rows = slice(None, None, -(-len(queries) // CHECKED))
    expected = knear.Index(points).nearest(queries[rows], k).distances
    stored = cuda.uploaded(points, cuda.current())
    asked = stored if same else cuda.uploaded(queries, cuda.current())

    def finished(search):
        distances = search(stored, asked, k)
        cuda.wait(stored.device)
        return distances

    for name, search in searches.items():  # this also compiles
        found = torch.from_dlpack(finished(search)).reshape(-1, k)[rows].numpy(force=True)
        slack = 0 if name == "knear" else 1e-3
        np.testing.assert_allclose(found, expected, slack, slack * expected.max(), err_msg=name)
    return race({name: partial(finished, search) for name, search in searches.items()})


def run(options: Options) -> None:
    try:
        knear.Index([[0]], device="cuda")
    except ValueError as error:
        raise SystemExit(f"gpu: {error}") from error
    table = Table("Build and query on a GPU")
    for name, points, queries, ks, rivals in workloads(options):
        present = {package: search for package, search in rivals.items() if find_spec(package)}
        data, same = narrowed(points, queries, "float32"), points is queries
        for k in (k for k in ks if options.wants(f"{name}, k = {k}")):
            if not present:
                raise SystemExit(f"gpu: {name} needs a rival: install {' or '.join(rivals)}")
            times = contest({"knear": with_knear, **present}, *data, k, same)
            for rival in present:  # a row each, since each has a target of its own
                table.add(f"{name}, k = {k}", {"knear": times["knear"], rival: times[rival]})
    table.close()
