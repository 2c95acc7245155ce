"""Gains for continuous and mixed rows, from second moments.

A categorical variable counts as an indicator for each state but the first, and all is then taken to
be Gaussian (Andrews, Ramsey and Cooper 2019). The moments of all the rows are summed once. A question
then takes out the rows that have a gap in one of its variables.
"""

import math
from typing import NamedTuple

import numpy as np

from cis.bitsets import pack
from cis.compiled import Floats, Indices, Ints, allocating_kernel, allocating_routine, count_bits, inlined, lowest_bit
from cis.learning.questions import Columns, family_size

_VANISHING = 1e-9  # of a variance: what is left of it is rounding
SPARE_ROWS = 10  # beyond twice the number of coefficients; with fewer, a site says nothing


class Sums(NamedTuple):
    rows: Floats  # [row, dimension]; dimension 0 is all ones, and gaps are 0
    moments: Floats
    first: Ints  # each variable's first dimension, and last where they end
    complete: Ints  # [variable]: its rows with no gap, as bits


class Moments:
    """One site's rows. `values` is [variable, row], with states by number and NaN for a gap."""

    def __init__(self, values: Floats, columns: Columns) -> None:
        dimensions, is_present = [np.ones(values.shape[1])], ~np.isnan(values)
        for column, present, size in zip(values, is_present, columns.sizes, strict=True):
            if size:
                dimensions += [column == state for state in range(1, size)]
            else:
                centred = np.where(present, column - (column[present][0] if present.any() else 0), 0)
                dimensions.append(centred / (np.abs(centred).max() or 1))
        rows = np.array(dimensions, np.float64).T.copy()
        self._sums = Sums(rows, rows.T @ rows, np.cumsum([1, *columns.freedom]), pack(is_present))

    def gains(self, questions: Indices) -> Floats:
        return _gains(self._sums, questions)


@allocating_routine
def _moments_on_complete_rows(sums: Sums, variables: list[int]) -> Floats:
    dimensions = [0] + [at for v in variables for at in range(sums.first[v], sums.first[v + 1])]
    complete, kept = sums.complete[variables[0]].copy(), 0
    for word in range(len(complete)):
        for v in variables:
            complete[word] &= sums.complete[v, word]
        kept += count_bits(complete[word])
    # Add the complete rows or take out the others, whichever are fewer.
    sign = 1.0 if 2 * kept < len(sums.rows) else -1.0

    moments = np.zeros((len(dimensions), len(dimensions)))
    for a in range(len(dimensions) if sign < 0 else 0):
        for b in range(a + 1):
            moments[a, b] = sums.moments[dimensions[a], dimensions[b]]
    for word in range(len(complete) if 0 < kept < len(sums.rows) else 0):
        chosen = complete[word] if sign > 0 else ~complete[word]
        while chosen and 64 * word + lowest_bit(chosen) < len(sums.rows):
            row = 64 * word + lowest_bit(chosen)
            chosen &= chosen - 1
            for a in range(len(dimensions)):
                for b in range(a + 1):
                    moments[a, b] += sign * sums.rows[row, dimensions[a]] * sums.rows[row, dimensions[b]]
    return moments


@inlined
def _regress_out(moments: Floats, begin: int, end: int, floors: Floats, left: Floats) -> int:
    """Take these dimensions out of the later ones in turn. `left` gets what remained of each; returns their rank."""
    rank = 0
    for pivot in range(begin, end):
        left[pivot] = max(moments[pivot, pivot], floors[pivot])
        if left[pivot] > floors[pivot]:
            rank += 1
            for a in range(pivot + 1, len(moments)):
                for b in range(pivot + 1, a + 1):
                    moments[a, b] -= moments[a, pivot] * moments[b, pivot] / left[pivot]
    return rank


@allocating_routine
def _gain(sums: Sums, given: list[int], other: int, child: int) -> float:
    moments = _moments_on_complete_rows(sums, given + [other, child])  # noqa: RUF005
    rows, end = moments[0, 0], len(moments)
    child_at = end - (sums.first[child + 1] - sums.first[child])
    other_at = child_at - (sums.first[other + 1] - sums.first[other])
    floors, alone, together = _VANISHING * (np.diag(moments) + 1e-3), np.empty(end), np.empty(end)
    known = _regress_out(moments, 0, other_at, floors, alone)
    child_rank = _regress_out(moments.copy(), child_at, end, floors, alone)
    other_rank = _regress_out(moments, other_at, child_at, floors, together)
    _regress_out(moments, child_at, end, floors, together)
    if rows < 2 * (known + other_rank + child_rank) + SPARE_ROWS:
        return 0.0
    fall = 0.0
    for at in range(child_at, end):
        fall += math.log(alone[at] / together[at])
    # Bartlett's factor makes twice the first term chi-squared in small samples too.
    return float((rows - known - (child_rank + other_rank + 1) / 2) * fall / 2 - child_rank * other_rank / 2)


@allocating_kernel
def _gains(sums: Sums, questions: Indices) -> Floats:
    gains = np.zeros((len(questions), len(sums.complete)))
    for number, question in enumerate(questions):
        for v in range(len(sums.complete)):
            if v != question[0]:
                given = [np.int64(parent) for parent in question[1 : family_size(question)] if parent != v]
                gains[number, v] = _gain(sums, given, v, np.int64(question[0]))  # type: ignore[arg-type]
    return gains
