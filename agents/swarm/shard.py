"""A range of a swarm's agents, as a party that a runtime can host. It trades beliefs with its peers directly."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
from numba import typeof, types

from agents.messages import Connect, Reply, Request
from agents.rules.rule import SCRATCH_ROWS, STEP, compiled_step
from agents.swarm import engine
from agents.swarm.chance import normal_quantiles
from agents.swarm.plan import Plan
from cis.bitsets import pack
from cis.compiled import Floats, Indices, Ints
from cis.errors import InputError

UNIT = 1 << 32  # figures add up as whole numbers of these, so that the order of the terms cannot matter
_BATCH_VALUES = 1_280
_MEASURED_AT_ONCE = 200_000  # values


class Summary(NamedTuple):
    """Sums over a shard's sound agents, for each run. Those of several shards add up."""

    backing: Indices  # [step, option or none, run]
    figures: Ints  # [figure, run], in UNITs; empty unless the step is recorded
    fingerprint: Ints  # empty before the end


@dataclass(frozen=True)
class Begin(Request[None]):
    runs: range


@dataclass(frozen=True)
class Advance(Request[Summary]):
    step: int
    is_recorded: bool


@dataclass(frozen=True)
class Deliver(Request[None]):
    """From a peer: the states that its agents send to this shard's in one step, in the order of the mail."""

    step: int
    sender: int
    states: Floats


def shard_name(number: int) -> str:
    return f"shard {number}"


class Shard:
    """Shard `number` of `count` that share the agents evenly."""

    def __init__(self, plan: Plan, number: int = 0, count: int = 1) -> None:
        self._plan, self._number, self._count = plan, number, count
        self._agents = range(*(-(-plan.setup.agents * place // count) for place in (number, number + 1)))

    def answer(self, request: Request[Reply]) -> Reply:
        reply: Any = None
        match request:
            case Connect():
                self._peers = request
                self._inbox: dict[tuple[int, int], Floats] = {}
                self._arrival = threading.Condition()
            case Begin():
                self._begin(request.runs)
            case Advance():
                reply = self._advance(request.step, request.is_recorded)
            case Deliver():
                with self._arrival:
                    self._inbox[request.step, request.sender] = request.states
                    self._arrival.notify()
        return cast(Reply, reply)

    def _begin(self, runs: range) -> None:
        plan, setup, agents = self._plan, self._plan.setup, self._agents
        kinds = plan.kinds(runs)
        mine = kinds[:, agents.start : agents.stop] if len(kinds) else np.zeros((len(runs), len(agents)), np.uint8)
        state = plan.first_states(runs, agents, kinds).reshape(-1, plan.rows)
        is_networked = len(plan.network.first) > 0
        self._step, self._is_sound = 0, mine == engine.SOUND
        self._crowd = engine.Crowd(
            first=agents.start,
            size=len(agents),
            keys=plan.keys(runs),
            state=state,
            favourite=np.full(len(state), setup.options, np.int32),
            backing=np.zeros((setup.options + 1, len(runs)), np.int32),
            kind=kinds,
            deck=np.tile(np.arange(setup.agents, dtype=np.int32), (len(runs), 1)),
            met_at=np.zeros((len(runs), setup.agents * is_networked), np.int32),
        )
        engine.count_backing(self._crowd)
        slots = len(runs), 2 * setup.pairs
        self._mail = engine.Mail(
            np.zeros(slots, np.int32), np.zeros(slots, np.int32), np.zeros((slots[0] * slots[1], plan.rows))
        )
        able = pack(np.pad(mine < engine.ZEALOT, ((0, 0), (agents.start % 64, 0)))).ravel()
        place, bits, slot = np.zeros((3, len(state) + engine.LANES), np.int64)
        width = engine.LANES * max(1, _BATCH_VALUES // plan.rows // engine.LANES)
        bench, options = _aligned(width * (2 * plan.rows + 3 + SCRATCH_ROWS)), _aligned(width).view(np.int64)
        self._errands = engine.Errands(place, bits, slot, (able, able.copy(), able.copy(), able.copy()), bench, options)
        self._world = engine.World(
            setup.agents,
            setup.pairs,
            setup.evidence_rate,
            setup.noise,
            setup.message_loss,
            setup.silent_from,
            plan.qualities_in(0),
            normal_quantiles(),
            np.array(plan.rule.parameters, float),
            plan.babble(),
            # Ray hands over arrays that cannot be written, which Numba would compile for afresh.
            np.array(plan.network.first),
            np.array(plan.network.neighbours),
        )

    def _advance(self, until: int, is_recorded: bool) -> Summary:
        self._world.qualities[:] = self._plan.qualities_in(until)
        steps = range(self._step + 1, until + 1)
        history = np.empty((len(steps), *self._crowd.backing.shape), np.int32)
        half, done = 2 * steps.start, 0
        for step in steps if self._count > 1 and self._plan.setup.pairs else ():
            self._run(half, 2 * step + 1, history[max(done - 1, 0) :])
            self._trade(step)
            half, done = 2 * step + 1, done + 1
        self._run(half, 2 * steps.stop, history[max(done - 1, 0) :])
        self._step = until

        nothing = np.zeros(0, np.int64)
        figures = self._measure() if is_recorded else nothing
        return Summary(
            history, figures, engine.fingerprint(self._crowd) if until == self._plan.setup.steps else nothing
        )

    def _run(self, first_half: int, end_half: int, history: Indices) -> None:
        rule = self._plan.rule
        arguments = self._world, self._crowd, self._mail, self._errands, (first_half, end_half), history
        _advance_kernel(arguments)(*arguments, *map(compiled_step, (rule.choose, rule.observe, rule.hear)))

    def _trade(self, step: int) -> None:
        """Every shard draws the same pairs, so each knows what to send and what to wait for."""
        letters = self._mail.state
        (outgoing, out_ends), (incoming, in_ends) = engine.sort_mail(
            self._mail, self._plan.setup.agents, self._number, self._count
        )
        for peer in np.flatnonzero(np.diff(out_ends)).tolist():
            self._peers.post(
                shard_name(peer),
                Deliver(step, self._number, letters.take(outgoing[out_ends[peer] : out_ends[peer + 1]], 0)),
            )
        self._peers.flush()
        for peer in np.flatnonzero(np.diff(in_ends)).tolist():
            with self._arrival:
                while (step, peer) not in self._inbox:
                    self._arrival.wait()
                states = self._inbox.pop((step, peer))
            whole_rows = f"V{8 * self._plan.rows}"
            letters.view(whole_rows)[:, 0].put(incoming[in_ends[peer] : in_ends[peer + 1]], states.view(whole_rows))

    def _measure(self) -> Ints:
        rule, state, best = self._plan.rule, self._crowd.state, self._plan.best_in(self._step)
        units, chunk = (
            np.empty((len(self._plan.figure_names), len(state)), np.int64),
            1 + _MEASURED_AT_ONCE // self._plan.rows,
        )
        for begin in range(0, len(state), chunk):
            beliefs = rule.to_beliefs(state[begin : begin + chunk])
            figures = np.stack(
                [
                    rule.chances(beliefs)[:, ~best].sum(axis=1),
                    *(figure(beliefs, best) for figure in rule.figures.values()),
                ]
            )
            if not (np.isfinite(figures).all() and np.isfinite(beliefs).all()):
                raise InputError(f"by step {self._step:,}, the {rule.name} rule has made a belief that is not a number")
            units[:, begin : begin + chunk] = np.rint(figures * UNIT)
        sums: Ints = units.reshape(len(units), *self._is_sound.shape).sum(axis=2, where=self._is_sound)
        return sums


def _aligned(count: int) -> Floats:
    """Zeros that begin a cache line, so that no vector straddles two."""
    zeros = np.zeros(count + 8)
    return zeros[-zeros.ctypes.data % 64 // 8 :][:count]


_compiling = threading.Lock()
_compiled: list[Callable[..., None]] = []


def _advance_kernel(arguments: tuple[Any, ...]) -> Callable[..., None]:
    """`engine.advance` for steps as pointers. Left to infer the types, Numba would compile it again for each rule."""
    with _compiling:
        if not _compiled:
            dispatcher: Any = engine.advance
            _compiled.append(dispatcher.compile((*map(typeof, arguments), *[types.FunctionType(STEP)] * 3)))
    return _compiled[0]
