"""knear warm-up"""

from functools import partial
from itertools import product

from click import command

from knear.cli.terminal import say, track

_POINTS = 2000
_ORDERS = [2, 1, float("inf")]
_SHAPES = [("tree", 2), ("tree", 3), ("tree", 8), ("scan", 32)]


@command()
def warm_up() -> None:
    """Compile the common kinds of search ahead of time.

    Otherwise each kind compiles at its first large query. Run this when building an image or
    setting up a cluster; the compiled code is cached on disk.
    """
    import numpy as np

    from knear.index import Index
    from knear.search.compile_policy import compile_at_once

    compile_at_once()
    kinds = list(product(_SHAPES, (np.float64, np.float32), _ORDERS, (False, True)))
    for (algorithm, columns), dtype, p, weighted in track(kinds, "Compiling"):
        points = np.random.default_rng(0).random((_POINTS, columns)).astype(dtype)
        weights = np.linspace(1, 2, columns) if weighted else None
        build = partial(Index, p=p, feature_weights=weights)
        # The second is so small a job that it goes to brute force.
        for index in build(points, algorithm=algorithm), build(points[:9]):
            index.nearest(points[0], k=1)
            index.nearest(points[0], k=10)
            index.count(points[0], radius=0.1)
    say(f"Compiled {len(kinds)} kinds of index.")
