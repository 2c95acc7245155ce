"""Taking a swarm through its steps. The timekeeper never sees a belief, only sums."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from agents.messages import Reply, Request
from agents.swarm.plan import Plan
from agents.swarm.setup import Setup
from agents.swarm.shard import UNIT, Advance, Begin, Shard, Summary, shard_name
from cis.compiled import Floats, Ints, thread_count, threads

_AGENTS_IN_CACHE, _AGENTS_ON_ACTORS = 10_000, 4_000_000  # how many, over all runs, to take through the steps together
_EVENTS_A_REQUEST = 2e9

Ask = Callable[[Request[Any]], Sequence[Any]]
Tick = Callable[[int], None]  # told of each run's steps as they are done


class Outcome(NamedTuple):
    """What came of some runs. The last axis of each array is the run."""

    figures: Floats  # [recorded step, figure]
    times: Floats  # steps to a quorum on any option, and on the best since the last change; NaN for never
    fingerprints: Ints

    @classmethod
    def joined(cls, parts: Sequence["Outcome"]) -> "Outcome":
        return cls._make(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True))


def split_runs(runs: range, parts: int) -> Iterator[range]:
    parts = min(parts, len(runs))
    return (runs[len(runs) * part // parts : len(runs) * (part + 1) // parts] for part in range(parts))


def run_here(plan: Plan, runs: range, tick: Tick) -> Outcome:
    """Runs are independent, so each thread takes a batch of them at a time."""
    cores = max(1, min(thread_count(), plan.memory // (2 * plan.bytes_per_run)))
    batches = math.ceil(len(runs) * plan.setup.agents * plan.rows / (5 * _AGENTS_IN_CACHE) / cores) * cores
    room, is_abandoned = threading.Semaphore(cores), threading.Event()

    def report(steps: int) -> None:
        if is_abandoned.is_set():
            raise KeyboardInterrupt
        tick(steps)

    def run_batch(batch: range) -> Outcome:
        with room:
            shard = Shard(plan)
            return _keep_time(plan, batch, lambda request: [shard.answer(request)], report)

    try:
        return Outcome.joined(list(threads().map(run_batch, split_runs(runs, batches))))
    finally:
        is_abandoned.set()


@dataclass(frozen=True)
class MakeRuns(Request[Outcome]):
    plan: Plan
    runs: range


class _Runner:
    def answer(self, request: Request[Reply]) -> Reply:
        assert isinstance(request, MakeRuns)
        return cast(Reply, run_here(request.plan, request.runs, lambda _: None))


@contextmanager
def runner(setup: Setup) -> Iterator[Callable[[Plan, Tick], Outcome]]:
    """It makes all the runs of a plan. On Ray they are shared out whole, some seconds' worth at a time."""
    if not setup.is_on_ray:
        yield lambda plan, tick: run_here(plan, range(plan.setup.runs), tick)
        return
    runners = {f"runner {number}": _Runner() for number in range(setup.actor_count)}
    with setup.open(runners, one_each=False) as runtime:

        def run(plan: Plan, tick: Tick) -> Outcome:
            work, parts = plan.work_per_step * plan.setup.steps * plan.setup.runs, list[Outcome]()
            for batch in split_runs(range(plan.setup.runs), 1 + int(work / _EVENTS_A_REQUEST / len(runners))):
                shares = zip(runners, split_runs(batch, len(runners)), strict=False)
                parts += runtime.ask({name: MakeRuns(plan, runs) for name, runs in shares}).values()
                tick(len(batch) * plan.setup.steps)
            return Outcome.joined(parts)

        yield run


def run_plan(plan: Plan, tick: Tick) -> Outcome:
    """Agents that are spread over actors trade beliefs at every step. Many small runs can do without that."""
    setup = plan.setup
    is_large = setup.runs < setup.actor_count or plan.work_per_step * setup.steps > _EVENTS_A_REQUEST
    if setup.is_on_ray and (setup.actors or is_large):
        return _run_on_shards(plan, tick)
    with runner(setup) as run:
        return run(plan, tick)


def _run_on_shards(plan: Plan, tick: Tick) -> Outcome:
    """The agents are shared out, and every actor holds its share in each run of a batch."""
    setup = plan.setup
    count = min(setup.actor_count, setup.agents)
    shards = {shard_name(number): Shard(plan, number, count) for number in range(count)}
    with setup.open(shards, one_each=True) as runtime:

        def ask(request: Request[Any]) -> list[Any]:
            return list(runtime.ask(dict.fromkeys(shards, request)).values())

        batches = math.ceil(setup.runs * setup.agents * plan.rows / (5 * _AGENTS_ON_ACTORS))
        phases = (partial(_keep_time, plan, runs, ask, tick) for runs in split_runs(range(setup.runs), batches))
        return Outcome.joined(list(map(runtime.together, phases)))


def _keep_time(plan: Plan, runs: range, ask: Ask, tick: Tick) -> Outcome:
    quorum, recorded = math.ceil(plan.setup.quorum * plan.sound - 1e-9), set(plan.recorded_steps)
    figures, times, done = [], np.full((2, len(runs)), np.nan), 0
    ask(Begin(runs))
    for stop in plan.stops(len(runs)):
        total = Summary._make(
            sum(parts[1:], parts[0]) for parts in zip(*ask(Advance(stop, stop in recorded)), strict=True)
        )
        if stop in recorded:
            figures.append(total.figures / (plan.sound * UNIT))
        if stop > done:
            has_quorum = total.backing[:, :-1] >= quorum
            _note_first(times[0], has_quorum, done)
            if done >= plan.last_change:
                _note_first(times[1], has_quorum[:, plan.best_in(stop)], done - plan.last_change)
        tick((stop - done) * len(runs))
        done = stop
    return Outcome(np.array(figures), times, total.fingerprint)


def _note_first(times: Floats, has_quorum: NDArray[np.bool_], offset: int) -> None:
    is_reached = np.logical_or.reduce(has_quorum, axis=1)
    fresh = np.isnan(times) & is_reached.any(axis=0)
    times[fresh] = offset + 1 + is_reached.argmax(axis=0)[fresh]
