"""Rows of cells, from delimited text or a workbook, as people save them: with titles, gaps and any separator."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from agents.sources.content import Content
from agents.sources.text import clean
from cis.errors import InputError

MOST_CELLS = 50_000_000  # in a workbook's sheet, up to its last row and column
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 60, 1 << 20
_GUARDED = re.compile(r"^'(?='*\s*[=+\-@])")  # by `csv_text`, against being run as a formula


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    def at(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


class Sheet:
    def __init__(self, content: Content) -> None:
        self.content, self.is_workbook = content, content.suffix == ".xlsx"

    @cached_property
    def delimiter(self) -> str:
        """The one that cuts the most rows into the same number of cells."""
        head = self.content.text[:_SAMPLE_CHARACTERS]

        def evenness(delimiter: str) -> tuple[int, bool]:
            widths = Counter(len(row.cells) for row in islice(_split(head, delimiter, False), _SAMPLE_ROWS))
            count = max((count for width, count in widths.items() if width > 1), default=0)
            # Names hold spaces more often than spaces part them.
            return (2 * count if delimiter != " " else count), delimiter != " "

        return max("\t;,| ", key=evenness)

    @cached_property
    def top(self) -> list[Row]:
        return list(islice(self.rows(), _SAMPLE_ROWS))

    @cached_property
    def header(self) -> Row:
        """The first row that has a cell in every column that most rows use, but perhaps the first."""
        if not self.top:
            raise InputError("the file is empty", line=1)
        uses = Counter(column for row in self.top for column, cell in enumerate(row.cells) if cell)
        columns = sorted(column for column, count in uses.items() if 2 * count >= len(self.top))
        needed = columns[1:] or columns

        def fits(row: Row) -> bool:
            is_shifted = len(needed) > 2 and row.filled == len(row.cells) == needed[-1]  # R's, over the rows' names
            return (is_shifted or all(map(row.at, needed))) and not row.cells[0].startswith("#")

        return next(filter(fits, self.top), self.top[0])

    @property
    def is_even(self) -> bool:
        """Whether it has the shape of a table, and not of prose."""
        widths = [len(row.cells) for row in self.top if row.line >= self.header.line]
        return len(widths) > 2 and 1 < min(widths) >= max(widths) - 1

    def rows(self, after: int = 0) -> Iterator[Row]:
        """Those that are not empty."""
        rows = _tidied(enumerate(self._cells, 1)) if self.is_workbook else _split(self.content.text, self.delimiter)
        return (row for row in rows if row.line > after)

    @cached_property
    def _cells(self) -> list[list[str]]:
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

        try:
            self._check_workbook()
            book = CalamineWorkbook.from_filelike(io.BytesIO(self.content.data))
            shown = (each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible)
            opened = (book.get_sheet_by_name(name, load_merged_cells=False) for name in shown)
            sheets = [sheet for sheet in opened if sheet.height and sheet.width]
        except (CalamineError, zipfile.BadZipFile, NotImplementedError, RuntimeError, EOFError, OSError) as error:
            raise InputError(f"this is not a workbook that can be read: {str(error)[:100]}") from None
        tables = [sheet for sheet in sheets if sheet.width > 1] or sheets[:1]
        if len(tables) > 1:
            names = ", ".join(repr(sheet.name) for sheet in tables[:5])
            raise InputError(f"the workbook has several tables ({names}); save each as a file of its own")
        return [list(map(_shown, row)) for sheet in tables for row in sheet.to_python(skip_empty_area=False)]

    def _check_workbook(self) -> None:
        """The reader makes room for every cell up to the last row and column, however few are filled."""
        with zipfile.ZipFile(io.BytesIO(self.content.data)) as book:
            self.content.check_size(sum(part.file_size for part in book.infolist()), len(self.content.data))
            for xml in (book.read(name) for name in book.namelist() if "sheets/" in name.lower()):
                cells = re.findall(rb"""<(?:\w+:)?c\s[^<>]{0,200}?\br=["']([A-Z]+)(\d{1,10})[^<>]{0,200}(?<!/)>""", xml)
                letters = max((column for column, _ in cells), key=lambda column: (len(column), column), default=b"")
                width = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1][:9]))
                if width * max((int(row) for _, row in cells), default=0) > MOST_CELLS:
                    raise InputError(f"a sheet spans more than the limit of {MOST_CELLS:,} cells")


def _shown(value: Any) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else clean(str(value))


def _split(text: str, delimiter: str, is_strict: bool = True) -> Iterator[Row]:
    lines = (match[0].strip() + "\n" if delimiter == " " else match[0] for match in re.finditer(r".*\n|.+", text))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        yield from _tidied((reader.line_num, cells) for cells in reader)
    except csv.Error:
        if is_strict:
            raise InputError("a cell is too long, or a quote is not closed", line=reader.line_num) from None


def _tidied(rows: Iterable[tuple[int, list[str]]]) -> Iterator[Row]:
    for line, cells in rows:
        if any(cells := [cell.strip() for cell in cells]) and not cells[0].startswith("```"):
            yield Row(line, [_GUARDED.sub("", cell) if cell[:1] == "'" else cell for cell in cells])
