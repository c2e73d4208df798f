"""Load a vector's lanes from scattered places."""

from typing import Any

from llvmlite import ir
from numba import types

from knear.kernels.simd.lowering import I32, Emitter, primitive
from knear.kernels.simd.span import SpanType, pointer
from knear.kernels.simd.vector import VectorType, joined, shuffled

WINDOW = 8


@primitive(
    lambda span, _, starts: VectorType(span.dtype, starts.lanes),
    SpanType,
    types.Integer,
    VectorType,
)
def gather(emit: Emitter, span: Any, at: Any, starts: Any) -> Any:
    """`span[at + starts]`."""
    vector = ir.Constant(emit.context.get_value_type(emit.result), None)
    for lane in map(I32, range(starts.type.count)):
        item = pointer(emit, span, emit.ir.add(at, emit.ir.extract_element(starts, lane)))
        vector = emit.ir.insert_element(vector, emit.ir.load(item), lane)
    return vector


@primitive(
    lambda span, _, starts: VectorType(span.dtype, starts.lanes * WINDOW),
    SpanType,
    types.Integer,
    VectorType,
)
def gather_window(emit: Emitter, span: Any, at: Any, starts: Any) -> Any:
    """What `gather` gives for `at` and the next WINDOW - 1 places, one after another."""
    window, rows = ir.VectorType(emit.context.get_data_type(emit.result.dtype), WINDOW), []
    for lane in map(I32, range(starts.type.count)):
        row = pointer(emit, span, emit.ir.add(at, emit.ir.extract_element(starts, lane)), WINDOW)
        rows.append(emit.ir.load(emit.ir.bitcast(row, window.as_pointer()), align=1))
    for bit in 4, 2, 1:  # each round swaps this bit of a cell's row with that of its lane
        low = [lane + (WINDOW - bit if lane & bit else 0) for lane in range(WINDOW)]
        halves = low, [lane + bit for lane in low]
        rows = [
            shuffled(emit, rows[row & ~bit], halves[row & bit > 0], rows[row | bit])
            for row in range(len(rows))
        ]
    return joined(emit, [row for first in range(WINDOW) for row in rows[first::WINDOW]])
