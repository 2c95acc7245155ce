"""One host, in this process."""

from collections.abc import Sequence

from coordinator.runtimes.courier import HostReplacedError
from coordinator.runtimes.host import Host, Letter, Parcel, Receipt


class Inline:
    def __init__(self) -> None:
        self._host, self._guests, self._has_crashed = Host(), set[str](), False

    def exchange(self, parcels: Sequence[Parcel]) -> list[Receipt]:
        if self._has_crashed:
            self._host, self._has_crashed = Host(), False
            raise HostReplacedError(self._guests, "its host crashed")
        self._guests.update(parcel.party for parcel in parcels if parcel.seat)
        return self._host.deliver(parcels)

    def crash(self, party: str) -> None:
        self._has_crashed = True

    def post(self) -> "Inline":
        return self

    def send(self, letters: Sequence[Letter]) -> None:
        self._host.accept(letters)

    def wait(self) -> None:
        """A letter arrives as it is sent."""
