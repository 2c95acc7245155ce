"""The network as a picture, laid out by Graphviz. Kinds of edge differ in line or head, and not only in colour."""

import html
import textwrap
from typing import Any

import pygraphviz

from agents.results import Record

_INK, _AMBER, _RED, _GREY = "#1f2937", "#b45309", "#b91c1c", "#6b7280"
STYLES: dict[str, dict[str, Any]] = {
    "compelled": {"color": _INK, "penwidth": 1.8, "arrowhead": "normal"},
    "reversible": {"color": _INK, "penwidth": 1, "arrowhead": "empty"},
    "contested": {"color": _AMBER, "style": "dashed"},  # on top of either
    "overruled": {"color": _RED, "style": "dotted", "penwidth": 1.4, "arrowhead": "veetee"},
    "hidden common parent": {"color": _GREY, "dir": "both", "arrowhead": "vee", "arrowtail": "vee"},
}
_MOST_LAYERED, _MOST_OVERRULED = 100, 300  # edges
_IN_LAYERS: dict[str, Any] = {"layout": "dot", "nodesep": 0.25, "ranksep": 0.45}
# Many layers make a long thin strip.
_BY_FORCES: dict[str, Any] = {
    "layout": "neato",
    "mode": "sgd",
    "overlap": "vpsc",
    "sep": "+9",
    "splines": "line",
    "pack": 20,
}
_LONGEST_SIDE = 60  # inches


def label(text: str) -> str:
    """As HTML, in which nothing but a backslash needs more than the usual escapes."""
    lines = textwrap.wrap(text, 24, break_long_words=False) or [" "]
    return "<" + "<br/>".join(html.escape(line).replace("\\", "\\\\") for line in lines) + ">"


def new_graph(**attributes: Any) -> pygraphviz.AGraph:
    graph = pygraphviz.AGraph(name="network", directed=True, strict=False, fontname="Helvetica", **attributes)
    graph.node_attr.update(fontname="Helvetica", fontsize=12, shape="box", style="rounded", height=0.3, color=_INK)
    graph.edge_attr.update(arrowsize=0.8, len=1.9)
    return graph


def to_graphviz(result: Record, with_lost_arrows: bool = True) -> pygraphviz.AGraph:
    """Nodes have the ids v0, v1, ..., edges e0, ..., and overruled arrows a0, ..., by their places in the record."""
    graph = new_graph(
        **_BY_FORCES if max(len(result["edges"]), len(result["variables"])) > _MOST_LAYERED else _IN_LAYERS
    )
    node = {name: f"v{place}" for place, name in enumerate(result["variables"])}
    for name, key in node.items():
        style = {"style": "rounded,dashed"} if name in result["roles"]["latent"] else {}
        graph.add_node(key, id=key, label=label(result["labels"].get(name, name)), **style)
    for place, edge in enumerate(result["edges"]):
        style = STYLES["reversible" if edge.get("compelled") is False else "compelled"]
        style = style | STYLES["contested"] if edge.get("against") else style
        graph.add_edge(node[edge["from"]], node[edge["to"]], id=f"e{place}", **style)
    for pair in result["confounded"]:
        graph.add_edge(*map(node.get, pair["between"]), constraint="false", **STYLES["hidden common parent"])
    lost = [(n, arrow) for n, arrow in enumerate(result.get("arrows", ())) if arrow["fate"] in ("outvoted", "loop")]
    for place, arrow in sorted(lost, key=lambda pair: -len(pair[1]["drawn_by"]))[: _MOST_OVERRULED * with_lost_arrows]:
        graph.add_edge(
            node[arrow["from"]], node[arrow["to"]], id=f"a{place}", constraint="false", **STYLES["overruled"]
        )
    return graph


def draw(result: Record, kind: str) -> bytes:
    graph = to_graphviz(result)
    if "status" in result:
        legend = graph.add_subgraph(name="cluster_legend", color="#d1d5db")
        for place, (meaning, style) in enumerate(STYLES.items()):
            legend.add_node(f"from{place}", label=label(meaning), shape="plain", fontsize=9)
            legend.add_node(f"to{place}", shape="point", style="invis")
            legend.add_edge(f"from{place}", f"to{place}", **style)
    if kind == "png":
        graph.graph_attr.update(size=_LONGEST_SIDE, dpi=110)
    return bytes(graph.draw(format=kind, prog=graph.graph_attr["layout"]))
