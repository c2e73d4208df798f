"""Hamming, Canberra and Bray-Curtis distances to points that are stored in blocks, by column.

Each adds its terms from left to right, as SciPy does, and multiplies nothing that a compiler
could fuse. So it gives SciPy's bits.
"""

from typing import NamedTuple

import numpy as np

from knear.kernels.simd.jit import Kernel, inline
from knear.kernels.simd.lowering import popcount
from knear.kernels.simd.span import Span, after
from knear.kernels.simd.vector import Vector, convert, load, splat, store, where

BLOCK = 64  # points


class Form(NamedTuple):
    columns: int  # of a block
    planes: int = 1  # only for `Bits`

    def to_block(self, block: Span, query: Span) -> Vector:
        raise NotImplementedError


class HammingForm(Form):
    def to_block(self, block: Span, query: Span) -> Vector:
        unequal = splat(0.0, BLOCK)
        for column in range(self.columns):
            unequal = where(_column(block, column) == query[column], unequal, unequal + 1.0)
        return unequal / self.columns


class Bits(Form):
    """How many small codes differ. A plane holds one bit of every code, 32 of them in a word.

    A query has one more plane, which marks the values that have no code and so match no point.
    """

    def to_block(self, block: Span, query: Span) -> Vector:
        unequal, words = splat(np.int32(0), BLOCK), self.columns // self.planes
        for word in range(words):
            differing = splat(np.int32(query[self.columns + word]), BLOCK)
            for plane in range(self.planes):
                column = plane * words + word
                differing = differing | (load(block, column * BLOCK, BLOCK) ^ query[column])
            unequal = unequal + popcount(differing)
        return convert(unequal, np.int16)


class CanberraForm(Form):
    def to_block(self, block: Span, query: Span) -> Vector:
        total = splat(0.0, BLOCK)
        for column in range(self.columns):
            values = _column(block, column)
            sizes = abs(values) + abs(query[column])
            total = total + abs(values - query[column]) / where(sizes > 0.0, sizes, 1.0)
        return total


class BrayCurtisForm(Form):
    """For coordinates of zero or more."""

    def to_block(self, block: Span, query: Span) -> Vector:
        apart, together = splat(0.0, BLOCK), splat(0.0, BLOCK)
        for column in range(self.columns):
            values = _column(block, column)
            apart = apart + abs(values - query[column])
            together = together + (values + query[column])
        return apart / together


FORMS = {"hamming": HammingForm, "canberra": CanberraForm, "braycurtis": BrayCurtisForm}


@inline
def _column(block: Span, column: int) -> Vector:
    return convert(load(block, column * BLOCK, BLOCK), np.float64)


@Kernel
def measure_blocks(
    blocks: Span, form: Form, queries: Span, count: int, found: Span, start: int, stop: int
) -> None:
    """Write `start:stop` of the row of distances of each of `count` queries."""
    length, width = len(queries) // count, len(found) // count
    for at in range(start, stop, BLOCK):
        block = after(blocks, at * form.columns)
        for row in range(count):
            store(found, row * width + at, form.to_block(block, after(queries, row * length)))
