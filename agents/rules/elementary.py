"""Exponentials and logarithms as plain arithmetic, accurate to about 1e-12.

A call into the C library keeps a loop from running on vector instructions, and its last bits differ
between machines, which would change a run's digest.
"""

import math

import numpy as np

from cis.compiled import bits_of_float, float_of_bits, inlined, multiply_add

_LN2 = math.log(2)
_ROUNDER = 1.5 * 2**52  # adding it leaves the nearest whole number in the lowest bits
_EXP_TERMS = tuple(1 / math.factorial(power) for power in range(10, 0, -1))
_LOG_TERMS = tuple(2 / power for power in range(17, 0, -2))
_SQRT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))


@inlined
def _split_exp(x: float) -> tuple[float, float]:
    """A power of two, and the small r for which exp(x) is that times 1 + r. For x from -700 to 700."""
    shifted = multiply_add(x, 1 / _LN2, _ROUNDER)
    rest, series = multiply_add(shifted - _ROUNDER, -_LN2, x), 0.0
    for term in _EXP_TERMS:
        series = multiply_add(series, rest, term)
    return float_of_bits(bits_of_float(shifted) + 1023 << 52), series * rest


@inlined
def exp(x: float) -> float:
    scale, series = _split_exp(x)
    return multiply_add(scale, series, scale)


@inlined
def expm1(x: float) -> float:
    scale, series = _split_exp(x)
    return multiply_add(scale, series, scale - 1)


@inlined
def log(x: float) -> float:
    """For x above 1e-300."""
    bits = bits_of_float(x)
    twos = bits - _SQRT_HALF >> 52
    near_one = float_of_bits(bits - (twos << 52))
    ratio, series = (near_one - 1) / (near_one + 1), 0.0
    for term in _LOG_TERMS:
        series = multiply_add(series, ratio * ratio, term)
    return twos * _LN2 + series * ratio
