"""Networks with their tables: BIF, XMLBIF, Hugin's NET and GeNIe's XDSL."""

from collections import Counter
from collections.abc import Iterable
from itertools import product

import numpy as np
from lxml import etree
from lxml.builder import E
from numpy.typing import NDArray

from agents.sources.document import Document
from agents.writers.names import IDENTIFIER, UNPADDED, require
from cis.dag import Dag
from cis.errors import InputError
from cis.sources import Drawing
from cis.tables.model import States, Table

_BIF_WORD = r"""(?!.*(?://|/\*))[^\s{}()\[\]|,;"]+"""


def _tables(document: Document, format_name: str, variable: str, state: str) -> tuple[States, list[Table]]:
    """Parents first."""
    drawing, model = document.knowledge, document.model
    assert isinstance(drawing, Drawing)
    if lacking := model.lacking(drawing.variables) if model else list(drawing.variables):
        shown = ", ".join(map(repr, lacking[:8])) + ", ..." * bool(lacking[8:])
        raise InputError(
            f"{format_name} needs discrete tables, and there are none for {shown}; write .dagitty or .json"
        )
    assert model is not None
    require(variable, drawing.variables, format_name)
    for name, states in model.states.items():
        require(state, states, format_name, f"among the states of {name!r}")
    dag = Dag(drawing.arrows, drawing.variables)
    return model.states, [model.table_of[dag.variables[v]] for v in dag.order]


def _numbers(values: NDArray[np.float64], between: str = " ") -> str:
    """The shortest digits that read back as the same number."""
    return between.join(map(repr, values.ravel().tolist()))


def to_bif(document: Document) -> str:
    states, tables = _tables(document, "BIF", _BIF_WORD, _BIF_WORD)
    lines = ["network accord {", "}"]
    for name in (table.child for table in tables):
        lines += [
            f"variable {name} {{",
            f"  type discrete [ {len(states[name])} ] {{ {', '.join(states[name])} }};",
            "}",
        ]
    for table in tables:
        lines.append(f"probability ( {' | '.join(filter(None, [table.child, ', '.join(table.parents)]))} ) {{")
        for given, row in zip(product(*(states[parent] for parent in table.parents)), table.rows, strict=True):
            lines.append(f"  {'(' + ', '.join(given) + ')' if given else 'table'} {_numbers(row, ', ')};")
        lines.append("}")
    return "\n".join(lines)


def to_hugin(document: Document) -> str:
    states, tables = _tables(document, "NET", IDENTIFIER, r'[^"\\]+')

    def nested(values: NDArray[np.float64]) -> str:
        return "(" + (_numbers(values) if values.ndim == 1 else "\n    ".join(map(nested, values))) + ")"

    lines = ["net", "{", "}"]
    for table in tables:
        quoted = " ".join(f'"{state}"' for state in states[table.child])
        lines += [f"node {table.child}", "{", f"  states = ({quoted});", "}"]
    for table in tables:
        family = " | ".join(filter(None, [table.child, " ".join(table.parents)]))
        lines += [f"potential ({family})", "{", f"  data = {nested(table.values)};", "}"]
    return "\n".join(lines)


def xml_text(root: object) -> str:
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + str(etree.tostring(root, encoding="unicode", pretty_print=True))


def to_xmlbif(document: Document) -> str:
    states, tables = _tables(document, "XMLBIF", UNPADDED, UNPADDED)
    variables = [E.VARIABLE(E.NAME(t.child), *map(E.OUTCOME, states[t.child]), TYPE="nature") for t in tables]
    definitions = [E.DEFINITION(E.FOR(t.child), *map(E.GIVEN, t.parents), E.TABLE(_numbers(t.values))) for t in tables]
    return xml_text(E.BIF(E.NETWORK(E.NAME("accord"), *variables, *definitions), VERSION="0.3"))


def to_xdsl(document: Document) -> str:
    states, tables = _tables(document, "XDSL", IDENTIFIER, r"[A-Za-z0-9_]+")

    def parts(table: Table) -> Iterable[object]:
        yield from (E.state(id=state) for state in states[table.child])
        yield from [E.parents(" ".join(table.parents))] if table.parents else []
        yield E.probabilities(_numbers(table.values))

    nodes = [E.cpt(*parts(table), id=table.child) for table in tables]
    # GeNIe shows only the nodes that have a place. Each goes a row below its lowest parent.
    row, filled, shown = dict[str, int](), Counter[int](), []
    for table in tables:
        depth = row[table.child] = max((row[parent] + 1 for parent in table.parents), default=0)
        left, top = 20 + 140 * filled[depth], 20 + 90 * depth
        filled[depth] += 1
        colours = E.interior(color="e5f6f7"), E.outline(color="000080"), E.font(color="000000", name="Arial", size="8")
        position = E.position(f"{left} {top} {left + 120} {top + 40}")
        shown.append(E.node(E.name(table.child), *colours, position, id=table.child))
    layout = E.extensions(E.genie(*shown, version="1.0", app="Accord", name="accord"))
    return xml_text(E.smile(E.nodes(*nodes), layout, version="1.0", id="accord"))
