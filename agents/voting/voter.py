"""Fusing beliefs about the candidates, in many *heats* at once.

Heat 0 is on the voter's evidence as it is, and each other heat on a resample of it. The first says which
candidate is best. The others say whether that could be chance.

A voter's first belief is faint, and in proportion to its evidence. While beliefs are faint both rules add
them up, and every meeting magnifies the sum. So the swarm comes to favour what is best on all the evidence,
however small the lead, and not what the loudest or the most voters put first.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from agents.messages import Request
from agents.rules import find_rule
from agents.rules.rule import blank_batch, compiled_step
from agents.sources.document import Document
from cis.compiled import Floats
from cis.sources import Habit

HEATS = 64
_MOST_ITEMS = 500  # beyond this, rows are resampled in blocks
_SCALE = 1e5  # nats


@dataclass(frozen=True)
class Consider(Request[None]):
    """Weigh these candidates on your own evidence, and believe nothing else."""

    candidates: Sequence[Document]
    common_names: Mapping[str, str] = field(default_factory=dict)
    habit: Habit | None = None
    weight: float = 1.0
    handicaps: Sequence[float] = (0.0,)  # nats against each candidate, or against all
    rule: str = "tempered"
    seed: tuple[int, int] = (0, 0)


@dataclass(frozen=True)
class Turn(Request[Floats | None]):
    """Take in what you were told in the last step, and tell this partner your belief."""

    step: int
    partner: str | None
    wants_beliefs: bool  # [heat, candidate]


@dataclass(frozen=True)
class Tell(Request[None]):
    step: int
    state: Floats


class Voter:
    """`evidence` is [claim or row, candidate], in nats."""

    def __init__(self, evidence: Floats, terms: Consider, post: Callable[[str, Request[None]], None]) -> None:
        self._rule, self._post, self._random = find_rule(terms.rule, 20.0), post, np.random.default_rng(terms.seed)
        totals = terms.weight * self._resample(evidence) - terms.handicaps
        qualities = 1 / (1 + (totals.max(axis=1, keepdims=True) - totals) / _SCALE)
        self._state = self._rule.to_state(self._rule.adopt(qualities)).T.copy()
        self._batch = blank_batch(len(self._state), self._rule.parameters, len(self._state), HEATS)
        self._inbox: dict[int, Floats] = {}

    def answer(self, request: Turn | Tell) -> Any:
        if isinstance(request, Tell):
            self._inbox[request.step] = request.state
            return None
        if (heard := self._inbox.pop(request.step - 1, None)) is not None:
            self._batch.heard[:] = heard
            compiled_step(self._rule.hear)(self._state, self._batch)
        if request.partner:
            self._post(request.partner, Tell(request.step, self._state.copy()))
        return self._rule.to_beliefs(self._state.T).copy() if request.wants_beliefs else None

    def _resample(self, evidence: Floats) -> Floats:
        """[heat, candidate]. The Bayesian bootstrap never drops a claim altogether."""
        evidence = evidence - evidence.max(axis=1, keepdims=True, initial=-np.inf)
        blocks = np.zeros((min(len(evidence), _MOST_ITEMS), evidence.shape[1]))
        ranked = evidence[np.lexsort(evidence.T)]  # so that the order of the rows has no say
        np.add.at(blocks, self._random.permutation(len(ranked)) % _MOST_ITEMS, ranked)
        weights = self._random.exponential(size=(HEATS, len(blocks)))
        weights[0] = 1
        totals: Floats = (weights[:, :, None] * blocks).sum(axis=1)
        return totals
