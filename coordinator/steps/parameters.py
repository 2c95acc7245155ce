"""The tables of the common network, pooled from the numbers that the agents hold."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from agents.messages import Marginalise, Tabulate
from agents.results import Record
from cis.dag import Dag
from cis.errors import InputError
from cis.tables.model import MOST_CELLS, Model, Table, shape_of
from cis.tables.pooling import Disagreement, Opinion, estimate, find_disagreement, mix
from cis.work import Watch
from coordinator.steps.gathering import Gathering

Family: TypeAlias = tuple[str, ...]

_NEGLIGIBLE, _SAME = 1e-6, 1e-3  # total variation: too little to report, and too little to keep an arrow for


def table_record(table: Table) -> Record:
    return {"variable": table.child, "parents": list(table.parents), "rows": table.rows.tolist()}


class Pooling:
    """Agents are asked for their own tables first. Inference is needed only where those are not all alike."""

    def __init__(
        self,
        gathering: Gathering,
        dag: Dag,
        weights: Mapping[str, float],
        watch: Watch,
        counted: Mapping[Family, list[Opinion]] | None = None,
    ) -> None:
        self._counted = counted or {}
        self._runtime, self._states, self._weights, self._watch = gathering.runtime, gathering.states, weights, watch
        self._scopes = {agent: scope for agent, scope in gathering.tabled.items() if weights[agent]}
        self._families = [(*dag.parents(dag.variables[v]), dag.variables[v]) for v in dag.order] if self._states else []
        self._knowers: dict[str, list[str]] = defaultdict(list)
        for agent, scope in self._scopes.items():
            for name in scope:
                self._knowers[name].append(agent)
        self._tables: list[Table] = []
        self._records: dict[str, list[Record]] = {"tables": [], "untabled": [], "disagreements": []}
        self._pool_all()

    def record(self) -> Record:
        return {"states": {name: list(states) for name, states in sorted(self._states.items())}, **self._records}

    def gives_back(self, families: Sequence[tuple[str, Family]]) -> list[bool]:
        """For each agent and family of its own, whether the common network has the same table there."""
        model, asked = Model(self._states, tuple(self._tables)), defaultdict(list)
        for agent, family in dict.fromkeys(families):
            asked[agent].append(family)
        same = set()
        for agent, marginals in self._runtime.ask({agent: Marginalise(mine) for agent, mine in asked.items()}).items():
            for own in filter(None, marginals):
                if not model.lacking(own.variables) and (common := model.marginal(own.variables)):
                    found = find_disagreement([Opinion(agent, 1, own), Opinion("", 1, common)])
                    same |= {(agent, own.variables)} if found and found.distance < _SAME else set()
        return [each in same for each in families]

    def _pool_all(self) -> None:
        tabled = [family for family in self._families if self._states.keys() >= set(family)]
        if sum(np.prod(shape_of(family, self._states)) for family in tabled) > MOST_CELLS:
            largest = max(tabled, key=lambda family: np.prod(shape_of(family, self._states)))
            raise InputError(f"the tables pass the limit of {MOST_CELLS:,} cells; that of {largest[-1]!r} is largest")
        own = self._ask_own(tabled)
        stated = {family for family in tabled if self._is_stated(family, own[family]) and family not in self._counted}
        opinions = self._ask_opinions([family for family in tabled if family not in stated], own)

        for family in self._families:
            if family in stated:
                self._keep(next(iter(own[family].values())), "stated", list(own[family]))
            elif family in opinions:
                self._pool(family, opinions[family])
            else:
                self._skip(family, next(repr(v) for v in family[::-1] if v not in self._states))
        self._records["disagreements"].sort(key=lambda found: (-found["distance"], found["variable"]))

    def _ask_own(self, families: list[Family]) -> dict[Family, dict[str, Table]]:
        asked = {agent: [f for f in families if scope.issuperset(f)] for agent, scope in self._scopes.items()}
        own: dict[Family, dict[str, Table]] = {family: {} for family in families}
        for agent, tables in self._runtime.ask({agent: Tabulate(mine) for agent, mine in asked.items()}).items():
            for table in filter(None, tables):
                own[table.variables][agent] = table
        return own

    def _is_stated(self, family: Family, own: dict[str, Table]) -> bool:
        values = [table.values for table in own.values()]
        return 0 < len(own) == len(self._knowers[family[-1]]) and all(np.array_equal(v, values[0]) for v in values[1:])

    def _ask_opinions(self, families: list[Family], own: dict[Family, dict[str, Table]]) -> dict[Family, list[Opinion]]:
        self._watch.tell("Pooling the agents' numbers")
        asked = {agent: [f for f in families if f[-1] in scope] for agent, scope in self._scopes.items()}
        requests = {
            agent: Marginalise([tuple(v for v in family if v in self._scopes[agent]) for family in mine])
            for agent, mine in asked.items()
            if mine
        }
        opinions: dict[Family, list[Opinion]] = {family: [*self._counted.get(family, ())] for family in families}
        for agent, marginals in self._runtime.ask(requests).items():
            for family, marginal in zip(asked[agent], marginals, strict=True):
                if (table := own[family].get(agent)) and not marginal:  # it has no numbers for the parents
                    marginal = Table(family, table.values / len(table.rows))
                opinions[family] += [Opinion(agent, self._weights[agent], marginal, table)] if marginal else []
        return opinions

    def _pool(self, family: Family, opinions: list[Opinion]) -> None:
        is_disputed = not all(said.counted for said in opinions)
        if is_disputed and (found := find_disagreement(opinions)) and found.distance > _NEGLIGIBLE:
            self._records["disagreements"].append(self._disagreement(family[-1], found))
        whole = [said for said in opinions if said.marginal.variables == family]
        unseen = [v for v in family[::-1] if not any(v in said.marginal.variables for said in opinions)]
        if len(whole) == 1 and whole[0].own:
            self._keep(whole[0].own, "stated", [whole[0].agent])
        elif whole:
            table, guessed_rows = mix(whole)
            origin = "fitted" if all(said.counted for said in whole) else "pooled"
            self._keep(table, origin, [agent for said in whole for agent in said.agents], guessed_rows)
        elif unseen:
            self._skip(family, repr(family[-1]) + (f" together with {unseen[0]!r}" if opinions else ""))
        else:
            so_far = Model(self._states, tuple(self._tables))
            parents = None if so_far.lacking(family[:-1]) else so_far.marginal(family[:-1])
            table = estimate(family, shape_of(family, self._states), opinions, parents)
            self._keep(table, "estimated", [agent for said in opinions for agent in said.agents])

    def _keep(self, table: Table, origin: str, agents: Sequence[str], guessed_rows: int = 0) -> None:
        self._tables.append(table)
        about = {"origin": origin, "agents": list(agents), "unseen_rows": guessed_rows}
        self._records["tables"].append(table_record(table) | about)

    def _skip(self, family: Family, subject: str) -> None:
        self._records["untabled"].append({"variable": family[-1], "reason": f"nobody has numbers for {subject}"})

    def _disagreement(self, child: str, found: Disagreement) -> Record:
        given = {name: self._states[name][place] for name, place in found.cell.items()}
        return {
            "variable": child,
            "distance": round(found.distance, 6),
            "state": given.pop(child),
            "given": given,
            "probabilities": {a: round(float(p), 6) for a, p in zip(found.agents, found.probabilities, strict=True)},
        }
