"""Wide vectors: real embeddings and images, inner products, and the memory of an index.

The rows on glosses need `python -m benchmarks.glosses` to have run once.
"""

import gc
import itertools
import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np

import knear
from benchmarks import contest, rivals
from benchmarks.glosses import glosses
from benchmarks.race import Options, Table, race, timed, with_threads
from benchmarks.workloads import gaussian

K, GRAPH_K, BATCH = 10, 15, 3000
EARLIER_BATCHES = 5  # an index turns to principal axes once its queries would have repaid that


def pynndescent_graph(points, threads):
    from pynndescent import NNDescent

    index = NNDescent(points, "cosine", n_neighbors=GRAPH_K + 1, n_jobs=threads)
    return index.neighbor_graph[0]


def hnswlib_graph(points, threads):
    import hnswlib

    index = hnswlib.Index("cosine", points.shape[1])
    index.init_index(len(points), ef_construction=100)
    index.add_items(points, num_threads=threads)
    index.set_ef(50)
    return index.knn_query(points, GRAPH_K + 1, num_threads=threads)[0]


def knear_graph(points, threads):
    """Like the others', it counts each point among its own neighbours."""
    return knear.Index(points, "cosine", workers=threads).nearest(points, GRAPH_K + 1).indices


def recall(points, ids):
    """The share of neighbours no farther than the true last one, over a sample of the points."""
    products = points[::200] @ points.T
    last = np.partition(products, -ids.shape[1])[:, -ids.shape[1], None]
    return (np.take_along_axis(products, ids[::200].astype(int), 1) >= last - 1e-6).mean()


def graph_time(build, points, threads, runs):
    """The best time, and the recall."""
    build(points[:30_000], threads)  # compiles
    found = []
    seconds = min(timed(lambda: found.append(build(points, threads))) for _ in range(runs))
    return seconds, recall(points, found[-1])


def graphs(options: Options) -> None:
    table = Table(f"The whole graph, cosine, k = {GRAPH_K}, build included")
    others = {"pynndescent": (pynndescent_graph, 2), "hnswlib": (hnswlib_graph, 1)}
    for threads in options.threads:
        ours = None
        for name, (build, runs) in others.items():
            label = with_threads(f"glosses graph beside {name}", threads)
            if not options.wants(label) or (points := glosses()) is None:
                continue
            with rivals.thread_limit(threads):
                ours = ours or graph_time(knear_graph, points, threads, 2)
                seconds, share = graph_time(build, points, threads, runs)
            assert ours[1] == 1
            table.add(label, {"knear": ours[0], f"{name} at {share:.1%} recall": seconds})
    table.close()


def shifted_digits(options: Options):
    """Each image of mnist5k and its eight shifts by one pixel. The queries are other images."""
    if data := options.real("mnist5k"):
        images = np.random.default_rng(0).permutation(data["X"]).reshape(-1, 28, 28)
        shifts = list(itertools.product((-1, 0, 1), repeat=2))
        grown = np.stack([np.roll(images, shift, (1, 2)) for shift in shifts], axis=1)
        return grown.reshape(-1, 784).astype(np.float32)
    return None


def shuffled_glosses():
    return None if (rows := glosses()) is None else np.random.default_rng(0).permutation(rows)


def batches(options: Options) -> None:
    table = Table(f"Batches of {BATCH:,} queries on an index in use, float32, k = {K}")
    sets = [
        ("glosses batch, cosine", shuffled_glosses, "cosine"),
        ("mnist5k grown ninefold batch", partial(shifted_digits, options), "euclidean"),
        ("isotropic batch, 100k × 384", lambda: gaussian(103_000, 384).astype("f4"), "euclidean"),
    ]
    for (name, load, metric), threads in itertools.product(sets, options.threads):
        if not options.wants(label := with_threads(name, threads)) or (rows := load()) is None:
            continue
        queries, points = np.split(rows, [BATCH])
        with rivals.thread_limit(threads):
            ours = rivals.build_knear(points, threads, metric=metric)
            if metric == "cosine":  # the rivals measure chords between these unit vectors
                ours = replace(ours, distances=lambda found: np.sqrt(2 * found[0]))
            for _ in range(EARLIER_BATCHES):
                ours.nearest(queries, K)
            others = {
                who: make(points, threads, 2) for who, make in rivals.builders(("scan",)).items()
            }
            table.add(label, contest.nearest({"knear": ours, **others}, queries, K))
    table.close()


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
    print("\n### Memory, in times the vectors' own\n\n| Work | Held | Peak |\n|---|--:|--:|")
    print(f"| cosine memory, 300k × 384, after a batch | {held:.2f}x | {peak:.2f}x |")


def run(options: Options) -> None:
    graphs(options)
    batches(options)
    inner_products(options)
    if options.wants("cosine memory"):
        cosine_memory()
