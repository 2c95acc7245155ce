"""Gains for categorical rows, by counting.

Each row is also kept as a vector of *slots*, with a 1 for each state that it has. Adding that vector
to the row's cell of the family counts the family together with every other variable in one pass. A
variable with gaps has a further slot for "present", and slot 0 is 1 in every row.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from cis.compiled import Flags, Floats, Indices, Ints, allocating_kernel, inlined, kernel
from cis.learning.questions import GAP, Columns, family_size

MOST_CELLS = 8_192  # of a family
_BLOCK = 1_024  # rows that stay in the cache while each question passes over them
_LANES = 32
_CHUNK = 1 << 18  # counts


class Slots(NamedTuple):
    sizes: Ints
    first: Ints  # the slot of each variable's first state
    present: Ints
    width: int

    @classmethod
    def of(cls, columns: Columns) -> "Slots":
        ends = 1 + np.cumsum(columns.sizes + columns.has_gaps)
        first = ends - columns.sizes - columns.has_gaps
        return cls(columns.sizes, first, (ends - 1) * columns.has_gaps, -(-int(ends[-1]) // _LANES) * _LANES)

    def starts(self, questions: Indices) -> Ints:
        """Where each question's cells begin among those of all the questions, and last where they end."""
        cells = np.where(questions >= 0, self.sizes[questions], 1).prod(axis=1)
        return np.concatenate([[0], cells.cumsum()])

    def chunks(self, questions: Indices, counts: int = _CHUNK) -> Iterator[slice]:
        """Runs of questions whose tables have about this many counts together."""
        cuts = np.flatnonzero(np.diff(self.starts(questions)[:-1] * self.width // counts)) + 1
        return map(slice, [0, *cuts], [*cuts, len(questions)])


class Tallies:
    """One site's rows. `codes` is [variable, row]."""

    def __init__(self, codes: Flags, columns: Columns) -> None:
        self.slots, self._codes, self._rows = Slots.of(columns), codes, codes.shape[1]
        self._hot = _to_slots(codes, self.slots)

    def tables(self, questions: Indices) -> Indices:
        """[cell, slot] for one question after another, with the child changing fastest among the cells."""
        return _count(self._codes, self._hot, self.slots, questions, self.slots.starts(questions))

    def gains(self, questions: Indices) -> Floats:
        parts = (questions[chunk] for chunk in self.slots.chunks(questions))
        return np.vstack([gains_of(self.tables(part), self.slots, part, self._rows) for part in parts])


def gains_of(tables: Indices, slots: Slots, questions: Indices, rows: int) -> Floats:
    """No count is above `rows`."""
    return _gains(tables, slots, questions, slots.starts(questions), _worths(1 << rows.bit_length()))


@kernel
def add_tables(total: Indices, places: Ints, tables: Indices) -> None:
    for cell in range(len(tables)):
        sums, counts = total[places[cell]], tables[cell]
        for slot in range(len(counts) if counts[0] else 0):
            sums[slot] += counts[slot]


@lru_cache(maxsize=4)
def _worths(limit: int) -> Floats:
    """n ln n, less the half nat that a cell gains by chance (Miller and Madow's correction)."""
    counts = np.arange(limit, dtype=np.float64)
    worths: Floats = counts * np.log(np.maximum(counts, 1)) - (counts > 0) / 2
    return worths


@allocating_kernel
def _to_slots(codes: Flags, slots: Slots) -> Flags:
    hot = np.zeros((codes.shape[1], slots.width), np.uint8)
    for row in range(len(hot)):
        hot[row, 0] = 1
        for v in range(len(codes)):
            if codes[v, row] != GAP:
                hot[row, slots.first[v] + codes[v, row]] = hot[row, slots.present[v]] = 1
    return hot


@intrinsic  # type: ignore[untyped-decorator]
def _add_lanes(_: Any, source: Any, row: Any, target: Any, cell: Any, slot: Any) -> Any:
    """target[cell, slot : slot + _LANES] += source[row, ...], as the one instruction that a loop would not become."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def lanes(place: int) -> Any:
            kind = signature.args[place]
            array = context.make_array(kind)(context, builder, arguments[place])
            start = cgutils.get_item_pointer(context, builder, kind, array, [arguments[place + 1], arguments[4]])
            return builder.bitcast(start, ir.VectorType(context.get_data_type(kind.dtype), _LANES).as_pointer())

        sums = builder.load(lanes(2), align=1)
        builder.store(builder.add(sums, builder.zext(builder.load(lanes(0), align=1), sums.type)), lanes(2), align=1)

    return types.void(source, row, target, cell, slot), emit


@allocating_kernel
def _count(codes: Flags, hot: Flags, slots: Slots, questions: Indices, starts: Ints) -> Indices:
    tables = np.zeros((starts[-1], slots.width), np.int32)
    narrow = np.zeros((np.diff(starts).max(), slots.width), np.uint16)
    cells = np.empty(_BLOCK, np.int32)
    for begin in range(0, len(hot), _BLOCK):
        rows = min(_BLOCK, len(hot) - begin)
        for number in range(len(questions)):
            cells[:] = 0
            for place in range(family_size(questions[number]) - 1, -1, -1):
                v = questions[number, place]
                size, column = np.int32(slots.sizes[v]), codes[v, begin:]
                for row in range(rows):
                    cells[row] = -1 if cells[row] < 0 or column[row] == GAP else cells[row] * size + column[row]
            _tally(hot, begin, cells[:rows], narrow)
            _flush(narrow, tables[starts[number] : starts[number + 1]])
    return tables


@inlined
def _tally(hot: Flags, begin: int, cells: Indices, narrow: NDArray[np.uint16]) -> None:
    for row in range(len(cells)):
        if cells[row] >= 0:
            cell = np.int64(cells[row])
            for slot in range(0, hot.shape[1], _LANES):
                _add_lanes(hot, begin + row, narrow, cell, slot)


@inlined
def _flush(narrow: NDArray[np.uint16], table: Indices) -> None:
    for cell in range(len(table)):
        if narrow[cell, 0]:
            for slot in range(table.shape[1]):
                table[cell, slot] += narrow[cell, slot]
                narrow[cell, slot] = 0


@inlined
def _fit_slots(table: Indices, states: int, worths: Floats, fit: Floats, totals: Indices) -> None:
    """For each slot, the log-likelihood of the child given its parents among the rows that have that slot."""
    for slot in range(len(fit)):
        fit[slot] = 0.0
    for begin in range(0, len(table), states):
        seen = 0
        for cell in range(begin, begin + states):
            seen += table[cell, 0] > 0
        if seen < 2:
            continue
        for slot in range(len(fit)):
            totals[slot] = 0
        for cell in range(begin, begin + states):
            for slot in range(len(fit) if table[cell, 0] else 0):
                totals[slot] += table[cell, slot]
                fit[slot] += worths[np.uint32(table[cell, slot])]
        for slot in range(len(fit)):
            fit[slot] -= worths[np.uint32(totals[slot])]


@inlined
def _fit_without(table: Indices, states: int, stride: int, size: int, worths: Floats) -> float:
    """The log-likelihood on all the rows, with the parent of this stride and size summed out."""
    fit = 0.0
    for outer in range(0, len(table), stride * size):
        for begin in range(outer, outer + stride, states):
            total = 0
            for cell in range(begin, begin + states):
                count = 0
                for state in range(size):
                    count += table[cell + state * stride, 0]
                fit, total = fit + worths[count], total + count
            fit -= worths[total]
    return fit


@allocating_kernel
def _gains(tables: Indices, slots: Slots, questions: Indices, starts: Ints, worths: Floats) -> Floats:
    gains = np.zeros((len(questions), len(slots.sizes)))
    fit, totals = np.empty(slots.width), np.empty(slots.width, np.int32)
    for number, question in enumerate(questions):
        table, states = tables[starts[number] : starts[number + 1]], slots.sizes[question[0]]
        _fit_slots(table, states, worths, fit, totals)
        for v in range(len(slots.sizes)):
            gains[number, v] = -fit[slots.present[v]]
            for state in range(slots.sizes[v]):
                gains[number, v] += fit[slots.first[v] + state]
        gains[number, question[0]], stride = 0.0, states
        for parent in question[1 : family_size(question)]:
            gains[number, parent] = fit[0] - _fit_without(table, states, stride, slots.sizes[parent], worths)
            stride *= slots.sizes[parent]
    return gains
