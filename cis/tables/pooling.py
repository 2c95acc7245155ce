"""One table for a family, from what several agents hold about it.

Agents that know the whole family are mixed by weight: their marginals on it are averaged, and the
table is read off the average. So each has most say in the rows that it thinks likely. If nobody knows
the whole family, the table is the one of greatest entropy that gives back what each part says.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cis.tables.model import Table

Values = NDArray[np.float64]

_SETTLED, _FITTING_WORK, _MOST_ROUNDS = 1e-12, 200_000_000, 2_000


class Opinion(NamedTuple):
    """An agent's marginal on the part of a family that it knows, the child last."""

    agent: str
    weight: float
    marginal: Table
    own: Table | None = None  # its own table, if it has this very family
    counted: tuple[str, ...] = ()  # the sites, if it comes from their rows

    @property
    def agents(self) -> tuple[str, ...]:
        return self.counted or (self.agent,)


class Disagreement(NamedTuple):
    """`distance` is the total variation between two agents' rows, averaged by how likely both find each row."""

    distance: float
    agents: tuple[str, str]
    cell: dict[str, int]  # the states at which they differ most tellingly
    probabilities: tuple[float, float]


def conditional(joint: Values, fallback: Values | float) -> Values:
    """Each row scaled to sum to 1, and the fallback where it is all zero."""
    totals = joint.sum(axis=-1, keepdims=True)
    rows = np.array(np.broadcast_to(fallback, joint.shape))
    np.divide(joint, totals, out=rows, where=totals > 0)
    return rows


def mix(opinions: Sequence[Opinion]) -> tuple[Table, int]:
    """The table, and how many rows nobody has numbers for. Those get the child's marginal."""
    family = opinions[0].marginal.variables
    joint = np.average([said.marginal.values for said in opinions], 0, [said.weight for said in opinions])
    if owners := [(said.own.values, said.weight) for said in opinions if said.own]:
        tables, weights = zip(*owners, strict=True)
        return Table(family, conditional(joint, np.average(tables, 0, weights))), 0
    child = Table(family, joint).over(family[-1:])
    return Table(family, conditional(joint, child)), int(np.count_nonzero(joint.sum(axis=-1) == 0))


def estimate(family: Sequence[str], shape: Sequence[int], parts: Sequence[Opinion], parents: Table | None) -> Table:
    """`parents` is their marginal in the common network, if that is known."""
    uniform = np.full(shape, 1 / shape[-1])
    prior = np.ones((*shape[:-1], 1)) if parents is None else parents.over(family)
    prior = prior / prior.sum()
    summed = [tuple(n for n, v in enumerate(family) if v not in part.marginal.variables) for part in parts]
    wanted = [conditional(part.marginal.over(family), 0.0) for part in parts]
    rounds = min(_MOST_ROUNDS, 1 + _FITTING_WORK // (uniform.size * len(parts)))

    def seen(table: Values, axes: tuple[int, ...]) -> Values:
        return conditional((table * prior).sum(axis=axes, keepdims=True), 0.0)

    def scaled(table: Values, axes: tuple[int, ...], target: Values) -> Values:
        now = seen(table, axes)
        return conditional(table * np.divide(target, now, out=np.zeros(now.shape), where=now > 0), table)

    # Parts may contradict each other. Expectation maximisation finds their compromise by weight.
    table, weights = uniform, [part.weight for part in parts]
    for _ in range(rounds):
        before, table = (
            table,
            np.average([scaled(table, *each) for each in zip(summed, wanted, strict=True)], 0, weights),
        )
        if np.abs(table - before).max() < _SETTLED:
            break
    # Proportional fitting then finds the plainest table with that compromise.
    table, agreed = uniform, [seen(table, axes) for axes in summed]
    for _ in range(rounds):
        before = table
        for axes, target in zip(summed, agreed, strict=True):
            table = scaled(table, axes, target)
        if np.abs(table - before).max() < _SETTLED:
            break
    return Table(tuple(family), table)


def find_disagreement(opinions: Sequence[Opinion]) -> Disagreement | None:
    """Between the two agents that differ most, given the parents that both know."""
    found = [_compare(one, other) for one, other in combinations(_outliers(opinions), 2)]
    return max(found, key=lambda each: each.distance, default=None)


def _outliers(opinions: Sequence[Opinion], most: int = 12) -> list[Opinion]:
    """Those furthest from the mean on the child alone, so that many agents do not cost their square."""
    margins = np.array([said.marginal.over(said.marginal.variables[-1:]) for said in opinions])
    furthest = np.argsort(-np.abs(margins - margins.mean(axis=0)).sum(axis=1), kind="stable")[:most]
    return [opinions[place] for place in sorted(furthest)]


def _compare(one: Opinion, other: Opinion) -> Disagreement:
    shared = [v for v in one.marginal.variables if v in other.marginal.variables]
    joints = one.marginal.over(shared), other.marginal.over(shared)
    first, second = (conditional(joint, 0.0) for joint in joints)
    likely = np.minimum(*(joint.sum(axis=-1, keepdims=True) for joint in joints))
    gaps = np.abs(first - second) * likely / (likely.sum() or 1)
    cell = np.unravel_index(gaps.round(12).argmax(), gaps.shape)
    states = {v: int(state) for v, state in zip(shared, cell, strict=True)}
    return Disagreement(float(gaps.sum() / 2), (one.agent, other.agent), states, (first.item(cell), second.item(cell)))
