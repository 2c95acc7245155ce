"""From the sites' gains to what each parent is worth.

A parent pays a price: a fixed part that grows with the logarithms of the rows and the variables, and
half a nat for each number that it adds at each site. With the correction in the gains, that is Akaike's
penalty plus a charge for the edge.

Where sites lack columns or values, different questions rest on different rows. A parent is still
accepted only on the rows that it has. But orders are compared on gains that are scaled up to all the
rows, for otherwise the emptiest column would always come last, or first.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from cis.compiled import Floats, Indices
from cis.learning.counting import MOST_CELLS
from cis.learning.questions import MOST_PARENTS, Columns, pack_questions

Booleans = NDArray[np.bool_]

_FAINT = 30.0  # nats; a marginal gain below this says little about a site's luck
_DOUBT = 0.6  # nats an edge, for each root of the rows that scaling makes up


class Sites(NamedTuple):
    rows: Floats
    presence: Floats  # [site, variable]: the share of its rows that have a value
    weights: Floats
    is_pooled: Booleans  # whether its counts are added to the others' before they are scored


class Panel(Protocol):
    """The sites, as the search sees them. `able` is [site, question], and only every `stride`-th row counts."""

    columns: Columns
    sites: Sites

    def scores(self, questions: Indices, able: Booleans, stride: int) -> Iterator[tuple[int, Floats]]:
        """Each site that is able to answer any, with its gains for those."""

    def pooled_gains(self, questions: Indices, able: Booleans, stride: int) -> Floats: ...


class Weighing(NamedTuple):
    """[question, variable]"""

    is_parent: Booleans
    gain: Floats
    net: Floats  # the gain less the price; NaN if no site could say, and -inf if the family cannot grow so
    scaled: Floats  # the net gain, as if on all the rows
    reward: Floats  # what it counts for when orders are compared


class Evidence:
    def __init__(self, panel: Panel, stride: int = 1) -> None:
        self._panel, self._stride, self._sites = panel, stride, panel.sites
        self.size, self._rows = len(panel.columns.sizes), panel.sites.rows / stride
        self.total_rows = max(float(self._rows.sum()), 1.0)
        self.edge_price = 0.5 * math.log(self.total_rows) + 0.75 * math.log(self.size)
        self._presence = np.column_stack([self._sites.presence, np.ones(len(self._rows))])  # -1 pads a question
        self._marginals = self._ask_marginals() if (self._sites.presence < 1).any() else None

    def weigh(self, questions: Indices) -> Weighing:
        sites, places = self._sites, np.arange(len(questions))
        share = self._presence[:, questions].prod(axis=2)  # [site, question]
        able, has = share > 0, (sites.presence > 0).astype(float)
        apart, together = able & ~sites.is_pooled[:, None], able & sites.is_pooled[:, None]
        gain = np.zeros((len(questions), self.size))
        if together.any():
            gain += self._panel.pooled_gains(questions, together, self._stride)
        for site, gains in self._panel.scores(questions, apart, self._stride):
            gain[apart[site]] += sites.weights[site] * gains
        strata = (apart.T * sites.weights) @ has + (together.T @ has > 0)

        is_parent = np.zeros((len(questions), self.size + 1), np.bool_)
        is_parent[places[:, None], questions[:, 1:]] = True
        is_parent = is_parent[:, :-1]
        numbers, is_too_many = self._numbers(questions, is_parent)
        net = np.where(strata > 0, gain - self.edge_price - strata * numbers / 2, np.nan)
        net[is_too_many & ~is_parent] = net[places, questions[:, 0]] = -np.inf
        if self._marginals is None:
            return Weighing(is_parent, gain, net, net, net)
        return Weighing(is_parent, gain, net, *self._scale_up(questions, is_parent, share, gain, net))

    def has_room(self, family: Sequence[int]) -> bool:
        """Whether a question about these variables is within the limits."""
        columns = self._panel.columns
        cells = math.prod(columns.sizes[list(family)].tolist()) if columns.is_categorical else 0
        return len(family) <= MOST_PARENTS + 1 and cells <= MOST_CELLS

    def _numbers(self, questions: Indices, is_parent: Booleans) -> tuple[Floats, Booleans]:
        """How many numbers each variable adds to the child's table, and whether the family has no room for it."""
        columns, is_full = self._panel.columns, questions[:, MOST_PARENTS, None] >= 0
        numbers = np.outer(columns.freedom[questions[:, 0]], columns.freedom).astype(float)
        if not columns.is_categorical:
            return numbers, is_full
        cells = np.where(questions >= 0, columns.sizes[questions], 1).prod(axis=1)[:, None]
        rows = cells / columns.sizes[questions[:, :1]] / np.where(is_parent, columns.sizes, 1)
        return numbers * rows, is_full | (cells * columns.sizes > MOST_CELLS)

    def _ask_marginals(self) -> Floats:
        """[site, child, variable]: each site's gains with no parents."""
        marginals, able = np.zeros((len(self._rows), self.size, self.size)), self._sites.presence > 0
        for site, gains in self._panel.scores(pack_questions((v, ()) for v in range(self.size)), able, self._stride):
            marginals[site, able[site]] = self._sites.weights[site] * gains
        presence = self._sites.presence
        self._wide = marginals.sum(axis=0) * self.total_rows / np.maximum(presence.T * self._rows @ presence, 1)
        return marginals

    def _scale_up(
        self, questions: Indices, is_parent: Booleans, share: Floats, gain: Floats, net: Floats
    ) -> tuple[Floats, Floats]:
        """The rows behind a question had their own luck. The pair's marginal gain on them shows how much."""
        assert self._marginals is not None
        children, covered = questions[:, 0], share.T * self._rows
        rows = np.where(is_parent, covered.sum(axis=1)[:, None], covered @ self._sites.presence)
        scale, narrow = self.total_rows / np.maximum(rows, 1), np.zeros_like(gain)
        for site, presence in enumerate(self._sites.presence):
            others = (share[site] / np.maximum(presence[children], 1e-9))[:, None]
            narrow += self._marginals[site, children] * others / np.where(is_parent & (presence > 0), presence, 1)
        narrow *= scale
        luck = np.clip(gain * scale / (np.maximum(narrow, 0) + _FAINT), 0, 1) * (narrow - self._wide[children])
        scaled = np.where(net > 0, np.maximum(net * scale - luck, 1e-3), net)
        doubt = _DOUBT * np.sqrt(np.maximum(self.total_rows - rows, 0))
        return scaled, scaled - np.minimum(doubt, 0.8 * np.maximum(scaled, 0))
