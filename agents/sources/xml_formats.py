"""XMLBIF, GeNIe's XDSL, and GraphML. Tags are matched in any letter case and namespace."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from lxml import etree

from agents.sources.document import Document, GraphBuilder, NetworkBuilder
from agents.sources.text import clean, is_yes
from cis.errors import InputError
from cis.sources import Form

Element = Any


def _parse(text: str, root: str) -> Element:
    """libxml2 refuses nesting beyond 256. Entities are never expanded, and nothing is fetched."""
    if entity := re.search("<!ENTITY", text):
        raise InputError("XML entities are not allowed", line=text.count("\n", 0, entity.start()) + 1)
    parser = etree.XMLParser(
        encoding="utf-8", resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    skipped = text.count("\n", 0, len(text) - len(text.lstrip()))
    body = re.sub(r"\A<\?xml[^>]*\?>", "", text.lstrip())
    try:
        top = etree.fromstring(("\n" * skipped + body).encode(errors="replace"), parser)
    except etree.XMLSyntaxError as error:
        cause = re.sub(r",? (use XML_PARSE_HUGE|line \d+, column).*", "", error.msg or "it is empty", flags=re.DOTALL)
        raise InputError(f"this is not valid XML: {cause[:200]}", line=error.lineno or 1) from None
    if _tag(top) != root:
        raise InputError(f"expected <{root}>, but found <{_tag(top)[:40]}>", line=top.sourceline)
    return top


def _tag(element: Element) -> str:
    return str(element.tag).rpartition("}")[2].lower()


def _within(element: Element, *tags: str) -> Iterator[Element]:
    return (inner for inner in element.iter() if _tag(inner) in tags)


def _texts(element: Element, *tags: str) -> list[str]:
    return [clean(child.text or "").strip() for child in element if _tag(child) in tags]


def _words(element: Element, tag: str) -> list[str]:
    return " ".join(_texts(element, tag)).split()


def read_xmlbif(text: str) -> Document:
    top, network = _parse(text, "bif"), NetworkBuilder()
    for variable in _within(top, "variable"):
        name, kind = "".join(_texts(variable, "name")), variable.get("TYPE", variable.get("type", "nature")).lower()
        if kind not in ("nature", "discrete", "chance"):
            raise network.refuse_kind(name, kind, variable.sourceline)
        network.declare(name, _texts(variable, "outcome", "value"), variable.sourceline)
    for table in _within(top, "definition", "probability"):
        family = [*_texts(table, "given"), "".join(_texts(table, "for"))]
        network.define(family, _words(table, "table") or None, table.sourceline)
    return network.finish()


def read_xdsl(text: str) -> Document:
    top, network = _parse(text, "smile"), NetworkBuilder()
    if (dynamic := next(_within(top, "dynamic"), None)) is not None:
        raise InputError("a dynamic network cannot be read; unroll it first", line=dynamic.sourceline)
    nodes = [node for group in top if _tag(group) == "nodes" for node in group]
    for node in nodes:
        if (kind := _tag(node)) not in ("cpt", "deterministic", "noisymax", "noisyadder"):
            raise network.refuse_kind(node.get("id", ""), {"equation": "continuous"}.get(kind, kind), node.sourceline)
        network.declare(node.get("id", ""), [state.get("id", "") for state in _within(node, "state")], node.sourceline)
    for node in nodes:
        name, line = node.get("id"), node.sourceline
        family, numbers = [*_words(node, "parents"), name], _words(node, "probabilities") or None
        if _tag(node) == "deterministic":
            network.shape(family, line)
            results = _words(node, "resultingstates")
            if unknown := set(results) - set(network.states[name]):
                raise InputError(f"{name!r} has no state {min(unknown)[:60]!r}", line=line)
            network.define(family, np.equal.outer(np.array(results, str), network.states[name]), line)
            continue
        if _tag(node) != "cpt":
            network.keep_structure_only(name, _tag(node).replace("noisy", "noisy-").replace("max", "MAX"), line)
        network.define(family, numbers, line)
    return network.finish()


def read_graphml(text: str) -> Document:
    top, builder = _parse(text, "graphml"), GraphBuilder()
    keys = {key.get("id"): key.get("attr.name", key.get("id", "")).lower() for key in _within(top, "key")}
    graphs = [graph for graph in top if _tag(graph) == "graph"]
    if len(graphs) != 1 or next(_within(top, "hyperedge"), None) is not None:
        raise InputError("expected one graph, with no hyperedges", line=top.sourceline)

    def data(element: Element) -> dict[str | None, str]:
        return {keys.get(item.get("key")): (item.text or "").strip() for item in element if _tag(item) == "data"}

    nodes = {node.get("id", ""): node for node in _within(top, "node") if node.get("yfiles.foldertype") is None}
    names = {key: key for key in nodes}
    if all(re.fullmatch(r"(n?\d+(::)?)+", key) for key in nodes):  # numbered by igraph, yEd or Gephi
        for key, node in nodes.items():
            drawn = next((label.text for label in _within(node, "nodelabel") if label.text), "")
            names[key] = data(node).get("name") or data(node).get("label") or " ".join(drawn.split()) or key
    for key, node in nodes.items():
        if (name := clean(names[key])) in builder.variables:
            raise InputError(f"two nodes are named {name!r}", line=node.sourceline)
        names[key] = builder.add(name, node.sourceline)
        for role, members in builder.roles.items():
            members.update([name] * is_yes(data(node).get(role, "")))

    is_directed = graphs[0].get("edgedefault", "directed").lower() == "directed"
    for edge in _within(top, "edge"):
        ends = [names.get(edge.get(end)) for end in ("source", "target")]
        if ends[0] is None or ends[1] is None:
            raise InputError("an edge names a node that the graph does not have", line=edge.sourceline)
        mark = "->" if is_yes(edge.get("directed", str(is_directed))) else "--"
        builder.link(ends[0], "<->" if data(edge).get("type") == "<->" else mark, ends[1], edge.sourceline)
    return builder.finish(None if is_directed else Form.MARKOV)
