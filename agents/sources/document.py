"""What a reader makes of a file and a writer makes a file of, and the two builders that all readers share."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from agents.sources.text import check_name
from cis.constraints import UNCONSTRAINED, Constraints
from cis.dag import Edge
from cis.errors import InputError
from cis.pool import MOST_VARIABLES
from cis.sources import Drawing, Form, Knowledge, Line
from cis.tables.model import MOST_CELLS, Model, Table, shape_of

if TYPE_CHECKING:
    from agents.data.site import Site
    from cis.tables.gaussian import Equation

MOST_ARROWS = 1_000_000
MOST_STATES = 10_000
_HARMLESS = 1e-3  # a row that sums to 1 this closely is kept as it stands


@dataclass(frozen=True)
class Document:
    knowledge: Knowledge
    model: Model | None = None
    warnings: Sequence[tuple[Line, str]] = ()
    constraints: Constraints = UNCONSTRAINED
    notes: Mapping[Edge, Mapping[str, Any]] = field(default_factory=dict)  # for formats whose edges have attributes
    equations: Sequence["Equation"] = ()
    measured_part: "Document | None" = None  # the network without the variables that nobody has numbers for
    site: "Site | None" = None
    digest: str | None = None  # of the file that it was read from


class GraphBuilder:
    def __init__(self) -> None:
        self.variables: dict[str, Line] = {}
        self.warnings: list[tuple[Line, str]] = []
        self.roles: dict[str, set[str]] = {"latent": set(), "exposure": set(), "outcome": set()}
        self.links: dict[str, dict[Edge, Line]] = {"->": {}, "<->": {}, "--": {}}
        self._drawn = 0

    def add(self, name: str, line: Line) -> str:
        if name not in self.variables:
            try:
                self.variables[check_name(name)] = line
            except InputError as error:
                raise error.at(line=line) from None
            if len(self.variables) > 20 * MOST_VARIABLES:  # groups may fold many into one
                raise InputError(f"the graph has more than the limit of {20 * MOST_VARIABLES:,} variables", line=line)
        return name

    def expect(self, links: int, line: Line) -> None:
        if self._drawn + links > MOST_ARROWS:
            raise InputError(f"the graph has more than the limit of {MOST_ARROWS:,} arrows", line=line)

    def link(self, a: str, mark: str, b: str, line: Line) -> None:
        """The mark is ->, <-, <-> or --."""
        self.expect(1, line)
        self._drawn += 1
        if self.add(a, line) == self.add(b, line):
            self.warnings.append((line, f"the arrow from {a!r} to itself is a loop, and is cut"))
        else:
            pair = (a, b) if mark == "->" else (b, a) if mark == "<-" else (min(a, b), max(a, b))
            self.links["->" if mark == "<-" else mark].setdefault(pair, line)

    def merge_opposites(self) -> None:
        """In a table, the two arrows of a pair stand for one undirected link."""
        arrows = self.links["->"]
        for a, b in [(a, b) for a, b in arrows if a < b and (b, a) in arrows]:
            self.links["--"][a, b] = min(arrows.pop((a, b)) or 0, arrows.pop((b, a)) or 0) or None

    def finish(self, form: Form | None = None) -> Document:
        """Unless told, a graph with only undirected links is a Markov network."""
        if not self.variables:
            raise InputError("the file is empty: its graph has no variables", line=1)
        arrows, confounded = self.links["->"], self.links["<->"]
        plain = {p: line for p, line in self.links["--"].items() if p not in arrows and p[::-1] not in arrows}
        if form is None or (form is Form.MARKOV and (arrows or confounded)):
            form = Form.DRAWN if not plain else Form.PARTLY_DIRECTED if arrows or confounded else Form.MARKOV
        latent, exposures, outcomes = map(frozenset, self.roles.values())
        drawing = Drawing(self.variables, arrows, confounded, latent, exposures, outcomes, plain, form)
        return Document(drawing, warnings=self.warnings)


class NetworkBuilder:
    """Variables are declared first. Then each gets its family, and its table if the file has one."""

    def __init__(self) -> None:
        self.graph, self.states = GraphBuilder(), dict[str, tuple[str, ...]]()
        self._tables: list[Table] = []
        self._defined: set[str] = set()
        self._cells = 0
        self._unusable: tuple[Line, str] | None = None

    def declare(self, name: str, states: Sequence[str], line: Line) -> None:
        if name in self.states:
            raise InputError(f"{name!r} is declared twice, first on line {self.graph.variables[name]}", line=line)
        if not 0 < len(states) <= MOST_STATES or len(set(states)) < len(states):
            raise InputError(f"{name!r} needs from 1 to {MOST_STATES:,} states, all different", line=line)
        try:
            self.states[self.graph.add(name, line)] = tuple(map(check_name, states))
        except InputError as error:
            raise InputError(f"among the states of {name[:40]!r}: {error.cause}", line=line) from None

    def refuse_kind(self, name: str, kind: str, line: Line) -> InputError:
        return InputError(f"{name!r} is a {kind} node; only discrete chance nodes can be read", line=line)

    def shape(self, variables: Sequence[str], line: Line) -> tuple[int, ...]:
        self._check_declared(variables, line)
        try:
            return shape_of(variables, self.states)
        except InputError as error:
            raise error.at(line=line) from None

    def define(self, family: Sequence[str], numbers: ArrayLike | None, line: Line, are_weights: bool = False) -> None:
        """The child is last in its family, and the last variable changes fastest in the numbers."""
        *parents, child = family
        if child in self._defined:
            raise InputError(f"{child!r} has two tables", line=line)
        self._defined.add(child)
        self._check_declared(family, line)
        for parent in parents:
            self.graph.link(parent, "->", child, line)
        if numbers is not None:
            table = self._table(family, numbers, line)
            self._check_rows(table, are_weights, line)
            self._tables.append(table)

    def weigh(self, clique: Sequence[str], numbers: ArrayLike, line: Line) -> None:
        """A table of a Markov network."""
        self._tables.append(self._table(clique, numbers, line))
        for place, a in enumerate(clique):
            for b in clique[:place]:
                self.graph.link(a, "--", b, line)

    def keep_structure_only(self, child: str, kind: str, line: Line) -> None:
        cause = f"{child!r} has a {kind} table, which is not expanded; the file is read as structure only"
        self._unusable = self._unusable or (line, cause)

    def finish(self, form: Form = Form.BAYESIAN) -> Document:
        graph = self.graph.finish(form)
        assert isinstance(graph.knowledge, Drawing)
        if form is Form.BAYESIAN:
            graph.knowledge.check_acyclic()
        if self._unusable:
            return Document(graph.knowledge, None, [*graph.warnings, self._unusable])
        model = Model(self.states, tuple(self._tables), form is Form.MARKOV) if self._tables else None
        lacking = model.lacking(self.states) if model else []
        warnings = [(self.graph.variables[name], f"{name!r} has no table") for name in lacking]
        return Document(graph.knowledge, model, [*graph.warnings, *warnings])

    def to_numbers(self, child: str, numbers: ArrayLike, line: Line) -> Any:
        try:
            values = np.array(numbers, np.float64)
        except (ValueError, TypeError, OverflowError) as error:
            raise InputError(f"the table of {child!r} holds what is no number: {str(error)[-60:]}", line=line) from None
        if values.size and not 0 <= values.min() <= values.max() < 1e300:
            raise InputError(f"the table of {child!r} holds a number that is negative or not finite", line=line)
        return values

    def _check_declared(self, variables: Sequence[str], line: Line) -> None:
        for name in variables:
            if name not in self.states:
                raise InputError(f"{name[:60]!r} is not declared", line=line)
        if len(set(variables)) < len(variables):
            raise InputError(f"the table of {variables[-1]!r} names a variable twice", line=line)

    def _table(self, variables: Sequence[str], numbers: ArrayLike, line: Line) -> Table:
        shape, values = self.shape(variables, line), self.to_numbers(variables[-1], numbers, line)
        if values.size != math.prod(shape):
            cause = f"the table of {variables[-1]!r} has {values.size:,} numbers, and needs {math.prod(shape):,}"
            raise InputError(cause, line=line)
        self._cells += values.size
        if self._cells > MOST_CELLS:
            raise InputError(f"at {variables[-1]!r}, the tables pass the limit of {MOST_CELLS:,} cells", line=line)
        return Table(tuple(variables), np.ascontiguousarray(values).reshape(shape))

    def _check_rows(self, table: Table, are_weights: bool, line: Line) -> None:
        rows = table.rows
        sums = rows.sum(axis=1)
        errors = np.abs(sums - 1)
        if errors.max() <= (1e-12 if are_weights else _HARMLESS):
            return
        rounding = min(0.005 * rows.shape[1], 0.02) - 1e-9  # of numbers with two decimals
        if (wrong := sums == 0 if are_weights else errors > rounding).any():
            places = np.unravel_index(wrong.argmax(), table.values.shape[:-1])
            given = ", ".join(f"{v}={self.states[v][at]}" for v, at in zip(table.parents, places, strict=True))
            cause = (
                f"the probabilities of {table.child!r}{given and ' given ' + given} sum to {sums[wrong][0]:g}, not 1"
            )
            raise InputError(cause, line=line)
        rows /= np.where(are_weights | (errors > _HARMLESS), sums, 1)[:, None]
