"""Hard knowledge: arrows that every competing DAG must have, and arrows that none may."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cis.bitsets import Universe, members
from cis.dag import Dag, Edge
from cis.errors import InputError
from cis.statements import arrow_text


@dataclass(frozen=True)
class Constraints:
    """`tiers` is a time order: no directed path leads from a later tier to an earlier one.

    A drawn arrow competes only if `min_support` agents drew it, and `min_share` of those who saw both ends.
    """

    required: frozenset[Edge] = frozenset()
    forbidden: frozenset[Edge] = frozenset()
    tiers: tuple[frozenset[str], ...] = ()
    min_support: int = 1
    min_share: float = 0.0

    def __post_init__(self) -> None:
        for edge in sorted(self.required):
            if edge in self.forbidden:
                raise InputError(f"{arrow_text(edge)} is both required and forbidden")
            if edge[::-1] in self.required:
                raise InputError(f"{arrow_text(edge)} and {arrow_text(edge[::-1])} are both required")
        placed: set[str] = set()
        for tier in self.tiers:
            if twice := placed & tier:
                raise InputError(f"{min(twice)!r} is in two tiers")
            placed |= tier
        try:
            required = Dag(sorted(self.required), sorted(placed))
        except InputError as error:
            raise InputError(f"the required arrows cannot all hold: {error}") from None
        if path := self._find_backward_path(required):
            raise InputError(f"the required {arrow_text(path)} leads from a later tier to an earlier one")

    @cached_property
    def variables(self) -> set[str]:
        """Those that some constraint names."""
        groups: list[Iterable[str]] = [*self.required, *self.forbidden, *self.tiers]
        return {name for group in groups for name in group}

    def later_than(self, universe: Universe) -> list[int]:
        """For each variable, those that must not be its ancestors."""
        later, found = 0, [0] * len(universe)
        for tier in reversed(self.tiers):
            bits = universe.bits(tier & universe.index.keys())
            for v in members(bits):
                found[v] = later
            later |= bits
        return found

    def matrix(self, edges: Iterable[Edge], universe: Universe) -> NDArray[np.bool_]:
        marked = np.zeros((len(universe), len(universe)), np.bool_)
        for tail, head in edges:
            if tail in universe.index and head in universe.index:
                marked[universe.index[tail], universe.index[head]] = True
        return marked

    def _find_backward_path(self, dag: Dag) -> tuple[str, ...] | None:
        for name, later, ancestors in zip(dag.variables, self.later_than(dag.universe), dag.ancestor_bits, strict=True):
            if later & ancestors:
                return dag.find_path(dag.universe.named(later & ancestors)[0], name)
        return None


UNCONSTRAINED = Constraints()
