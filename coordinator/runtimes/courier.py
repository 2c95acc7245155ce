"""The sending end: it repeats a request until it is answered, and restores a party whose host was lost."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Protocol, TypeVar

from agents.messages import Lasting, Party, Reply, Request
from cis.errors import InputError, LostAgentError
from coordinator.runtimes.host import Meet, Parcel, Post, Receipt, Seat

Outcome = TypeVar("Outcome")

_MOST_LOSSES, _MOST_SENDINGS = 3, 10_000  # of one party's host in a job; of one request


class HostReplacedError(LostAgentError):
    """From a transport: these parties now have a host that knows nothing of them."""


class Transport(Protocol):
    def exchange(self, parcels: Sequence[Parcel]) -> Collection[Receipt]:
        """The receipts that come back, of these parcels or of earlier ones."""

    def post(self) -> Post: ...

    def crash(self, party: str) -> None:
        """Kill the party's host."""


class Courier:
    def __init__(self, parties: Mapping[str, Party], transport: Transport) -> None:
        self._parties, self._transport = parties, transport
        self._numbers, self._losses = Counter[str](), Counter[str]()
        self._history: dict[str, tuple[Request[Any], ...]] = dict.fromkeys(parties, ())
        self._seated: set[str] = set()
        self._is_together = False

    def ask(self, requests: Mapping[str, Request[Reply]]) -> dict[str, Reply]:
        self._numbers.update(requests.keys())
        replies: dict[str, Any] = {}
        waiting = list(requests)
        for _ in range(_MOST_SENDINGS):
            if not waiting:
                break
            for party, number, reply in self._exchange([self._parcel(name, requests[name]) for name in waiting]):
                if party in requests and number == self._numbers[party]:
                    replies[party] = reply
                    self._seated.add(party)
            waiting = []
            for name in requests:
                if isinstance(replies.get(name), InputError):
                    if not waiting:
                        raise replies[name]
                    break
                waiting += [name] * (name not in replies)
        else:
            raise LostAgentError(waiting, "no reply got through")
        self._history |= {name: (*self._history[name], r) for name, r in requests.items() if isinstance(r, Lasting)}
        return {name: replies[name] for name in requests}

    def together(self, phase: Callable[[], Outcome]) -> Outcome:
        self._is_together = True
        try:
            while True:
                try:
                    self.ask(dict.fromkeys(self._parties, Meet(self._transport.post())))
                    return phase()
                except HostReplacedError:
                    continue
        finally:
            self._is_together = False

    def _parcel(self, name: str, request: Request[Any]) -> Parcel:
        seat = None if name in self._seated else Seat(self._parties[name], self._history[name])
        return Parcel(name, self._numbers[name], request, seat)

    def _exchange(self, parcels: list[Parcel]) -> Collection[Receipt]:
        try:
            return self._transport.exchange(parcels)
        except HostReplacedError as loss:
            self._seated.difference_update(loss.agents)
            self._numbers.update(loss.agents)  # so that a late receipt from the old host is not believed
            self._losses.update(loss.agents)
            if hopeless := [name for name in loss.agents if self._losses[name] > _MOST_LOSSES]:
                raise LostAgentError(hopeless, f"{loss.cause}, {_MOST_LOSSES + 1} times") from None
            if not self._is_together:
                return ()
            self._seated.difference_update(parcel.party for parcel in parcels)  # this request may never reach them
            raise
