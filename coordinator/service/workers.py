"""Warm worker processes behind a bounded queue. One that dies or overruns fails its own job, and is replaced."""

import asyncio
import hashlib
import multiprocessing
import os
import queue
import signal
import threading
import traceback
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from cis.errors import InputError, LostAgentError
from coordinator.options import ServeOptions

LIGHT_JOBS = "read", "check"  # of one source; of a pool with its options


class Job(NamedTuple):
    """On sources, or on a `result` in JSON."""

    kind: str
    sources: Sequence[tuple[str, str | bytes]] = ()
    options: Mapping[str, Any] = {}
    details: Mapping[str, Any] = {}
    result: bytes | None = None
    is_of_a_pool: bool = False  # whose options may name agents that have withdrawn

    def key(self) -> bytes:
        return hashlib.sha256(ascii(self._replace(result=None)).encode() + (self.result or b"")).digest()


class BusyError(Exception):
    """Worth trying again later."""


class OvertimeError(Exception):
    """Not kept as the job's outcome, for a machine that is less busy may manage."""


class JobFailedError(Exception):
    """Through no fault of the input. The second argument is for the log."""


def _work(connection: Connection, limits: ServeOptions, is_light: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_the_server, daemon=True).start()
    from coordinator.runtimes.on_ray.session import ray_session
    from coordinator.service import jobs

    with suppress(EOFError, ConnectionError), ray_session(ServeOptions() if is_light else limits):
        if is_light:
            jobs.do(Job("check", (("a.ci", "A _||_ B"),)), limits)
        else:
            jobs.warm_up(limits)
            getattr(os, "nice", int)(5)  # the server's own answers come first; Windows has no such call
        reply: Any = None
        while True:
            connection.send(reply)
            job = connection.recv()
            try:
                reply = jobs.do(job, limits)
            except InputError as error:
                reply = error
            except LostAgentError as error:
                reply = BusyError(str(error))
            except Exception as error:  # its message may quote the input, so only its place is kept
                reply = JobFailedError(
                    "internal error", [type(error).__name__, *traceback.format_tb(error.__traceback__)]
                )


def _die_with_the_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(0)


class _Worker:
    def __init__(self, limits: ServeOptions, is_light: bool) -> None:
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_work, args=(theirs, limits, is_light), daemon=True)
        self.process.start()
        theirs.close()

    def end(self) -> None:
        self.process.kill()
        self.process.join()


class Workers:
    """Light ones only check sources, so that a write never waits behind a search."""

    def __init__(self, count: int, limits: ServeOptions, is_light: bool = False) -> None:
        self._limits, self._is_light, self._room = limits, is_light, count + limits.queue
        self._idle: queue.LifoQueue[_Worker | None] = queue.LifoQueue()
        self._threads, self._all = ThreadPoolExecutor(count), set[_Worker]()
        self.jobs, self.deaths, self._is_closed = 0, 0, False
        self._starters = [self._start() for _ in range(count)]

    @property
    def is_ready(self) -> bool:
        return not any(starter.is_alive() for starter in self._starters) and bool(self._all)

    def submit(self, job: Job) -> "asyncio.Future[bytes]":
        if self.jobs >= self._room:
            raise BusyError("too many jobs are waiting")
        future = asyncio.wrap_future(self._threads.submit(self._run, job))
        self.jobs += 1
        future.add_done_callback(self._count_out)
        return future

    def close(self) -> None:
        self._is_closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in list(self._all):
            worker.process.kill()
        for _ in self._starters:
            self._idle.put(None)

    def _count_out(self, _: object) -> None:
        self.jobs -= 1

    def _start(self) -> threading.Thread:
        def start() -> None:
            self._all.add(worker := _Worker(self._limits, self._is_light))
            try:
                worker.connection.recv()
            except (EOFError, OSError):
                self._all.discard(worker)
            self._idle.put(worker)

        (starter := threading.Thread(target=start, daemon=True)).start()
        return starter

    def _replace(self, worker: _Worker) -> None:
        self._all.discard(worker)
        self.deaths += 1
        worker.end()
        if not self._is_closed:
            self._start()

    def _run(self, job: Job) -> bytes:
        for _ in range(2 + len(self._starters)):
            if (worker := self._idle.get()) is None or worker.process.is_alive():
                break
            self._replace(worker)  # it died while it was idle, which is no fault of this job
        else:
            worker = None
        if worker is None:
            raise BusyError("no worker could be started")
        try:
            worker.connection.send(job)
            if not worker.connection.poll(self._limits.job_time):
                self._replace(worker)
                raise OvertimeError(f"this takes longer than the service's limit of {self._limits.job_time:g} s")
            reply = worker.connection.recv()
        except (EOFError, OSError):
            self._replace(worker)
            raise BusyError("the worker that had this job died") from None
        self._idle.put(worker)
        if isinstance(reply, Exception):
            raise reply
        return bytes(reply)
