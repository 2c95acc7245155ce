"""A site: it holds rows, and answers only what its own choice of disclosure allows."""

import math
import re
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from agents.brief import Brief
from agents.data.columns import FEW_NUMBERS, MOST_STATES, Column, code_key, read_columns, setting_for
from agents.data.messages import (
    ColumnProfile,
    CountCells,
    CountRows,
    Describe,
    Prepare,
    Profile,
    Score,
    Summarise,
    Tally,
    Variable,
)
from agents.data.tables import RawTable
from agents.messages import Reply, Request
from cis.compiled import Flags, Floats, Indices, Ints, thread_count, threads
from cis.errors import InputError
from cis.learning.counting import Tallies
from cis.learning.moments import SPARE_ROWS, Moments
from cis.learning.questions import GAP, MILLI, Columns
from cis.sources import Line
from cis.tables.gaussian import Spread

_SMALL_CODES = range(-1, 21)  # such a number names nobody, however rare it is
_NAME_OF_AN_ID = re.compile(r"(?i:(^|[\W_])(id|uuid|mrn|index|row|no|nr|number)$)|[a-z]I[dD]$")
_WORTH_THREADS = 100_000  # rows times questions


class Site:
    def __init__(self, raw: RawTable, brief: Brief) -> None:
        self.share, self._min_cell = brief.share, 0 if brief.share == "counts" else brief.min_cell
        self.warnings: list[tuple[Line, str]] = []
        self.columns: dict[str, Column] = {}
        for name, column in read_columns(raw, brief).items():
            if cause := _uselessness(name, column, setting_for(name, brief.types)):
                self.warnings.append((raw.header_line, f"{name!r} {cause}, and is left out"))
            else:
                self.columns[name] = column
        self.left_out = [name for name in raw.columns if name not in self.columns]
        if not self.columns:
            raise InputError("the table has no column that can be learned from", line=raw.header_line)
        self.rows = len(next(iter(self.columns.values())))

    def answer(self, request: Request[Reply]) -> Reply:
        if self.share == "claims" or (isinstance(request, Tally) and self.share != "counts"):
            raise InputError(f"this site shares only {self.share}")
        return self.answer_itself(request)

    def answer_itself(self, request: Request[Reply]) -> Reply:
        """With no check on what may leave."""
        reply: Any = None
        match request:
            case Describe():
                profiles = {name: self._profile(column) for name, column in self.columns.items()}
                reply = Profile(self.share, self._min_cell, int(self._coarse(self.rows)), profiles)
            case Prepare():
                self._prepare(request)
            case Score():
                gains = np.vstack(self._in_parallel(self._core(request.stride).gains, request.questions))
                reply = np.rint(gains * MILLI).astype(np.int64)
            case Tally():
                core = cast(Tallies, self._core(request.stride))
                reply = self._in_parallel(core.tables, request.questions)
            case CountRows():
                reply = [int(self._coarse(self.complete(each).sum())) for each in request.sets]
            case CountCells():
                reply = [self._coarse(self._count(family)) for family in request.families]
            case Summarise():
                reply = list(map(self._summarise, request.families))
            case _:
                raise TypeError(f"a site cannot answer {request!r}")
        return cast(Reply, reply)

    def complete(self, variables: tuple[int, ...]) -> NDArray[np.bool_]:
        return np.logical_and.reduce([self.codes[v] != GAP for v in variables])  # type: ignore[no-any-return]

    def _coarse(self, counts: Any) -> Ints:
        """Rounded to a multiple of the least cell, with what is below it as 0."""
        size = max(self._min_cell, 1)
        return np.where(counts < size, 0, (counts + size // 2) // size * size)

    def _profile(self, column: Column) -> ColumnProfile:
        states, present = None, 0
        if column.codes is not None and column.states is not None:
            counts = np.bincount(column.codes, minlength=GAP + 1)
            told = zip(column.states, self._coarse(counts[: len(column.states)]).tolist(), strict=True)
            are_codes = column.numbers is not None and np.isin(column.numbers, _SMALL_CODES).all()
            states, present = {state: n for state, n in told if n or are_codes}, counts[:GAP].sum()
        if column.numbers is None:
            return ColumnProfile(int(self._coarse(present)), states, False, 0, math.nan, math.nan)
        values = np.sort(column.values())
        values = values[~np.isnan(values)]
        rest, mean, sd = values[values != 0], math.nan, math.nan
        if len(rest) >= max(2 * self._min_cell, 1):
            sd = float(f"{rest.std():.3g}")
            mean = round(float(rest.mean()), 2 - math.floor(math.log10(sd or abs(rest[0]))))
        counted = self._coarse(np.array([len(values), len(values) - len(rest)])).tolist()
        return ColumnProfile(counted[0], states, True, counted[1], mean, sd)

    def _prepare(self, terms: Prepare) -> None:
        own = [self.columns.get(terms.own_names.get(variable.name, "")) for variable in terms.variables]
        codes = np.full((len(terms.columns.sizes), self.rows), terms.stratum, np.uint8)
        values: dict[int, Floats] = {}
        for v, (variable, column) in enumerate(zip(terms.variables, own, strict=True)):
            codes[v] = GAP if column is None else _to_codes(column, variable)
            values |= {v: column.values()} if column is not None and variable.cuts is not None else {}
        # Sorted by a hash of their cells, so that neither a sample nor a sum depends on the order of the rows.
        hashes = np.zeros(self.rows, np.uint64)
        for cells in (*codes, *(np.nan_to_num(each).view(np.uint64) for each in values.values())):
            hashes = (hashes ^ hashes >> np.uint64(29) ^ cells) * np.uint64(0x9E3779B97F4A7C15)
        order = hashes.argsort()
        self.codes, self.values = codes.take(order, 1), {v: each[order] for v, each in values.items()}
        self.terms, self._cores = terms, dict[int, Tallies | Moments]()

    def _core(self, stride: int) -> Tallies | Moments:
        if stride not in self._cores:
            columns, codes = self.terms.columns, np.ascontiguousarray(self.codes[:, ::stride])
            has_gaps = columns.has_gaps if self.share == "counts" else (codes == GAP).any(axis=1)
            columns = Columns(np.array(columns.sizes), np.array(has_gaps, np.int64))  # Ray's arrays cannot be written
            if columns.is_categorical:
                self._cores = {stride: Tallies(codes, columns)}
            else:
                values = np.where(codes == GAP, np.nan, codes)
                for v, measured in self.values.items():
                    values[v] = measured[::stride]
                self._cores = {stride: Moments(values, columns)}
        return self._cores[stride]

    def _in_parallel(self, work: Callable[[Indices], NDArray[Any]], questions: Indices) -> list[NDArray[Any]]:
        parts = min(thread_count(), len(questions)) if self.rows * len(questions) > _WORTH_THREADS else 1
        shares = np.array_split(np.array(questions), parts)
        return list(threads().map(work, shares)) if parts > 1 else [work(shares[0])]

    def _count(self, family: tuple[int, ...]) -> Ints:
        shape = [len(self.terms.variables[v].states) for v in family]
        cells = np.ravel_multi_index(tuple(self.codes[list(family)][:, self.complete(family)]), shape)
        return np.bincount(cells, minlength=math.prod(shape)).reshape(shape)

    def _summarise(self, family: tuple[int, ...]) -> Spread | None:
        rows = np.array([self.values[v] for v in family])[:, self.complete(family)]
        if rows.shape[1] < max(self._min_cell, 2 * len(family) + SPARE_ROWS * bool(self._min_cell)):
            return None
        return Spread(int(self._coarse(rows.shape[1])), rows.mean(axis=1), np.atleast_2d(np.cov(rows, ddof=0)))


def _to_codes(column: Column, variable: Variable) -> Flags:
    """A state that no site named counts as a gap."""
    if variable.cuts is not None:
        values = column.values()
        return np.where(np.isnan(values), GAP, np.searchsorted(variable.cuts, values, "right")).astype(np.uint8)
    assert column.states is not None and column.codes is not None
    place = {code_key(state): at for at, state in enumerate(variable.states)}
    new = np.full(GAP + 1, GAP, np.uint8)
    new[: len(column.states)] = [place.get(code_key(state), GAP) for state in column.states]
    return new[column.codes]


def _uselessness(name: str, column: Column, kind: str | None) -> str | None:
    if column.codes is None and column.numbers is None:
        return f"has more than {MOST_STATES} states, like an identifier or free text"
    present = column.codes[column.codes != GAP] if column.codes is not None else column.values()
    present = present[present == present]
    if not len(present):
        return "is empty"
    if kind is not None or len(present) <= FEW_NUMBERS:
        return None
    if column.states is not None:
        return "looks like an identifier" if len(column.states) > max(FEW_NUMBERS, 0.8 * len(present)) else None
    if (present != present.round()).any():
        return None
    is_counting = np.ptp(present) < 1.2 * len(present) and len(np.unique(present)) == len(present)
    return "looks like an identifier" if is_counting or _NAME_OF_AN_ID.search(name) else None
