"""A runtime only carries messages, to parties in this process or in Ray actors.

A `Courier` numbers each request and sends it until it is answered. A `Host` keeps some parties, and lets
each request act once. Between them lies a transport, which may lose, delay or repeat anything.
"""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

from agents.messages import Party, Runtime
from agents.venue import Venue
from coordinator.runtimes.courier import Courier, Transport
from coordinator.runtimes.faults import Faults, Unreliable
from coordinator.runtimes.inline import Inline


@contextmanager
def open_runtime(
    parties: Mapping[str, Party],
    venue: Venue,
    *,
    one_each: bool = False,
    places: Mapping[str, str] | None = None,
    faults: Faults | None = None,
) -> Iterator[Runtime]:
    """Parties that wait for one another while they work need an actor each."""
    with ExitStack() as stack:
        transport: Transport = Inline()
        if venue.is_on_ray:
            from coordinator.runtimes.on_ray.transport import on_ray

            transport = stack.enter_context(on_ray(list(parties), venue, one_each, places or {}))
        yield Courier(parties, Unreliable(transport, faults) if faults else transport)
