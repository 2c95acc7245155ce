"""Two rules on probabilities.

`probability` is the paper's comparison: multiply and renormalise. `tempered` weighs evidence by
exp(q²), and takes a pair's product to the power 0.6, so that what both already share is not counted
twice over. A trace of the uniform belief keeps every option alive.
"""

import numpy as np
from numpy.typing import NDArray

from agents.rules.elementary import exp, log
from agents.rules.rule import Batch, Rule
from cis.compiled import Floats, callback, routine

_MOST_QUALITY = 1 - 1e-6  # a quality of 1 would rule the other options out for ever
_TEMPER, _TRACE, _TINY = 0.6, 1e-9, 1e-300


def probability_of(beliefs: Floats, chosen: NDArray[np.bool_]) -> Floats:
    total: Floats = beliefs[..., chosen].sum(axis=-1)
    return total


@routine
def _renormalise(state: Floats, batch: Batch, trace: float) -> None:
    """Total conflict gives the uniform belief."""
    options, count = state.shape
    scale, floor = batch.scratch[0], batch.scratch[1]
    for agent in range(count):
        scale[agent] = 0.0
    for option in range(options):
        for agent in range(count):
            scale[agent] += state[option, agent]
    for agent in range(count):
        is_alive = scale[agent] > _TINY
        floor[agent] = trace / options if is_alive else 1 / options
        scale[agent] = (1 - trace) / scale[agent] if is_alive else 0.0
    for option in range(options):
        for agent in range(count):
            value = state[option, agent] * scale[agent] + floor[agent]
            state[option, agent] = value if value > _TINY else 0.0  # smaller numbers slow many processors down


@routine
def _weigh(state: Floats, batch: Batch, odds: Floats) -> None:
    for option in range(len(state)):
        for agent in range(len(odds)):
            state[option, agent] *= odds[agent] if batch.option[agent] == option else 1.0
    _renormalise(state, batch, 0.0)


@callback
def choose(state: Floats, batch: Batch) -> None:
    left, chosen = batch.scratch[0], batch.option
    for agent in range(len(left)):
        left[agent], chosen[agent] = batch.luck[0, agent], 0
    for option in range(len(state) - 1):
        for agent in range(len(left)):
            left[agent] -= state[option, agent]
            chosen[agent] += 1 if left[agent] >= 0 else 0


@callback
def observe(state: Floats, batch: Batch) -> None:
    """Evidence is ((n - 1)q + 1) / n on its option, and (1 - q) / n on the others."""
    odds = batch.scratch[2]
    for agent in range(len(odds)):
        quality = min(batch.quality[agent], _MOST_QUALITY)
        odds[agent] = ((batch.options - 1) * quality + 1) / (1 - quality)
    _weigh(state, batch, odds)


@callback
def hear(state: Floats, batch: Batch) -> None:
    for option in range(len(state)):
        for agent in range(state.shape[1]):
            state[option, agent] *= batch.heard[option, agent]
    _renormalise(state, batch, 0.0)


@callback
def observe_tempered(state: Floats, batch: Batch) -> None:
    odds = batch.scratch[2]
    for agent in range(len(odds)):
        odds[agent] = exp(batch.quality[agent] * batch.quality[agent])
    _weigh(state, batch, odds)


@callback
def hear_tempered(state: Floats, batch: Batch) -> None:
    for option in range(len(state)):
        for agent in range(state.shape[1]):
            product = max(state[option, agent] * batch.heard[option, agent], _TINY)
            state[option, agent] = exp(_TEMPER * log(product))
    _renormalise(state, batch, _TRACE)


_FIGURES = {"probability": probability_of}
PROBABILITY = Rule("probability", choose, observe, hear, figures=_FIGURES)
TEMPERED = Rule("tempered", choose, observe_tempered, hear_tempered, figures=_FIGURES)
