"""Where the page draws each variable and edge. Graphviz decides; y grows downwards, in points."""

import textwrap
from typing import NamedTuple

from agents.results import Record
from coordinator.reports.picture import to_graphviz

_MARGIN = 24


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    lines: list[str]


class Layout(NamedTuple):
    view: str
    boxes: list[Box]  # in the order of the variables
    paths: list[str]  # in the order of the edges


def lay_out(result: Record) -> Layout:
    graph = to_graphviz(result | {"confounded": []}, with_lost_arrows=False)
    graph.layout(graph.graph_attr["layout"])
    *_, width, height = map(float, graph.graph_attr["bb"].split(","))

    def point(text: str) -> tuple[float, float]:
        x, y = map(float, text.split(",")[-2:])
        return round(x, 1), round(height - y, 1)

    boxes = []
    for place, name in enumerate(result["variables"]):
        node = graph.get_node(f"v{place}").attr
        lines = textwrap.wrap(result["labels"].get(name, name), 24, break_long_words=False)
        boxes.append(
            Box(*point(node["pos"]), round(72 * float(node["width"])), round(72 * float(node["height"])), lines)
        )
    paths = {}
    for edge in graph.edges_iter():
        tip, start, *curve = ("{},{}".format(*point(text)) for text in edge.attr["pos"].split())
        paths[edge.attr["id"]] = f"M{start} C{' '.join(curve)} L{tip}"
    view = f"{-_MARGIN} {-_MARGIN} {width + 2 * _MARGIN} {height + 2 * _MARGIN}"
    return Layout(view, boxes, [paths[f"e{place}"] for place in range(len(result["edges"]))])
