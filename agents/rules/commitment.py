"""The rules that swarm research compares with, in which an agent backs one option or none.

The backed option's value is the quality last measured of it, and all others are 0. In a meeting an
agent is heard with that quality as its chance; one that has not measured its option yet keeps quiet.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from agents.rules.probability import probability_of
from agents.rules.rule import Batch, Rule, normalised
from cis.compiled import Floats, callback, routine

_OWN, _HEARD = range(2)  # rows of scratch
_NONE = -1.0
_UNMEASURED = 1e-12


def _commit_to_best(values: Floats) -> Floats:
    return np.where(np.arange(values.shape[-1]) == values.argmax(axis=-1, keepdims=True), values, 0.0)


@routine
def _read_opinions(state: Floats, batch: Batch) -> None:
    """Note in the scratch rows what each agent backs, and what it hears."""
    own, heard = batch.scratch[_OWN], batch.scratch[_HEARD]
    for agent in range(len(own)):
        own[agent] = heard[agent] = _NONE
    for option in range(batch.options):
        for agent in range(len(own)):
            own[agent] = option if state[option, agent] > 0 else own[agent]
            heard[agent] = option if batch.heard[option, agent] > batch.luck[0, agent] else heard[agent]


@routine
def _back(state: Floats, options: int, backed: Floats) -> None:
    """An agent keeps its measurement only if it keeps its option."""
    for option in range(options):
        for agent in range(len(backed)):
            state[option, agent] = max(state[option, agent], _UNMEASURED) if backed[agent] == option else 0.0


@callback
def choose(state: Floats, batch: Batch) -> None:
    _read_opinions(state, batch)
    own = batch.scratch[_OWN]
    for agent in range(len(own)):
        batch.option[agent] = int(batch.luck[0, agent] * batch.options if own[agent] == _NONE else own[agent])


@callback
def observe(state: Floats, batch: Batch) -> None:
    """A new measurement replaces the last. An uncommitted agent backs a find with its quality as the chance."""
    _read_opinions(state, batch)
    own = batch.scratch[_OWN]
    for option in range(batch.options):
        for agent in range(len(own)):
            is_taken = (own[agent] == _NONE) & (batch.luck[1, agent] < batch.quality[agent])
            is_own = (batch.option[agent] == option) & ((own[agent] == option) | is_taken)
            state[option, agent] = max(batch.quality[agent], _UNMEASURED) if is_own else state[option, agent]


@callback
def copy(state: Floats, batch: Batch) -> None:
    _read_opinions(state, batch)
    own, heard = batch.scratch[_OWN], batch.scratch[_HEARD]
    for agent in range(len(own)):
        own[agent] = own[agent] if heard[agent] == _NONE else heard[agent]
    _back(state, batch.options, own)


@callback
def follow_majority(state: Floats, batch: Batch) -> None:
    """The majority of itself and the next two that it hears. The last row remembers the first of them, plus 1."""
    _read_opinions(state, batch)
    own, heard, remembered = batch.scratch[_OWN], batch.scratch[_HEARD], state[batch.options]
    for agent in range(len(own)):
        if heard[agent] != _NONE:
            if own[agent] == _NONE or remembered[agent] == heard[agent] + 1:
                own[agent] = heard[agent]
            remembered[agent] = 0 if remembered[agent] else heard[agent] + 1
    _back(state, batch.options, own)


@callback
def inhibit(state: Floats, batch: Batch) -> None:
    _read_opinions(state, batch)
    own, heard = batch.scratch[_OWN], batch.scratch[_HEARD]
    for agent in range(len(own)):
        if heard[agent] != _NONE and heard[agent] != own[agent]:
            own[agent] = heard[agent] if own[agent] == _NONE else _NONE
    _back(state, batch.options, own)


def _chance_of(beliefs: Floats, chosen: NDArray[np.bool_]) -> Floats:
    return probability_of(normalised(beliefs), chosen)


_rule = partial(
    Rule, choose=choose, observe=observe, ignorance=0.0, adopt=_commit_to_best, figures={"probability": _chance_of}
)
VOTER = _rule("voter", hear=copy)
MAJORITY = _rule("majority", hear=follow_majority, memory=1)
CROSS_INHIBITION = _rule("cross-inhibition", hear=inhibit)
