"""One party: it reads and holds its own source, and answers the coordinator's requests."""

from functools import cached_property
from typing import cast

from agents.messages import Adopt, Outlook, Reply, Request, Testify
from agents.sources.origins import Origin, Reading, read
from cis.sources import Drawing


class Agent:
    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self.outlook: Outlook | None = None

    def answer(self, request: Request[Reply]) -> Reply:
        match request:
            case Testify():
                return cast(Reply, self._reading)
            case Adopt():
                self.outlook = self._compare(request)
                return cast(Reply, self.outlook)
        raise TypeError(f"an agent cannot answer {request!r}")

    @cached_property
    def _reading(self) -> Reading:
        return read(self._origin)

    def _compare(self, common: Adopt) -> Outlook:
        own = self._reading.knowledge
        if not isinstance(own, Drawing):
            return Outlook(common.edges, common.confounded, (), (), (), common.unmet)
        drawn, edges = set(own.renamed(lambda name: common.renames.get(name, name)).arrows), set(common.edges)
        turned = {arrow for arrow in drawn - edges if arrow[::-1] in edges}
        added = {edge for edge in edges - drawn if edge[::-1] not in drawn}
        dropped = drawn - edges - turned
        return Outlook(
            common.edges, common.confounded, tuple(sorted(added)), tuple(sorted(dropped)), tuple(sorted(turned)), ()
        )
