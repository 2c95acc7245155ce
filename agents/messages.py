"""All that passes between the coordinator and an agent. A request's type names the type of its reply.

Messages are frozen and hold plain data. They know nothing of how they travel.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from agents.sources.origins import Reading
from cis.dag import Edge

Reply = TypeVar("Reply")


class Request(Generic[Reply]):
    """Asking twice does no harm, and gives the same reply."""


class Party(Protocol):
    """Whatever a runtime can host."""

    def answer(self, request: Request[Reply]) -> Reply: ...


class Runtime(Protocol):
    def ask(self, requests: Mapping[str, Request[Reply]]) -> dict[str, Reply]:
        """Each named party's reply. If several refuse their input, the first in order raises."""


@dataclass(frozen=True)
class Connect(Request[None]):
    """From the runtime to a party that talks to its peers: `post` sends one a request, and does not wait."""

    post: Callable[[str, Request[None]], object]


@dataclass(frozen=True)
class Testify(Request[Reading]):
    """Read your source, and say what it claims."""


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
    """Here is the common network on your scope. `renames` leads from your names to the common ones."""

    edges: tuple[Edge, ...]
    confounded: tuple[Edge, ...]
    renames: Mapping[str, str]
    unmet: tuple[str, ...]
