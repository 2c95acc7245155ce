"""The numbers of the common network that come from the sites' rows, and the variables that differ by site."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from agents.data.messages import CountCells, CountRows, Summarise
from agents.messages import Request
from agents.results import Record
from cis.dag import Dag
from cis.tables.counts import Counts, differ, smooth
from cis.tables.gaussian import Spread, fit_equation, means_differ
from cis.tables.model import Table
from cis.tables.pooling import Opinion
from coordinator.steps.gathering import Gathering
from coordinator.steps.learning import Learning

Family = tuple[str, ...]

_MOST_CELLS = 1_000_000


class Fitting:
    """Continuous variables get equations. If there are categorical ones too, all get tables, over bins."""

    def __init__(self, gathering: Gathering, learning: Learning, dag: Dag, is_wanted: bool) -> None:
        self._runtime, self._learning, self._tables_told = gathering.runtime, learning, learning.panel.tables_told
        variables = {variable.name: variable for variable in learning.variables}
        families = [(*dag.parents(name), name) for name in variables if is_wanted]
        continuous = {name for name, variable in variables.items() if variable.cuts}
        self.opinions: dict[Family, list[Opinion]] = defaultdict(list)
        self.equations: list[Record] = []
        self.differing: set[str] = set()

        self._fit_equations([family for family in families if continuous.issuperset(family)])
        if families and len(continuous) < len(variables):
            gathering.states |= {name: variable.states for name, variable in variables.items()}
            self._fit_tables(families)

    def _ask(self, parts: dict[str, list[Family]], kind: Callable[[Any], Request[Any]]) -> dict[str, dict[Family, Any]]:
        number = self._learning.number
        requests = {site: kind([tuple(map(number.get, part)) for part in mine]) for site, mine in parts.items() if mine}
        replies = self._runtime.ask(requests)
        return {site: dict(zip(parts[site], reply, strict=True)) for site, reply in replies.items()}

    def _known_parts(self, families: Sequence[Family]) -> dict[str, dict[Family, Family]]:
        """For each site and family, the part that the site has measured, if that includes the child."""
        learning, found = self._learning, {}
        for site, presence in zip(learning.panel.names, learning.panel.sites.presence, strict=True):
            known = {name for name, v in learning.number.items() if presence[v]}
            found[site] = {f: tuple(v for v in f if v in known) for f in families if f[-1] in known}
        return found

    def _fit_equations(self, families: Sequence[Family]) -> None:
        whole = {site: [f for f in mine if mine[f] == f] for site, mine in self._known_parts(families).items()}
        replies = self._ask(whole, Summarise)
        for family in families:
            parts: dict[str, Spread] = {site: mine[family] for site, mine in replies.items() if mine.get(family)}
            if parts:
                self._tables_told.update(parts.keys())
                equation = fit_equation(family, list(parts.values()))
                self.equations.append(equation._asdict() | {"agents": list(parts)})
                self.differing |= {family[-1]} if means_differ(equation, list(parts.values())) else set()

    def _fit_tables(self, families: Sequence[Family]) -> None:
        learning = self._learning
        sizes = {variable.name: len(variable.states) for variable in learning.variables}
        small = [family for family in families if math.prod(sizes.get(v, 1) for v in family) <= _MOST_CELLS]
        known = self._known_parts(small)
        covered = {family for mine in known.values() for family, part in mine.items() if part == family}
        known = {site: {f: p for f, p in mine.items() if p == f or f not in covered} for site, mine in known.items()}
        parts = {site: list(mine.values()) for site, mine in known.items()}
        cells, rows = self._ask(parts, CountCells), self._ask(parts, CountRows)

        heard: dict[tuple[Family, Family], dict[str, Counts]] = defaultdict(dict)
        for (site, mine), weight in zip(known.items(), learning.panel.sites.weights.tolist(), strict=True):
            self._tables_told[site] += len(mine)
            for family, part in mine.items():
                if cells[site][part].any():
                    least = learning.profiles[site].min_cell
                    heard[family, part][site] = Counts(cells[site][part], rows[site][part], least, weight)
        for (family, part), counts in heard.items():
            joint, weight = Table(part, smooth(list(counts.values()))), sum(each.weight for each in counts.values())
            self.opinions[family].append(Opinion(learning.name, weight, joint, counted=tuple(counts)))
            self.differing |= {family[-1]} if differ(list(counts.values())) else set()
