"""The metrics other than Lp, and sparse rows, beside scikit-learn's default algorithm."""

import itertools
import warnings
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

import knear
from benchmarks import rivals
from benchmarks.race import Options, Table, race, with_threads
from benchmarks.workloads import gaussian, uniform
from knear.search.compile_policy import compile_at_once

POINTS, QUERIES = 10_000, 1000
CODES = (10_000, 64), (100_000, 256)  # points, bits
WORDS = 60  # in a document


def booleans(n, d, seed=0):
    return uniform(n, d, seed) < 0.3


def categories(n, d, seed=0):
    return uniform(n, d, seed) * 4 // 1


def with_gaps(n, d, seed=0):
    return np.where(uniform(n, d, seed + 2) < 0.1, np.nan, uniform(n, d, seed))


def documents(n, d, seed=0):
    """Sparse rows, whose columns are as unevenly used as words are."""
    columns = np.random.default_rng(seed).zipf(1.2, n * WORDS) % d
    cells = uniform(n * WORDS, 1, seed).ravel(), (np.arange(n).repeat(WORDS), columns)
    return sparse.csr_matrix(cells, (n, d))


ROWS = [  # metric, data, columns, the metric's parameters
    ("cosine", gaussian, 3, None),
    ("cosine", gaussian, 384, None),
    ("mahalanobis", gaussian, 8, {"VI": np.eye(8) + 0.1}),
    ("seuclidean", gaussian, 8, {"V": np.arange(1.0, 9)}),
    ("sqeuclidean", gaussian, 30, None),
    ("nan_euclidean", with_gaps, 20, None),
    ("canberra", uniform, 30, None),
    ("canberra", uniform, 3, None),
    ("braycurtis", uniform, 30, None),
    ("correlation", gaussian, 30, None),
    ("hamming", booleans, 64, None),
    ("hamming", categories, 64, None),
    ("jaccard", booleans, 64, None),
    ("cosine", documents, 50_000, None),
    ("euclidean", documents, 50_000, None),
    ("manhattan", documents, 50_000, None),
]


def ours(metric, params, threads, points, queries):
    return knear.Index(points, metric, metric_params=params, workers=threads).nearest(queries, 10)


def theirs(metric, params, threads, points, queries):
    model = NearestNeighbors(metric=metric, metric_params=params, n_jobs=threads)
    with warnings.catch_warnings(action="ignore"):  # that booleans are converted
        return model.fit(points).kneighbors(queries, 10)


def run(options: Options) -> None:
    compile_at_once()  # as in a process that has been at work for a few seconds
    table = Table("Other metrics: build and search together, 10k × 1k, k = 10")
    for (metric, make, d, params), threads in itertools.product(ROWS, options.threads):
        shape = f"sparse, {d:,} columns" if make is documents else f"{d}-D"
        shape += " categories" * (make is categories)
        if options.wants(label := with_threads(f"{metric}, {shape}", threads)):
            work = metric, params, threads, make(POINTS, d), make(QUERIES, d, 1)
            calls = {"knear": partial(ours, *work), "scikit-learn": partial(theirs, *work)}
            with rivals.thread_limit(threads):
                # On one thread, as scikit-learn's Mahalanobis distances are wrong on several.
                expected = theirs(metric, params, 1, *work[3:])[0]
                np.testing.assert_allclose(calls["knear"]()[0], expected, 1e-6, 1e-9)
                table.add(label, race(calls, seconds=0.3))
    table.close()
    run_on_bits(options)


def run_on_bits(options: Options) -> None:
    import faiss

    table = Table("Hamming on bits: 1k queries of a built index, k = 10")
    for (size, bits), threads in itertools.product(CODES, options.threads):
        if options.wants(label := with_threads(f"hamming, {size:,} codes of {bits} bits", threads)):
            points, queries = uniform(size, bits) < 0.5, uniform(QUERIES, bits, 1) < 0.5
            index, flat = (
                knear.Index(points, "hamming", workers=threads),
                faiss.IndexBinaryFlat(bits),
            )
            flat.add(np.packbits(points, axis=1))
            calls = {
                "knear": partial(index.nearest, queries, 10),
                "faiss": partial(flat.search, np.packbits(queries, axis=1), 10),
            }
            with rivals.thread_limit(threads):
                np.testing.assert_array_equal(calls["knear"]()[0], calls["faiss"]()[0] / bits)
                table.add(label, race(calls, seconds=0.3))
    table.close()
