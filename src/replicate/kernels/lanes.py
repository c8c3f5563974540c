"""Several float64 values that compiled code treats as one number.

``a * b + c`` on lanes is that arithmetic on each lane, and a plain number stands for itself in
every lane. LLVM maps lanes to whatever vector registers the CPU has. Each operation is exactly
rounded and each sum has a fixed order, so the CPU changes the speed and never the bits.

This file is the only one that speaks LLVM. The algorithms can be read without it.
"""

import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from replicate.kernels.compiled import CPU, Floats, inlined

LANES = 8  # one AVX-512 register, or one cache line
BLOCK = 64  # enough independent lanes to keep the multipliers busy

# AVX-512's registers hold four blocks, and AVX2's one. So WIDE sets how much is worked on at once.
WIDE = "+avx512f" in CPU[2]
STRIP = BLOCK if WIDE else 2 * LANES  # as many lanes as leave registers free for a long formula
BAND = 4 * LANES if WIDE else 2 * LANES  # four registers

Lanes = Any  # in annotations: lanes exist only in compiled code
intrinsic: Any = extending.intrinsic  # callers do not pass the first parameter of each
_DOUBLE, _INT32, _INT64 = ir.DoubleType(), ir.IntType(32), ir.IntType(64)


def padded(count: int, multiple: int = LANES) -> int:
    """``count`` rounded up to whole lanes."""
    return -(-count // multiple) * multiple


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line: a load that straddles two lines costs double."""
    size = math.prod(shape)
    memory = np.zeros(size + LANES)
    skip = -memory.ctypes.data // 8 % LANES
    return memory[skip : skip + size].reshape(shape)


class _LanesType(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Lanes{count}")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        super().__init__(manager, lanes, ir.VectorType(_DOUBLE, lanes.count))


def _pick(builder: Any, first: Any, second: Any, places: Any) -> Any:
    places = list(places)
    return builder.shuffle_vector(first, second, ir.VectorType(_INT32, len(places))(places))


def _repeat(builder: Any, number: Any, count: int) -> Any:
    single = builder.insert_element(ir.VectorType(_DOUBLE, 1)(ir.Undefined), number, _INT32(0))
    return _pick(builder, single, single, [0] * count)


def _fma(builder: Any, *operands: Any) -> Any:
    vector = operands[0].type
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fma.v{vector.count}f64"
    )
    return builder.call(function, operands)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Where ``array[index]`` is, for the first two arguments. No index may be negative."""
    array_type, index_type = signature.args[:2]
    array, index = arguments[:2]
    is_tuple = isinstance(index_type, types.BaseTuple)
    indices = cgutils.unpack_tuple(builder, index) if is_tuple else [index]
    array = context.make_array(array_type)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, array_type, array, indices)


def _loader(count: int) -> Any:
    @intrinsic
    def load(_: Any, array: Any, index: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            vector = ir.VectorType(_DOUBLE, count)
            address = _address(context, builder, signature, arguments)
            return builder.load(builder.bitcast(address, vector.as_pointer()), align=8, typ=vector)

        return _LanesType(count)(array, index), build

    return load


def _spreader(count: int) -> Any:
    @intrinsic
    def spread(_: Any, number: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return _repeat(builder, arguments[0], count)

        return _LanesType(count)(types.float64), build

    return spread


# load(array, index) is the values from array[index] onward; spread(x) is x in every lane.
load, load_pair, load_block = _loader(LANES), _loader(2 * LANES), _loader(BLOCK)
load_band, load_strip = _loader(BAND), _loader(STRIP)
spread, spread_band, spread_block = _spreader(LANES), _spreader(BAND), _spreader(BLOCK)


@intrinsic
def item(_: Any, array: Any, index: Any) -> Any:
    """``array[index]`` without the test for a negative index, which inner loops cannot afford."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments))

    return array.dtype(array, index), build


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write the lanes from ``array[index]`` onward."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        value = arguments[2]
        builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=8)

    return types.void(array, index, lanes), build


@intrinsic
def gather(_: Any, places: Any, index: Any, vector: Any) -> Any:
    """``vector[places[index : index + LANES]]``, for 16-bit places."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # Loads are the bottleneck, so the places are read four to a word.
        words = builder.bitcast(
            _address(context, builder, signature, arguments), _INT64.as_pointer()
        )
        values = context.make_array(vector)(context, builder, arguments[2]).data
        lanes = ir.VectorType(_DOUBLE, LANES)(ir.Undefined)
        for lane in range(LANES):
            word = builder.load(builder.gep(words, [_INT32(lane // 4)]), align=2)
            place = builder.and_(builder.lshr(word, _INT64(lane % 4 * 16)), _INT64(0xFFFF))
            value = builder.load(builder.gep(values, [place]))
            lanes = builder.insert_element(lanes, value, _INT32(lane))
        return lanes

    return _LanesType(LANES)(places, index, vector), build


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes, by folding them in half until one is left."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = arguments[0]
        while (count := value.type.count) > 1:
            low = _pick(builder, value, value, range(count // 2))
            value = builder.fadd(low, _pick(builder, value, value, range(count // 2, count)))
        return builder.extract_element(value, _INT32(0))

    return types.float64(lanes), build


@intrinsic
def add_products(_: Any, a: Any, b: Any, sums: Any) -> Any:
    """Add the products of two blocks to eight running sums. ``total`` finishes the dot product."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        *factors, result = arguments
        for start in range(0, a.count, LANES):
            parts = [_pick(builder, x, x, range(start, start + LANES)) for x in factors]
            result = _fma(builder, *parts, result)
        return result

    return sums(a, b, sums), build


@inlined
def accumulate(sums: Floats, index: Any, a: Lanes, b: Lanes) -> None:
    """``add_products`` on the running sums that start at ``sums[index]``."""
    store(sums, index, add_products(a, b, load(sums, index)))


@intrinsic
def unzip(_: Any, pair: Any) -> Any:
    """The even lanes and the odd lanes."""
    halves = types.UniTuple(_LanesType(pair.count // 2), 2)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (value,) = arguments
        parts = [_pick(builder, value, value, range(start, pair.count, 2)) for start in (0, 1)]
        return context.make_tuple(builder, halves, parts)

    return halves(pair), build


@intrinsic
def interleave(_: Any, even: Any, odd: Any) -> Any:
    """The inverse of ``unzip``."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        places = (lane + side for lane in range(even.count) for side in (0, even.count))
        return _pick(builder, arguments[0], arguments[1], places)

    return _LanesType(2 * even.count)(even, odd), build


def _lanewise(function: Any, arity: int, instruction: Callable[..., Any]) -> None:
    """Teach Numba ``function`` on any mix of lanes and plain numbers."""

    def result(*operands: Any) -> Any:
        kinds = {kind for kind in operands if not isinstance(kind, types.Float | types.Integer)}
        lanes = kinds.pop() if len(kinds) == 1 else None
        return lanes if isinstance(lanes, _LanesType) else None

    typers: dict[int, Any] = {
        1: lambda a: result(a),
        2: lambda a, b: result(a, b),
        3: lambda a, b, c: result(a, b, c),
    }
    type_callable(function)(lambda context: typers[arity])

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        count = signature.return_type.count
        operands = [
            value
            if isinstance(kind, _LanesType)
            else _repeat(builder, context.cast(builder, value, kind, types.float64), count)
            for value, kind in zip(arguments, signature.args, strict=True)
        ]
        return instruction(builder, *operands)

    for kinds in itertools.product((_LanesType, types.Number), repeat=arity):
        if _LanesType in kinds:
            lower_builtin(function, *kinds)(build)


def fma(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """``a * b + c`` with one rounding."""


def at_least(x: Lanes, floor: Lanes) -> Lanes:
    """The larger of the two. A NaN in ``x`` stays."""


def at_most(x: Lanes, ceiling: Lanes) -> Lanes:
    """The smaller of the two. A NaN in ``x`` stays."""


def low_bits_as_exponent(x: Lanes) -> Lanes:
    """The float whose sign and exponent are the last 12 bits of ``x``: a power of two."""


def _shift_to_exponent(builder: Any, x: Any) -> Any:
    integers = ir.VectorType(_INT64, x.type.count)
    shifted = builder.shl(builder.bitcast(x, integers), integers([52] * x.type.count))
    return builder.bitcast(shifted, x.type)


_lanewise(operator.add, 2, ir.IRBuilder.fadd)
_lanewise(operator.sub, 2, ir.IRBuilder.fsub)
_lanewise(operator.mul, 2, ir.IRBuilder.fmul)
_lanewise(operator.truediv, 2, ir.IRBuilder.fdiv)
_lanewise(operator.neg, 1, ir.IRBuilder.fneg)
_lanewise(fma, 3, _fma)
_lanewise(at_least, 2, lambda build, x, y: build.select(build.fcmp_ordered("<", x, y), y, x))
_lanewise(at_most, 2, lambda build, x, y: build.select(build.fcmp_ordered(">", x, y), y, x))
_lanewise(low_bits_as_exponent, 1, _shift_to_exponent)
