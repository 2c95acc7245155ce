"""Discrete distributions as products of tables.

In a Bayesian network each table is a variable's distribution given its parents, and the variable is
its last axis. In a Markov network the tables are arbitrary weights.
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, combinations
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cis.bitsets import Universe
from cis.dag import Dag
from cis.errors import InputError
from cis.orientation import triangulate

States: TypeAlias = Mapping[str, tuple[str, ...]]

MOST_CELLS = 10_000_000  # in one table, and in all of a network's
_MOST_WORKING_CELLS = 200_000_000  # in one step of inference
_WORTH_PLANNING = 5_000_000  # operations
_NEARLY_UNDERFLOWING = 1e-250


class Table(NamedTuple):
    variables: tuple[str, ...]
    values: NDArray[np.float64]

    @property
    def child(self) -> str:
        return self.variables[-1]

    @property
    def parents(self) -> tuple[str, ...]:
        return self.variables[:-1]

    @property
    def rows(self) -> NDArray[np.float64]:
        """One for each combination of the parents' states, the last parent changing fastest."""
        return self.values.reshape(-1, self.values.shape[-1])

    def over(self, variables: Sequence[str]) -> NDArray[np.float64]:
        """The values with an axis for each of these: others are summed out, and absent ones have length 1."""
        summed = self.values.sum(axis=tuple(n for n, v in enumerate(self.variables) if v not in variables))
        kept = [v for v in self.variables if v in variables]
        ordered = np.transpose(summed, [kept.index(v) for v in variables if v in kept])
        return np.expand_dims(ordered, [n for n, v in enumerate(variables) if v not in kept])


def shape_of(variables: Sequence[str], states: States) -> tuple[int, ...]:
    shape = tuple(len(states[v]) for v in variables)
    if math.prod(shape) > MOST_CELLS or len(shape) > 32:
        raise InputError(
            f"the table of {variables[-1]!r}, with {len(shape) - 1} parents, is too large to build: "
            f"the limits are {MOST_CELLS:,} cells and 31 parents"
        )
    return shape


def state_key(state: str) -> str:
    """States with one key are one state: `Yes` and `yes`, or `1.0` and `1`."""
    whole, _, decimals = (key := " ".join(state.split()).casefold()).partition(".")
    return whole if whole.lstrip("-").isdigit() and not decimals.strip("0") else key


def find_state(state: str, among: Sequence[str]) -> int | None:
    if state in among:
        return among.index(state)
    alike = [place for place, other in enumerate(among) if state_key(other) == state_key(state)]
    return alike[0] if len(alike) == 1 else None


@dataclass(frozen=True, eq=False)
class Model:
    """A Bayesian network may lack tables. It then knows nothing of those variables, or of what they influence."""

    states: States
    tables: tuple[Table, ...]
    is_markov: bool = False

    @cached_property
    def table_of(self) -> dict[str, Table]:
        return {} if self.is_markov else {table.child: table for table in self.tables}

    def lacking(self, variables: Iterable[str]) -> list[str]:
        """The variables whose tables a marginal of these would need, and which have none."""
        return [] if self.is_markov else sorted(self._ancestry(variables) - self.table_of.keys())

    def marginal(self, variables: Sequence[str], given: Mapping[str, int] | None = None) -> Table | None:
        """The exact distribution of the variables, or None if what is given is impossible."""
        given = given or {}
        ancestry = sorted(self._ancestry([*variables, *given]))
        tables = list(self.tables) if self.is_markov else [self.table_of[v] for v in ancestry]
        tables += [Table((v,), np.ones(len(self.states[v]))) for v in variables]
        tables += [Table((v,), np.eye(len(self.states[v]))[given[v]]) for v in variables if v in given]
        fixed = {v: state for v, state in given.items() if v not in variables}
        tables = [_observed(table, fixed) for table in tables] if fixed else tables

        shape_of(variables, self.states)
        values = _contract(tables, variables, np.float64)
        if not _NEARLY_UNDERFLOWING < values.sum() < math.inf:
            values = _contract(tables, variables, np.longdouble)
        return Table(tuple(variables), (values / values.sum()).astype(np.float64)) if values.any() else None

    def conditional(self, family: Sequence[str]) -> Table | None:
        """The model's own table for the last of these, if it has exactly the others as parents."""
        own = self.table_of.get(family[-1])
        return Table(tuple(family), own.over(family)) if own and set(own.variables) == set(family) else None

    def renamed(self, new: Callable[[str], str]) -> "Model":
        tables = tuple(Table(tuple(map(new, table.variables)), table.values) for table in self.tables)
        return replace(self, states={new(v): states for v, states in self.states.items()}, tables=tables)

    def restated(self, states: States, places: Mapping[str, Sequence[int]]) -> "Model":
        """With the states of each variable named anew, and taken from these places."""
        moved = {v: order for v, order in places.items() if list(order) != sorted(order)}
        tables = []
        for variables, values in self.tables:
            for axis, v in enumerate(variables):
                values = values.take(moved[v], axis) if v in moved else values
            tables.append(Table(variables, values))
        return replace(self, states={v: states[v] for v in self.states}, tables=tuple(tables))

    def _ancestry(self, variables: Iterable[str]) -> set[str]:
        found = set(waiting := list(variables))
        for v in waiting:
            fresh = [u for u in self.table_of[v].parents if u not in found] if v in self.table_of else []
            found.update(fresh)
            waiting += fresh
        return found


def _observed(table: Table, given: Mapping[str, int]) -> Table:
    values = table.values[tuple(given.get(v, slice(None)) for v in table.variables)]
    return Table(tuple(v for v in table.variables if v not in given), np.asarray(values))


def _contract(tables: Collection[Table], kept: Sequence[str], precision: type[np.floating]) -> NDArray[np.floating]:
    """Variable elimination, as a tensor contraction by opt_einsum."""
    from opt_einsum import contract, contract_path

    operands = [part for table in tables for part in (table.values.astype(precision, copy=False), table.variables)]
    path, plan = contract_path(*operands, kept, optimize="greedy")
    if plan.opt_cost > _WORTH_PLANNING:
        other = contract_path(*operands, kept, optimize=_elimination_path([t.variables for t in tables], kept))
        path, plan = min((path, plan), other, key=lambda each: each[1].opt_cost)
    if plan.largest_intermediate > _MOST_WORKING_CELLS:
        raise InputError(
            f"exact inference on {kept[-1]!r} needs a table of {plan.largest_intermediate:.1e} cells, "
            f"and the limit is {_MOST_WORKING_CELLS:.0e}"
        )
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(contract(*operands, kept, optimize=path))


def _elimination_path(scopes: Sequence[Sequence[str]], kept: Sequence[str]) -> list[tuple[int, ...]]:
    """Join the tables of one variable after another, in the order of a triangulation. It often beats the greedy one."""
    from opt_einsum.paths import ssa_to_linear

    universe = Universe(chain(*scopes))
    near = universe.neighbours(pair for scope in (*scopes, kept) for pair in combinations(scope, 2))
    waiting, path = {number: set(scope) for number, scope in enumerate(scopes)}, list[tuple[int, int]]()
    order = (universe.names[v] for v in reversed(Dag.from_parents(universe, triangulate(near)).order))
    for name in [*(name for name in order if name not in kept), None]:
        bucket = sorted((n for n in waiting if name is None or name in waiting[n]), key=lambda n: -len(waiting[n]))
        while len(bucket) > 1:
            path.append((bucket.pop(), bucket.pop()))
            bucket.append(len(scopes) + len(path) - 1)
            waiting[bucket[-1]] = waiting.pop(path[-1][0]) | waiting.pop(path[-1][1])
    return list(ssa_to_linear(path))
