"""The points coded along their principal axes, and stored cluster by cluster.

A query reads its nearest clusters first. Its radius is then nearly final, and rules out most of
the other points in the first stage.
"""

from collections.abc import Iterator
from itertools import pairwise
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knear import threads
from knear.arrays import Floats, Points, aligned
from knear.kernels.scan import shortlists
from knear.kernels.scan.prefilters import HUGE, ROUNDING, Codes, DotPrefilter
from knear.kernels.scan.shortlists import Shortlists
from knear.kernels.scan.stages import MARGIN, Runs, StagedCodes, encode_stages, filter_runs
from knear.kernels.simd import dots
from knear.kernels.simd.jit import Fixed
from knear.kernels.tree.arrays import LEAF, SPARE_ID
from knear.kernels.tree.queries import Batch
from knear.search.scan.axes import Axes, Floats32
from knear.search.scan.coding import WORDS_PER_STEP, some_of, started
from knear.search.scan.frames import Frame, Framed
from knear.slicing import batches, slices

CELLS_PER_JOB = 1 << 16
LONGEST_RUN = 64  # leaves, which stay in the second cache
NEAR_CLUSTERS = 4
_BITS = Fixed(8 if dots.HAS_BYTE_DOTS else 16)
# A code's error over its length, for peaks of 2.7 deviations. Only the speed depends on it.
_TYPICAL_ERROR = 2.7 / 12**0.5 / 2 ** (_BITS - 1)
# Adding the points' offset to a signed byte flips its top bit.
_FLIP = np.full(4, dots.BYTE_OFFSET * (_BITS == 8), np.uint8).view(np.int32)[0]


class RotatedPoints:
    queries_per_block = 1024  # so that a cluster's near queries fill tiles

    def __init__(self, points: Points, frame: Frame, axes: Axes, workers: int | None) -> None:
        """`points` is C-contiguous, and `workers` code it."""
        self._frame, self._axes, self._ends = frame, axes, axes.ends * _BITS // 32
        self._prefilter = DotPrefilter(_BITS, int(self._ends[-1]))
        size, slots = len(points), -(-len(points) // LEAF) * LEAF
        codes = StagedCodes(
            *(_like(part, size) for part in self._encode(frame.points(points[:1]))[0])
        )
        homes = np.empty(size, np.int64)

        def code(rows: slice) -> None:
            coded, scores = self._encode(frame.points(points[rows]))
            homes[rows] = scores.argmin(axis=1)
            for whole, part in zip(codes, coded, strict=True):
                whole[rows] = part

        jobs = list(batches(size, CELLS_PER_JOB // points.shape[1]))
        threads.run(code, jobs, threads.useful(workers, len(jobs)))
        # A leaf is read on while any of its points may be near, so those with long rests share one.
        self.order = np.lexsort((codes.rests[:, 0], homes))  # the id in each slot
        self._ids = np.append(self.order, np.full(slots - size, SPARE_ID)).astype(np.int32)
        self._codes = StagedCodes(*(_in_leaves(part, self._ids) for part in codes))
        self._codes.words[:] ^= _FLIP
        homes = homes[self.order[::LEAF]]
        is_first = (np.arange(len(homes)) - homes.searchsorted(homes)) % LONGEST_RUN == 0
        self._bounds = np.append(np.flatnonzero(is_first), len(homes))  # of the runs of leaves
        self._homes = homes[is_first]  # the cluster of each run

    def fill(self, batch: Batch, buffer: Shortlists) -> Iterator[object]:
        """Write each query's shortlist, yielding now and then."""
        framed, radii = self._frame.queries(batch.queries, batch.radii)
        (codes, scores), lists = self._encode(framed), started(buffer, len(batch.queries), radii)
        rank = min(NEAR_CLUSTERS, scores.shape[1]) - 1
        is_near = (np.partition(scores, rank)[:, rank] >= scores.T)[self._homes]
        words = len(scores) * len(self.order) * int(self._ends[0])
        for is_read in is_near, ~is_near:
            for some in slices(len(is_read), words // WORDS_PER_STEP):
                bounds = self._bounds[some.start : some.stop + 1]
                runs = Runs(bounds, np.ascontiguousarray(is_read[some]), 0, False)
                yield self._filter(codes, batch, lists, runs)
            shortlists.thin_all.run(None, lists)

    def fill_own(self, batch: Batch, buffer: Shortlists, thread_count: int) -> None:
        """`fill` for the stored points in the order of their slots, with one product for each pair.

        The batch needs no queries. Each pair of runs is filtered once, the nearest first.
        """
        size, bounds = len(self.order), self._bounds
        lists = started(buffer, size, self._frame.radii(batch.radii))
        codes = StagedCodes(*map(_in_rows, self._codes))
        codes.words[:] ^= _FLIP
        centres = self._axes.centres[self._homes]
        squares, pairs = (centres**2).sum(axis=1), np.triu_indices(len(centres))
        gaps = squares + squares[:, None] - 2 * centres @ centres.T
        np.fill_diagonal(gaps, -np.inf)
        ordered = np.transpose(pairs)[gaps[pairs].argsort()]
        locks, everyone = [Lock() for _ in centres], np.ones(LONGEST_RUN * LEAF, bool)

        def work(some: slice) -> Iterator[object]:
            own = lists._replace(spare=np.empty_like(lists.spare))
            for first, second in ordered[some].tolist():
                start, stop = (
                    min(leaf * LEAF, size) for leaf in bounds[first : first + 2].tolist()
                )
                runs = Runs(
                    bounds[second : second + 2], everyone[: stop - start], start, first < second
                )
                with locks[first], locks[second] if first < second else Lock():
                    self._filter(codes, batch, own, runs)
                yield None

        def thin(rows: slice) -> None:
            shortlists.thin_all.run(None, some_of(lists, rows))

        # A list lowers its radius only when it is thinned, which few points would do unasked.
        jobs = list(batches(len(ordered), 8))
        for start, stop in pairwise([0, len(jobs) // 25, len(jobs) // 5, len(jobs)]):
            threads.run(work, jobs[start:stop], thread_count)
            threads.run(thin, slices(size, thread_count), thread_count)

    def _filter(self, queries: StagedCodes, batch: Batch, lists: Shortlists, runs: Runs) -> object:
        stored = self._prefilter, self._ends, self._codes, self._ids
        return filter_runs.run(None, *stored, queries, batch, lists, runs)

    def _encode(self, framed: Framed) -> tuple[StagedCodes, Floats32]:
        """The codes row by row, and each row's scores for the clusters."""
        rows, scores = self._axes.apply(framed)
        shape, buffer = (len(rows), len(self._ends)), np.empty(self._axes.ends[-1])
        words, sums = np.empty((len(rows), self._ends[-1]), np.int32), np.empty(shape, np.int32)
        steps, squares, errors = np.empty((3, *shape), np.float32)
        codes = Codes(words, 1, steps, squares, errors, sums)
        uncoded = np.empty(shape)
        arguments = self._ends, rows, rows.shape[1], buffer, codes, uncoded
        encode_stages.run(None, self._prefilter, *arguments)
        length, rounding = np.sqrt(uncoded.sum(axis=1)), self._axes.rounding
        rotation_error = length * (rounding / (1 - rounding)) + self._axes.blur
        rotation_error[length > HUGE] = np.inf  # a coordinate may have been clipped
        lost = np.sqrt(np.square(errors, dtype=np.float64).cumsum(axis=1)) + rotation_error[:, None]
        least = (length - rotation_error).clip(0) ** 2
        excess = squares.sum(axis=1, dtype=np.float64) - least
        if framed.is_apart is not None:
            least += framed.is_apart
        facts = [least * (1 - MARGIN), excess * (1 - MARGIN), lost[:, -1] * (1 + ROUNDING)]
        rests = _rests(uncoded, lost, rotation_error, rounding + _TYPICAL_ERROR)
        return StagedCodes(words, steps, sums, rests, *np.array(facts, np.float32)), scores


def _rests(squares: Floats, lost: Floats, rotation_error: Floats, ratio: float) -> Floats32:
    """From each stage's square before coding, and the error that the codes have by its end.

    Let a row have the length h up to there and t beyond, and the error e. Then the codes miss at
    most t t' + h e' + e h' of a dot product. By Cauchy–Schwarz, that is at most the product of the
    rows' √(t² + ratio × h² + e² / ratio), which is tight where e is `ratio` times h.
    """
    beyond = np.zeros_like(squares)
    beyond[:, :-1] = squares[:, :0:-1].cumsum(axis=1)[:, ::-1]
    head, tail = np.sqrt(squares.cumsum(axis=1)) + lost, np.sqrt(beyond) + rotation_error[:, None]
    rests = np.sqrt(2 * (tail**2 + ratio * head**2 + lost**2 / ratio)) * (1 + ROUNDING)
    return np.asarray(rests, np.float32)


def _like(part: NDArray[Any], size: int) -> NDArray[Any]:
    return np.empty((size, *part.shape[1:]), part.dtype)


def _in_leaves(rows: NDArray[Any], ids: NDArray[np.int32]) -> NDArray[Any]:
    """These rows as a (leaves, columns, LEAF) array. A spare id gets a copy of the last row."""
    leaves = aligned((len(ids) // LEAF, rows[0].size, LEAF), rows.dtype)
    for some in batches(len(leaves), LONGEST_RUN):
        taken = rows.reshape(len(rows), -1).take(ids.reshape(-1, LEAF)[some], axis=0, mode="clip")
        leaves[some] = taken.swapaxes(1, 2)
    return leaves


def _in_rows(leaves: NDArray[Any]) -> NDArray[Any]:
    return leaves.swapaxes(1, 2).copy()
