"""Vectors of 32 numbers as values in kernels. LLVM turns them into any CPU's own instructions.

No operation is fused or reordered, so every CPU computes the same bits.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array

from durak_env.core.jit import kernel

LANES = 32
# Of a product at a time: as many as the registers have room to sum. It changes no result.
ROWS = 8 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 3
Vector: TypeAlias = Any  # has +, -, * and / with another vector

_F32, _I16, _I32 = ir.FloatType(), ir.IntType(16), ir.IntType(32)
_ROUNDER = 1.5 * 2**23  # adding it leaves the nearest integer in a float's low bits


class _VectorType(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"vector({element})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        element = manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, LANES))  # type: ignore[no-untyped-call]


_FLOATS, _SHORTS, _INTS = map(_VectorType, (types.float32, types.int16, types.int32))


def _define(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: _FLOATS if a == b == _FLOATS else None)
    lower_builtin(operation, _FLOATS, _FLOATS)(
        lambda _, builder, __, args: getattr(builder, instruction)(*args)
    )


for _name, _llvm_name in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _llvm_name)
    _define(getattr(operator, f"i{_name}"), _llvm_name)


def _instruction(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Makes a function of an LLVM builder and values callable from kernels."""

    def define(emit: Callable[..., Any]) -> Any:
        def typed(_: Any, *kinds: Any) -> Any:
            def generate(_: Any, builder: Any, __: Any, args: Any) -> Any:
                return emit(builder, *cgutils.unpack_tuple(builder, args[0]))

            return result(types.StarArgTuple.from_types(kinds)), generate

        typed.__name__ = emit.__name__
        return intrinsic(typed)

    return define


def _filled(element: Any, value: float) -> Any:
    return ir.Constant(ir.VectorType(element, LANES), [value] * LANES)


def _lanes(builder: Any, vector: Any, picks: Any, other: Any = None) -> Any:
    indices = ir.Constant(ir.VectorType(_I32, len(picks)), list(picks))
    return builder.shuffle_vector(vector, vector if other is None else other, indices)


def _repeated(builder: Any, number: Any, lanes: int = LANES) -> Any:
    empty = ir.Constant(ir.VectorType(number.type, 1), None)
    return _lanes(builder, builder.insert_element(empty, number, _I32(0)), [0] * lanes)


def _rounded_bits(builder: Any, floats: Any) -> Any:
    shifted = builder.fadd(floats, _filled(_F32, _ROUNDER))
    return builder.bitcast(shifted, ir.VectorType(_I32, LANES))


def _magnitude(builder: Any, floats: Any) -> Any:
    """As integers, which are in the same order, with NaN above all."""
    bits = builder.bitcast(floats, ir.VectorType(_I32, LANES))
    return builder.and_(bits, _filled(_I32, 2**31 - 1))


def _as_vectors(_: Any, array: Any) -> Any:
    kind = types.Array(_VectorType(array.dtype), array.ndim, "C", aligned=False)

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        plain = context.make_array(array)(context, builder, args[0])
        view = context.make_array(kind)(context, builder)
        shape = cgutils.unpack_tuple(builder, plain.shape)
        strides = cgutils.unpack_tuple(builder, plain.strides)
        lanes = shape[-1].type(LANES)
        shape[-1], strides[-1] = builder.udiv(shape[-1], lanes), builder.mul(strides[-1], lanes)
        data = builder.bitcast(plain.data, view.data.type)
        populate_array(view, data, shape, strides, strides[-1], None)
        return view._getvalue()  # noqa: SLF001 (Numba's documented way)

    return (kind(array), generate) if array.layout == "C" else None


# The same memory as an array of vectors: (..., 32 n) numbers become (..., n) vectors.
vectors: Any = intrinsic(_as_vectors)


@_instruction(_FLOATS)
def repeat(builder: Any, number: Any) -> Any:
    """A vector with this float in each lane."""
    return _repeated(builder, number if number.type == _F32 else builder.fptrunc(number, _F32))


@_instruction(_FLOATS)
def where_positive(builder: Any, signs: Any, floats: Any) -> Any:
    """`floats` where `signs` is above 0 or NaN, and 0 elsewhere."""
    zeros = _filled(_F32, 0.0)
    return builder.select(builder.fcmp_ordered("<=", signs, zeros), zeros, floats)


@kernel
def relu(floats: Vector) -> Vector:
    return where_positive(floats, floats)


@_instruction(_FLOATS)
def larger_size(builder: Any, one: Any, other: Any) -> Any:
    """In each lane, the larger of two absolute values."""
    sizes = _magnitude(builder, one), _magnitude(builder, other)
    return builder.bitcast(builder.select(builder.icmp_signed(">", *sizes), *sizes), one.type)


@_instruction(types.float32)
def largest(builder: Any, sizes: Any) -> Any:
    """The largest lane of a vector from `larger_size`."""
    bits = builder.bitcast(sizes, ir.VectorType(_I32, LANES))
    kind = ir.FunctionType(_I32, [bits.type])
    reduce = cgutils.get_or_insert_function(builder.module, kind, "llvm.vector.reduce.smax.v32i32")
    return builder.bitcast(builder.call(reduce, [bits]), _F32)


@_instruction(_SHORTS)
def to_shorts(builder: Any, floats: Any) -> Any:
    """The nearest integers, which must fit in 16 bits."""
    return builder.trunc(_rounded_bits(builder, floats), ir.VectorType(_I16, LANES))


@_instruction(_INTS)
def to_pairs(builder: Any, firsts: Any, seconds: Any) -> Any:
    """As `to_shorts`, with a number of each vector in each lane."""
    low = builder.and_(_rounded_bits(builder, firsts), _filled(_I32, 0xFFFF))
    return builder.or_(low, builder.shl(_rounded_bits(builder, seconds), _filled(_I32, 16)))


@_instruction(_FLOATS)
def to_floats(builder: Any, ints: Any) -> Any:
    return builder.sitofp(ints, ir.VectorType(_F32, LANES))


def _products(_: Any, lefts: Any, top: Any, rights: Any) -> Any:
    kind = types.UniTuple(_INTS, ROWS)

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        left, right = (
            context.make_array(each)(context, builder, value)
            for each, value in ((lefts, args[0]), (rights, args[2]))
        )
        features = context.codegen().magic_tuple()[2].split(",")
        sums = [cgutils.alloca_once_value(builder, _filled(_I32, 0)) for _ in range(ROWS)]
        with cgutils.for_range(builder, builder.extract_value(right.shape, 0)) as loop:
            at = cgutils.get_item_pointer(context, builder, rights, right, [loop.index])
            pairs = builder.load(at, align=4)
            for row, total in enumerate(sums):
                place = [builder.add(args[1], args[1].type(row)), loop.index]
                pair = builder.load(cgutils.get_item_pointer(context, builder, lefts, left, place))
                product = _multiplied(builder, features, pair, pairs)
                builder.store(builder.add(builder.load(total), product), total)
        return context.make_tuple(builder, kind, list(map(builder.load, sums)))

    return kind(lefts, types.int64, rights), generate


# products(lefts, top, rights) is ROWS rows of a matrix product, from row `top` on, for 32 columns.
# Each int32 holds two shorts, and (a, b) times (c, d) is a * c + b * d. No bounds are checked.
products: Any = intrinsic(_products)
_MULTIPLY_PAIRS = (("+avx512bw", "avx512.pmaddw.d.512", 16), ("+avx2", "avx2.pmadd.wd", 8))


def _multiplied(builder: Any, features: list[str], pair: Any, pairs: Any) -> Any:
    for feature, name, lanes in _MULTIPLY_PAIRS:
        if feature in features:
            return _on_x86(builder, name, lanes, pair, pairs)
    return _on_any_cpu(builder, _repeated(builder, pair), pairs)


def _on_x86(builder: Any, name: str, lanes: int, pair: Any, pairs: Any) -> Any:
    shorts = ir.VectorType(_I16, 2 * lanes)
    kind = ir.FunctionType(ir.VectorType(_I32, lanes), [shorts, shorts])
    multiply = cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.{name}")
    left = builder.bitcast(_repeated(builder, pair, lanes), shorts)
    rights = (_lanes(builder, pairs, range(at, at + lanes)) for at in range(0, LANES, lanes))
    parts = [builder.call(multiply, [left, builder.bitcast(each, shorts)]) for each in rights]
    while len(parts) > 1:
        both = range(2 * parts[0].type.count)
        parts = [_lanes(builder, a, both, b) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _on_any_cpu(builder: Any, *factors: Any) -> Any:
    half = _filled(_I32, 16)
    firsts = [builder.ashr(builder.shl(each, half), half) for each in factors]
    seconds = [builder.ashr(each, half) for each in factors]
    return builder.add(builder.mul(*firsts), builder.mul(*seconds))
