"""A vector type whose arithmetic is lane-wise, IEEE-exact and portable.

An operator takes a scalar in place of either vector. LLVM splits a vector over as many
registers as the processor needs.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from knear.kernels.simd.lowering import (
    I32,
    I64,
    Emitter,
    emits,
    integer_primitive,
    item_of,
    like_first,
    like_second,
    nothing,
    popcount,
    primitive,
)
from knear.kernels.simd.span import SpanType, pointer, stack_span

Vector = Any  # in annotations
LANES = 16


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = types.unliteral(dtype), lanes
        super().__init__(f"Vector({self.dtype}, {lanes})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: VectorType) -> None:
        lane = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.lanes))


def shuffled(emit: Emitter, vector: Any, lanes: Iterable[int], second: Any = None) -> Any:
    chosen = list(lanes)
    choice = ir.Constant(ir.VectorType(I32, len(chosen)), chosen)
    return emit.ir.shuffle_vector(vector, vector if second is None else second, choice)


def joined(emit: Emitter, parts: list[Any]) -> Any:
    """One vector of these, which are equally long and a power of two in number."""
    while len(parts) > 1:
        both, pairs = range(2 * parts[0].type.count), zip(parts[::2], parts[1::2], strict=True)
        parts = [shuffled(emit, low, both, high) for low, high in pairs]
    return parts[0]


def suffix(kind: Any) -> str:
    """An LLVM vector type, as it is spelled in the name of an intrinsic."""
    return f"v{kind.count}{kind.element.intrinsic_name}"


def splat_to(emit: Emitter, value: Any, source: Any, target: Any) -> Any:
    if isinstance(source, VectorType) or not isinstance(target, VectorType):
        return value
    empty = ir.Constant(emit.context.get_value_type(target), None)
    first = emit.ir.insert_element(empty, emit.cast(value, source, target.dtype), I32(0))
    return shuffled(emit, first, [0] * target.lanes)


def _is_float(vector: Any) -> bool:
    return not isinstance(vector.type.element, ir.IntType)


def _compare(builder: Any, sign: str, left: Any, right: Any) -> Any:
    return (builder.fcmp_ordered if _is_float(left) else builder.icmp_signed)(sign, left, right)


def extreme(builder: Any, sign: str, left: Any, right: Any) -> Any:
    """Lane-wise minimum for "<" and maximum for ">": one instruction, as no lane is NaN."""
    return builder.select(_compare(builder, sign, left, right), left, right)


def _binary(function: Any, combine: Callable[..., Any], result: Any = like_first) -> None:
    def vector_of(left: Any, right: Any) -> Any:
        return left if isinstance(left, VectorType) else right

    def lower(emit: Emitter, *values: Any) -> Any:
        kind = vector_of(*emit.types)
        operands = zip(values, emit.types, strict=True)
        return combine(emit.ir, *(splat_to(emit, *operand, kind) for operand in operands))

    for kinds in (VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType):
        emits(function, lambda *operands: result(vector_of(*operands)), *kinds)(lower)


def _arithmetic(for_floats: str, for_integers: str) -> Callable[..., Any]:
    return lambda builder, x, y: getattr(builder, for_floats if _is_float(x) else for_integers)(
        x, y
    )


for _function, _instructions in {
    operator.add: ("fadd", "add"),
    operator.sub: ("fsub", "sub"),
    operator.mul: ("fmul", "mul"),
    operator.truediv: ("fdiv", ""),
    operator.and_: ("", "and_"),
    operator.or_: ("", "or_"),
    operator.xor: ("", "xor"),
    operator.lshift: ("", "shl"),
    operator.rshift: ("", "ashr"),
}.items():
    _binary(_function, _arithmetic(*_instructions))

for _function, _sign in {
    operator.lt: "<",
    operator.le: "<=",
    operator.eq: "==",
    operator.ne: "!=",
    operator.ge: ">=",
    operator.gt: ">",
}.items():
    _binary(
        _function,
        lambda builder, x, y, sign=_sign: _compare(builder, sign, x, y),
        lambda vector: VectorType(types.boolean, vector.lanes),
    )

_binary(np.minimum, lambda builder, x, y: extreme(builder, "<", x, y))
_binary(np.maximum, lambda builder, x, y: extreme(builder, ">", x, y))


def _unary(function: Any, name: str) -> None:
    @emits(function, like_first, VectorType)
    def _(emit: Emitter, vector: Any) -> Any:
        return emit.intrinsic(f"llvm.{name}.{suffix(vector.type)}", vector.type, [vector])


_unary(abs, "fabs")
_unary(np.sqrt, "sqrt")
_unary(popcount, "ctpop")


@emits(np.float_power, like_first, VectorType, types.Float)
def _library_power(emit: Emitter, base: Any, exponent: Any) -> Any:
    """The C library's, lane by lane: slow, but it never falls as the base rises."""
    exponent = splat_to(emit, exponent, emit.types[1], emit.result)
    return emit.intrinsic(f"llvm.pow.{suffix(base.type)}", base.type, [base, exponent])


@emits(len, lambda _: types.int64, VectorType)
def _lanes(emit: Emitter, vector: Any) -> Any:
    return I64(vector.type.count)


@emits(operator.getitem, item_of, VectorType, types.Integer)
def _lane(emit: Emitter, vector: Any, lane: Any) -> Any:
    return emit.cast(emit.ir.extract_element(vector, lane), emit.types[0].dtype, emit.result)


@primitive(lambda x, lanes: VectorType(x, lanes.literal_value), types.Number, types.IntegerLiteral)
def splat(emit: Emitter, value: Any, _lanes: Any) -> Any:
    return splat_to(emit, value, emit.types[0], emit.result)


@primitive(lambda lanes: VectorType(types.int64, lanes.literal_value), types.IntegerLiteral)
def lane_numbers(emit: Emitter, _lanes: Any) -> Any:
    return ir.Constant(emit.context.get_value_type(emit.result), list(range(emit.result.lanes)))


@primitive(
    lambda span, _, lanes: VectorType(span.dtype, lanes.literal_value),
    SpanType,
    types.Integer,
    types.IntegerLiteral,
)
def load(emit: Emitter, span: Any, at: Any, _lanes: Any) -> Any:
    kind = emit.context.get_value_type(emit.result)
    return emit.ir.load(
        emit.ir.bitcast(pointer(emit, span, at, kind.count), kind.as_pointer()), align=1
    )


@primitive(lambda vector, _: SpanType(vector.dtype), VectorType, types.IntegerLiteral)
def vector_buffer(emit: Emitter, vector: Any, _count: Any) -> Any:
    """`on_stack`, for so many vectors like this one."""
    return stack_span(emit, vector.type.count * emit.types[1].literal_value)


@primitive(nothing, SpanType, types.Integer, VectorType)
def store(emit: Emitter, span: Any, at: Any, vector: Any) -> None:
    assert emit.types[0].dtype == emit.types[2].dtype
    address = pointer(emit, span, at, vector.type.count)
    emit.ir.store(vector, emit.ir.bitcast(address, vector.type.as_pointer()), align=1)


@primitive(lambda x, dtype: VectorType(dtype.instance_type, x.lanes), VectorType, types.Type)
def convert(emit: Emitter, vector: Any, _dtype: Any) -> Any:
    """Between floats, between integers, or from integers to floats."""
    kind = emit.context.get_value_type(emit.result)
    is_wider = emit.result.dtype.bitwidth >= emit.types[0].dtype.bitwidth
    if _is_float(vector):
        return (emit.ir.fpext if is_wider else emit.ir.fptrunc)(vector, kind)
    if isinstance(kind.element, ir.IntType):
        return (emit.ir.sext if is_wider else emit.ir.trunc)(vector, kind)
    return emit.ir.sitofp(vector, kind)


def viewed_as(value: Any, kind: Any) -> Any:
    return VectorType(kind.dtype, value.lanes) if isinstance(value, VectorType) else kind.dtype


@primitive(viewed_as, VectorType, types.NumberClass)
def reinterpret(emit: Emitter, vector: Any, _dtype: Any) -> Any:
    """The same bits, as a vector or scalar of another type of the same width."""
    return emit.ir.bitcast(vector, emit.context.get_value_type(emit.result))


emits(reinterpret, viewed_as, types.Number, types.NumberClass)(reinterpret)


@primitive(like_second, VectorType, VectorType, types.Type)
def where(emit: Emitter, condition: Any, chosen: Any, other: Any) -> Any:
    return emit.ir.select(condition, chosen, splat_to(emit, other, emit.types[2], emit.result))


@integer_primitive(VectorType)
def bits(emit: Emitter, condition: Any) -> Any:
    """Bit i is set where lane i holds."""
    return emit.ir.zext(emit.ir.bitcast(condition, ir.IntType(condition.type.count)), I64)


@primitive(like_second, types.Integer, VectorType, types.Number)
def only(emit: Emitter, chosen: Any, vector: Any, other: Any) -> Any:
    """`where`, with its condition given as bits."""
    lanes = vector.type.count
    narrow = emit.ir.trunc(chosen, ir.IntType(lanes))
    return where(emit, emit.ir.bitcast(narrow, ir.VectorType(ir.IntType(1), lanes)), vector, other)


def _reduction(combine: Callable[..., Any]) -> Callable[[Vector], float]:
    def reduce(emit: Emitter, vector: Any) -> Any:
        while half := vector.type.count // 2:
            upper = shuffled(emit, vector, range(half, 2 * half))
            vector = combine(emit.ir, shuffled(emit, vector, range(half)), upper)
        return emit.ir.extract_element(vector, I32(0))

    emits(reduce, lambda vector: vector.dtype, VectorType)(reduce)
    return cast(Callable[[Vector], float], reduce)


smallest = _reduction(lambda builder, x, y: extreme(builder, "<", x, y))
largest = _reduction(lambda builder, x, y: extreme(builder, ">", x, y))
summed = _reduction(_arithmetic("fadd", "add"))


@primitive(like_first, VectorType, types.Type, types.Type)
def multiply_add(emit: Emitter, left: Any, right: Any, addend: Any) -> Any:
    """Fused where the processor can, so for prefilters only and never for a reported distance."""
    right = splat_to(emit, right, emit.types[1], emit.result)
    addend = splat_to(emit, addend, emit.types[2], emit.result)
    return emit.intrinsic(f"llvm.fmuladd.{suffix(left.type)}", left.type, [left, right, addend])
