"""Teach Numba a function or operator by emitting LLVM instructions for it."""

from collections.abc import Callable, Sequence
from inspect import Parameter, Signature
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

I32, I64 = ir.IntType(32), ir.IntType(64)


class Emitter:
    """What an emitting function sees: Numba's types and LLVM's builder."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.ir = context, builder
        self.types, self.result = signature.args, signature.return_type

    def cast(self, value: Any, source: Any, target: Any) -> Any:
        return self.context.cast(self.ir, value, source, target)

    def intrinsic(self, name: str, result: Any, arguments: Sequence[Any]) -> Any:
        shape = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.ir.call(cgutils.get_or_insert_function(self.ir.module, shape, name), arguments)

    def has_feature(self, feature: str) -> bool:
        return f"+{feature}" in self.context.codegen().magic_tuple()[2].split(",")


def emits(
    function: Any, result: Callable[..., Any], *kinds: Any
) -> Callable[[Callable[..., Any]], None]:
    """Define `function` for arguments of these kinds; `result` maps their types to its type.

    Unlike an overload this compiles no function of its own, which keeps first calls short.
    """

    def typer(*arguments: Any) -> Any:
        matches = len(arguments) == len(kinds) and all(map(isinstance, arguments, kinds))
        return result(*arguments) if matches else None

    names = [Parameter(f"x{at}", Parameter.POSITIONAL_OR_KEYWORD) for at in range(len(kinds))]
    vars(typer)["__signature__"] = Signature(names)  # or Numba would pack them into one tuple

    def register(emit: Callable[..., Any]) -> None:
        def lower(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
            value = emit(Emitter(context, builder, signature), *values)
            return context.get_dummy_value() if value is None else value

        type_callable(function)(lambda _: typer)
        lower_builtin(function, *kinds)(lower)

    return register


def primitive(result: Callable[..., Any], *kinds: Any) -> Callable[[Callable[..., Any]], Any]:
    """A function that exists in compiled code only. Callers leave out its first parameter."""

    def define(emit: Callable[..., Any]) -> Any:
        emits(emit, result, *kinds)(emit)
        return emit

    return define


def nothing(*_: Any) -> Any:
    return types.none


def integer(*_: Any) -> Any:
    return types.int64


def like_first(first: Any, *_: Any) -> Any:
    return first


def like_second(_: Any, second: Any, *__: Any) -> Any:
    return second


def item_of(container: Any, *_: Any) -> Any:
    """Every integer is read as int64, so that kernels have one integer type."""
    return types.int64 if isinstance(container.dtype, types.Integer) else container.dtype


def integer_primitive(*kinds: Any) -> Callable[[Callable[..., Any]], Callable[..., int]]:
    return primitive(integer, *kinds)


@integer_primitive(types.Integer)
def popcount(emit: Emitter, bits: Any) -> Any:
    return emit.ir.ctpop(emit.cast(bits, emit.types[0], types.int64))


@integer_primitive(types.Integer)
def lowest_bit(emit: Emitter, bits: Any) -> Any:
    """The position of the lowest set bit, of which there must be one."""
    return emit.ir.cttz(emit.cast(bits, emit.types[0], types.int64), cgutils.true_bit)


def bit_length(number: int) -> int:
    return number.bit_length()


@emits(bit_length, integer, types.Integer)
def _bit_length(emit: Emitter, number: Any) -> Any:
    zeros = emit.ir.ctlz(emit.cast(number, emit.types[0], types.int64), cgutils.false_bit)
    return emit.ir.sub(I64(64), zeros)
