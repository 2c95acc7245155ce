"""The compiled search over orders of the variables (BOSS: Andrews et al. 2023), on the answers heard so far.

In an order, a variable *grows* its parents among the earlier ones, best gain first, and then *shrinks*
them. Each set on the way is a *node* of `Answers`, whose *entries* lead to the sets with one parent
more or fewer. A walk that needs a node that nobody has asked about marks its entry as wanted.
"""

import math
from typing import NamedTuple

import numpy as np

from cis.compiled import Flags, Floats, Indices, allocating_kernel, inlined

UNASKED, WANTED = -1, -2
UNKNOWN = 1e15  # a cost


class Answers(NamedTuple):
    """Node v is variable v with its required parents. Its entries that grow come first, best first."""

    spans: Indices  # [node]: its first entry, the first that shrinks, and the end
    variable: Indices  # [entry]
    reward: Floats  # [entry]: what the step takes off the cost
    target: Indices  # [entry]: a node, UNASKED or WANTED


@inlined
def _walk(answers: Answers, v: int, is_earlier: Flags) -> tuple[float, int]:
    """The cost of the variable's family among these candidates, and its node."""
    node, cost, is_growing = v, 0.0, True
    while True:
        entry, shrinking, end = answers.spans[node, 0], answers.spans[node, 1], answers.spans[node, 2]
        while entry < shrinking and not (is_growing and is_earlier[answers.variable[entry]]):
            entry += 1
        if entry == end:
            return cost, node
        if answers.target[entry] < 0:
            answers.target[entry] = WANTED
            return UNKNOWN, -1
        node, cost, is_growing = answers.target[entry], cost - answers.reward[entry], entry < shrinking


@allocating_kernel
def rate(answers: Answers, order: Indices) -> tuple[Floats, Indices]:
    """Each variable's cost and node."""
    costs, nodes, is_earlier = np.empty(len(order)), np.empty_like(order), np.zeros(len(order), np.uint8)
    for v in order:
        costs[v], nodes[v] = _walk(answers, v, is_earlier)
        is_earlier[v] = 1
    return costs, nodes


@allocating_kernel
def sweep(answers: Answers, order: Indices, must_precede: Flags, turns: Indices, luck: Floats) -> None:
    """Move each variable of `turns` to the place where its cost, less that turn's `luck` there, is least."""
    size = len(order)
    costs, is_earlier = np.empty(size), np.zeros(size, np.uint8)
    for turn, v in enumerate(turns):
        others = order[order != v]
        is_earlier[:] = 0
        rise, unknown, first, last = 0.0, 0, 0, size - 1
        passed = np.zeros(size, np.int64)  # how many families are unknown, apart from a constant
        for place in range(size):
            own = _walk(answers, v, is_earlier)[0]
            costs[place], passed[place] = rise + (own if own < UNKNOWN else 0), unknown + (own == UNKNOWN)
            if place < size - 1:
                other = others[place]
                first = place + 1 if must_precede[other, v] else first
                last = min(last, place) if must_precede[v, other] else last
                without = _walk(answers, other, is_earlier)[0]
                is_earlier[v] = 1
                with_it = _walk(answers, other, is_earlier)[0]
                is_earlier[v], is_earlier[other] = 0, 1
                rise += (without if without < UNKNOWN else 0) - (with_it if with_it < UNKNOWN else 0)
                unknown += (without == UNKNOWN) - (with_it == UNKNOWN)
        best, least = 0, math.inf
        known = passed[first : last + 1].min()
        for place in range(first, last + 1):
            if passed[place] == known and costs[place] - luck[turn, place] < least:
                best, least = place, costs[place] - luck[turn, place]
        order[:best], order[best], order[best + 1 :] = others[:best], v, others[best:]
