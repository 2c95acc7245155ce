"""Learning across the sites that hold data. What it finds joins the pool as the claims of one more source."""

import math
from itertools import combinations, count

import networkx as nx

from agents.data.messages import CountRows, Describe, Profile
from agents.data.panel import SitePanel
from agents.data.schema import Schema
from agents.results import Record
from agents.sources.text import folded
from cis.dag import Dag, Edge
from cis.errors import InputError
from cis.learning.claims import state_claims
from cis.learning.evidence import Evidence
from cis.learning.priors import set_priors
from cis.learning.questions import pack_questions
from cis.learning.search import learn
from cis.pool import Pool
from cis.sources import Drawing, Measured, Source
from cis.work import Watch
from coordinator.options import ResolveOptions
from coordinator.steps.briefing import by_agent
from coordinator.steps.gathering import Gathering


class Learning:
    """Making one compares the sites' columns, and tells each site the common variables."""

    def __init__(self, gathering: Gathering, options: ResolveOptions) -> None:
        self._gathering, self._options, common = gathering, options, gathering.naming.common
        weights = dict.fromkeys(gathering.sites, 1.0) | by_agent(
            options.weight, [*gathering.readings, *gathering.voters], "--weight"
        )
        described = gathering.runtime.ask({site: Describe() for site in gathering.sites if weights[site]})
        self.profiles = {site: self._in_common_names(site, profile) for site, profile in described.items()}
        told = {folded(key.rpartition(":")[2]) for key, kind in options.type if kind == "categorical"}
        categorical = frozenset(name for own, name in common.items() if folded(own) in told)
        schema = Schema(self.profiles, gathering.states, categorical)
        gathering.notes += schema.findings

        self.variables = schema.variables
        self.number = {variable.name: v for v, variable in enumerate(self.variables)}
        self.panel = SitePanel(gathering.runtime.ask, self.profiles, self.variables, weights)
        self.panel.prepare({site: {common[own]: own for own in said.columns} for site, said in described.items()})
        self.name = next(name for n in count() if (name := "data" + "'" * n) not in gathering.readings)

    def find_claims(self, pool: Pool, watch: Watch) -> list[Source]:
        if not self.variables:
            return []
        watch.tell("Learning from the sites")
        rules, options = self.panel.free_rules(), self._options
        set_priors(rules, pool, list(self.number))
        found = learn(self.panel, rules, options.seed, options.effort, watch)
        self._evidence = Evidence(self.panel)
        return [Source(self.name, state_claims(self._evidence, found, rules, list(self.number), self._doubted()))]

    def price_of_edges(self, dag: Dag) -> float:
        return self._evidence.edge_price * sum(self.number.keys() >= set(edge) for edge in dag.edges)

    def weigh_edges(self, dag: Dag) -> dict[Edge, Record]:
        """What the data says of each edge that it can see, given the head's other parents that it can see."""
        families = {
            head: [self.number[name] for name in (head, *dag.parents(head)) if name in self.number]
            for head in self.number
        }
        families = {head: each for head, each in families.items() if each[1:] and self._evidence.has_room(each)}
        if not families:
            return {}
        weighed = self._evidence.weigh(pack_questions((each[0], each[1:]) for each in families.values()))
        asked = {
            site: [head for head, each in families.items() if presence[each].all()]
            for site, presence in zip(self.panel.names, self.panel.sites.presence, strict=True)
        }
        requests = {site: CountRows([tuple(families[head]) for head in heads]) for site, heads in asked.items()}
        rows: dict[str, dict[str, int]] = {head: {} for head in families}
        for site, counts in self._gathering.runtime.ask(requests).items():
            for head, number in zip(asked[site], counts, strict=True):
                rows[head][site] = number
        return {
            (self.variables[tail].name, head): _edge_record(net[tail], rows[head])
            for (head, each), net in zip(families.items(), weighed.net.tolist(), strict=True)
            for tail in each[1:]
            if not math.isnan(net[tail])
        }

    def _in_common_names(self, site: str, profile: Profile) -> Profile:
        columns = {self._gathering.naming.common[own]: column for own, column in profile.columns.items()}
        if len(columns) < len(profile.columns):
            raise InputError("columns of data cannot be folded into one", self._gathering.readings[site].file or site)
        return profile._replace(columns=columns)

    def _doubted(self) -> set[frozenset[str]]:
        """The pairs that some other source links, perhaps through variables that no site has measured."""
        links = nx.Graph()
        for knowledge in (source.knowledge for source in self._gathering.sources):
            if isinstance(knowledge, Drawing):
                links.add_edges_from([*knowledge.arrows, *knowledge.undirected])
            elif not isinstance(knowledge, Measured):
                denied = (said.statement for said in knowledge.assertions if not said.independent)
                links.add_edges_from((x, y) for statement in denied for x in statement.x for y in statement.y)
        unmeasured = nx.connected_components(links.subgraph(links.nodes - self.number.keys()))
        bridged = (pair for part in unmeasured for pair in combinations(nx.node_boundary(links, part), 2))
        return set(map(frozenset, [*links.edges, *bridged]))

    def site_records(self) -> list[Record]:
        return [
            {
                "name": site,
                "share": profile.share,
                "rows": profile.rows,
                "min_cell": profile.min_cell,
                "disclosed": {
                    "column_summaries": len(profile.columns),
                    "scores": self.panel.scores_told[site],
                    "tables": self.panel.tables_told[site],
                },
            }
            for site, profile in self.profiles.items()
        ]


def _edge_record(nats: float, rows: dict[str, int]) -> Record:
    confidence = (1 + math.tanh(nats / 2)) / 2
    return {"confidence": round(confidence, 4), "nats": round(nats, 2), "rows": sum(rows.values()), "sites": list(rows)}
