"""The points coded for one prefilter, and the shortlists that it leaves for a block of queries."""

from collections.abc import Iterator

import numpy as np

from knear import threads
from knear.arrays import Floats, Ids, Points, aligned
from knear.kernels.scan import shortlists
from knear.kernels.scan.prefilters import HUGE, ROUNDING, TINY, Codes, DotPrefilter, Prefilter
from knear.kernels.simd.dots import TILE
from knear.kernels.simd.jit import Fixed, variant_of
from knear.kernels.simd.vector import LANES
from knear.kernels.tree.arrays import LEAF, SPARE_ID
from knear.kernels.tree.queries import Batch
from knear.search import costs
from knear.search.scan.frames import Frame, Framed
from knear.slicing import slices

WORDS_PER_STEP = 1 << 27  # a few milliseconds, so that Ctrl-C gets through
JOB_COST = 1.5 * costs.WAKING_A_THREAD
_GOLDEN_RATIO = (1 + 5**0.5) / 2


class CodedPoints:
    queries_per_block = 256

    def __init__(
        self, points: Points, frame: Frame, prefilter: Prefilter, workers: int | None
    ) -> None:
        """`points` is C-contiguous, and `workers` code it."""
        self._prefilter, self._size = prefilter, len(points)
        self._kind, self._frame = variant_of(prefilter), frame
        slots = _scattered_slots(self._size)
        self._ids = np.full(-(-self._size // LEAF) * LEAF, SPARE_ID, np.int32)
        self._ids[slots] = np.arange(self._size)
        self._codes = _empty_codes(prefilter, slots, LEAF)
        jobs = slices(self._size, int(costs.coding(*points.shape) / JOB_COST))
        threads.run(
            lambda rows: self._encode(frame.points(points[rows]), slots[rows], self._codes, True),
            jobs,
            threads.useful(workers, len(jobs)),
        )
        if type(prefilter) is DotPrefilter:
            self._prefilter = prefilter._replace(longest=_longest_but_outliers(self._codes))

    def fill(self, batch: Batch, buffer: shortlists.Shortlists) -> Iterator[object]:
        """Write each query's shortlist, yielding now and then."""
        queries = len(batch.queries)
        codes = _empty_codes(self._prefilter, slots := np.arange(queries), Fixed(TILE))
        framed, radii = self._frame.queries(batch.queries, batch.radii)
        self._encode(framed, slots, codes._replace(lanes=TILE), False)
        lists = started(buffer._replace(held=buffer.held[: len(codes.steps)]), queries, radii)
        words = len(lists.held) * self._size * self._prefilter.words
        for some in slices(len(self._ids) // LEAF, words // WORDS_PER_STEP):
            arguments = self._prefilter, self._codes, self._ids, codes, batch, lists
            yield shortlists.filter_leaves.run(self._kind, *arguments, some.start, some.stop)
        shortlists.thin_all.run(None, lists)

    def _encode(self, framed: Framed, slots: Ids, codes: Codes, is_point: bool) -> None:
        rows, centre, scales, is_apart, error = framed
        row = np.zeros(-(-rows.shape[1] // LANES) * LANES)
        frame = shortlists.Scaling(centre, scales, row)
        shortlists.encode.run(
            (self._kind, rows.dtype), self._prefilter, frame, rows, slots, codes, is_point
        )
        if is_apart is not None:
            codes.squares[slots[is_apart]] += 1
        if error:
            codes.errors[slots] += error * (1 + ROUNDING) if error < HUGE else np.inf


def started(lists: shortlists.Shortlists, queries: int, radii: Floats) -> shortlists.Shortlists:
    """Empty the lists of so many queries, which have these framed radii, and close the rest."""
    lists.held[:queries], lists.held[queries:] = 0, shortlists.OVERFLOWED
    with np.errstate(over="ignore"):
        lists.radii[:queries] = radii * (1 + np.copysign(ROUNDING, radii))
    lists.radii[queries:] = -np.inf
    lists.limits.fill(min(lists.k or lists.capacity, lists.capacity))
    return lists


def some_of(lists: shortlists.Shortlists, rows: slice) -> shortlists.Shortlists:
    """A view of these lists, for one thread."""
    parts = {name: getattr(lists, name)[rows] for name in lists._fields[2:-1]}
    return lists._replace(**parts, spare=np.empty_like(lists.spare))


def empty_shortlists(queries: int, k: int, capacity: int) -> shortlists.Shortlists:
    tiled = -(-queries // LEAF) * LEAF  # and so whole tiles
    radii, (held, limits) = np.empty(tiled, np.float32), np.empty((2, tiled), np.int64)
    ids = np.empty((queries, capacity + 2 * LEAF), np.int32)
    lower, upper = np.empty((2, *ids.shape), np.float32)
    spare = np.empty(ids.shape[1], np.float32)
    return shortlists.Shortlists(k, capacity, radii, held, limits, ids, lower, upper, spare)


def _longest_but_outliers(codes: Codes) -> float:
    """For `DotPrefilter.longest`. Adds half its length to the error of any longer point."""
    lengths = np.sqrt(codes.squares, dtype=np.float64) * (1 + ROUNDING) + TINY
    rank = len(lengths) - 1 - len(lengths) // 256
    longest = lengths.max(initial=0, where=lengths <= 2 * np.partition(lengths, rank)[rank])
    outliers = lengths > longest
    codes.errors[outliers] = (codes.errors[outliers] + lengths[outliers] / 2) * (1 + ROUNDING)
    return float(longest)


def _scattered_slots(size: int) -> Ids:
    """Leaves in a scrambled order: in sorted data each would beat all those before it."""
    firsts = np.argsort(np.arange(-(-size // LEAF)) * _GOLDEN_RATIO % 1) * LEAF
    return (firsts[:, None] + np.arange(LEAF)).ravel()[:size]


def _empty_codes(prefilter: Prefilter, slots: Ids, lanes: int) -> Codes:
    """For rows in these slots. Only the last one's group can have lanes to spare."""
    groups = -(-len(slots) // lanes)
    words, facts = (
        aligned((groups, prefilter.words, lanes), np.int32),
        aligned((3, groups * lanes), np.float32),
    )
    words[slots[-1] // lanes] = 0
    facts.fill(0)
    steps, squares, errors = facts
    return Codes(words, lanes, steps, squares, errors, np.zeros(groups * lanes, np.int32))
