"""The scan's kernels. A prefilter tests a tile of pairs, and keeps one bit for each pair."""

import triton
import triton.language as tl

from knear.search.gpu.distances import block_of, finished, precedes, reduced

WORD = tl.constexpr(32)  # bits
DEPTH = tl.constexpr(64)  # columns per product on the tensor cores


@triton.jit(do_not_specialize=["count", "start", "stop"])
def filter_codes(
    bits: tl.tensor,
    count: tl.tensor,
    start: tl.tensor,
    stop: tl.tensor,
    points: tl.tuple,
    queries: tl.tuple,
    radii: tl.tensor,
    COLUMNS: tl.constexpr,
    TILE: tl.constexpr,
) -> None:
    """|q − x| is at least the distance between their codes, less the error of each code."""
    rows, slots = _tile(count, start, TILE)
    depths, is_real = tl.arange(0, DEPTH), slots < stop
    left = queries.digits + rows[:, None] * COLUMNS + depths[None, :]
    right = points.digits + slots[None, :] * COLUMNS + depths[:, None]
    dots = tl.zeros((TILE, TILE), tl.int32)
    for column in range(0, COLUMNS, DEPTH):
        digits = tl.load(right + column, is_real[None, :], 0)
        dots = tl.dot(tl.load(left + column), digits, dots, out_dtype=tl.int32)
    scaled = dots.to(tl.float32) * tl.load(points.steps + slots, is_real, 0)[None, :]
    squares = tl.load(points.squares + slots, is_real, 0)[None, :]
    squares += tl.load(queries.squares + rows)[:, None]
    squares = tl.fma(scaled, -2 * tl.load(queries.steps + rows)[:, None], squares)
    limit = tl.load(radii + rows) + tl.load(queries.errors + rows)
    limit = limit[:, None] + tl.load(points.errors + slots, is_real, 0)[None, :]
    _store(bits, count, start, stop, squares <= limit * limit, TILE)


@triton.jit(do_not_specialize=["count", "start", "stop"])
def filter_directly(
    bits: tl.tensor,
    count: tl.tensor,
    start: tl.tensor,
    stop: tl.tensor,
    point_ids: tl.tensor,
    points: tl.tensor,
    queries: tl.tensor,
    lasts: tl.tensor,
    last_ids: tl.tensor,
    metric: tl.tuple,
    TILE: tl.constexpr,
) -> None:
    """Exactly those points that come before each query's last neighbour."""
    rows, slots = _tile(count, start, TILE)
    ids = tl.load(point_ids + slots, slots < stop, 0)[None, :]
    point, query = points + ids * metric.columns, queries + rows[:, None] * metric.columns
    distances = finished(metric, reduced(metric, point, 1, query, 1))
    last, last_id = tl.load(lasts + rows)[:, None], tl.load(last_ids + rows)[:, None]
    _store(bits, count, start, stop, precedes(distances, ids, last, last_id), TILE)


@triton.jit(do_not_specialize=["count"])
def measure(
    distances: tl.tensor,
    count: tl.tensor,
    points: tl.tensor,
    ids: tl.tensor,
    queries: tl.tensor,
    rows: tl.tensor,
    metric: tl.tuple,
    LANES: tl.constexpr,
) -> None:
    """From `queries[rows]` to `points[ids]`, pair by pair."""
    pairs = block_of(tl.program_id(0), LANES)
    point = points + tl.load(ids + pairs, pairs < count, 0) * metric.columns
    query = queries + tl.load(rows + pairs, pairs < count, 0) * metric.columns
    tl.store(
        distances + pairs, finished(metric, reduced(metric, point, 1, query, 1)), pairs < count
    )


@triton.jit
def _corner(count: tl.tensor, TILE: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """This program's tile, down and across. Programs that run together share their points."""
    tiles = (count - 1) // TILE + 1
    return tl.program_id(0) % tiles, tl.program_id(0) // tiles


@triton.jit
def _tile(count: tl.tensor, start: tl.tensor, TILE: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """Its queries' rows, the last one repeated to fill the tile, and its points' slots."""
    down, across = _corner(count, TILE)
    return tl.minimum(block_of(down, TILE), count - 1), start + block_of(across, TILE)


@triton.jit
def _store(
    bits: tl.tensor,
    count: tl.tensor,
    start: tl.tensor,
    stop: tl.tensor,
    passes: tl.tensor,
    TILE: tl.constexpr,
) -> None:
    """Into the (count, words) array. The last word's bits past `stop` mean nothing."""
    down, across = _corner(count, TILE)
    rows, words = block_of(down, TILE)[:, None], block_of(across, TILE // WORD)[None, :]
    width = (stop - start - 1) // WORD + 1
    flags = tl.where(passes, 1 << (tl.arange(0, TILE) % WORD)[None, :], 0)
    packed = tl.sum(tl.reshape(flags, (TILE, TILE // WORD, WORD)), 2)
    tl.store(bits + rows * width + words, packed, (rows < count) & (words < width))
