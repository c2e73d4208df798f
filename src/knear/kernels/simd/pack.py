"""Store the chosen lanes of a vector side by side: the step behind partitions and collectors."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from knear.kernels.simd.lowering import I32, I64, Emitter, nothing, primitive
from knear.kernels.simd.span import SpanType, pointer
from knear.kernels.simd.vector import VectorType, shuffled, suffix


@primitive(nothing, SpanType, types.Integer, VectorType, types.Integer)
def pack(emit: Emitter, span: Any, at: Any, vector: Any, chosen: Any) -> None:
    """Write the lanes whose bits are set from `span[at]` on. A whole vector may be overwritten."""
    assert emit.types[0].dtype == emit.types[2].dtype
    # One register at a time, since LLVM miscompiles a wider compress.
    width = emit.types[0].dtype.bitwidth
    if emit.has_feature("avx512f"):
        lanes, compress = 512 // width, _by_instruction
    elif emit.has_feature("avx2"):
        lanes, compress = 256 // width, _by_table
    elif emit.has_feature("neon"):
        lanes, compress = 128 // width, _by_byte_table
    else:
        lanes, compress = 1, lambda emit, part, keep: part
    start = pointer(emit, span, at, vector.type.count)
    for first in range(0, vector.type.count, lanes):
        part = shuffled(emit, vector, range(first, first + lanes))
        keep = emit.ir.and_(emit.ir.lshr(chosen, I64(first)), I64((1 << lanes) - 1))
        target = emit.ir.bitcast(start, part.type.as_pointer())
        emit.ir.store(compress(emit, part, keep), target, align=1)
        start = emit.ir.gep(start, [emit.ir.ctpop(keep)])


def _by_instruction(emit: Emitter, part: Any, keep: Any) -> Any:
    lanes = part.type.count
    keep = emit.ir.trunc(keep, ir.IntType(lanes))
    condition = emit.ir.bitcast(keep, ir.VectorType(ir.IntType(1), lanes))
    name = f"llvm.experimental.vector.compress.{suffix(part.type)}"
    return emit.intrinsic(name, part.type, [part, condition, part])


def _by_table(emit: Emitter, part: Any, keep: Any) -> Any:
    """AVX2 permutes eight 32-bit words."""
    return _permuted(emit, part, keep, "llvm.x86.avx2.permd", ir.VectorType(I32, 8))


def _by_byte_table(emit: Emitter, part: Any, keep: Any) -> Any:
    """NEON permutes sixteen bytes."""
    pieces = ir.VectorType(ir.IntType(8), 16)
    return _permuted(emit, part, keep, "llvm.aarch64.neon.tbl1.v16i8", pieces)


def _permuted(emit: Emitter, part: Any, keep: Any, instruction: str, pieces: Any) -> Any:
    """Look up the permutation of these pieces that brings the lanes to keep to the front."""
    lanes, count = part.type.count, pieces.count
    name = f"knear_pack_{lanes}"
    if name not in emit.ir.module.globals:
        rows = [
            pieces(sorted(range(count), key=lambda piece: not row >> (piece * lanes // count) & 1))
            for row in range(1 << lanes)
        ]
        cgutils.global_constant(emit.ir.module, name, ir.Constant.literal_array(rows))
    order = emit.ir.load(emit.ir.gep(emit.ir.module.globals[name], [I64(0), keep]))
    moved = emit.intrinsic(instruction, pieces, [emit.ir.bitcast(part, pieces), order])
    return emit.ir.bitcast(moved, part.type)
