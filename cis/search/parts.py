"""Splitting an open-world pool into parts that no claim ties together, so that each is solved alone."""

import networkx as nx
import numpy as np

from cis.bitsets import members
from cis.compiled import Ints
from cis.pool import Pool

_SMALL = 8  # variables; up to here, any of them may serve as a hidden cause of the others


def find_parts(pool: Pool) -> Ints:
    """For each variable, the number of its part. No edge will join two parts."""
    size, index = len(pool.universe), pool.universe.index
    labels = np.zeros(size, np.int64)
    if size <= _SMALL:
        return labels

    ties = nx.utils.UnionFind(range(size))
    for context in {split.context for split in pool.net_weights[0]}:
        ties.union(*members(context))
    for _, listing in pool.lists:
        if listing.denies_nothing:  # it presumes links across its scope
            ties.union(*map(index.__getitem__, listing.variables))
    links = {edge for view in pool.views for edge in (*view.drawing.arrows, *view.drawing.undirected)}
    for edge in links | pool.constraints.required:
        ties.union(*map(index.__getitem__, edge))
    labels[:] = [ties[v] for v in range(size)]

    # Habits are inferred for the pool as a whole, which ties together the parts in which they matter.
    sizes = np.bincount(labels, minlength=size)
    partly_seen = np.zeros(size, np.bool_)
    for view in pool.views:
        if view.source.habit is None:
            seen = np.bincount(labels[view.scope], minlength=size)
            partly_seen |= (seen > 1) & (seen < sizes)
    labels[partly_seen[labels]] = size
    _, first, number = np.unique(labels, return_index=True, return_inverse=True)
    return first.argsort().argsort()[number]
