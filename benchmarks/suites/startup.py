"""Whole processes, from an empty compile cache and from a full one; and an index's size."""

import gc
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc

import knear
from benchmarks import workloads
from benchmarks.race import Options, duration

PRELUDE = "import knear, numpy as np; rows = np.random.default_rng(0).random; "
PROGRAMS = {
    "150-row search": "knear.Index(rows((150, 4))).nearest(k=5)",
    "200k × 10k, 3-D, k = 10": "knear.Index(rows((200_000, 3))).nearest(rows((10_000, 3)), 10)",
    "20k × 2k, 64-D, k = 10": "knear.Index(rows((20_000, 64))).nearest(rows((2000, 64)), 10)",
}


def seconds(program: str, cache: str) -> float:
    environment = {**os.environ, "NUMBA_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": ""}
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", PRELUDE + program], env=environment, check=True)
    return time.perf_counter() - start


def run(options: Options) -> None:
    print("\n### Start-up\n\n| Process | Empty cache | Full cache |\n|---|--:|--:|")
    for label in filter(options.wants, PROGRAMS):
        with tempfile.TemporaryDirectory() as cache:
            cold, *warm = (seconds(PROGRAMS[label], cache) for _ in range(4))
        print(f"| {label} | {duration(cold)} | {duration(min(warm))} |", flush=True)

    print("\n### Index size, over that of the points plus 8 bytes each\n")
    print("| Work | Built | After a batch at k = 10 |\n|---|--:|--:|")
    for name, *data in workloads.low_dimensional(options):
        for dtype in "float64", "float32":
            if options.wants(label := f"{name}, {dtype}"):
                built, used = sizes(*workloads.narrowed(*data, dtype))
                print(f"| {label} | {built:.2f} | {used:.2f} |", flush=True)


def sizes(points, queries) -> list[float]:
    knear.Index(points).nearest(queries, 10)  # loads the kernels
    tracemalloc.start()
    index = knear.Index(points)
    held = [tracemalloc.get_traced_memory()[0]]
    index.nearest(queries, 10)
    gc.collect()
    held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    return [size / (points.nbytes + 8 * len(points)) for size in held]
