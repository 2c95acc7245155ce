"""What a source says, once it has been read: a list of statements, a drawn graph, or what it measured."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, TypeAlias

from cis.bitsets import Universe
from cis.dag import Dag, Edge
from cis.errors import InputError
from cis.orientation import orient, triangulate
from cis.statements import Statement, arrow_text, listed

Line: TypeAlias = int | None  # None for a source that is no file
Rename: TypeAlias = Callable[[str], str]


class Habit(StrEnum):
    """What makes a source link two of its variables, given that it does not know all the others."""

    CAUSAL = "causal"  # an edge, or a chain through variables that it does not know
    STATISTICAL = "statistical"  # those, or any other dependence that such variables leave behind
    DIRECT = "direct"  # an edge only


class Form(StrEnum):
    """What kind of graph a source is. All but drawn ones are presumed to have the statistical habit."""

    DRAWN = "graph"
    BAYESIAN = "Bayesian network"
    PARTLY_DIRECTED = "partly directed graph"
    MARKOV = "Markov network"


class Assertion(NamedTuple):
    """A statement, held or denied."""

    statement: Statement
    independent: bool = True
    weight: float = 1.0
    line: Line = None

    def __str__(self) -> str:
        return str(self.statement) if self.independent else f"not {self.statement}"


@dataclass(frozen=True)
class StatementList:
    """`learned` is the DAG that the statements were read off, if they sum up what data showed."""

    variables: tuple[str, ...]
    assertions: tuple[Assertion, ...]
    learned: tuple[Edge, ...] | None = None

    @property
    def denies_nothing(self) -> bool:
        return self.learned is None and all(assertion.independent for assertion in self.assertions)

    @property
    def weighed_arrows(self) -> list[Edge]:
        """The learned arrows, and those whose lack has a statement of its own. There the later variable is `x`."""
        lacking = (said.statement for said in self.assertions if said.independent and len(said.statement.y) == 1)
        return [*(self.learned or ()), *((statement.y[0], statement.x[0]) for statement in lacking)]

    def __str__(self) -> str:
        return "\n".join(
            [f"variables: {listed(self.variables)}", *(f"{a} @ {a.weight!r}" for a in self.assertions), ""]
        )

    def renamed(self, new: Rename) -> "StatementList":
        assertions = []
        for assertion in self.assertions:
            old = assertion.statement
            try:
                statement = Statement(map(new, old.x), map(new, old.y), map(new, old.given))
            except InputError as error:
                raise error.at(line=assertion.line) from None
            assertions.append(assertion._replace(statement=statement))
        return StatementList(tuple(dict.fromkeys(map(new, self.variables))), tuple(assertions))


@dataclass(frozen=True)
class Drawing:
    """A graph as someone drew it, cycles and all, with the line of each part."""

    variables: Mapping[str, Line]
    arrows: Mapping[Edge, Line]
    confounded: Mapping[Edge, Line] = field(default_factory=dict)  # pairs with a hidden common parent, sorted
    latent: frozenset[str] = frozenset()
    exposures: frozenset[str] = frozenset()
    outcomes: frozenset[str] = frozenset()
    undirected: Mapping[Edge, Line] = field(default_factory=dict)  # links with no claim of direction, sorted
    form: Form = Form.DRAWN

    def renamed(self, new: Rename) -> "Drawing":
        """Variables that get one name become one, and what was drawn between them goes."""

        def pairs(drawn: Mapping[Edge, Line]) -> list[tuple[Edge, Line]]:
            return [((new(a), new(b)), line) for (a, b), line in reversed(list(drawn.items())) if new(a) != new(b)]

        observed = set(map(new, self.variables.keys() - self.latent))
        return Drawing(
            variables={new(name): line for name, line in reversed(list(self.variables.items()))},
            arrows=dict(pairs(self.arrows)),
            confounded={(min(pair), max(pair)): line for pair, line in pairs(self.confounded)},
            latent=frozenset(map(new, self.latent)) - observed,
            exposures=frozenset(map(new, self.exposures)),
            outcomes=frozenset(map(new, self.outcomes)),
            undirected={(min(pair), max(pair)): line for pair, line in pairs(self.undirected)},
            form=self.form,
        )

    def check_acyclic(self) -> None:
        try:
            Dag(self.arrows)
        except InputError as error:
            lines = (line for arrow, line in self.arrows.items() if arrow_text(arrow) in error.cause)
            raise error.at(line=next(lines, None)) from None

    def is_undirected(self, a: str, b: str) -> bool:
        return (min(a, b), max(a, b)) in self.undirected

    def to_dag(self) -> Dag | None:
        """A DAG that implies no more than the drawing, with a variable for each hidden common parent.

        None if the drawing has a cycle, or its undirected links cannot be directed without a new collider.
        """
        hidden = [(f"\0{place}", end) for place, pair in enumerate(sorted(self.confounded)) for end in pair]
        arrows = [*self.arrows, *hidden]
        if not self.undirected:
            try:
                return Dag(arrows, sorted(self.variables))
            except InputError:
                return None
        universe = Universe([*sorted(self.variables), *(tail for tail, _ in hidden)])
        near = universe.neighbours([*arrows, *self.undirected])
        parents = triangulate(near) if self.form is Form.MARKOV else orient(near, universe.parents(arrows))
        return None if parents is None else Dag.from_parents(universe, parents)


@dataclass(frozen=True)
class Measured:
    """The columns of a table of data. It claims nothing until it is asked."""

    variables: tuple[str, ...]

    def renamed(self, new: Rename) -> "Measured":
        return Measured(tuple(map(new, self.variables)))


Knowledge: TypeAlias = StatementList | Drawing | Measured


@dataclass(frozen=True)
class Source:
    """One agent's knowledge as it enters a pool. A drawing with no habit has it inferred."""

    agent: str
    knowledge: Knowledge
    weight: float = 1.0
    habit: Habit | None = None
    file: str | None = None

    @property
    def presumed_habit(self) -> Habit | None:
        is_drawn = not isinstance(self.knowledge, Drawing) or self.knowledge.form is Form.DRAWN
        return None if is_drawn else Habit.STATISTICAL
