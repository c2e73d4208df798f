"""Wide vectors under cosine and inner product: batches, and the memory of an index."""

import gc
import itertools
import tracemalloc
from functools import partial

import numpy as np

import knear
from benchmarks import rivals
from benchmarks.race import Options, Table, race, with_threads
from benchmarks.workloads import gaussian

K = 10


def largest_products(points, queries):
    """A matrix product and a selection, a block of queries at a time."""
    found = []
    for block in np.array_split(queries, -(-len(queries) // 256)):
        products = block @ points.T
        best = np.argpartition(products, -K)[:, -K:]
        found.append(np.sort(np.take_along_axis(products, best, 1))[:, ::-1])
    return np.concatenate(found)


def inner_products(options: Options) -> None:
    import faiss

    table = Table(f"Inner product, float32, k = {K}")
    shapes = {"": 0, ", lengths over three decades": 3}
    for (name, decades), threads in itertools.product(shapes.items(), options.threads):
        label = with_threads(f"inner product 100k × 1k, 384-D{name}", threads)
        if not options.wants(label):
            continue
        lengths = 10 ** (decades * np.random.default_rng(2).random((100_000, 1)))
        points = (gaussian(100_000, 384) * lengths).astype(np.float32)
        queries = gaussian(1000, 384, 1).astype(np.float32)
        with rivals.thread_limit(threads):
            index = knear.Index(points, "inner_product", workers=threads)
            flat = faiss.IndexFlatIP(384)
            flat.add(points)
            contenders = {
                "knear": partial(index.nearest, queries, K),
                "faiss": partial(flat.search, queries, K),
                "faiss BLAS": partial(rivals.faiss_search, flat, queries, K, blas_threshold=20),
                "NumPy": partial(largest_products, points, queries),
            }
            np.testing.assert_allclose(-contenders["knear"]()[0], contenders["NumPy"](), 1e-4)
            table.add(label, race(contenders))
    table.close()


def cosine_memory() -> None:
    points = np.random.default_rng(0).standard_normal((300_000, 384), np.float32)
    knear.Index(points[:20_000], "cosine").nearest(points[:1000], K)  # loads the kernels
    tracemalloc.start()
    index = knear.Index(points, "cosine")
    index.nearest(points[:1000], K)
    gc.collect()
    held, peak = (size / points.nbytes for size in tracemalloc.get_traced_memory())
    tracemalloc.stop()
    print(f"\nCosine index of 300k × 384, once used: {held:.2f}x its vectors, peak {peak:.2f}x.")


def run(options: Options) -> None:
    inner_products(options)
    if options.wants("cosine memory"):
        cosine_memory()
