"""Graphs and statements in a sheet: edge lists, adjacency matrices and tables of tests."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from agents.sources.document import Document, GraphBuilder
from agents.sources.sheet import Row, Sheet
from agents.sources.statement_text import MOST_STATEMENTS, parse_names
from agents.sources.text import check_name, folded, is_yes, parse_number, parse_weight
from cis.errors import InputError
from cis.sources import Assertion, Form, StatementList
from cis.statements import Statement

_ENDS = [("from", "to"), ("source", "target"), ("parent", "child"), ("cause", "effect"), ("tail", "head")]
_ENDS += [("v", "w"), ("node1", "node2")]
_MARK_COLUMNS = "type", "edge", "edgetype", "interaction", "e", "mark"
_MARKS = {"->": "->", "-->": "->", "directed": "->", "": "->", "<-": "<-", "<--": "<-", "<->": "<->"}
_MARKS |= {"bidirected": "<->", "--": "--", "---": "--", "undirected": "--"}
_GIVEN = "given", "conditioningset", "conditioning", "condition", "cond", "sepset"
_P_VALUE = "p", "pvalue", "pval"
_MOST_EVIDENCE = 10.0  # the weight of a p-value of 0


class _Header(NamedTuple):
    line: int
    columns: dict[str, int]

    def find(self, *names: str) -> int | None:
        return next((self.columns[name] for name in names if name in self.columns), None)


def _headers(sheet: Sheet) -> Iterator[_Header]:
    for row in sheet.top:
        yield _Header(row.line, {_letters(cell): n for n, cell in enumerate(row.cells) if cell})


@lru_cache(maxsize=1 << 12)
def _letters(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.lower())


def _body(sheet: Sheet, after: int) -> Iterator[Row]:
    return (row for row in sheet.rows(after) if not row.cells[0].startswith("# "))


def _edge_header(sheet: Sheet) -> tuple[_Header, int, int] | None:
    for header in _headers(sheet):
        for tail, head in (ends for ends in _ENDS if set(ends) <= header.columns.keys()):
            return header, header.columns[tail], header.columns[head]
    return None


def is_edge_list(sheet: Sheet) -> bool:
    """Rows of data repeat, and edges hardly do. With no header, the first row's names must come again."""
    if found := _edge_header(sheet):
        header, tail, head = found
        pairs = [(row.at(tail), row.at(head)) for row in sheet.top if row.line > header.line]
    else:
        rows = [row for row in sheet.top if row.line >= sheet.header.line]
        pairs = [(row.at(0), row.at(1)) for row in rows]
        has_names_again = {name for pair in pairs[1:] for name in pair} & set(pairs[0])
        if not has_names_again or any(row.filled > 2 and row.cells[2:] != ["{}"] for row in rows):
            return False
    return 4 * len({pair for pair in pairs if pair[0] != pair[1]}) >= 3 * len(pairs)


def read_edge_list(sheet: Sheet) -> Document:
    """A row with one name is a variable on its own."""
    graph = GraphBuilder()
    header, tail, head = _edge_header(sheet) or (_Header(sheet.header.line - 1, {}), 0, 1)
    if {"strength", "direction"} <= header.columns.keys():
        raise InputError("this lists the strength of every pair; keep only the edges first", line=header.line)
    for row in _body(sheet, header.line):
        ends = [name for name in (row.at(tail), row.at(head)) if name]
        written = row.at(header.find(*_MARK_COLUMNS)).lower()
        if not ends or (not header.columns and row.filled > 2 and row.cells[2:] != ["{}"]):
            raise InputError("expected two names; with more columns, name two of them 'from' and 'to'", line=row.line)
        if written not in _MARKS and re.fullmatch(r"[<>o@-]+", written):
            raise InputError(f"the edge {written[:9]!r} is not supported: use ->, <-, <-> or --", line=row.line)
        graph.add(ends[0], row.line)
        if len(ends) == 2:
            graph.link(ends[0], _MARKS.get(written, "->"), ends[1], row.line)
    graph.merge_opposites()
    return graph.finish()


def _matrix_header(sheet: Sheet) -> tuple[Row, dict[str, int], int | None] | None:
    """The row of names, each name's column, and the column of the rows' names if they have any."""
    for row, below in zip(sheet.top[:10], sheet.top[1:], strict=False):
        shift = max(len(below.cells) - len(row.cells), 0)  # R writes no cell above the rows' names
        if len(set(row.cells)) < row.filled:
            continue
        names = {cell: column + shift for column, cell in enumerate(row.cells) if cell}
        keys, later = set(map(folded, names)), [each for each in sheet.top if each.line > row.line]
        for side in [*range(min(len(below.cells), 8)), len(below.cells) - 1]:
            labels = [folded(each.at(side)) for each in later]
            is_named = len(keys.intersection(labels)) >= max(2, len(labels) - 2) and len(set(labels)) == len(labels)
            if is_named and len(names) == row.filled and row.filled >= below.filled - 1:
                return row, {name: column for name, column in names.items() if column != side}, side
    row, names = sheet.header, {cell: column for column, cell in enumerate(sheet.header.cells) if cell}
    body = [later for later in sheet.top if later.line > row.line]
    has_empty_diagonal = all(parse_number(later.at(at)) == 0 for at, later in zip(names.values(), body, strict=False))
    rest = sheet.rows(row.line)
    is_square = has_empty_diagonal and len(names) > 1 and len(list(islice(rest, len(names) + 1))) == len(names)
    return (row, names, None) if is_square else None


def is_matrix(sheet: Sheet) -> bool:
    return _matrix_header(sheet) is not None


def read_matrix(sheet: Sheet) -> Document:
    """An entry that is not 0 is an arrow from its row to its column, unless the matrix is in causal-learn's code."""
    if not (found := _matrix_header(sheet)):
        raise InputError("expected a square matrix, with the names above its columns", line=sheet.header.line)
    (header, names, side), graph = found, GraphBuilder()
    entries: dict[tuple[str, str], tuple[float, int]] = {}
    waiting = dict.fromkeys(graph.add(name, header.line) for name in names)
    spelt = {folded(name): name for name in names} | {name: name for name in names}
    for row in sheet.rows(header.line):
        label = next(iter(waiting), "") if side is None else row.at(side)
        tail = spelt.get(label) or spelt.get(folded(label)) or ""
        if waiting.pop(tail, True) or any(
            cell for n, cell in enumerate(row.cells) if n > max(*names.values(), side or 0)
        ):
            raise InputError(f"the row {label[:40]!r} matches no column, stands twice, or is too long", line=row.line)
        for head, cell in zip(names, map(row.at, names.values()), strict=True):
            if cell not in ("0", "") and (value := _entry(cell, row.line)) and head != tail:
                entries[tail, head] = value, row.line
    if waiting:
        raise InputError(f"there is no row for {next(iter(waiting))!r}", line=header.line)

    values = {value for value, _ in entries.values()}
    is_coded = -1 in values and values <= {-1, 1} and all(pair[::-1] in entries for pair in entries)
    for (tail, head), (value, line) in entries.items():
        mark = {(-1, 1): "->", (1, -1): "<-", (-1, -1): "--", (1, 1): "<->"} if is_coded else {}
        graph.link(tail, mark[int(value), int(entries[head, tail][0])] if is_coded else "->", head, line)
    if not is_coded:
        graph.merge_opposites()
    return graph.finish(Form.PARTLY_DIRECTED if is_coded and graph.links["--"] else None)


def _entry(cell: str, line: int) -> float:
    value = {"true": 1.0, "false": 0.0, "x": 1.0, "-": 0.0}.get(cell.lower(), parse_number(cell))
    if math.isnan(value):
        raise InputError(f"expected a number in the matrix, but found {cell[:40]!r}", line=line)
    return value


def _statement_header(sheet: Sheet) -> _Header | None:
    for header in _headers(sheet):
        if {"x", "y"} <= header.columns.keys():
            cells = [row.at(header.columns["x"]) for row in sheet.top if row.line > header.line]
            has_names = any(math.isnan(parse_number(cell)) for cell in cells)
            is_tested = header.find(*_P_VALUE) is not None and has_names
            return header if header.find(*_GIVEN) is not None or is_tested else None
    return None


def is_statement_table(sheet: Sheet) -> bool:
    return _statement_header(sheet) is not None


def read_statement_table(sheet: Sheet, alpha: float) -> Document:
    """A p-value above `alpha` claims independence, and one below it dependence, the more the further off it is."""
    if not (header := _statement_header(sheet)):
        raise InputError("expected the columns x, y and given", line=sheet.header.line)
    sides = header.columns["x"], header.columns["y"], header.find(*_GIVEN, "z")
    weight, p_value, verdict = header.find("weight"), header.find(*_P_VALUE), header.find("independent")
    rows, width = list(_body(sheet, header.line)), max(header.columns.values()) + 1
    if not 0 < len(rows) <= MOST_STATEMENTS:
        raise InputError(f"the table needs from 1 to {MOST_STATEMENTS:,} statements", line=header.line)
    known, assertions = {row.at(side) for row in rows for side in sides[:2]}, []
    for row in rows:
        try:
            if any(row.cells[width:]):
                raise InputError("the row has more cells than the header; put a set of names in double quotes")
            statement = Statement(*(_names(row.at(side), known) for side in sides))
            is_held, evidence = _judge(row.at(p_value), alpha) if p_value is not None else (True, 1.0)
            if verdict is not None:
                is_held = _verdict(row.at(verdict))
            amount = parse_weight(row.at(weight)) if row.at(weight) else evidence
            assertions.append(Assertion(statement, is_held, amount, row.line))
        except InputError as error:
            raise error.at(line=row.line) from None
    variables = dict.fromkeys(name for each in assertions for name in each.statement.variables)
    return Document(StatementList(tuple(variables), tuple(assertions)))


def _names(cell: str, known: set[str]) -> list[str]:
    """Commas, semicolons or bars part the names, and so do spaces between names that stand alone elsewhere."""
    if cell.lower() in ("", "-", "na", "nan", "none", "null") and cell not in known - {""}:
        return []
    if cell.isidentifier():
        return [check_name(cell)]
    names = parse_names(
        re.sub(r"^c(?=\()|,(?=\)$)", "", cell).replace("|", ",").replace("'", '"' if cell[0] in "[({" else "'")
    )
    return names[0].split() if len(names) == 1 and known.issuperset(names[0].split()) else names


def _judge(cell: str, alpha: float) -> tuple[bool, float]:
    if not 0 <= (p_value := parse_number(cell.lstrip("< "))) <= 1:
        raise InputError(f"the p-value {cell[:40]!r} is not a number from 0 to 1")
    return p_value > alpha, round(min(abs(math.log(max(p_value, 1e-300) / alpha)), _MOST_EVIDENCE), 6)


def _verdict(cell: str) -> bool:
    if not is_yes(cell) and cell.lower() not in ("false", "no", "0", "f", "n"):
        raise InputError(f"expected true or false under 'independent', but found {cell[:40]!r}")
    return is_yes(cell)
