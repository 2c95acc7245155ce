"""One agent's side of a best-of-n choice, for use inside a robot or a simulator of one's own."""

import math

import numpy as np
from numpy.typing import ArrayLike

from agents.beliefs import fractions
from agents.rules import find_rule
from agents.rules.rule import Rule, Step, blank_batch, compiled_step
from agents.settings import number, whole
from cis.compiled import Floats
from cis.errors import InputError


class Believer:
    """It starts ignorant unless given a belief. Options are numbered from 0."""

    def __init__(
        self,
        options: int,
        rule: str | Rule = "possibility",
        *,
        theta: float = 20.0,
        belief: ArrayLike | None = None,
        seed: int | None = None,
    ) -> None:
        self.options: int = whole(2)(options)
        self.rule = find_rule(rule, number(-math.inf)(theta))
        start = self.rule.adopt(np.full(self.options, self.rule.ignorance)) if belief is None else belief
        self._state = self._to_state(start)
        self._batch = blank_batch(self.options, self.rule.parameters, len(self._state), 1)
        self._random = np.random.default_rng(seed)

    @property
    def belief(self) -> Floats:
        """A copy, which is also the message to send."""
        belief: Floats = self.rule.to_beliefs(self._state.T)[0].copy()
        return belief

    @property
    def chances(self) -> Floats:
        """The chance that `choose` gives each option."""
        chances: Floats = self.rule.chances(self.belief[None])[0]
        return chances

    def choose(self) -> int:
        """The option to look at next."""
        self._take(self.rule.choose)
        return int(self._batch.option[0])

    def observe(self, option: int, quality: float) -> None:
        self._batch.option[0] = whole(0, self.options - 1)(option)
        self._batch.quality[0] = number(0, 1)(quality)
        self._take(self.rule.observe)

    def hear(self, belief: ArrayLike) -> None:
        """Take in another agent's belief. For a meeting, each hears what the other believed before it."""
        self._batch.heard[:] = self._to_state(belief)
        self._take(self.rule.hear)

    def _take(self, step: Step) -> None:
        self._random.random(out=self._batch.luck)
        compiled_step(step)(self._state, self._batch)

    def _to_state(self, belief: ArrayLike) -> Floats:
        values = fractions(belief)
        if values.shape != (self.options,):
            raise InputError(f"expected a belief of {self.options} values, but its shape is {values.shape}")
        return self.rule.to_state(self.rule.check(values[None])).T.copy()
