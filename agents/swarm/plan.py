"""A simulation checked and worked out in full, before any of it runs."""

import hashlib
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray

from agents.rules import find_rule
from agents.swarm.engine import BABBLER, SILENT, ZEALOT
from agents.swarm.setup import Setup
from agents.swarm.topology import is_family, make_network
from agents.venue import VENUE_SETTINGS
from cis.compiled import Flags, Floats
from cis.errors import InputError

_EVENTS_BETWEEN_STOPS = 30_000_000  # so that progress shows, and Ctrl-C is heard
_BYTES_PER_AGENT, _BYTES_PER_FIGURE = 64, 100  # beside the states
_ORIGIN_OF_KEYS, _ORIGIN_OF_FAULTS, _ORIGIN_OF_BELIEFS, _ORIGIN_OF_BABBLE = range(4)


@contextmanager
def _about(flag: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{flag}: {error}") from None


class Plan:
    def __init__(self, given: dict[str, Any]) -> None:
        setup = Setup.read(given)
        self.rule = find_rule(setup.rule, setup.theta)
        self.rows = setup.options + self.rule.memory
        self._check_memory(setup)
        with _about("--topology"):
            self.network = make_network(setup.topology, setup.agents, setup.seed)
            if not is_family(setup.topology):
                if given.get("agents") is not None and setup.agents != len(self.network.first) - 1:
                    raise InputError(
                        f"the network has {len(self.network.first) - 1:,} nodes, but --agents is {setup.agents:,}"
                    )
                setup = replace(setup, agents=len(self.network.first) - 1)
                self._check_memory(setup)
        self.setup = setup
        if 2 * setup.pairs > setup.agents:
            raise InputError(f"--pairs: {setup.agents:,} agents make at most {setup.agents // 2:,} pairs in a step")

        usual = tuple((option + 1) / (setup.options + 1) for option in range(setup.options))
        self._qualities = {0: setup.qualities or usual, **dict(setup.change)}
        for step, qualities in self._qualities.items():
            flag = "--change" if step else "--qualities"
            if len(qualities) != setup.options:
                raise InputError(f"{flag}: there are {len(qualities)} qualities for {setup.options} options")
            if step >= max(setup.steps, 1):
                raise InputError(f"--change: step {step:,} is not before the last, {setup.steps:,}")
        self.last_change = max(self._qualities)

        shares = {ZEALOT: setup.zealots, BABBLER: setup.babblers, SILENT: setup.silent}
        self._faulty = {kind: round(share * setup.agents) for kind, share in shares.items()}
        self.sound = setup.agents - sum(self._faulty.values())
        if self.sound < 1:
            raise InputError("--zealots, --babblers and --silent leave no sound agent")
        if (setup.zealot_option or 0) >= setup.options:
            raise InputError(f"--zealot-option: the options are 0 to {setup.options - 1}")
        with _about("--beliefs"):
            self._beliefs = self._check_beliefs()

    @property
    def figure_names(self) -> list[str]:
        return ["error", *self.rule.figures]

    @property
    def recorded_steps(self) -> list[int]:
        return [*(range(0, self.setup.steps, self.setup.every) if self.setup.every else ()), self.setup.steps]

    @property
    def work_per_step(self) -> float:
        """Of one run, in events times options."""
        return self.setup.options * (1 + self.setup.pairs + self.setup.agents * (self.setup.evidence_rate + 0.01))

    def stops(self, runs: int) -> list[int]:
        """The steps after which the timekeeper hears from the agents."""
        setup, work = self.setup, runs * self.work_per_step
        stride = max(1, min(int(5 * _EVENTS_BETWEEN_STOPS / work), 1_000_000 // (runs * setup.options)))
        return sorted({*range(stride, setup.steps, stride), *self.recorded_steps, *(self._qualities.keys() - {0})})

    def qualities_in(self, step: int) -> Floats:
        return np.array(self._qualities[max((since for since in self._qualities if since < step), default=0)])

    def best_in(self, step: int) -> NDArray[np.bool_]:
        qualities = self.qualities_in(step)
        is_best: NDArray[np.bool_] = qualities == qualities.max()
        return is_best

    def keys(self, runs: range) -> NDArray[np.int64]:
        """Neighbouring numbers will do, since each is hashed before use."""
        return self._random(_ORIGIN_OF_KEYS).integers(1 << 62) + np.arange(runs.start, runs.stop)

    def kinds(self, runs: range) -> Flags:
        """Which agents are faulty in each run; empty if none is."""
        if self.sound == self.setup.agents:
            return np.zeros((0, 0), np.uint8)
        faults = np.repeat(list(self._faulty), list(self._faulty.values()))
        kinds = np.zeros((len(runs), self.setup.agents), np.uint8)
        for row, run in zip(kinds, runs, strict=True):
            row[self._random(_ORIGIN_OF_FAULTS, run).choice(len(row), len(faults), replace=False)] = faults
        return kinds

    def first_states(self, runs: range, agents: range, kinds: Flags) -> Floats:
        """[run, agent, row]"""
        setup, mine = self.setup, slice(agents.start, agents.stop)
        state = np.empty((len(runs), len(agents), self.rows))
        if self._beliefs is not None:
            state[:] = self.rule.to_state(self._beliefs if len(self._beliefs) == 1 else self._beliefs[mine])
        for row, run in zip(state, runs if self._beliefs is None else (), strict=False):
            random = self._random(_ORIGIN_OF_BELIEFS, run)
            random.bit_generator.advance(agents.start * setup.options)  # type: ignore[attr-defined]
            row[:] = self.rule.to_state(self.rule.adopt(random.random((len(agents), setup.options))))
        if self._faulty[ZEALOT]:
            second_best = int(self.qualities_in(0).argsort(kind="stable")[-2])
            sure = np.arange(setup.options) == (second_best if setup.zealot_option is None else setup.zealot_option)
            state[kinds[:, mine] == ZEALOT] = self.rule.to_state(sure[None].astype(float))
        return state

    def babble(self) -> Floats:
        count = min(4096, 1 + 4_000_000 // self.rows) if self._faulty[BABBLER] else 0
        return self.rule.to_state(self.rule.adopt(self._random(_ORIGIN_OF_BABBLE).random((count, self.setup.options))))

    def describe(self) -> dict[str, Any]:
        """The settings that decide the result, as JSON. A user's arrays and graphs are given by a hash."""
        setup = self.setup
        described = {f.name: getattr(setup, f.name) for f in fields(setup) if f.name not in (*VENUE_SETTINGS, "actors")}
        beliefs = setup.beliefs
        if isinstance(beliefs, np.ndarray):
            beliefs = beliefs.tolist() if beliefs.ndim == 1 else _hash_of(beliefs)
        return described | {
            "theta": setup.theta if math.isfinite(setup.theta) else str(setup.theta),
            "rule": self.rule.name,
            "qualities": setup.qualities and list(setup.qualities),
            "change": {str(step): list(qualities) for step, qualities in setup.change} or None,
            "beliefs": beliefs,
            "topology": setup.topology.lower() if is_family(setup.topology) else _hash_of(*self.network),
        }

    def _random(self, purpose: int, run: int = 0) -> np.random.Generator:
        return np.random.default_rng([purpose, run, self.setup.seed])

    def _check_beliefs(self) -> Floats | None:
        """One belief for all, or one each; None for random ones."""
        setup = self.setup
        if setup.beliefs is None:
            return self.rule.adopt(np.full((1, setup.options), self.rule.ignorance))
        if isinstance(setup.beliefs, str):
            return None
        if setup.beliefs.shape not in ((setup.options,), (setup.agents, setup.options)):
            raise InputError(
                f"expected {setup.options} values, for all agents or for each, but the shape is {setup.beliefs.shape}"
            )
        return self.rule.check(np.atleast_2d(setup.beliefs))

    def _check_memory(self, setup: Setup) -> None:
        self.bytes_per_run = setup.agents * (8 * self.rows + _BYTES_PER_AGENT) + 16 * setup.pairs * (self.rows + 1)
        records = 1 + setup.steps // setup.every if setup.every else 1
        needed = self.bytes_per_run + records * (32 * setup.runs + 2_000) + 3 * _BYTES_PER_FIGURE * setup.runs
        self.memory = psutil.virtual_memory().available
        if needed > self.memory:
            raise InputError(
                f"this needs {needed / 2**30:,.1f} GiB of memory, and {self.memory / 2**30:,.1f} GiB is free"
            )


def _hash_of(*arrays: NDArray[Any]) -> str:
    return "sha256:" + hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]
