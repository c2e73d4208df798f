"""Dot products of the 8-bit or 16-bit codes packed in each 32-bit lane."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target

from knear.kernels.simd.lowering import I32, Emitter, like_first, primitive
from knear.kernels.simd.vector import VectorType, joined, shuffled, splat_to

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
_HAS_VNNI, _HAS_SDOT = (
    "+avx512vnni" in _FEATURES or "+avxvnni" in _FEATURES,
    "+dotprod" in _FEATURES,
)
HAS_BYTE_DOTS = _HAS_VNNI or _HAS_SDOT
BYTE_OFFSET = 128 if _HAS_VNNI else 0  # added to the points' 8-bit codes: VNNI takes them unsigned
HAS_MANY_REGISTERS = "+avx512f" in _FEATURES
TILE = 8 if HAS_MANY_REGISTERS else 2  # queries whose totals for a leaf fit in registers


@primitive(
    lambda codes, bits: VectorType(types.int32, codes.lanes * bits.literal_value // 32),
    VectorType,
    types.IntegerLiteral,
)
def as_words(emit: Emitter, codes: Any, _bits: Any) -> Any:
    """The low bits of each integer, packed."""
    narrow = ir.VectorType(ir.IntType(emit.types[1].literal_value), codes.type.count)
    return emit.ir.bitcast(emit.ir.trunc(codes, narrow), emit.context.get_value_type(emit.result))


@primitive(like_first, VectorType, VectorType, types.Integer, types.IntegerLiteral)
def add_dots(emit: Emitter, total: Any, points: Any, query: Any, _bits: Any) -> Any:
    """Exact, modulo 2**32. Codes are signed, but for the points' bytes with a BYTE_OFFSET."""
    query, code_bits = (
        splat_to(emit, query, emit.types[2], emit.result),
        emit.types[3].literal_value,
    )
    if _HAS_VNNI:
        lanes = 16 if "+avx512vnni" in _FEATURES else 8
        name = f"llvm.x86.avx512.vpdp{'busd' if code_bits == 8 else 'wssd'}.{32 * lanes}"
    elif code_bits == 8:
        assert _HAS_SDOT
        lanes, name = 4, "llvm.aarch64.neon.sdot.v4i32.v16i8"
    else:
        return emit.ir.add(total, _pair_products(emit, points, query))
    parts = []
    for first in range(0, total.type.count, lanes):
        # LLVM 20 takes VNNI's codes as words. Later ones convert such a call as they read it.
        words = [shuffled(emit, x, range(first, first + lanes)) for x in (total, points, query)]
        if _HAS_SDOT:
            words[1:] = (emit.ir.bitcast(x, ir.VectorType(ir.IntType(8), 16)) for x in words[1:])
        parts.append(emit.intrinsic(name, words[0].type, words))
    return joined(emit, parts)


def _pair_products(emit: Emitter, left: Any, right: Any) -> Any:
    """The portable spelling that LLVM turns into pmaddwd."""
    count = 2 * left.type.count
    narrow, wide = ir.VectorType(ir.IntType(16), count), ir.VectorType(I32, count)
    left, right = (emit.ir.sext(emit.ir.bitcast(x, narrow), wide) for x in (left, right))
    products = emit.ir.mul(left, right)
    return emit.ir.add(*(shuffled(emit, products, range(odd, count, 2)) for odd in (0, 1)))
