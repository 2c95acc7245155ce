"""A runtime only carries messages, to parties in this process or in Ray actors."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from agents.messages import Party, Runtime
from coordinator.runtimes.inline import Inline


@contextmanager
def open_runtime(kind: str, parties: Mapping[str, Party]) -> Iterator[Runtime]:
    if kind == "inline":
        yield Inline(parties)
        return
    from coordinator.runtimes.on_ray import on_ray

    with on_ray(parties) as runtime:
        yield runtime
