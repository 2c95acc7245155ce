"""A transport that misbehaves on purpose, by a seed."""

import random
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from coordinator.runtimes.courier import Transport
from coordinator.runtimes.host import Letter, Parcel, Post, Receipt

Message = TypeVar("Message", bound=tuple[Any, ...])  # its first part names a party

EVERYONE = "*"


@dataclass(frozen=True)
class Faults:
    """Each mapping gives the chance of that fault, for a party or for everyone."""

    seed: int = 0
    lose: Mapping[str, float] = field(default_factory=dict)
    delay: Mapping[str, float] = field(default_factory=dict)
    duplicate: Mapping[str, float] = field(default_factory=dict)
    crashes: Collection[str] = ()  # these parties' hosts are killed
    crash_after: int = 1  # exchanges


class _Channel(Generic[Message]):
    def __init__(self, faults: Faults, purpose: str) -> None:
        self._faults, self._random = faults, random.Random(f"{faults.seed} {purpose}")
        self._held: list[Message] = []

    def carry(self, messages: Iterable[Message]) -> list[Message]:
        """What arrives now, in any order: some of these, and some that were held back before."""
        faults, held, self._held = self._faults, self._held, []
        arriving: list[Message] = []
        for message in held:
            (arriving if self._random.random() < 0.5 else self._held).append(message)
        for message in messages:
            if self._strikes(faults.duplicate, message):
                (arriving if self._random.random() < 0.5 else self._held).append(message)
            if not self._strikes(faults.lose, message):
                (self._held if self._strikes(faults.delay, message) else arriving).append(message)
        self._random.shuffle(arriving)
        return arriving

    def _strikes(self, chances: Mapping[str, float], message: Message) -> bool:
        return self._random.random() < chances.get(message[0], chances.get(EVERYONE, 0))


class Unreliable:
    def __init__(self, transport: Transport, faults: Faults) -> None:
        self._transport, self._faults, self._exchanges = transport, faults, 0
        self._out, self._back = _Channel[Parcel](faults, "parcels"), _Channel[Receipt](faults, "receipts")

    def exchange(self, parcels: Sequence[Parcel]) -> list[Receipt]:
        for party in self._faults.crashes if self._exchanges == self._faults.crash_after else ():
            self.crash(party)
        self._exchanges += 1
        return self._back.carry(self._transport.exchange(self._out.carry(parcels)))

    def crash(self, party: str) -> None:
        self._transport.crash(party)

    def post(self) -> Post:
        return _UnreliablePost(self._transport.post(), _Channel(self._faults, "letters"))


@dataclass(frozen=True)
class _UnreliablePost:
    post: Post
    channel: _Channel[Letter]

    def send(self, letters: Sequence[Letter]) -> None:
        while letters:
            self.post.send(arriving := self.channel.carry(letters))
            arrived = set(map(id, arriving))
            letters = [letter for letter in letters if id(letter) not in arrived]

    def wait(self) -> None:
        self.post.wait()
