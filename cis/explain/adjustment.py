"""Which variables to adjust for, to estimate the total effect of exposures on outcomes.

This is the adjustment criterion, in the constructive form of van der Zander, Liśkiewicz and Textor
(2014): separate the two in the graph without the first edge of each causal path, using nothing that
lies on such a path or downstream of one.
"""

from typing import NamedTuple

import networkx as nx

from cis.sources import Drawing


class Adjustment(NamedTuple):
    """A minimal set, or None with the reason."""

    variables: tuple[str, ...] | None
    reason: str = ""


def find_adjustment(drawing: Drawing) -> Adjustment:
    exposures, outcomes = set(drawing.exposures), set(drawing.outcomes)
    if not exposures or not outcomes or exposures & outcomes:
        return Adjustment(None, "exposure and outcome are not both marked, and apart")
    if drawing.undirected:
        return Adjustment(None, "the graph has undirected links")
    dag = drawing.to_dag()
    if dag is None:
        return Adjustment(None, "the graph has a cycle")
    graph = dag.to_networkx()

    beyond = nx.restricted_view(graph, [], list(graph.in_edges(exposures)))
    before = nx.restricted_view(graph, [], list(graph.out_edges(exposures)))
    on_path = (_reach(beyond, exposures) - exposures) & _reach(before.reverse(copy=False), outcomes)
    usable = drawing.variables.keys() - drawing.latent - _reach(beyond, on_path) - exposures - outcomes
    graph.remove_edges_from([(tail, head) for tail, head in graph.out_edges(exposures) if head in on_path])
    found = nx.find_minimal_d_separator(graph, exposures, outcomes, restricted=usable)
    if found is None:
        return Adjustment(None, "no set of observed variables blocks every biasing path")
    return Adjustment(tuple(sorted(found)))


def _reach(graph: nx.DiGraph, starts: set[str]) -> set[str]:
    return {v for layer in nx.bfs_layers(graph, list(starts)) for v in layer}
