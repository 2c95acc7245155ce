"""A runtime only carries messages, to parties in this process or in Ray actors."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Protocol

from agents.messages import Party, Reply, Request
from coordinator.runtimes.inline import Inline


class Runtime(Protocol):
    def ask(self, requests: Mapping[str, Request[Reply]]) -> dict[str, Reply]:
        """Each named party's reply. If several refuse their input, the first in order raises."""


@contextmanager
def open_runtime(kind: str, parties: Mapping[str, Party]) -> Iterator[Runtime]:
    if kind == "inline":
        yield Inline(parties)
        return
    from coordinator.runtimes.on_ray import on_ray

    with on_ray(parties) as runtime:
        yield runtime
