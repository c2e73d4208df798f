"""Brute force under a metric that has a `block_form`, on a copy of the points that suits it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Flags, Points, aligned
from knear.kernels.blocks import BLOCK, FORMS, Bits, Form, measure_blocks
from knear.kernels.simd.jit import Fixed
from knear.metrics.library import packed_bits
from knear.metrics.lp import Lp, Norm
from knear.metrics.power import Lanes
from knear.search.brute.engine import AS_MEASURED, AllPairsEngine
from knear.slicing import CELLS_IN_CACHE, batches

LARGEST_CODED = 2**23  # whole numbers up to twice this size are exact in float32


class BlockEngine(AllPairsEngine):
    lanes = BLOCK

    def __init__(self, rows: NDArray[Any], form: Form, metric: Lp = AS_MEASURED) -> None:
        size, columns = rows.shape
        super().__init__(size, columns, rows.dtype, metric)
        self._form, self.kind = form, (*self.kind, type(form), form.planes)
        self._blocks = aligned((self._width // BLOCK, columns, BLOCK), rows.dtype)
        by_row, whole = self._blocks.transpose(0, 2, 1), size // BLOCK
        by_row[:whole] = rows[: whole * BLOCK].reshape(whole, BLOCK, columns)
        by_row[whole:] = 0
        by_row[whole:, : size % BLOCK] = rows[whole * BLOCK :]

    def _reduce(self, queries: Points, reduced: NDArray[Any], points: slice) -> None:
        given = queries, len(queries), reduced, points.start, points.stop
        measure_blocks.run(self.kind, self._blocks, self._form, *given)


class Share(Norm):
    """Reports a count as a share of `p` columns."""

    def term(self, size: Lanes) -> Lanes:
        return size * self.p

    def finish(self, total: Lanes) -> Lanes:
        return total / self.p


class Coding(NamedTuple):
    """Whole numbers from `least` on, as codes of so many bits."""

    least: int
    planes: int

    def packed(self, rows: Points) -> tuple[NDArray[np.int32], Flags]:
        """Each row's planes one after another, and which of its values have no code."""
        with np.errstate(invalid="ignore"):  # a cast that overflows fails the comparison
            codes = (rows - self.least).astype(np.uint8) & ((1 << self.planes) - 1)
        planes = [packed_bits(codes & (1 << plane), np.int32) for plane in range(self.planes)]
        return np.hstack(planes), np.add(codes, self.least, dtype=np.float32) != rows


class BitEngine(BlockEngine):
    """The Hamming distance among points of `columns` values that a `Coding` has packed."""

    reduced_type, largest_reduced = np.int16, float(np.iinfo(np.int16).max)

    def __init__(self, words: NDArray[np.int32], coding: Coding, columns: int) -> None:
        form = Bits(words.shape[1], Fixed(coding.planes))
        super().__init__(words, form, Lp(Share(float(columns))))
        self._coding = coding
        self._block = max(self._block, 16)  # a pass over the words takes longer than one query

    def prepared(self, rows: Points) -> NDArray[Any]:
        words, lack_codes = self._coding.packed(rows)
        return np.hstack([words, packed_bits(lack_codes, np.int32)])


def block_engine(points: Points, form: str) -> BlockEngine:
    bit_engine = _bit_engine(points) if form == "hamming" else None
    return bit_engine or BlockEngine(points, FORMS[form](points.shape[1]))


def _bit_engine(points: Points) -> BitEngine | None:
    """If the points are whole numbers that span less than 256."""
    least, most, columns = int(points.min()), int(points.max()), points.shape[1]
    is_short = columns <= BitEngine.largest_reduced
    if most - least > 255 or abs(least) > LARGEST_CODED or not is_short:
        return None
    coding, parts = Coding(least, max(1, (most - least).bit_length())), []
    for rows in batches(len(points), 4 * CELLS_IN_CACHE // columns):
        words, lack_codes = coding.packed(points[rows])
        if lack_codes.any():
            return None
        parts.append(words)
    return BitEngine(np.concatenate(parts), coding, columns)
