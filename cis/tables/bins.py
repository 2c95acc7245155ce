"""States that stand for ranges of a number. A range holds its lower end."""

import math
import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

_UPPER_END = re.compile(r"(?:\S+ to )?<(-?\d+(?:\.\d+)?(?:e[+-]\d+)?)")


def name_bins(cuts: Sequence[float]) -> tuple[str, ...]:
    ends = [f"{cut:.12g}" for cut in cuts]
    return f"<{ends[0]}", *(f"{low} to <{high}" for low, high in pairwise(ends)), f">={ends[-1]}"


def find_cuts(states: Sequence[str]) -> list[float]:
    """Empty unless the states are those of `name_bins`."""
    cuts = [float(match[1]) for match in map(_UPPER_END.fullmatch, states[:-1]) if match]
    return cuts if cuts and name_bins(cuts) == tuple(states) else []


def find_bin(number: float, states: Sequence[str]) -> int | None:
    return bisect_right(cuts, number) if (cuts := find_cuts(states)) and not math.isnan(number) else None
