"""A block of queries that are searched together, and what the search knows of each."""

from typing import NamedTuple

from knear.kernels.bound import Bound
from knear.kernels.simd.jit import inline
from knear.kernels.simd.span import Span, after
from knear.kernels.tree.queries import Query

BLOCK_BITS = 5  # with a leaf's number, a place in the block still fits 31 bits
BLOCK = 1 << BLOCK_BITS  # queries
FLOATS, INTEGERS = 2 * BLOCK, 10 * BLOCK
# Where each field begins. Besides a `Bound` and a `Query`, there are the collector's row (ANSWER),
# the HOME leaf, how many BOXES lie within the bound, and the END of its entries in the list.
CUTOFF, TIE = range(0, FLOATS, BLOCK)
LAST_ID, LIMIT, OFFSET, EXCLUDED, START, STOP, ANSWER, HOME, BOXES, END = range(0, INTEGERS, BLOCK)


class Block(NamedTuple):
    queries: Span
    mask: Span
    floats: Span
    integers: Span


@inline
def bound_of(block: Block, at: int) -> Bound:
    floats, integers = after(block.floats, at), after(block.integers, at)
    return Bound(floats[CUTOFF], floats[TIE], integers[LAST_ID], 0, integers[LIMIT])


@inline
def query_of(block: Block, at: int) -> Query:
    own = after(block.integers, at)
    coordinates = after(block.queries, own[OFFSET])
    return Query(coordinates, block.mask, own[EXCLUDED], own[START], own[STOP])
