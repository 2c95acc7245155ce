"""The receiving end: it keeps some parties, and lets each request act once however often it arrives."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

from agents.messages import Connect, Party, Request
from cis.errors import InputError

Letter: TypeAlias = tuple[str, Request[None]]  # from one party to the one that is named


class Post(Protocol):
    """How hosts reach one another."""

    def send(self, letters: Sequence[Letter]) -> None: ...

    def wait(self) -> None:
        """Until all that was sent has arrived."""


@dataclass(frozen=True)
class Meet(Request[None]):
    post: Post


class Seat(NamedTuple):
    """A party as it was made, and the requests that have changed it since."""

    party: Party
    history: Sequence[Request[Any]]


class Parcel(NamedTuple):
    party: str
    number: int  # each party's requests count from 1, and the next is sent only once the last is answered
    request: Request[Any]
    seat: Seat | None  # if the host may not have the party


class Receipt(NamedTuple):
    party: str
    number: int
    reply: Any  # or an InputError, as a value so that Ray does not dress it in a traceback


class Host:
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._parties: dict[str, Party] = {}
        self._last: dict[str, Receipt] = {}
        self._post: Post | None = None
        self._outbox: list[Letter] = []

    def deliver(self, parcels: Sequence[Parcel]) -> list[Receipt]:
        """A parcel that is out of date, or too early, gets no receipt. The first refusal ends the batch."""
        receipts = []
        for parcel in parcels:
            done = self._last[parcel.party].number if parcel.party in self._last else -1
            if parcel.number == done + 1 or (parcel.number > done and parcel.seat):
                self._last[parcel.party], done = Receipt(parcel.party, parcel.number, self._act(parcel)), parcel.number
            if parcel.number == done:
                receipts.append(self._last[parcel.party])
                if isinstance(receipts[-1].reply, InputError):
                    break
        if self._post:
            self._flush()
            self._post.wait()
        return receipts

    def accept(self, letters: Sequence[Letter]) -> None:
        """This may be called while `deliver` runs."""
        for name, request in letters:
            if party := self._parties.get(name):
                party.answer(request)

    def _act(self, parcel: Parcel) -> Any:
        request = parcel.request
        if isinstance(request, Meet):
            self._post, request = request.post, Connect(lambda *letter: self._outbox.append(letter), self._flush)
        try:
            if parcel.seat:
                self._parties[parcel.party] = copy.copy(parcel.seat.party)
                for earlier in parcel.seat.history:
                    self._parties[parcel.party].answer(earlier)
            return self._parties[parcel.party].answer(request)
        except InputError as error:
            return error

    def _flush(self) -> None:
        letters, self._outbox = self._outbox, []
        if letters and self._post:
            self._post.send(letters)
