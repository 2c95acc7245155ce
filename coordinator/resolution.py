"""The result of `resolve`."""

from typing import TYPE_CHECKING

import networkx as nx

from agents.results import Result
from cis.dag import Dag
from coordinator.reports import terminal
from coordinator.reports.record import Record

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


class Resolution(Result):
    def __init__(self, record: Record, dag: Dag) -> None:
        self._record, self.dag = record, dag
        self.status: str = record["status"]
        self.cost: float = record["cost"]
        self.lower_bound: float = record["lower_bound"]
        self.optimal: bool = record["optimal"]

    def to_dict(self) -> Record:
        return self._record

    def to_networkx(self) -> nx.DiGraph:
        """Each edge carries its fields of the JSON, such as `compelled` and `support`."""
        graph = self.dag.to_networkx()
        for edge in self._record["edges"]:
            graph.edges[edge["from"], edge["to"]].update({k: v for k, v in edge.items() if k not in ("from", "to")})
        return graph

    def to_pgmpy(self) -> "DiscreteBayesianNetwork":
        """The structure, with no tables."""
        from pgmpy.models import DiscreteBayesianNetwork

        network = DiscreteBayesianNetwork()
        network.add_nodes_from(self.dag.variables)
        network.add_edges_from(self.dag.edges)
        network.latents = set(self._record["roles"]["latent"])
        return network

    def __str__(self) -> str:
        return terminal.render(self._record)

    def __repr__(self) -> str:
        return f"<Resolution: {self.status}, {len(self.dag.edges)} edges, cost {self.cost:g}>"
