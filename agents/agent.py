"""One party: it reads and holds its own source, and answers the coordinator's requests."""

from functools import cached_property
from typing import Any, cast

from agents.brief import Brief
from agents.messages import Adopt, Agree, Connect, Marginalise, Outlook, Reading, Reply, Request, Tabulate, Testify
from agents.sources.document import Document
from agents.sources.origins import Origin, read
from agents.sources.text import folded
from agents.voting.evidence import weigh_candidates
from agents.voting.voter import Consider, Tell, Turn, Voter
from cis.errors import InputError
from cis.sources import Drawing
from cis.tables.model import Model, Table, state_key


class Agent:
    def __init__(self, origin: Origin, brief: Brief | None = None, name: str | None = None) -> None:
        self._origin, self._brief, self._name = origin, brief or Brief(), name
        self._terms = Agree({}, {}, {})
        self._model: Model | None = None
        self.outlook: Outlook | None = None

    def answer(self, request: Request[Reply]) -> Reply:
        reply: Any = None
        match request:
            case Testify():
                reply = self._testify()
            case Agree():
                self._agree(request)
            case Tabulate():
                reply = [self._model and self._model.conditional(family) for family in request.families]
            case Marginalise():
                reply = [self._marginal(variables, request) for variables in request.sets]
            case Adopt():
                reply = self.outlook = self._compare(request)
            case Connect():
                self._peers = request
            case Consider():
                self._voter = Voter(weigh_candidates(self._source[0], request, self._name), request, self._peers.post)
            case Turn() | Tell():
                reply = self._voter.answer(request)
            case _ if site := self._source[0].site:
                reply = site.answer(request)
            case _:
                raise TypeError(f"an agent cannot answer {request!r}")
        return cast(Reply, reply)

    @cached_property
    def _source(self) -> tuple[Document, str]:
        try:
            return read(self._origin, self._brief)
        except InputError as error:
            raise error.at(self._name) from None

    def _testify(self) -> Reading:
        (document, format_name), file = self._source, getattr(self._origin, "name", None)
        states = dict(document.model.states) if document.model else {}
        recodes = {folded(name): codes for name, codes in self._brief.recodes.items()}
        for name in (name for name in states if folded(name) in recodes):
            new = {state_key(old): new for old, new in recodes[folded(name)].items()}
            states[name] = tuple(new.get(state_key(state), state) for state in states[name])
            if len(set(states[name])) < len(states[name]):
                raise InputError(f"--recode: a network's states cannot be merged, as those of {name!r} would be", file)
        warnings, left_out = list(document.warnings), document.site.left_out if document.site else []
        knowledge, constraints = document.knowledge, document.constraints
        return Reading(knowledge, format_name, file, warnings, constraints, states, left_out, document.digest)

    def _agree(self, terms: Agree) -> None:
        model, self._terms = self._source[0].model, terms
        if terms.digest != self._source[0].digest:
            raise InputError("the file was changed while it was in use", getattr(self._origin, "name", self._name))
        if model and terms.states:
            self._model = model.renamed(self._common_name).restated(terms.states, terms.places)

    def _common_name(self, name: str) -> str:
        return self._terms.renames.get(name, name)

    def _marginal(self, variables: tuple[str, ...], request: Marginalise) -> Table | None:
        if not self._model or self._model.lacking([*variables, *request.given]):
            return None
        return self._model.marginal(variables, request.given)

    def _compare(self, common: Adopt) -> Outlook:
        own = self._source[0].knowledge
        if not isinstance(own, Drawing):
            return Outlook(common.edges, common.confounded, (), (), (), common.unmet)
        own, edges = own.renamed(self._common_name) if self._terms.renames else own, set(common.edges)
        drawn = {*own.arrows, *(link[::-1] if link[::-1] in edges else link for link in own.undirected)}
        turned = {arrow for arrow in drawn - edges if arrow[::-1] in edges}
        added = {edge for edge in edges - drawn if edge[::-1] not in drawn}
        dropped = drawn - edges - turned
        return Outlook(
            common.edges, common.confounded, tuple(sorted(added)), tuple(sorted(dropped)), tuple(sorted(turned)), ()
        )
