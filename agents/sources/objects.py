"""Sources that are Python objects. They are known by their methods, so that no library is imported to tell."""

from collections.abc import Iterable
from typing import Any

from agents.sources.document import Document, GraphBuilder, NetworkBuilder
from agents.sources.stored import read_record
from agents.sources.text import check_name
from cis.dag import Dag
from cis.errors import InputError
from cis.sources import Assertion, Drawing, Form, StatementList
from cis.statements import Statement


def document_of(source: Any) -> Document:
    if isinstance(source, StatementList | Drawing):
        return Document(source)
    if isinstance(source, Dag):
        return _graph(source.to_networkx())
    if hasattr(source, "to_pgmpy"):
        return read_record(source.to_dict())
    if hasattr(source, "get_assertions"):
        return _independencies(source)
    if hasattr(source, "variableFromName"):
        return _pyagrum(source)
    if getattr(source, "factors", None) or any(hasattr(cpd, "state_names") for cpd in getattr(source, "cpds", ())):
        return _pgmpy(source)
    if hasattr(source, "is_directed"):
        return _graph(source)
    raise InputError(
        f"cannot read a source of type {type(source).__name__}: give a path, a graph, a model or a data frame"
    )


def _names(nodes: Iterable[Any]) -> dict[Any, str]:
    names = {node: check_name(str(node)) for node in nodes}
    if len(set(names.values())) < len(names) or not names:
        raise InputError("a graph needs variables, with names that differ when written as text")
    return names


def _graph(graph: Any) -> Document:
    """networkx's graphs, and pgmpy's that derive from them."""
    builder, names = GraphBuilder(), _names(graph)
    for name in names.values():
        builder.add(name, None)
    for tail, head in graph.edges():
        builder.link(names[tail], "->" if graph.is_directed() else "--", names[head], None)
    for role, members in builder.roles.items():
        members.update(names[node] for node in getattr(graph, f"{role}s", ()))
    if hasattr(graph, "undirected_edges"):
        builder.merge_opposites()
        return builder.finish(Form.PARTLY_DIRECTED)
    return builder.finish(
        Form.BAYESIAN if getattr(graph, "cpds", None) else None if graph.is_directed() else Form.MARKOV
    )


def _independencies(source: Any) -> Document:
    parts = ((said.event1, said.event2, said.event3) for said in source.get_assertions())
    statements = [Statement(*(sorted(check_name(str(v)) for v in side) for side in each)) for each in parts]
    variables = _names({name for statement in statements for name in statement.variables})
    return Document(StatementList(tuple(sorted(variables)), tuple(map(Assertion, statements))))


def _pgmpy(model: Any) -> Document:
    network, names, is_directed = NetworkBuilder(), _names(model), model.is_directed()
    tables = model.cpds if is_directed else model.factors
    states = {v: table.state_names[v] for table in tables for v in table.variables}
    for node, name in names.items():
        if node in states:
            network.declare(name, list(map(str, states[node])), None)
        network.graph.add(name, None)
    for tail, head in model.edges():
        network.graph.link(names[tail], "->" if is_directed else "--", names[head], None)
    network.graph.roles["latent"].update(names[node] for node in getattr(model, "latents", ()))
    for table in tables:
        values = table.values
        for axis, v in enumerate(table.variables):
            if set(table.state_names[v]) != set(states[v]):
                raise InputError(f"the model's tables differ on the states of {names[v]!r}")
            values = values.take([table.state_names[v].index(state) for state in states[v]], axis)
        child, *parents = (names[v] for v in table.variables)
        if is_directed:
            if set(table.variables[1:]) != set(model.predecessors(table.variables[0])):
                raise InputError(f"the table of {child!r} does not match its parents")
            network.define([*parents, child], values.transpose(*range(1, values.ndim), 0), None)
        else:
            network.weigh([child, *parents], values, None)
    return network.finish(Form.BAYESIAN if is_directed else Form.MARKOV)


def _pyagrum(model: Any) -> Document:
    """A tensor's array has its variables in reverse, so a table's child comes last."""
    network = NetworkBuilder()
    for node in sorted(model.nodes()):
        variable = model.variable(node)
        if hasattr(model, "isChanceNode") and not model.isChanceNode(node):
            raise network.refuse_kind(variable.name(), "decision or utility", None)
        network.declare(variable.name(), variable.labels(), None)
    if hasattr(model, "factors"):
        for factor in map(model.factor, model.factors()):
            network.weigh(factor.names[::-1], factor.toarray(), None)
        return network.finish(Form.MARKOV)
    for table in map(model.cpt, sorted(model.nodes())):
        network.define(table.names[::-1], table.toarray() if table.max() else None, None)
    return network.finish()
