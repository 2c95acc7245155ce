"""Gains for continuous and mixed rows, from second moments.

A categorical variable counts as an indicator for each state but the first, and all is then taken to
be Gaussian (Andrews, Ramsey and Cooper 2019). The moments of all the rows are summed once. A question
then takes out the rows that have a gap in one of its variables.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cis.bitsets import pack
from cis.compiled import Floats, Indices, Ints, allocating_kernel, count_bits, inlined, lowest_bit
from cis.learning.questions import Columns, family_size

_VANISHING = 1e-9  # of a variance: what is left of it is rounding
SPARE_ROWS = 10  # beyond twice the number of coefficients; with fewer, a site says nothing


class Sums(NamedTuple):
    rows: Floats  # [row, dimension]; dimension 0 is all ones, and gaps are 0
    moments: Floats
    first: Ints  # each variable's first dimension, and last where they end
    complete: Ints  # [variable]: its rows with no gap, as bits; and last all the rows
    is_measured: NDArray[np.bool_]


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
        complete = pack(np.vstack([is_present, np.ones(len(rows), np.bool_)]))
        self._sums = Sums(rows, rows.T @ rows, np.cumsum([1, *columns.freedom]), complete, is_present.sum(axis=1) > 0)

    def gains(self, questions: Indices) -> Floats:
        return _gains(self._sums, questions)


@inlined
def _sum_family(sums: Sums, dimensions: Ints, complete: Ints, kept: int, cross: Floats) -> None:
    """On the complete rows: each of these dimensions times every dimension, and last every dimension's square."""
    # Add the complete rows or take out the others, whichever are fewer.
    sign, squares = 1.0 if 2 * kept < len(sums.rows) else -1.0, cross[len(dimensions)]
    for b in range(len(squares)):
        squares[b] = sums.moments[b, b] * (sign < 0)
        for a in range(len(dimensions)):
            cross[a, b] = sums.moments[dimensions[a], b] * (sign < 0)
    for word in range(len(complete)):
        chosen = complete[word] if sign > 0 else ~complete[word] & sums.complete[-1, word]
        while chosen:
            row = sums.rows[64 * word + lowest_bit(chosen)]
            chosen &= chosen - 1
            for a in range(len(dimensions)):
                factor = sign * row[dimensions[a]]
                for b in range(len(row)):
                    cross[a, b] += factor * row[b]
            for b in range(len(row)):
                squares[b] += sign * row[b] * row[b]


@inlined
def _take_out_gaps(sums: Sums, dimensions: Ints, complete: Ints, v: int, block: Floats) -> None:
    """A variable is 0 where it has a gap, so only the family's own moments still count those rows."""
    for word in range(len(complete)):
        chosen = complete[word] & ~sums.complete[v, word]
        while chosen:
            row = sums.rows[64 * word + lowest_bit(chosen)]
            chosen &= chosen - 1
            for a in range(len(dimensions)):
                factor = row[dimensions[a]]
                for b in range(a + 1):
                    block[a, b] -= factor * row[dimensions[b]]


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


@inlined
def _gain(moments: Floats, other_at: int, child_at: int, scratch: Floats) -> float:
    """The dimensions are those that are given, then the other variable's, then the child's."""
    rows, end = moments[0, 0], len(moments)
    floors, alone, together, without = scratch[0], scratch[1], scratch[2], scratch[3 : 3 + end]
    for at in range(end):
        floors[at] = _VANISHING * (moments[at, at] + 1e-3)
    known = _regress_out(moments, 0, other_at, floors, alone)
    for a in range(child_at, end):
        for b in range(child_at, a + 1):
            without[a, b] = moments[a, b]
    child_rank = _regress_out(without, child_at, end, floors, alone)
    other_rank = _regress_out(moments, other_at, child_at, floors, together)
    _regress_out(moments, child_at, end, floors, together)
    if rows < 2 * (known + other_rank + child_rank) + SPARE_ROWS:
        return 0.0
    fall = 0.0
    for at in range(child_at, end):
        fall += math.log(alone[at] / together[at])
    # Bartlett's factor makes twice the first term chi-squared in small samples too.
    return float((rows - known - (child_rank + other_rank + 1) / 2) * fall / 2 - child_rank * other_rank / 2)


@inlined
def _arrange(dimensions: Ints, own: range, child_size: int, places: Ints) -> tuple[int, int]:
    """A variable's dimensions go between the parents' and the child's. One outside the family is listed as ~it."""
    count, parents_end = 0, len(dimensions) - child_size
    for is_own in (False, True):
        other_at = count
        for a in range(parents_end):
            if (own.start <= dimensions[a] < own.stop) == is_own:
                places[count], count = a, count + 1
    for dimension in range(own.start, own.stop if count == other_at else 0):
        places[count], count = ~dimension, count + 1
    for a in range(child_size):
        places[count + a] = parents_end + a
    return other_at, count


@allocating_kernel
def _gains(sums: Sums, questions: Indices) -> Floats:
    first, size = sums.first, len(sums.first) - 1
    gains, widest = np.zeros((len(questions), size)), np.diff(first).max()
    for number, question in enumerate(questions):
        family, child = question[: family_size(question)], question[0]
        dimensions = np.array([0] + [at for v in family[::-1] for at in range(first[v], first[v + 1])])
        complete, kept, most = sums.complete[child].copy(), 0, len(dimensions) + widest
        for word in range(len(complete)):
            for v in family:
                complete[word] &= sums.complete[v, word]
            kept += count_bits(complete[word])
        cross, places = np.empty((len(dimensions) + 1, first[-1])), np.empty(most, np.int64)
        block, moments, scratch = np.empty((most, most)), np.empty((most, most)), np.empty((3 + most, most))
        _sum_family(sums, dimensions, complete, kept, cross)

        for v in range(size):
            if v == child or not sums.is_measured[v]:
                continue
            for a in range(len(dimensions)):
                for b in range(a + 1):
                    block[a, b] = cross[a, dimensions[b]]
            _take_out_gaps(sums, dimensions, complete, v, block)
            child_size = first[child + 1] - first[child]
            other_at, child_at = _arrange(dimensions, range(first[v], first[v + 1]), child_size, places)
            for a in range(child_at + child_size):
                for b in range(a + 1):
                    high, low = max(places[a], places[b]), min(places[a], places[b])
                    # One variable's indicators are never 1 together.
                    among_own = cross[-1, ~low] * (a == b) if high < 0 else 0.0
                    moments[a, b] = block[high, low] if low >= 0 else cross[high, ~low] if high >= 0 else among_own
            gains[number, v] = _gain(moments[: child_at + child_size], other_at, child_at, scratch)
    return gains
