"""The sites as one panel that answers the search's questions, and a site that learns by itself."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from agents.data.messages import Describe, Prepare, Profile, Score, Tally, Variable
from agents.data.schema import Schema
from agents.data.site import Site
from agents.messages import Request
from cis.compiled import Floats, Indices
from cis.errors import InputError
from cis.learning.claims import state_claims
from cis.learning.counting import Slots, add_tables, gains_of
from cis.learning.evidence import Booleans, Evidence, Sites
from cis.learning.questions import GAP, MILLI, MOST_COLUMNS, Columns
from cis.learning.search import Rules, learn
from cis.sources import StatementList
from cis.work import Watch

Ask = Callable[[Mapping[str, Request[Any]]], Mapping[str, Any]]

_COUNTS_AT_ONCE = 1 << 20  # in one site's reply


class SitePanel:
    """Sites that share counts are pooled, with the site as one more variable, so that they may still differ."""

    def __init__(
        self, ask: Ask, profiles: Mapping[str, Profile], variables: Sequence[Variable], weights: Mapping[str, float]
    ) -> None:
        if len(variables) > MOST_COLUMNS:
            raise InputError(f"the tables have more than the limit of {MOST_COLUMNS:,} columns between them")
        self._ask, self.names, self.variables = ask, list(profiles), variables
        sizes = [0 if variable.cuts else len(variable.states) for variable in variables]
        is_pooled = np.array(
            [all(sizes) and p.share == "counts" and weights[s] == 1 for s, p in profiles.items()], np.bool_
        )
        is_pooled &= is_pooled.cumsum() < GAP
        sizes += [int(is_pooled.sum())] * bool(is_pooled.sum() > 1)
        presence = np.ones((len(profiles), len(sizes)))
        for row, profile in zip(presence, profiles.values(), strict=True):
            counts = [profile.columns[v.name].present if v.name in profile.columns else 0 for v in variables]
            row[: len(variables)] = np.divide(counts, max(profile.rows, 1))
        self.columns = Columns(np.array(sizes, np.int64), np.array((presence < 1).any(axis=0), np.int64))
        rows = np.array([profile.rows for profile in profiles.values()], float)
        self.sites = Sites(rows, presence, np.array([weights[site] for site in profiles]), is_pooled)
        self.scores_told, self.tables_told = Counter[str](), Counter[str]()

    def prepare(self, own_names: Mapping[str, Mapping[str, str]]) -> None:
        strata = zip(self.names, ((self.sites.is_pooled.cumsum() - 1) * self.sites.is_pooled).tolist(), strict=True)
        self._ask({site: Prepare(self.variables, own_names[site], self.columns, stratum) for site, stratum in strata})

    def scores(self, questions: Indices, able: Booleans, stride: int) -> Iterator[tuple[int, Floats]]:
        asked = np.flatnonzero(able.any(axis=1)).tolist()
        replies = self._ask({self.names[site]: Score(questions[able[site]], stride) for site in asked}) if asked else {}
        self.scores_told.update({name: gains.size for name, gains in replies.items()})
        return ((site, replies[self.names[site]] / MILLI) for site in asked)

    def pooled_gains(self, questions: Indices, able: Booleans, stride: int) -> Floats:
        slots, gains = Slots.of(self.columns), []
        for chunk in slots.chunks(questions, _COUNTS_AT_ONCE):
            part, mine = questions[chunk], {name: row[chunk] for name, row in zip(self.names, able, strict=True)}
            cells = np.diff(slots.starts(part))
            total = np.zeros((cells.sum(), slots.width), np.int32)
            requests = {name: Tally(part[row], stride) for name, row in mine.items() if row.any()}
            for name, pieces in self._ask(requests).items():
                places = np.flatnonzero(mine[name].repeat(cells))
                for piece in pieces:
                    add_tables(total, places, piece)
                    places = places[len(piece) :]
                self.tables_told[name] += int(mine[name].sum())
            gains.append(gains_of(total, slots, part, int(self.sites.rows.sum())))
        return np.vstack(gains)

    def free_rules(self) -> Rules:
        """No constraints, but that the site comes first."""
        shape = len(self.columns.sizes), len(self.columns.sizes)
        rules = Rules(np.zeros(shape, np.bool_), np.zeros(shape), np.zeros(shape, np.bool_))
        rules.must_precede[len(self.variables) :, : len(self.variables)] = True
        return rules


def learn_alone(site: Site) -> StatementList:
    """All that a site that shares only claims ever sends."""

    def ask(requests: Mapping[str, Request[Any]]) -> dict[str, Any]:
        return {name: site.answer_itself(request) for name, request in requests.items()}

    profiles = ask({"": Describe()})
    schema = Schema(profiles, {}, frozenset())
    names = [variable.name for variable in schema.variables]
    if not names:
        raise InputError("the table has too few rows to make any claim")
    panel = SitePanel(ask, profiles, schema.variables, {"": 1.0})
    panel.prepare({"": dict(zip(names, names, strict=True))})
    rules = panel.free_rules()
    return replace(state_claims(Evidence(panel), learn(panel, rules, 0, 1.0, Watch()), rules, names), learned=None)
