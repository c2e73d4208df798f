"""How kernels see an array: flat memory with a length.

A span has no reference count, shape or negative indices, so it costs two registers, and one
compiled kernel serves read-only and writable arrays of any rank. With NUMBA_BOUNDSCHECK=1 every
access is checked, those of whole vectors included.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, models, register_model, unbox

from knear.kernels.simd.lowering import (
    I64,
    Emitter,
    emits,
    integer,
    item_of,
    like_first,
    nothing,
    primitive,
)

Span = Any  # in annotations: a C-contiguous array outside a kernel, a SpanType value inside
MAX_RANK = 4


class SpanType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Span({dtype})")


@register_model(SpanType)
class _SpanModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: SpanType) -> None:
        members = [("data", types.CPointer(kind.dtype)), ("size", types.int64)]
        super().__init__(manager, kind, members)


@unbox(SpanType)  # type: ignore[untyped-decorator]
def _unbox(kind: SpanType, array: Any, c: Any) -> Any:
    header = c.context.make_array(types.Array(kind.dtype, MAX_RANK, "C"))(c.context, c.builder)
    address = c.builder.bitcast(header._getpointer(), c.pyapi.voidptr)
    failed = cgutils.is_not_null(c.builder, c.pyapi.numba_array_adaptor(array, address))
    with c.builder.if_then(failed, likely=False):
        c.pyapi.err_set_string("PyExc_TypeError", "a kernel expected a NumPy array")
    span = cgutils.make_anonymous_struct(c.builder, [header.data, header.nitems])
    return NativeValue(span, is_error=failed)


def pointer(emit: Emitter, span: Any, at: Any, width: int = 1) -> Any:
    """The address of `width` items from `at`, where these are a call's first two arguments."""
    at = emit.cast(at, emit.types[1], types.int64)
    if emit.context.enable_boundscheck:
        size = emit.ir.extract_value(span, 1)
        outside = emit.ir.or_(
            emit.ir.icmp_signed("<", at, I64(0)),
            emit.ir.icmp_signed(">", emit.ir.add(at, I64(width)), size),
        )
        with emit.ir.if_then(outside, likely=False):
            emit.context.call_conv.return_user_exc(emit.ir, IndexError, ("outside a span",))
    return emit.ir.gep(emit.ir.extract_value(span, 0), [at], inbounds=True)


@emits(operator.getitem, item_of, SpanType, types.Integer)
def _get(emit: Emitter, span: Any, at: Any) -> Any:
    dtype = emit.types[0].dtype
    item = emit.context.unpack_value(emit.ir, dtype, pointer(emit, span, at), align=1)
    return emit.cast(item, dtype, emit.result)


@emits(operator.setitem, nothing, SpanType, types.Integer, types.Number)
def _set(emit: Emitter, span: Any, at: Any, value: Any) -> None:
    value = emit.cast(value, emit.types[2], emit.types[0].dtype)
    emit.ir.store(value, pointer(emit, span, at))


@emits(len, integer, SpanType)
def _length(emit: Emitter, span: Any) -> Any:
    return emit.ir.extract_value(span, 1)


@primitive(like_first, SpanType, types.Integer)
def after(emit: Emitter, span: Any, at: Any) -> Any:
    """`span[at:]`."""
    size = emit.ir.sub(emit.ir.extract_value(span, 1), emit.cast(at, emit.types[1], types.int64))
    return cgutils.make_anonymous_struct(emit.ir, [pointer(emit, span, at, width=0), size])


@primitive(lambda dtype, _: SpanType(dtype.dtype), types.NumberClass, types.IntegerLiteral)
def on_stack(emit: Emitter, _dtype: Any, _size: Any) -> Any:
    """An uninitialised buffer that lasts until the calling function returns."""
    return stack_span(emit, emit.types[1].literal_value)


def stack_span(emit: Emitter, size: int) -> Any:
    with emit.ir.goto_entry_block():
        buffer = emit.ir.alloca(ir.ArrayType(emit.context.get_data_type(emit.result.dtype), size))
    buffer.align = 64
    return cgutils.make_anonymous_struct(
        emit.ir, [emit.ir.gep(buffer, [I64(0), I64(0)]), I64(size)]
    )


@primitive(nothing, SpanType, types.Integer)
def prefetch(emit: Emitter, span: Any, at: Any) -> None:
    """A hint only, so `at` may lie outside the span."""
    item = emit.ir.gep(emit.ir.extract_value(span, 0), [emit.cast(at, emit.types[1], types.int64)])
    options = [cgutils.int32_t(value) for value in (0, 3, 1)]  # for reading, to keep, data
    address = emit.ir.bitcast(item, cgutils.voidptr_t)
    emit.intrinsic("llvm.prefetch.p0", ir.VoidType(), [address, *options])
