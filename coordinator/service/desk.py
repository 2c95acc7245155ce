"""Between the routes and the workers: each job is done once, and each pool's resolution is kept."""

import asyncio
import os
from collections import OrderedDict
from collections.abc import Callable, Coroutine, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from cis.errors import InputError
from coordinator.engine import engine
from coordinator.options import ServeOptions
from coordinator.service.store import OPTIONS, Head, Store
from coordinator.service.workers import LIGHT_JOBS, Job, Workers

Outcome = TypeVar("Outcome")

_CACHE_BYTES, _CACHE_ENTRIES = 64 << 20, 2_000
_PATIENCE = 2.0  # seconds that a reader waits for a pool's resolution, before being told to come back


class NotYetError(Exception):
    """The resolution is being computed."""


class Desk:
    def __init__(self, store: Store, limits: ServeOptions) -> None:
        self.store = store
        self.resolvers = Workers(limits.workers or os.cpu_count() or 1, limits)
        self.checkers = Workers(1, limits, is_light=True)
        self._writer = ThreadPoolExecutor(1)
        self._done: OrderedDict[Hashable, bytes | InputError] = OrderedDict()
        self._under_way: dict[Hashable, asyncio.Task[bytes]] = {}
        self._cached_bytes = 0

    def close(self) -> None:
        self.resolvers.close()
        self.checkers.close()
        self._writer.shutdown()

    async def write(self, change: Callable[..., Outcome], *arguments: Any) -> Outcome:
        return await asyncio.wrap_future(self._writer.submit(change, *arguments))

    async def do(self, job: Job) -> bytes:
        async def work() -> bytes:
            return await (self.checkers if job.kind in LIGHT_JOBS else self.resolvers).submit(job)

        return await self._once(job.key(), work, None)

    def job_for(self, head: Head, kind: str) -> Job:
        entries = (entry for agent, entry in self.store.entries(head).items() if agent != OPTIONS)
        sources = tuple((entry.file, self.store.content(head, entry)) for entry in entries)
        return Job(kind, sources, self.store.options(head), is_of_a_pool=True)

    async def resolution(self, head: Head) -> bytes:
        async def work() -> bytes:
            if (body := self.store.resolution(head)) is None:
                body = await self.do(await asyncio.to_thread(self.job_for, head, "resolve"))
                await self.write(self.store.keep_resolution, head, engine(), body)
            return body

        try:
            return await self._once(head, work, _PATIENCE)
        except TimeoutError:
            raise NotYetError from None

    async def _once(
        self, key: Hashable, work: Callable[[], Coroutine[Any, Any, bytes]], patience: float | None
    ) -> bytes:
        """The work goes on even if those who asked for it go away."""
        if (known := self._done.get(key)) is not None:
            self._done.move_to_end(key)
            if isinstance(known, InputError):
                raise known.at()
            return known
        if key not in self._under_way:
            self._under_way[key] = asyncio.create_task(work())
            self._under_way[key].add_done_callback(lambda task: self._keep(key, task))
        return await asyncio.wait_for(asyncio.shield(self._under_way[key]), patience)

    def _keep(self, key: Hashable, task: "asyncio.Task[bytes]") -> None:
        del self._under_way[key]
        if task.cancelled() or not isinstance(error := task.exception(), InputError | None):
            return
        self._done[key] = outcome = error.at() if error else task.result()
        self._cached_bytes += _size(outcome)
        while self._cached_bytes > _CACHE_BYTES or len(self._done) > _CACHE_ENTRIES:
            self._cached_bytes -= _size(self._done.popitem(last=False)[1])


def _size(outcome: bytes | InputError) -> int:
    return len(outcome if isinstance(outcome, bytes) else outcome.cause)
