"""All that passes between the coordinator and an agent. A request's type names the type of its reply.

Messages are frozen and hold plain data. They know nothing of how they travel.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, Protocol, TypeVar

from cis.constraints import Constraints
from cis.dag import Edge
from cis.sources import Knowledge, Line
from cis.tables.model import States, Table

Reply = TypeVar("Reply")
Outcome = TypeVar("Outcome")


class Request(Generic[Reply]):
    """Asking twice does no harm, and gives the same reply."""


class Lasting:
    """Marks a request that changes what its party answers later. A party that was restarted is told it again."""


class Party(Protocol):
    """Whatever a runtime can host."""

    def answer(self, request: Request[Reply]) -> Reply: ...


class Runtime(Protocol):
    def ask(self, requests: Mapping[str, Request[Reply]]) -> dict[str, Reply]:
        """Each named party's reply. If several refuse their input, the first in order raises."""

    def together(self, phase: Callable[[], Outcome]) -> Outcome:
        """Connect the parties, and run a phase in which they post to one another. It starts again if one is lost."""


@dataclass(frozen=True)
class Connect(Request[None]):
    """From the runtime: `post` sends a peer a request, which may come twice or late.

    It has arrived by the time that the coordinator has the sender's reply. `flush` sends it at once.
    """

    post: Callable[[str, Request[None]], None]
    flush: Callable[[], None]


class Reading(NamedTuple):
    """In the source's own names. Tables stay with the agent."""

    knowledge: Knowledge
    format: str
    file: str | None
    warnings: list[tuple[Line, str]]
    constraints: Constraints
    states: States
    left_out: Sequence[str]  # columns of data
    digest: str | None  # of the file


@dataclass(frozen=True)
class Testify(Request[Reading]):
    """Read your source, and say what it claims."""


@dataclass(frozen=True)
class Agree(Request[None], Lasting):
    """From here on, use these names and states. `places` says where each state stands among your own."""

    renames: Mapping[str, str]
    states: States
    places: Mapping[str, Sequence[int]]
    digest: str | None = None  # so that an agent that was restarted notices if its file has changed


@dataclass(frozen=True)
class Tabulate(Request[list[Table | None]]):
    """Give your own table for each of these families, child last, if you have just that family."""

    families: Sequence[tuple[str, ...]]


@dataclass(frozen=True)
class Marginalise(Request[list[Table | None]]):
    """Give your distribution of each of these sets, if you have one."""

    sets: Sequence[tuple[str, ...]]
    given: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Outlook:
    """The common network on one agent's scope, and how it differs from the agent's own."""

    edges: tuple[Edge, ...]
    confounded: tuple[Edge, ...]  # linked only through common causes outside the scope
    added: tuple[Edge, ...]
    dropped: tuple[Edge, ...]
    reversed: tuple[Edge, ...]  # as the agent drew them
    unmet: tuple[str, ...]  # the agent's statements that the network does not keep


@dataclass(frozen=True)
class Adopt(Request[Outlook]):
    """Here is the common network on your scope."""

    edges: tuple[Edge, ...]
    confounded: tuple[Edge, ...]
    unmet: tuple[str, ...]
