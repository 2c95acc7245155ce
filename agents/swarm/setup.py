"""The settings of a simulation, as a user gives them."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from agents.rules import NAMES
from agents.settings import assignments, number, read_settings, setting, whole
from agents.venue import Venue
from cis.errors import InputError

MOST_ACTORS = 1_000


def _values(given: Any) -> Any:
    from agents.beliefs import fractions

    return fractions(given.replace(",", " ").split() if isinstance(given, str) else given)


def _qualities(given: Any) -> tuple[float, ...]:
    values = _values(given)
    if values.ndim != 1 or len(values) < 2:
        raise InputError("expected a quality for each of two or more options")
    return tuple(values.tolist())


def _changes(given: Any) -> tuple[tuple[int, tuple[float, ...]], ...]:
    return tuple(sorted((whole(1)(step), qualities) for step, qualities in assignments(_qualities)(given)))


def _rule(given: Any) -> Any:
    from agents.rules import find_rule

    return find_rule(given, 0.0).name if isinstance(given, str) else find_rule(given, 0.0)


def _beliefs(given: Any) -> Any:
    return given if isinstance(given, str) and given == "random" else _values(given)


@dataclass(frozen=True)
class Setup(Venue):
    agents: int = setting(100, whole(1, 1 << 30), "how many agents", "K")
    options: int = setting(5, whole(2, 1 << 20), "how many options; option i of n has quality i / (n + 1)", "N")
    evidence_rate: float = setting(0.05, number(0, 1), "each agent's chance of observing in a step", "RHO")
    noise: float = setting(0.0, number(0, 1e6), "the standard deviation of a measurement", "SIGMA")
    theta: float = setting(
        20.0, number(-math.inf), "Frank's parameter, for the possibility rule; inf and -inf work", "THETA"
    )
    steps: int = setting(1500, whole(0, 1 << 30), "how many steps", "T")
    runs: int = setting(100, whole(1, 10_000_000), "how many independent runs", "R")
    pairs: int = setting(1, whole(0), "pairs that meet in each step; 0 is evidence only", "P")
    rule: Any = setting("possibility", _rule, ", ".join(NAMES), "RULE")
    qualities: tuple[float, ...] | None = setting(None, _qualities, "the options' qualities", "Q,Q,...")
    change: tuple[tuple[int, tuple[float, ...]], ...] = setting(
        (), _changes, "new qualities after a step", "STEP=Q,Q,...", True
    )
    beliefs: Any = setting(None, _beliefs, "everyone's first belief, or random; ignorance otherwise", "B,B,...")
    topology: Any = setting(
        "complete",
        lambda given: given,
        "who can meet: a family like small-world:4:0.1, or a file of edges",
        "NAME|FILE",
    )
    message_loss: float = setting(0.0, number(0, 1), "the chance that a message is lost", "P")
    zealots: float = setting(0.0, number(0, 1), "the share of agents that are sure of a wrong option", "SHARE")
    zealot_option: int | None = setting(None, whole(0), "their option, from 0; the second best otherwise", "I")
    babblers: float = setting(0.0, number(0, 1), "the share that send random beliefs", "SHARE")
    silent: float = setting(0.0, number(0, 1), "the share that fall silent", "SHARE")
    silent_from: int = setting(0, whole(0), "the step at which they do", "T")
    quorum: float = setting(0.9, number(0.5, 1), "the share of sound agents that makes a consensus", "SHARE")
    every: int = setting(0, whole(0), "record the figures at this interval; 0 is at the end only", "T")
    seed: int = setting(0, whole(0), "the seed of all randomness", "N")
    actors: int | None = setting(None, whole(1, MOST_ACTORS), "how many actors on Ray; one a core otherwise", "A")

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        """The number of options follows the qualities, unless it is given too."""
        setup = read_settings(cls, given)
        if setup.qualities is not None and given.get("options") is None:
            return replace(setup, options=len(setup.qualities))
        return setup

    @property
    def actor_count(self) -> int:
        return self.actors or os.cpu_count() or 1
