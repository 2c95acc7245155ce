"""Understanding the cells of a table: gaps, numbers and states, under the site's own settings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from agents.brief import Brief
from agents.data.tables import RawTable
from agents.sources.text import LONGEST_NAME, folded, parse_number
from agents.text import printable
from cis.compiled import Flags, Floats
from cis.errors import InputError
from cis.learning.questions import GAP
from cis.tables.bins import name_bins
from cis.tables.model import state_key

MOST_STATES = 100
FEW_NUMBERS = 10  # a column with more distinct numbers is continuous
GAPS = "", "na", "n/a", "#n/a", "nan", "null", "?", ".", "-", "<na>"

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_GROUPED = r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
_DECIMAL_COMMA = r"^[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+([eE][+-]?\d+)?$"

Setting = TypeVar("Setting")


@dataclass(frozen=True)
class Column:
    """With few distinct cells, `codes` numbers them. With many, they are all in `numbers`, or else of no use."""

    states: tuple[str, ...] | None
    codes: Flags | None
    numbers: Floats | None  # for each state if there are states, else for each row; None unless all are numbers

    def __len__(self) -> int:
        return len(self.values() if self.codes is None else self.codes)

    def values(self) -> Floats:
        """NaN for a gap."""
        assert self.numbers is not None
        return self.numbers if self.codes is None else np.resize([*self.numbers, *[np.nan] * GAP], GAP + 1)[self.codes]


class _Cells(NamedTuple):
    """The distinct cells of a column, and which of them each row has."""

    texts: pa.Array
    numbers: Floats
    is_gap: NDArray[np.bool_]
    rows: NDArray[np.integer]


def read_columns(raw: RawTable, brief: Brief) -> dict[str, Column]:
    """Rows with no cell filled are left out."""
    wanted = {name: column for name, column in raw.columns.items() if setting_for(name, brief.types) != "ignore"}
    cells = {name: _distinct(name, column, raw) for name, column in wanted.items()}
    is_filled = np.logical_or.reduce([_flags(pc.not_equal(each.texts, ""))[each.rows] for each in cells.values()])
    kept = slice(None) if np.all(is_filled) else is_filled
    return {name: _understand(name, each._replace(rows=each.rows[kept]), raw, brief) for name, each in cells.items()}


def setting_for(name: str, settings: Mapping[str, Setting]) -> Setting | None:
    return next((value for key, value in reversed(list(settings.items())) if folded(key) == folded(name)), None)


def code_key(code: str) -> str:
    """Cells with one key are one state."""
    return state_key(code) if not math.isfinite(number := parse_number(code)) else f"{number + 0.0:.15g}"


def _flags(array: pa.Array) -> NDArray[np.bool_]:
    return np.array(array.to_numpy(zero_copy_only=False), np.bool_)


def _distinct(name: str, column: pa.ChunkedArray, raw: RawTable) -> _Cells:
    try:
        encoded = column.dictionary_encode().unify_dictionaries().combine_chunks()
        texts = pa.concat_arrays([encoded.dictionary.cast(pa.string()).fill_null(""), pa.array([""])])
    except pa.ArrowException:
        raise InputError(f"the column {name!r} is of type {column.type}; leave it out with --type") from None
    texts = pc.utf8_trim(texts, ' \t\n\r"\xa0')
    rows = encoded.indices.cast(pa.int32()).fill_null(len(texts) - 1).to_numpy()
    is_gap = _flags(pc.is_in(pc.utf8_lower(texts), pa.array(GAPS)))
    if pc.any(pc.equal(texts, "+")).as_py():  # a test's result, and not a dash for nothing
        is_gap &= _flags(pc.not_equal(texts, "-"))
    return _Cells(texts, _to_numbers(name, texts, raw), is_gap, rows.astype(np.min_scalar_type(len(texts))))


def _to_numbers(name: str, texts: pa.Array, raw: RawTable) -> Floats:
    """NaN for what is no number. Whether a comma is a decimal one is decided for the whole column."""
    if pc.any(pc.match_substring(texts, ",")).as_py():
        grouped, decimal = (_flags(pc.match_substring_regex(texts, form)) for form in (_GROUPED, _DECIMAL_COMMA))
        has_points = pc.any(pc.match_substring(texts, ".")).as_py()
        if (decimal & ~grouped).any():
            texts = pc.if_else(decimal, pc.replace_substring(pc.replace_substring(texts, ".", ""), ",", "."), texts)
        elif (grouped & ~decimal).any() or (grouped.any() and has_points):
            texts = pc.if_else(grouped, pc.replace_substring(texts, ",", ""), texts)
        elif grouped.sum() > 1:
            cause = f"the commas in {name!r} may mark decimals or thousands; save it with points, and no separators"
            raise InputError(cause, line=raw.header_line)
    numbers = pc.if_else(pc.match_substring_regex(texts, _NUMBER), pc.utf8_ltrim(texts, "+"), None).cast(pa.float64())
    found = numbers.to_numpy(zero_copy_only=False)
    return np.where(np.abs(found) < 1e150, found + 0.0, np.nan)


def _understand(name: str, cells: _Cells, raw: RawTable, brief: Brief) -> Column:
    missing = [*brief.missing.get("*", ()), *(setting_for(name, brief.missing) or ())]
    is_gap = cells.is_gap | _matches(cells, missing)
    is_gap |= np.bincount(cells.rows, minlength=len(is_gap)) == 0
    numbers, is_text = np.where(is_gap, np.nan, cells.numbers), np.isnan(cells.numbers) & ~is_gap
    recodes = {code_key(old): new for old, new in (setting_for(name, brief.recodes) or {}).items()}
    kind, cuts, distinct = setting_for(name, brief.types), setting_for(name, brief.cuts), np.count_nonzero(~is_gap)

    has_many_numbers = distinct - is_text.sum() > max(FEW_NUMBERS, 4 * is_text.sum())
    is_measured = bool(cuts) or kind == "continuous" or (has_many_numbers and kind is None)
    for old, new in recodes.items() if is_measured and not cuts else ():
        numbers[chosen := _matches(cells, [old]) & ~is_gap] = parse_number(new)
        is_text[chosen] = math.isnan(parse_number(new))
    if is_measured and is_text.any():
        row = int(is_text[cells.rows].argmax())
        cause = f"{name!r} holds numbers, but row {row + 1:,} has something else; if it marks a gap, use --missing"
        raise InputError(cause, line=raw.line_of(row))
    if cuts:
        labels: Sequence[str] = np.array(name_bins(cuts))[np.searchsorted(cuts, numbers[~is_gap], "right")].tolist()
    elif is_measured:
        return Column(None, None, numbers[cells.rows])
    elif distinct > 10 * MOST_STATES:
        return Column(None, None, None)
    else:
        written = zip(cells.texts.filter(~is_gap).to_pylist(), numbers[~is_gap].tolist(), strict=True)
        labels = [_tidy(text) if math.isnan(number) else f"{number:.15g}" for text, number in written]
    return _to_states([recodes.get(code_key(label), label) for label in labels] if recodes else labels, is_gap, cells)


def _tidy(text: str) -> str:
    return printable(" ".join(text.split()))[:LONGEST_NAME]


def _matches(cells: _Cells, codes: Sequence[str]) -> NDArray[np.bool_]:
    if not codes:
        return np.zeros(len(cells.numbers), np.bool_)
    is_text = _flags(pc.is_in(pc.utf8_lower(cells.texts), pa.array([code.lower() for code in codes])))
    return is_text | np.isin(cells.numbers, list(map(parse_number, codes)))


def _to_states(labels: Sequence[str], is_gap: NDArray[np.bool_], cells: _Cells) -> Column:
    """Of several spellings of one state, the first in the alphabet stands for all."""
    keys = {label: code_key(label) for label in sorted(set(labels), reverse=True)}
    spelling = dict(sorted({key: label for label, key in keys.items()}.items()))
    if len(spelling) > MOST_STATES:
        return Column(None, None, None)
    code_of, codes = {key: code for code, key in enumerate(spelling)}, np.full(len(is_gap), GAP, np.uint8)
    codes[~is_gap] = [code_of[keys[label]] for label in labels]
    numbers = np.array(list(map(parse_number, spelling)), float)
    return Column(tuple(spelling.values()), codes[cells.rows], numbers if np.isfinite(numbers).all() else None)
