"""Sixteen floats as one value inside Numba kernels, so that their loops are SIMD by construction.

LLVM lowers the type to whatever the processor has: one AVX-512 register, two AVX2 or four NEON.
`load` and `store` take a C-contiguous array and a flat position, and check bounds only if NUMBA_BOUNDSCHECK=1.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from treebrush.algorithms.compute.kernels import CHECKS_BOUNDS, INLINED, inline

LANES = 16
Lanes = Any  # a value that exists only in compiled code

intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic  # callers leave the first argument out

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: _LanesType) -> None:
        super().__init__(manager, lanes_type, _FLOATS)


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), picks))


def _widen(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """A number in every lane; lanes as they are."""
    if kind == _lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.Constant(_FLOATS, None), number, ir.IntType(32)(0))
    return _shuffle(builder, first, first, [0] * LANES)


def _pointer(context: Any, builder: Any, kind: Any, array: Any, position: Any, *, checked: bool = True) -> Any:
    fields = context.make_array(kind)(context, builder, array)
    if CHECKS_BOUNDS and checked:
        before = builder.icmp_signed("<", position, position.type(0))
        beyond = builder.icmp_signed(">", builder.add(position, position.type(LANES)), fields.nitems)
        with cgutils.if_unlikely(builder, builder.or_(before, beyond)):
            context.call_conv.return_user_exc(builder, IndexError, ("the lanes lie outside the array",))
    vector = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    return builder.bitcast(builder.gep(fields.data, [position]), vector.as_pointer())


def _llvm(builder: Any, name: str, *values: Any) -> Any:
    signature = ir.FunctionType(_FLOATS, [_FLOATS] * len(values))
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{LANES}f32"), values)


def _lanewise(build: Callable[..., Any], arity: int) -> Any:
    """An operation on lanes or numbers from `build(builder, *vectors)`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return build(builder, *(_widen(context, builder, *pair) for pair in zip(values, signature.args, strict=True)))

    # Numba reads the number of arguments from the typing function's own signature.
    typings: dict[int, Callable[..., Any]] = {
        1: lambda _, a: (_lanes(a), generate),
        2: lambda _, a, b: (_lanes(a, b), generate),
        3: lambda _, a, b, c: (_lanes(a, b, c), generate),
        4: lambda _, a, b, c, d: (_lanes(a, b, c, d), generate),
    }
    return intrinsic(typings[arity])


def _overload_operators(operation: Any, *operators: Any) -> None:
    def choose(a: Any, b: Any) -> Any:
        return (lambda a, b: operation(a, b)) if _lanes in (a, b) else None

    for each in operators:
        overload(each, strict=False, jit_options=INLINED)(choose)


_overload_operators(_lanewise(lambda ir_, a, b: ir_.fadd(a, b), 2), operator.add, operator.iadd)
_overload_operators(_lanewise(lambda ir_, a, b: ir_.fsub(a, b), 2), operator.sub, operator.isub)
_overload_operators(_lanewise(lambda ir_, a, b: ir_.fmul(a, b), 2), operator.mul, operator.imul)
_overload_operators(_lanewise(lambda ir_, a, b: ir_.fdiv(a, b), 2), operator.truediv)

splat = _lanewise(lambda ir_, a: a, 1)
sqrt = _lanewise(lambda ir_, a: _llvm(ir_, "sqrt", a), 1)
absolute = _lanewise(lambda ir_, a: _llvm(ir_, "fabs", a), 1)
rounded = _lanewise(lambda ir_, a: _llvm(ir_, "rint", a), 1)
fma = _lanewise(lambda ir_, a, b, c: _llvm(ir_, "fmuladd", a, b, c), 3)  # a * b + c
maximum = _lanewise(lambda ir_, a, b: ir_.select(ir_.fcmp_ordered(">", a, b), a, b), 2)
minimum = _lanewise(lambda ir_, a, b: ir_.select(ir_.fcmp_ordered("<", a, b), a, b), 2)
if_greater = _lanewise(lambda ir_, a, b, yes, no: ir_.select(ir_.fcmp_ordered(">", a, b), yes, no), 4)
_from_bits = _lanewise(lambda ir_, a: ir_.bitcast(ir_.fptosi(a, _INTS), _FLOATS), 1)
_exponent_bits = _lanewise(lambda ir_, a: ir_.sitofp(ir_.lshr(ir_.bitcast(a, _INTS), _INTS([23] * LANES)), _FLOATS), 1)


@intrinsic
def load(_: Any, array: Any, position: Any) -> Any:
    """The sixteen numbers from `position` on, as floats."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = builder.load(_pointer(context, builder, array, *values), align=1)
        if array.dtype == types.float32:
            return vector
        return builder.sitofp(vector, _FLOATS) if array.dtype.signed else builder.uitofp(vector, _FLOATS)

    return (_lanes(array, types.intp), generate) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, position: Any, value: Any) -> Any:
    """Write sixteen numbers from `position` on. For an integer array they must be whole and in range."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer, vector = _pointer(context, builder, array, *values[:2]), _widen(context, builder, values[2], value)
        if array.dtype != types.float32:
            vector = builder.trunc(
                builder.fptosi(vector, _INTS), ir.VectorType(ir.IntType(array.dtype.bitwidth), LANES)
            )
        builder.store(vector, pointer, align=1)

    return (types.void(array, types.intp, value), generate) if array.layout == "C" else None


@intrinsic
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """Start fetching what a later `load` will want. The position may lie outside the array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = builder.bitcast(_pointer(context, builder, array, *values, checked=False), cgutils.voidptr_t)
        read, keep, data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, *[cgutils.int32_t] * 3])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [pointer, read, keep, data]
        )

    return types.void(array, types.intp), generate


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0]
        for half in (8, 4, 2, 1):
            low, high = (_shuffle(builder, vector, vector, list(range(at, at + half))) for at in (0, half))
            vector = builder.fadd(low, high)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float32(_lanes), generate


@intrinsic
def transpose(_: Any, source: Any, start: Any, stride: Any, target: Any, target_start: Any, target_stride: Any) -> Any:
    """Copy a 16 x 16 block of floats, its rows `stride` apart, to rows `target_stride` apart, turned over."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def row(kind: Any, place: Any, index: int) -> Any:
            array, first, step = place
            return _pointer(context, builder, kind, array, builder.add(first, builder.mul(step, first.type(index))))

        rows = [builder.load(row(source, values[:3], index), align=1) for index in range(LANES)]
        zipped = [lane // 2 + lane % 2 * LANES for lane in range(2 * LANES)]
        for _round in range(4):  # four perfect shuffles swap a row's four index bits with a column's
            pairs = zip(rows[: LANES // 2], rows[LANES // 2 :], strict=True)
            rows = [_shuffle(builder, *pair, half) for pair in pairs for half in (zipped[:LANES], zipped[LANES:])]
        for index, vector in enumerate(rows):
            builder.store(vector, row(target, values[3:], index), align=1)

    return types.void(source, types.intp, types.intp, target, types.intp, types.intp), generate


@inline
def _power_of_two(exponent: Lanes) -> Lanes:
    return _from_bits((exponent + 127) * 2**23)


@inline
def exp(x: Lanes) -> Lanes:
    """e to the x, to 1e-5 of its value, with x held within ±40 so that products stay normal floats."""
    x = minimum(maximum(x, -40), 40)
    whole = rounded(x * 1.4426950408889634)
    rest = fma(whole, -0.6931471805599453, x)
    series = fma(fma(fma(fma(fma(rest, 1 / 120, 1 / 24), rest, 1 / 6), rest, 0.5), rest, 1), rest, 1)
    return series * _power_of_two(whole)


@inline
def log(x: Lanes) -> Lanes:
    """The natural logarithm of a positive x, to 1e-5."""
    whole = _exponent_bits(x * 1.4142135623730951) - 127
    scale = _power_of_two(whole)
    ratio = (x - scale) / (x + scale)
    square = ratio * ratio
    return fma(whole, 0.6931471805599453, ratio * fma(fma(square, 2 / 5, 2 / 3), square, 2))
