"""Frank's t-norms: the product at θ = 0, the minimum at θ = ∞, and max(0, x + y - 1) at θ = -∞.

    T(x, y) = -ln(1 + (exp(-θx) - 1)(exp(-θy) - 1) / (exp(-θ) - 1)) / θ

As written this loses all its digits by θ = 40, so each range of θ has a form that does not cancel.
"""

import math

from cis.compiled import Floats, inlined, kernel


@inlined
def _rise(rate: float, x: float) -> float:
    return -math.expm1(-rate * x)


@inlined
def t_norm(x: float, y: float, theta: float) -> float:
    low, high, rate = min(x, y), max(x, y), abs(theta)
    if low == 0 or high == 1 or theta > 1e300:
        return low
    if theta < -1e300:
        return max(low + high - 1, 0.0)
    if rate < 1e-8:
        return low * high * (1 + theta * (1 - low) * (1 - high) / 2)
    share = _rise(rate, low) / _rise(rate, 1.0)
    product = share * _rise(rate, high)
    if theta < 0:
        power = rate * (low + high - 1) + math.log(product)
        value = (max(power, 0.0) + math.log1p(math.exp(-abs(power)))) / rate
    elif product < 0.5:
        value = -math.log1p(-product) / rate
    else:
        value = low - math.log1p(math.exp(-rate * (high - low)) * share * _rise(rate, 1 - high)) / rate
    return min(max(value, 0.0), low)


@kernel
def t_norms(x: Floats, y: Floats, theta: float) -> None:
    """In place of x."""
    for place in range(len(x)):
        x[place] = t_norm(x[place], y[place], theta)
