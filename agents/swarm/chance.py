"""Randomness as a pure function of (seed, run, step, agent), so that sharing out the work changes nothing."""

from functools import cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from cis.compiled import Ints, inlined

NOISE_BITS = 14
_GOLDEN, _FIRST, _SECOND = (np.uint64(n) for n in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


@inlined
def counted(key: int, count: int) -> int:
    return np.int64(np.uint64(key) + np.uint64(count + 1) * _GOLDEN)  # type: ignore[return-value]


@inlined
def scrambled(value: int) -> int:
    bits = np.uint64(value)
    bits = (bits ^ bits >> np.uint64(30)) * _FIRST
    bits = (bits ^ bits >> np.uint64(27)) * _SECOND
    return np.int64(bits ^ bits >> np.uint64(31))  # type: ignore[return-value]


@inlined
def draw(key: int, count: int) -> int:
    """64 random bits: output `count` of SplitMix64 (Steele, Lea and Flood 2014). They serve as a key in turn."""
    return scrambled(counted(key, count))


@inlined
def fraction(bits: int, part: int) -> float:
    """One of two numbers in (0, 1), of 25 bits each. They leave the lowest NOISE_BITS unused."""
    return ((bits >> NOISE_BITS + 25 * part & (1 << 25) - 1) + 0.5) * 2.0**-25


@inlined
def below(bits: int, limit: int) -> int:
    return int((bits & (1 << 52) - 1) * 2.0**-52 * limit)


@inlined
def toss(keys: Ints, chance: float, undecided: Ints, heads: Ints) -> None:
    """Toss a coin for each bit of `undecided`, a word for each key.

    A coin is a random binary fraction, compared with the chance a digit at a time. Half of the
    coins fall at each digit, so a word of 64 takes about ten draws.
    """
    for word in range(len(keys)):
        heads[word] = undecided[word] if chance >= 1 else 0
    digit, any_left = 0, -1
    while any_left and 0 < chance < 1:
        is_one = -1 if chance >= 0.5 else 0
        chance = 2 * chance + is_one
        any_left = 0
        for word in range(len(keys)):
            differs = undecided[word] & draw(keys[word], digit)
            heads[word] |= differs & is_one
            undecided[word] ^= differs
            any_left |= undecided[word]
        digit += 1


@cache
def normal_quantiles() -> NDArray[np.float32]:
    """The standard normal distribution as equally likely values."""
    count = 1 << NOISE_BITS
    return np.array([NormalDist().inv_cdf((place + 0.5) / count) for place in range(count)], np.float32)
