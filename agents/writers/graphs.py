"""Graphs without tables: dagitty, DOT, GraphML, a list of edges, and statements."""

from collections.abc import Iterator
from typing import Any

from lxml.builder import ElementMaker

from agents.results import csv_text
from agents.sources.document import Document
from agents.writers.names import UNPADDED, require
from agents.writers.networks import xml_text
from cis.dag import Dag
from cis.sources import Drawing
from cis.statements import listed, quoted

_GRAPHML = "http://graphml.graphdrawing.org/xmlns"
_GRAPHML_TYPES = {bool: "boolean", float: "double", int: "long", str: "string"}


def _drawing(document: Document) -> Drawing:
    assert isinstance(document.knowledge, Drawing)
    return document.knowledge


def _roles(drawing: Drawing, name: str) -> list[str]:
    marked = {"latent": drawing.latent, "exposure": drawing.exposures, "outcome": drawing.outcomes}
    return [role for role, members in marked.items() if name in members]


def _links(document: Document) -> Iterator[tuple[str, str, dict[str, Any]]]:
    drawing = _drawing(document)
    yield from ((*arrow, {"type": "->", **document.notes.get(arrow, {})}) for arrow in drawing.arrows)
    yield from ((*pair, {"type": "<->"}) for pair in drawing.confounded)


def _in_quotes(name: str) -> str:
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'


def to_ci(document: Document) -> str:
    """The ordered Markov statements, which derive all that the DAG implies."""
    drawing = _drawing(document)
    statements = Dag(drawing.arrows, drawing.variables).markov_statements()
    return "\n".join([f"variables: {listed(drawing.variables)}", *map(str, statements)])


def to_dagitty(document: Document) -> str:
    def name(v: str) -> str:
        return _in_quotes(v) if v in ("graph", "node", "edge") or not v.isascii() else quoted(v)

    drawing = _drawing(document)
    nodes = [name(v) + (f" [{','.join(roles)}]" if (roles := _roles(drawing, v)) else "") for v in drawing.variables]
    links = [f"{name(a)} {notes['type']} {name(b)}" for a, b, notes in _links(document)]
    return "\n".join(["dag {", *nodes, *links, "}"])


def to_dot(document: Document) -> str:
    """Graphviz keeps a backslash in a name but obeys it in a label, so such names are refused."""
    drawing = _drawing(document)
    require(r"[^\\]+", drawing.variables, "DOT")
    lines = ["digraph accord {"]
    for v in drawing.variables:
        attributes = [f"{role}=true" for role in _roles(drawing, v)]
        attributes += [f"label={_in_quotes(v.replace('&', '&amp;'))}"] * ("&" in v)
        lines.append(f"  {_in_quotes(v)}{' [' + ', '.join(attributes) + ']' if attributes else ''};")
    for a, b, notes in _links(document):
        attributes = ["dir=both", "style=dashed"] * (notes["type"] == "<->")
        attributes += ["arrowhead=empty"] * (notes.get("compelled") is False) + ["style=dashed"] * bool(
            notes.get("against")
        )
        lines.append(f"  {_in_quotes(a)} -> {_in_quotes(b)}{' [' + ', '.join(attributes) + ']' if attributes else ''};")
    return "\n".join([*lines, "}"])


def to_graphml(document: Document) -> str:
    drawing, make = _drawing(document), ElementMaker(namespace=_GRAPHML, nsmap={None: _GRAPHML})
    keys: dict[str, Any] = {}

    def data(owner: str, values: dict[str, Any]) -> Iterator[object]:
        for key, value in values.items():
            if value is not None:
                kind = _GRAPHML_TYPES[type(value)]
                keys.setdefault(key, make.key({"id": key, "for": owner, "attr.name": key, "attr.type": kind}))
                yield make.data(str(value).lower() if kind == "boolean" else str(value), key=key)

    nodes = [make.node(*data("node", dict.fromkeys(_roles(drawing, v), True)), id=v) for v in drawing.variables]
    edges = [make.edge(*data("edge", notes), source=a, target=b) for a, b, notes in _links(document)]
    return xml_text(make.graphml(*keys.values(), make.graph(*nodes, *edges, edgedefault="directed")))


def to_edge_csv(document: Document) -> str:
    """A variable with no edge has a row to itself."""
    drawing = _drawing(document)
    require(rf"(?!# ){UNPADDED}", drawing.variables, "CSV")
    rows = [{"from": a, "to": b, **notes} for a, b, notes in _links(document)]
    linked = {row[end] for row in rows for end in ("from", "to")}
    rows += [{"from": v} for v in drawing.variables if v not in linked]
    blank = dict.fromkeys(["from", "to", "type", *(key for row in rows for key in row)])
    return csv_text([blank | row for row in rows])
