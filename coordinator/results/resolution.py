"""The result of `resolve`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar
from urllib.parse import quote

from agents.results import Record, Writer, text_writer
from agents.settings import suggestion
from agents.sources.stored import FORMAT
from cis.errors import InputError
from cis.tables.model import Table
from cis.tables.pooling import conditional
from coordinator.reports import terminal
from coordinator.results.network import Network
from coordinator.steps.parameters import table_record

EACH_AGENT = "{agent}"


def _page(resolution: "Resolution") -> str:
    from coordinator.reports.page import whole_page

    return whole_page(resolution.to_dict())


class Resolution(Network):
    writers: ClassVar[Mapping[str, Writer]] = {**Network.writers, ".html": text_writer(_page)}

    def __init__(self, record: Record) -> None:
        super().__init__(record)
        self.status: str = record["status"]
        self.cost: float = record["cost"]
        self.lower_bound: float = record["lower_bound"]
        self.optimal: bool = record["optimal"]

    def for_agent(self, name: str) -> Network:
        """The common network on one agent's scope. With tables, it has the common network's exact marginal there."""
        agents = {agent["name"]: agent for agent in self._record["agents"]}
        if name not in agents:
            raise InputError(f"there is no agent {name!r}{suggestion(name, agents)}")
        scope, model = agents[name]["variables"], self.document.model
        edges, confounded = agents[name]["network"]["edges"], agents[name]["network"]["confounded"]
        numbers: Record = {}
        if model and not model.lacking(scope):
            dag, tables = self.dag.within(scope), []
            for family in ((*dag.parents(v), v) for v in scope):
                if not (table := model.conditional(family)) and (joint := model.marginal(family)):
                    table = Table(family, conditional(joint.values, joint.over(family[-1:])))
                tables += [table_record(table)] if table else []
            edges, confounded = dag.edges, []
            numbers = {"states": {v: list(model.states[v]) for v in scope}, "tables": tables}
        return Network(
            {
                "format": FORMAT,
                "variables": scope,
                "labels": {v: label for v, label in self._record["labels"].items() if v in scope},
                "edges": [{"from": tail, "to": head} for tail, head in edges],
                "confounded": [{"between": pair} for pair in confounded],
                "roles": {role: sorted({*marked} & {*scope}) for role, marked in self._record["roles"].items()},
                **numbers,
            }
        )

    def paths(self, path: str | os.PathLike[str]) -> dict[Path, str | None]:
        """The files that `save` writes, and whose network each holds."""
        if EACH_AGENT not in (path := Path(path)).name:
            return {path: None}
        agents = (agent["name"] for agent in self._record["agents"] if agent["variables"])
        safe = {name: "".join(c if c.isalnum() else quote(c, " ") for c in name) for name in agents}
        return {path.with_name(path.name.replace(EACH_AGENT, text)): name for name, text in safe.items()}

    def save(self, path: str | os.PathLike[str]) -> None:
        """The extension picks the format. With `{agent}` in the file's name, each agent's network is written."""
        for each, agent in self.paths(path).items():
            Network.save(self if agent is None else self.for_agent(agent), each)

    def __str__(self) -> str:
        return terminal.render(self._record)

    def __repr__(self) -> str:
        return f"<Resolution: {self.status}, {len(self.dag.edges)} edges, cost {self.cost:g}>"
