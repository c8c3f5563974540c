"""exp, tanh, the logistic, log and powers from exactly rounded arithmetic alone.

The versions in libm and NumPy differ in the last bit from one CPU to the next, and chaotic
training turns that bit into another result. These are within a few units in the last place, and
the same everywhere. The ``portable_`` functions are for Python; the others work on lanes.
"""

import numpy as np
from numpy.typing import ArrayLike

from replicate.kernels.compiled import Floats, OutVector, inlined, kernel
from replicate.kernels.lanes import (
    LANES,
    STRIP,
    Lanes,
    at_least,
    at_most,
    fma,
    load,
    load_strip,
    low_bits_as_exponent,
    padded,
    store,
)

LINEAR, TANH, LOGISTIC, EXP = range(4)

_LOG2_E = 1.4426950408889634
# ln 2 in two parts, of which the first times any exponent is exact.
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
# Adding this rounds to an integer k, and leaves the exponent field of 2^k in the low bits.
_ROUNDER = float(3 * 2**51 + 1023)


@inlined
def _exp_parts(x: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """``scale, even, odd`` such that exp(x) = scale (even + odd) / (even - odd).

    With x = k ln 2 + r, the scale is 2^k and the ratio is the (6, 6) Pade approximant of exp(r).
    """
    rounded = fma(x, _LOG2_E, _ROUNDER)
    k = rounded - _ROUNDER
    r = fma(k, -_LN2_LOW, fma(k, -_LN2_HIGH, x))
    square = r * r
    even = fma(fma(square + 840.0, square, 75600.0), square, 665280.0)
    odd = r * fma(fma(square, 42.0, 10080.0), square, 332640.0)
    return low_bits_as_exponent(rounded), even, odd


@inlined
def exp(x: Lanes) -> Lanes:
    """Zero below -708.8 and infinite above 709.4."""
    scale, even, odd = _exp_parts(at_most(at_least(x, -709.1), 710.0))
    return scale * ((even + odd) / (even - odd))


@inlined
def tanh(x: Lanes) -> Lanes:
    """(exp(2x) - 1) / (exp(2x) + 1), arranged so that nothing cancels near zero."""
    scale, even, odd = _exp_parts(at_most(at_least(x + x, -40.0), 40.0))
    less, more = scale - 1.0, scale + 1.0
    return fma(less, even, more * odd) / fma(more, even, less * odd)


@inlined
def logistic(x: Lanes) -> Lanes:
    """1 / (1 + exp(-x))."""
    scale, even, odd = _exp_parts(at_most(at_least(-x, -40.0), 710.0))
    return (even - odd) / fma(scale, even + odd, even - odd)


@inlined
def activate(function: int, x: Lanes) -> Lanes:
    """``LINEAR``, ``TANH`` or ``LOGISTIC`` of ``x``."""
    if function == TANH:
        return tanh(x)
    if function == LOGISTIC:
        return logistic(x)
    return x


@inlined
def _apply_to_strips(function: int, values: OutVector, end: int) -> None:
    for i in range(0, end, STRIP):
        x = load_strip(values, i)
        store(values, i, exp(x) if function == EXP else activate(function, x))


@kernel
def apply(function: int, values: OutVector) -> None:
    """Replace the values, whole lanes of them, by ``function`` of each."""
    end = len(values) - len(values) % STRIP
    # A loop for each function keeps its constants in registers.
    if function == TANH:
        _apply_to_strips(TANH, values, end)
    elif function == LOGISTIC:
        _apply_to_strips(LOGISTIC, values, end)
    elif function == EXP:
        _apply_to_strips(EXP, values, end)
    for i in range(end, len(values), LANES):
        x = load(values, i)
        store(values, i, exp(x) if function == EXP else activate(function, x))


@inlined
def through_slope(function: int, value: Lanes, error: Lanes) -> Lanes:
    """``error`` times the slope of an activation function, at the point where it gave ``value``."""
    if function == TANH:
        return error * fma(-value, value, 1.0)
    if function == LOGISTIC:
        return error * fma(-value, value, value)
    return error


def portable(function: int, x: ArrayLike) -> Floats:
    """``TANH``, ``LOGISTIC`` or ``EXP`` of each element."""
    x = np.asarray(x, dtype=float)
    values = np.zeros(padded(x.size))
    values[: x.size] = x.ravel()
    apply(function, values)
    return values[: x.size].reshape(x.shape)


def portable_exp(x: ArrayLike) -> Floats:
    """e to the power of each element."""
    return portable(EXP, x)


def portable_log(x: ArrayLike) -> Floats:
    """The natural logarithm of positive, finite numbers."""
    x = np.asarray(x, dtype=float)
    if not ((x > 0) & (x < np.inf)).all():
        raise ValueError("A logarithm needs positive, finite numbers.")
    # x = 2^k m with m near 1, and log m = 2 (s + s^3/3 + s^5/5 + ...) for s = (m - 1) / (m + 1).
    m, k = np.frexp(x)
    small = m < 0.7071067811865476
    m, k = m + m * small, k - small
    s = (m - 1) / (m + 1)
    square, tail = s * s, 0.0
    for power in range(23, 1, -2):
        tail = (tail + 2 / power) * square
    return k * _LN2_HIGH + (2 * s + (s * tail + k * _LN2_LOW))


def portable_power(base: ArrayLike, exponent: ArrayLike) -> Floats:
    """``base ** exponent`` for a positive base."""
    return portable_exp(portable_log(base) * np.asarray(exponent, dtype=float))
