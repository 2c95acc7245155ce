"""A table of data from a file or a data frame, as named columns whose cells are not yet understood."""

import io
import math
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from agents.sources.content import Content
from agents.sources.sheet import Row, Sheet
from agents.sources.text import check_name, clean, parse_number
from cis.errors import InputError
from cis.learning.questions import MOST_COLUMNS
from cis.sources import Line

MOST_CELLS = 500_000_000
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


class RawTable(NamedTuple):
    columns: dict[str, pa.ChunkedArray]
    header_line: Line = None
    line_of: Callable[[int], Line] = lambda row: None


def to_arrow(frame: Any) -> pa.Table:
    """pandas lets a column mix types, and keeps an index that is no variable."""
    if not hasattr(frame, "dtypes") or not hasattr(frame, "index"):
        return pa.table(frame)
    columns = (column.astype("string") if column.dtype == object else column for _, column in frame.items())
    return pa.table([pa.array(column, from_pandas=True) for column in columns], list(map(str, frame.columns)))


def from_frame(table: pa.Table) -> RawTable:
    _check_size(table.num_rows, table.num_columns, None)
    return RawTable(_named(list(map(clean, table.column_names)), table.columns, None))


def from_parquet(content: Content) -> RawTable:
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content.data))
        about = file.metadata
        _check_size(about.num_rows, about.num_columns, None)
        content.check_size(sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups)))
        table = file.read()
    except (pa.ArrowException, OSError):
        raise InputError("this is not a Parquet file, or it is damaged") from None
    return from_frame(table.drop_columns([name for name in table.column_names if name.startswith("__index_level_")]))


def from_sheet(sheet: Sheet) -> RawTable:
    header = sheet.header
    below = [row for row in sheet.top if row.line > header.line]
    if not below:
        raise InputError("the table has a header, but no rows", line=header.line)
    _check_header(header, below)
    has_row_names = not sheet.is_workbook and all(len(row.cells) == len(header.cells) + 1 for row in below)
    is_shifted = has_row_names and any(row.cells[-1] for row in below)  # R writes no cell above the rows' names
    names = [""] * is_shifted + header.cells + [""] * (has_row_names and not is_shifted)
    _check_size(1, sum(map(bool, names)), header.line)

    if sheet.is_workbook:
        cells = zip(*(row.cells for row in sheet.rows(header.line)), strict=True)
        columns = [pa.chunked_array([column], pa.string()) for column in cells]
    else:
        columns = _parse(sheet, len(names)).columns

    def line_of(filled_row: int) -> Line:
        return next((row.line for row in islice(sheet.rows(header.line), filled_row, None)), None)

    raw = RawTable(_named(names, columns, header.line), header.line, line_of)
    if any(_TOTAL.fullmatch(last := (column[-1].as_py() or "").strip()) and _is_once(column) for column in columns[:2]):
        *_, final = sheet.rows(header.line)
        raise InputError(f"the last row is a {last.lower()}, and no case; take it out", line=final.line)
    return raw


def _is_once(column: pa.ChunkedArray) -> bool:
    return bool(column.cast(pa.string()).index(column[-1].as_py()).as_py() == len(column) - 1)


def _check_header(header: Row, below: list[Row]) -> None:
    """Otherwise a row of data would be sent out as the names."""
    filled = [(column, cell) for column, cell in enumerate(header.cells) if cell]
    numbers = sum(not math.isnan(parse_number(cell)) for _, cell in filled)
    repeated = sum(any(row.at(column) == cell for row in below) for column, cell in filled)
    if 2 * max(numbers, repeated) > len(filled):
        raise InputError("a table of data needs a header that names its columns, and not by numbers", line=header.line)


def _parse(sheet: Sheet, width: int) -> pa.Table:
    text = sheet.content.text
    *_, start = (match.end() for match in islice(re.finditer(r"\n", text), sheet.header.line))
    body = re.sub(r"(?m)^ +| +$|(?<= ) +", "", text[start:]) if sheet.delimiter == " " else text[start:]
    names = list(map(str, range(width)))

    def judge(row: Any) -> str:
        return (
            "error" if row.text.strip(f' \t"{sheet.delimiter}') and not row.text.startswith(("# ", "```")) else "skip"
        )

    try:
        table = pyarrow.csv.read_csv(
            io.BytesIO(body.encode()),
            pyarrow.csv.ReadOptions(column_names=names, block_size=4 << 20),
            pyarrow.csv.ParseOptions(
                delimiter=sheet.delimiter, newlines_in_values='"' in body, invalid_row_handler=judge
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string()))),
        )
    except pa.ArrowException:  # its message would quote the row
        wrong = next(_uneven_rows(sheet, width), None)
        cause = f"the row has {len(wrong.cells)} cells, and the header {width}" if wrong else "a quote is not closed"
        raise InputError(cause, line=wrong.line if wrong else sheet.header.line) from None
    _check_size(table.num_rows, 1, sheet.header.line)
    return table


def _uneven_rows(sheet: Sheet, width: int) -> Iterator[Row]:
    return (row for row in sheet.rows(sheet.header.line) if len(row.cells) != width and row.cells[0][:2] != "# ")


def _named(names: list[str], columns: list[pa.ChunkedArray], line: Line) -> dict[str, pa.ChunkedArray]:
    """A column with no name, such as a data frame's index, is left out."""
    named: dict[str, pa.ChunkedArray] = {}
    for name, column in zip(map(str.strip, names), columns, strict=True):
        if name in named:
            raise InputError(f"two columns are named {name[:40]!r}", line=line)
        if name and not re.fullmatch(r"Unnamed: \d+", name):
            named[check_name(" ".join(name.splitlines()))] = column
    return dict(sorted(named.items()))


def _check_size(rows: int, columns: int, line: Line) -> None:
    if not rows or not columns:
        raise InputError("the table has no rows, or no columns", line=line)
    if columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        raise InputError(f"the table passes the limit of {MOST_COLUMNS:,} columns or {MOST_CELLS:,} cells", line=line)
