"""What this process has done so far, by which the planner judges if kernels are worth the wait."""

from knear.search import costs

numpy_seconds = 0.0  # estimated, of the searches that NumPy answered in place of a kernel
processor: costs.Processor | None = None  # known once the kernels' modules are loaded


def expect_work(queries: int, points: int, dimensions: int) -> None:
    """Announce so many queries in all. Small work changes nothing, and so never compiles."""
    global numpy_seconds
    if (seconds := costs.numpy_seconds(queries, points, dimensions)) > costs.SECONDS_TO_COMPILE:
        compile_at_once()
    elif seconds > 2 * costs.SECONDS_TO_LOAD:  # so cached kernels serve from the first search
        numpy_seconds = max(numpy_seconds, costs.SECONDS_TO_LOAD)


def compile_at_once() -> None:
    """From now on this process takes the kernels for every search, however small."""
    global numpy_seconds
    numpy_seconds = float("inf")
