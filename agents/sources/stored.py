"""Accord's own JSON: the network of a resolution, or the cover of a reduction."""

import json
import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from agents.sources.document import Document, GraphBuilder, NetworkBuilder
from agents.sources.text import check_name, clean
from cis.errors import InputError
from cis.sources import Assertion, StatementList
from cis.statements import Statement

if TYPE_CHECKING:
    from cis.tables.gaussian import Equation

FORMAT = 1


def read_json(text: str) -> Document:
    try:
        stored = json.loads(text)
    except RecursionError:
        raise InputError("this is nested too deeply", line=1) from None
    except ValueError as error:
        cause, line = getattr(error, "msg", "a number is too long"), getattr(error, "lineno", 1)
        raise InputError(f"this is not valid JSON: {cause}", line=line) from None
    return read_record(stored)


def read_record(stored: Any) -> Document:
    try:
        if stored["format"] != FORMAT:
            raise InputError(f"this has format {repr(stored['format'])[:20]}, and this Accord reads format {FORMAT}")
        stored = stored.get("resolution") or stored
        return _network(stored) if "edges" in stored else _cover(stored)
    except InputError as error:
        raise error.at(line=1) from None
    except (KeyError, TypeError, AttributeError, ValueError, IndexError, OverflowError) as error:
        lack = f"it has no {str(error)[:60]}" if isinstance(error, KeyError) else "a value has the wrong type"
        raise InputError(f"this is not a result of Accord: {lack}", line=1) from None


def _names(stored: Any) -> list[str]:
    if not isinstance(stored, list):
        raise TypeError
    return [check_name(clean(name)) for name in stored]


def _network(stored: Any) -> Document:
    network = NetworkBuilder()
    graph = network.graph if stored.get("tables") else GraphBuilder()
    for name, states in stored.get("states", {}).items():
        network.declare(name, _names(states), None)
    for name in _names(stored["variables"]):
        graph.add(name, None)
    for edge in stored["edges"]:
        tail, head = _names([edge["from"], edge["to"]])
        graph.link(tail, "->", head, None)
    for pair in stored.get("confounded", []):
        one, other = _names(pair["between"])
        graph.link(one, "<->", other, None)
    for role, members in graph.roles.items():
        members.update(graph.variables.keys() & _names(stored.get("roles", {}).get(role, [])))
    for table in stored.get("tables", []):
        network.define(_names([*table["parents"], table["variable"]]), table["rows"], None)
    document = network.finish() if stored.get("tables") else graph.finish()
    equations = [_equation(each, graph) for each in stored.get("equations", [])]
    part = stored.get("measured_part")
    return replace(
        document, equations=equations, measured_part=_network(part | {"measured_part": None}) if part else None
    )


def _equation(stored: Any, graph: GraphBuilder) -> "Equation":
    from cis.tables.gaussian import Equation

    *parents, child = _names([*stored["parents"], stored["variable"]])
    intercept, sd, *slopes = numbers = list(map(float, [stored["intercept"], stored["sd"], *stored["coefficients"]]))
    is_sound = all(map(math.isfinite, numbers)) and len(slopes) == len(parents)
    if not is_sound or not graph.links["->"].keys() >= {(parent, child) for parent in parents}:
        raise InputError(f"the equation of {child!r} does not fit the network")
    return Equation(child, parents, intercept, slopes, sd)


def _cover(stored: Any) -> Document:
    cover = [Statement(*(_names(each[part]) for part in ("x", "y", "given"))) for each in stored["cover"]]
    variables = dict.fromkeys([*_names(stored["variables"]), *(name for each in cover for name in each.variables)])
    if not variables:
        raise InputError("the result has no variables")
    return Document(StatementList(tuple(variables), tuple(map(Assertion, cover))))
