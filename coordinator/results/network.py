"""A network as a result: it can be saved in any format, drawn, queried, and handed to networkx or pgmpy."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar

from agents.results import Record, Result, Writer, text_writer
from agents.sources.document import Document
from agents.sources.stored import read_record
from cis.dag import Dag
from coordinator.results.posterior import Posterior, find_posterior

if TYPE_CHECKING:
    import networkx as nx
    from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork

_NOTES = "compelled", "support", "against", "rise_without"


def _writer(module: str, name: str) -> Writer:
    """Its module is imported only when it is used."""

    def render(network: "Network") -> str:
        to_text: Callable[[Document], str] = getattr(import_module(f"agents.writers.{module}"), name)
        return to_text(network.document)

    return text_writer(render, "utf-8-sig" if name == "to_edge_csv" else "utf-8")


def _picture(network: "Network", path: Any) -> None:
    from coordinator.reports.picture import draw

    path.write_bytes(draw(network.to_dict(), path.suffix[1:].lower()))


class Network(Result):
    writers: ClassVar[Mapping[str, Writer]] = {
        **Result.writers,
        **{f".{name}": _writer("graphs", f"to_{name}") for name in ("ci", "dagitty", "dot", "graphml")},
        ".gv": _writer("graphs", "to_dot"),
        ".csv": _writer("graphs", "to_edge_csv"),
        ".bif": _writer("networks", "to_bif"),
        ".net": _writer("networks", "to_hugin"),
        ".xdsl": _writer("networks", "to_xdsl"),
        **dict.fromkeys([".xmlbif", ".bifxml", ".xbif", ".xml"], _writer("networks", "to_xmlbif")),
        **dict.fromkeys([".svg", ".png", ".pdf"], _picture),
    }

    def __init__(self, record: Record) -> None:
        self._record = record

    @cached_property
    def dag(self) -> Dag:
        return Dag([(edge["from"], edge["to"]) for edge in self._record["edges"]], self._record["variables"])

    @cached_property
    def document(self) -> Document:
        def notes(edge: Record) -> Record:
            return {key: "; ".join(v) if isinstance(v := edge[key], list) else v for key in _NOTES if key in edge}

        edges = self._record["edges"]
        return replace(read_record(self._record), notes={(edge["from"], edge["to"]): notes(edge) for edge in edges})

    def to_dict(self) -> Record:
        return self._record

    def query(self, target: str, given: Mapping[str, Any] | None = None) -> Posterior:
        """The exact distribution of `target`, given a state for each of some variables."""
        return find_posterior(self.document, target, given or {})

    def to_networkx(self) -> "nx.DiGraph":
        """Each edge carries its fields of the JSON, such as `compelled` and `support`."""
        graph = self.dag.to_networkx()
        for edge in self._record["edges"]:
            graph.edges[edge["from"], edge["to"]].update({k: v for k, v in edge.items() if k not in ("from", "to")})
        return graph

    def to_pgmpy(self) -> "DiscreteBayesianNetwork | LinearGaussianBayesianNetwork":
        """With every table that the agents had numbers for; or every equation, if all their data is continuous."""
        from pgmpy.factors.continuous import LinearGaussianCPD
        from pgmpy.factors.discrete import TabularCPD
        from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork

        model = self.document.model
        equations = () if model else self.document.equations
        network = LinearGaussianBayesianNetwork() if equations else DiscreteBayesianNetwork()
        network.add_nodes_from(self.dag.variables)
        network.add_edges_from(self.dag.edges)
        network.latents = set(self._record["roles"]["latent"])
        for table in model.tables if model else ():
            states = {v: list(self._record["states"][v]) for v in table.variables}
            *sizes, size = table.values.shape
            # `add_cpds` would compare each table with all the earlier ones.
            network.cpds.append(TabularCPD(table.child, size, table.rows.T, list(table.parents), sizes, states))
        for name, parents, intercept, slopes, sd in equations:
            network.cpds.append(LinearGaussianCPD(name, [intercept, *slopes], sd, list(parents)))
        return network

    def __str__(self) -> str:
        from agents.text import printable
        from agents.writers.graphs import to_dagitty

        return printable(to_dagitty(self.document))
