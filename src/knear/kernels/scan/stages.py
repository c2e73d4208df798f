"""The Euclidean prefilter in stages, over coordinates that come in order of falling variance.

After each stage, the rest of a dot product is at most the product of two lengths, one for each row.
That bounds the distance from below, and most pairs are out before most columns are read.
"""

from typing import NamedTuple

import numpy as np

from knear.kernels.scan.prefilters import ROUNDING, Codes, DotPrefilter
from knear.kernels.scan.shortlists import Shortlists, note
from knear.kernels.simd.dots import TILE, add_dots
from knear.kernels.simd.jit import Kernel, inline
from knear.kernels.simd.lowering import lowest_bit, popcount
from knear.kernels.simd.pack import pack
from knear.kernels.simd.span import Span, after, on_stack
from knear.kernels.simd.vector import (
    LANES,
    Vector,
    bits,
    convert,
    lane_numbers,
    load,
    multiply_add,
    only,
    reinterpret,
    splat,
    store,
    summed,
    vector_buffer,
)
from knear.kernels.tree.arrays import LEAF, SPARE_ID
from knear.kernels.tree.queries import Batch

# Of the two squared lengths. A squared distance takes under 50 roundings of 2**-24 of their sum.
MARGIN = 4 * ROUNDING
_QUERIES_AT_ONCE = 256  # their partial sums for one leaf stay in the nearest cache
_SLOTS = _QUERIES_AT_ONCE + LANES
_SUMS = _SLOTS * LEAF


class StagedCodes(NamedTuple):
    """Queries are stored row by row. For points, the first four have a leaf's lanes innermost."""

    words: Span
    steps: Span  # for each stage
    sums: Span  # for each stage, of its code
    rests: Span  # for each stage: two rows' product is at least twice what the codes so far miss
    squares: Span  # at most the true row's squared length, less MARGIN
    excesses: Span  # of the coded row's squared length, less MARGIN, over `squares`
    errors: Span  # at least the coded row's distance from the true one


class Runs(NamedTuple):
    """Runs of leaves, and which of the queries from `first_query` on are to read each."""

    bounds: Span
    is_read: Span  # (runs, queries)
    first_query: int
    is_mutual: bool  # list i is that of the point in slot i, and it hears of the queries in turn


@Kernel
def multiply(rows: Span, matrix: Span, depth: int, products: Span) -> None:
    """A float32 matrix product. `matrix` has shape (groups of columns, depth, LEAF)."""
    count, width = len(rows) // depth, len(matrix) // depth
    totals = vector_buffer(splat(np.float32(0), LEAF), TILE)
    for first in range(0, width, LEAF):
        group = after(matrix, first * depth)
        for base in range(0, count, TILE):
            for lane in range(TILE):
                store(totals, lane * LEAF, splat(np.float32(0), LEAF))
            for at in range(depth):
                column = load(group, at * LEAF, LEAF)
                for lane in range(TILE):
                    value = rows[min(base + lane, count - 1) * depth + at]
                    total = multiply_add(column, value, load(totals, lane * LEAF, LEAF))
                    store(totals, lane * LEAF, total)
            for lane in range(TILE):
                at = min(base + lane, count - 1) * width + first
                store(products, at, load(totals, lane * LEAF, LEAF))


@Kernel
def encode_stages(
    prefilter: DotPrefilter,
    ends: Span,
    rows: Span,
    width: int,
    buffer: Span,
    codes: Codes,
    squares: Span,
) -> None:
    """Code each stage of each row by itself, and write its squared length before coding.

    `ends` count words, and a row is `width` apart.
    """
    per_word = 32 // prefilter.code_bits
    for row in range(len(rows) // width):
        start = 0
        for stage in range(len(ends)):
            part = after(buffer, len(buffer) - (ends[stage] - start) * per_word)
            total = splat(0.0, LANES)
            for at in range(0, len(part), LANES):
                values = convert(load(rows, row * width + start * per_word + at, LANES), np.float64)
                store(part, at, values)
                total = total + values * values
            squares[row * len(ends) + stage] = summed(total)
            words = after(codes.words, row * prefilter.words + start)
            prefilter.encode(part, codes, row * len(ends) + stage, words, False)
            start = ends[stage]


@Kernel
def filter_runs(
    prefilter: DotPrefilter,
    ends: Span,
    points: StagedCodes,
    ids: Span,
    queries: StagedCodes,
    batch: Batch,
    lists: Shortlists,
    runs: Runs,
) -> None:
    """Each stage packs together the queries that a leaf may still serve, for the next to tile."""
    readers, left = on_stack(np.int32, _SLOTS), on_stack(np.int32, _SLOTS)
    sums, count = on_stack(np.float32, _SUMS), len(runs.is_read) // (len(runs.bounds) - 1)
    bounds = on_stack(np.float32, _SLOTS)  # the readers' squared radii
    for at in range(_SLOTS):  # so that a tile's spare lanes name some query
        readers[at], bounds[at] = runs.first_query, 0
    store(sums, _QUERIES_AT_ONCE * LEAF, splat(np.float32(0), LEAF))
    for run in range(len(runs.bounds) - 1):
        query = 0
        while query < count:
            reading = 0
            while query < count and reading < _QUERIES_AT_ONCE:
                readers[reading] = reader = runs.first_query + query
                bounds[reading] = _squared(lists.radii[reader])
                reading += runs.is_read[run * count + query]
                query += 1
            for leaf in range(runs.bounds[run], runs.bounds[run + 1]):
                own_bounds = splat(np.float32(-np.inf), LEAF)
                if runs.is_mutual:
                    own_bounds = _squared(load(lists.radii, leaf * LEAF, LEAF))
                pairs = prefilter, ends, points, leaf, own_bounds, queries, bounds
                kept = _stage(*pairs, 0, readers, reading, left, sums)
                for stage in range(1, len(ends)):
                    kept = _stage(*pairs, stage, readers, kept, left, sums)
                for at in range(kept):
                    reader, least = readers[left[at]], load(sums, left[at] * LEAF, LEAF)
                    _note_both(points, ids, leaf, queries, reader, least, batch, lists, runs)
                    bounds[left[at]] = _squared(lists.radii[reader])


@inline
def _squared(radius: Vector) -> Vector:
    """A closed list's radius is negative, and stays so."""
    return radius * abs(radius)


@inline
def _stage(
    prefilter: DotPrefilter,
    ends: Span,
    points: StagedCodes,
    leaf: int,
    own_bounds: Vector,
    queries: StagedCodes,
    bounds: Span,
    stage: int,
    readers: Span,
    count: int,
    left: Span,
    sums: Span,
) -> int:
    """Add this stage's −2q·x to the sums of `count` readers. Returns how many are then `left`.

    The first stage takes all the readers, and a later one those whose places are in `left`.
    """
    start, stages, kept = ends[stage - 1] if stage else 0, len(ends), 0
    leaf_words, fact = after(points.words, leaf * prefilter.words * LEAF), leaf * stages + stage
    steps, rests = load(points.steps, fact * LEAF, LEAF), load(points.rests, fact * LEAF, LEAF)
    steps, rests = steps * -2.0, rests * -1.0
    squares = load(points.squares, leaf * LEAF, LEAF)
    # Indexed by constants only, these two never touch memory.
    totals, tile = vector_buffer(splat(np.int32(0), LEAF), TILE), on_stack(np.int64, TILE)
    is_near = on_stack(np.int32, _SLOTS)
    for base in range(0, count, TILE):
        for lane in range(TILE):
            tile[lane] = query = readers[left[base + lane] if stage else base + lane]
            store(totals, lane * LEAF, prefilter.start(queries.sums, query * stages + stage))
        for word in range(start, ends[stage]):
            column = load(leaf_words, word * LEAF, LEAF)
            for lane in range(TILE):
                code = queries.words[tile[lane] * prefilter.words + word]
                total = add_dots(load(totals, lane * LEAF, LEAF), column, code, prefilter.code_bits)
                store(totals, lane * LEAF, total)
        # Two short loops, because LLVM unrolls no long one.
        for lane in range(TILE):
            query, at = tile[lane], (left[base + lane] if stage else base + lane) * LEAF
            before = load(sums, at, LEAF) if stage else squares + queries.squares[query]
            scaled = convert(load(totals, lane * LEAF, LEAF), np.float32) * steps
            total = multiply_add(scaled, queries.steps[query * stages + stage], before)
            store(sums, at, total)
            store(totals, lane * LEAF, reinterpret(total, np.int32))
        for lane in range(TILE):
            query, total = tile[lane], reinterpret(load(totals, lane * LEAF, LEAF), np.float32)
            least = multiply_add(rests, queries.rests[query * stages + stage], total)
            bound = bounds[left[base + lane] if stage else base + lane]
            is_near[base + lane] = bits(least <= np.maximum(own_bounds, bound))
    for at in range(0, count, LANES):
        numbers = convert(lane_numbers(LANES) + at, np.int32)
        chosen = bits((load(is_near, at, LANES) != 0) & (numbers < count))
        pack(left, kept, load(left, at, LANES) if stage else numbers, chosen)
        kept += popcount(chosen)
    store(left, kept, splat(np.int32(_QUERIES_AT_ONCE), LANES))  # a spare place fills the last tile
    return kept


@inline
def _note_both(
    points: StagedCodes,
    ids: Span,
    leaf: int,
    queries: StagedCodes,
    query: int,
    least: Vector,
    batch: Batch,
    lists: Shortlists,
    runs: Runs,
) -> None:
    error = load(points.errors, leaf * LEAF, LEAF) + queries.errors[query]
    excess = load(points.excesses, leaf * LEAF, LEAF) + queries.excesses[query]
    squares = load(points.squares, leaf * LEAF, LEAF) + queries.squares[query] + excess
    least = least + excess
    most = multiply_add(squares, 2 * MARGIN, least)
    lower, upper = np.sqrt(np.maximum(least, 0.0)) - error, np.sqrt(np.maximum(most, 0.0)) + error
    note(lists, batch, query, load(ids, leaf * LEAF, LEAF), lower, upper)
    near = bits(lower <= load(lists.radii, leaf * LEAF, LEAF)) if runs.is_mutual else 0
    while near:
        lane = lowest_bit(near)
        near &= near - 1
        alone = only(1 << lane, splat(np.int32(ids[query]), LEAF), SPARE_ID)
        note(lists, batch, leaf * LEAF + lane, alone, lower, upper)
