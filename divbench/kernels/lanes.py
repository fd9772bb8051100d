"""A numba type for 16 floats that are computed on together.

LLVM maps it to the vector registers of whatever machine it runs on. Saying so outright compiles
sooner than leaving loops to the vectoriser, keeps sums in registers, and fixes their order.
Lanes support +, - and *. A comparison gives an integer with one bit per lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 16

_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)

# Interpolates 2^x at the Chebyshev points of [-1/2, 1/2], to a relative error of 1e-12.
_EXP2_POLYNOMIAL = (
    0.9999999999999997,
    0.6931471805459344,
    0.24022650695821093,
    0.055504109412013614,
    0.009618129157656703,
    0.0013333450572386462,
    0.00015403457039410448,
    1.5310078272506085e-05,
    1.325497460306718e-06,
)
# Adding this rounds to a whole number, which lands in the low bits.
_ROUNDER = 1.5 * 2.0**52


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)  # type: ignore[no-untyped-call]


_LANES = _Lanes()
_ARRAY = types.Array  # of float64, C-contiguous, indexed as if flat


def _primitive(result: Any, *parameters: Any, named: Any = None) -> Callable[[Any], Any]:
    """Make `emit(builder, *values)` a function of compiled code; an array arrives as a pointer."""

    def register(emit: Any) -> Any:
        def accepts(a: Any, b: Any = None, c: Any = None) -> Any:
            return result if all(map(isinstance, (a, b, c), parameters)) else None

        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, _ARRAY)
                else value
                for kind, value in zip(signature.args, arguments, strict=True)
            ]
            emitted = emit(builder, *values)
            return context.get_dummy_value() if result is types.none else emitted

        for function in named or [emit]:
            type_callable(function)(lambda context: accepts)
            lower_builtin(function, *parameters)(lower)
        return emit

    return register


def _call(builder: Any, name: str, *values: Any) -> Any:
    kind = ir.FunctionType(values[0].type, [value.type for value in values])
    return builder.call(builder.module.declare_intrinsic(name, fnty=kind), values)


def _constant(value: float, kind: Any = _FLOATS) -> Any:
    return ir.Constant(kind, [value] * WIDTH)


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    chosen = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, vector, chosen)


def _address(builder: Any, data: Any, row: Any) -> Any:
    first = builder.gep(data, [builder.mul(row, row.type(WIDTH))])
    return builder.bitcast(first, _FLOATS.as_pointer())


def _bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(WIDTH)), ir.IntType(64))


_primitive(_LANES, _Lanes, _Lanes, named=[operator.add, operator.iadd])(ir.IRBuilder.fadd)
_primitive(_LANES, _Lanes, _Lanes, named=[operator.sub, operator.isub])(ir.IRBuilder.fsub)
_primitive(_LANES, _Lanes, _Lanes, named=[operator.mul, operator.imul])(ir.IRBuilder.fmul)


@_primitive(_LANES, _ARRAY, types.Integer)
def load(builder: Any, data: Any, row: Any) -> Any:
    """One row of an array seen as having shape (-1, WIDTH)."""
    return builder.load(_address(builder, data, row), align=8)


@_primitive(types.none, _ARRAY, types.Integer, _Lanes)
def store(builder: Any, data: Any, row: Any, values: Any) -> None:
    builder.store(values, _address(builder, data, row), align=8)


@_primitive(_LANES, types.Float)
def splat(builder: Any, value: Any) -> Any:
    """The same value in every lane."""
    first = builder.insert_element(_constant(0.0), value, ir.IntType(32)(0))
    return _pick(builder, first, [0] * WIDTH)


@_primitive(_LANES, _ARRAY, types.Integer)
def broadcast(builder: Any, data: Any, position: Any) -> Any:
    """`array.flat[position]` in every lane."""
    return splat(builder, builder.load(builder.gep(data, [position])))


@_primitive(_LANES, _Lanes, _Lanes, _Lanes)
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.v{WIDTH}f64", a, b, c)


@_primitive(_LANES, _Lanes, _Lanes)
def minimum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_primitive(_LANES, _Lanes, _Lanes)
def maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_primitive(types.int64, _Lanes, _Lanes)
def less(builder: Any, a: Any, b: Any) -> Any:
    return _bits(builder, builder.fcmp_ordered("<", a, b))


@_primitive(types.int64, _Lanes, _Lanes)
def unequal(builder: Any, a: Any, b: Any) -> Any:
    return _bits(builder, builder.fcmp_unordered("!=", a, b))


@_primitive(_LANES, types.Integer, _Lanes, _Lanes)
def where(builder: Any, bits: Any, a: Any, b: Any) -> Any:
    """`a` in the lanes whose bit is set, `b` in the others."""
    flags = ir.VectorType(ir.IntType(1), WIDTH)
    return builder.select(builder.bitcast(builder.trunc(bits, ir.IntType(WIDTH)), flags), a, b)


@_primitive(types.float64, _Lanes)
def total(builder: Any, values: Any) -> Any:
    while (count := values.type.count) > 1:
        halves = range(count // 2), range(count // 2, count)
        values = builder.fadd(*(_pick(builder, values, half) for half in halves))
    return builder.extract_element(values, ir.IntType(32)(0))


@_primitive(_LANES, _Lanes)
def half_to_the(builder: Any, x: Any) -> Any:
    """2^-x for x above -500. It stops at 2^-500, whose square is still a normal number."""
    x = minimum(builder, x, _constant(500.0))
    rounded = builder.fadd(x, _constant(_ROUNDER))
    fraction = builder.fsub(builder.fsub(rounded, _constant(_ROUNDER)), x)
    power = _constant(_EXP2_POLYNOMIAL[-1])
    for coefficient in reversed(_EXP2_POLYNOMIAL[:-1]):
        power = multiply_add(builder, power, fraction, _constant(coefficient))
    exponent = builder.shl(builder.bitcast(rounded, _INTEGERS), _constant(52, _INTEGERS))
    return builder.bitcast(builder.sub(builder.bitcast(power, _INTEGERS), exponent), _FLOATS)


@_primitive(types.int64, types.Integer)
def count_lanes(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)
