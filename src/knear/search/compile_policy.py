"""Say how much searching is coming, so that NumPy does not start on work that needs the kernels."""

from knear.engines import patience


def expect_work(queries: int, points: int, dimensions: int) -> None:
    """Announce so many queries in all. Small work changes nothing, and so never compiles."""
    patience.expect(patience.plain_seconds(queries, points, dimensions))


def compile_at_once() -> None:
    """From now on this process takes the kernels for every search, however small."""
    patience.expect(float("inf"))
