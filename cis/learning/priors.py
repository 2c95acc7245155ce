"""What the other sources say of each arrow, as the search over orders can use it: one edge at a time.

That is blind to what a graph claims of paths. The pool's own search sees to those afterwards.
"""

from collections.abc import Sequence

import networkx as nx
import numpy as np

from cis import prices
from cis.bitsets import Universe, to_matrix
from cis.dag import Dag
from cis.learning.search import Rules
from cis.pool import Pool
from cis.search.problem import Problem

_AGAINST_THE_FLOW = 0.2  # nats for an arrow that would close a cycle with drawn ones; enough to settle a tie


def set_priors(rules: Rules, pool: Pool, names: Sequence[str]) -> None:
    """The first variables of the rules are those named."""
    constraints, universe, size = pool.constraints, Universe(names), len(names)
    named = np.s_[:size, :size]
    required, bonus, must_precede = rules.required[named], rules.bonus[named], rules.must_precede[named]
    required |= constraints.matrix(constraints.required, universe)
    chains = Dag(sorted(constraints.required), names)
    must_precede |= to_matrix(chains.ancestor_bits[:size], len(chains.variables))[:, :size].T
    must_precede |= to_matrix(constraints.later_than(universe), size)
    if pool.views:
        votes, places = Problem(pool, {}).votes, [pool.universe.index[name] for name in names]
        units = votes.linked - votes.unlinked - votes.left_out * pool.edge_charge - votes.arrow.T
        bonus += prices.NATS / prices.SCALE * units[np.ix_(places, places)]
        drawn = nx.DiGraph(votes.arrow > 0)
        for v, place in enumerate(places):
            bonus[np.isin(places, list(nx.descendants(drawn, place))), v] -= _AGAINST_THE_FLOW
    bonus[constraints.matrix(constraints.forbidden, universe)] = -np.inf
