"""knear warm-up"""

from itertools import product

from knear.cli.terminal import say, track

_POINTS = 2000
_ORDERS = [2, 1, float("inf")]
_SHAPES = [("tree", 2), ("tree", 3), ("tree", 8), ("scan", 32)]


def warm_up() -> None:
    """Compile the common kinds of search ahead of time.

    Otherwise each kind compiles at its first large query. Run this when building an image or
    setting up a cluster; the compiled code is cached on disk.
    """
    import numpy as np

    from knear.index import Index

    kinds = list(product(_SHAPES, (np.float64, np.float32), _ORDERS, (False, True)))
    for (algorithm, columns), dtype, p, weighted in track(kinds, "Compiling"):
        points = np.random.default_rng(0).random((_POINTS, columns)).astype(dtype)
        weights = np.linspace(1, 2, columns) if weighted else None
        index = Index(points, p=p, feature_weights=weights, algorithm=algorithm)
        index.nearest(points, k=1)
        index.nearest(points, k=10)
        index.count(points, radius=0.1)
    say(f"Compiled {len(kinds)} kinds of index.")
