"""The rule of Lawry, Crosscombe and Harvey (2019): possibility distributions, fused by a Frank t-norm.

Fusion takes the t-norm option by option, and then raises all values until the largest is 1, so that
conflict becomes ignorance. Evidence of quality q is 1 on its option and 1 - q on the others.

For the usual θ a possibility p is kept as -w, with w = expm1(θ(1 - p)) / expm1(θ). The t-norm is
then a + b - ab, and raising takes one division: no logarithm is left. For other θ, w would overflow
or round to 1, and the state is p itself.
"""

import math
from functools import partial

import numpy as np
from numpy.typing import NDArray

from agents.rules.elementary import expm1
from agents.rules.frank import t_norm
from agents.rules.rule import Batch, Rule
from cis.compiled import Floats, callback, inlined

_THETA, _SPAN, _IS_WARPED = range(3)  # the parameters; the span is expm1(θ)
_WARPED_FROM, _WARPED_TO, _NEAR_ZERO = -20.0, 600.0, 1e-14


def possibility_rule(theta: float) -> Rule:
    theta = theta if abs(theta) > _NEAR_ZERO else _NEAR_ZERO  # the product, to the last digit that matters
    figures = {"possibility": possibility_of, "necessity": necessity_of}
    common = partial(Rule, "possibility", choose, observe, hear, adopt=raised, chances=pignistic_of, figures=figures)
    if not _WARPED_FROM <= theta <= _WARPED_TO:
        return common(parameters=plain_parameters(theta))
    span = math.expm1(theta)
    return common(parameters=(theta, span, 1.0), encode=partial(_encode, theta), decode=partial(_decode, theta))


def plain_parameters(theta: float) -> tuple[float, ...]:
    """Those under which the state is the possibility distribution itself."""
    return theta, 0.0, 0.0


def raised(values: Floats) -> Floats:
    shifted: Floats = 1 - (values.max(axis=-1, keepdims=True) - values)
    return shifted


def possibility_of(beliefs: Floats, chosen: NDArray[np.bool_]) -> Floats:
    highest: Floats = beliefs[..., chosen].max(axis=-1, initial=0.0)
    return highest


def necessity_of(beliefs: Floats, chosen: NDArray[np.bool_]) -> Floats:
    return 1 - possibility_of(beliefs, ~chosen)


def pignistic_of(beliefs: Floats) -> Floats:
    """Each step between two sorted values is shared equally among the options above it."""
    order = beliefs.argsort(axis=-1)
    steps = np.diff(np.take_along_axis(beliefs, order, -1), axis=-1, prepend=0.0)
    chances = np.empty_like(beliefs)
    np.put_along_axis(chances, order, (steps / np.arange(beliefs.shape[-1], 0, -1)).cumsum(axis=-1), -1)
    return chances


def _encode(theta: float, beliefs: Floats) -> Floats:
    return np.maximum(0 - np.expm1(theta * (1 - beliefs)) / math.expm1(theta), -1)


def _decode(theta: float, state: Floats) -> Floats:
    return np.clip(1 - np.log1p(-state * math.expm1(theta)) / theta, 0, 1)


@inlined
def _below_one(drops: Floats, parameters: Floats, states: Floats) -> None:
    """The states of the possibilities 1 - drop."""
    theta, scale = parameters[_THETA], -1 / parameters[_SPAN]
    if parameters[_IS_WARPED]:
        for agent in range(len(drops)):
            states[agent] = _larger(expm1(theta * drops[agent]) * scale, -1.0)
    else:
        for agent in range(len(drops)):
            states[agent] = 1 - drops[agent]


@inlined
def _larger(a: float, b: float) -> float:
    return a if a > b else b  # `max` would also look for NaN


@inlined
def _both(a: float, b: float, theta: float, is_warped: bool) -> float:
    return _larger(a + b + a * b, -1.0) if is_warped else t_norm(a, b, theta)


@inlined
def _fuse(state: Floats, batch: Batch, is_evidence: bool, is_warped: bool) -> None:
    """With what was heard, or else with the evidence. Each caller fixes both flags, so the loops have no branches."""
    (options, count), theta, span = state.shape, batch.parameters[_THETA], batch.parameters[_SPAN]
    others, highest, scale, top = batch.scratch[0], batch.scratch[1], batch.scratch[2], 0.0 if is_warped else 1.0
    if is_evidence:
        _below_one(batch.quality, batch.parameters, others)
    for agent in range(count):
        highest[agent] = -1.0
    for option in range(options):
        theirs = others if is_evidence else batch.heard[option]
        for agent in range(count):
            other = theirs[agent]
            fused = _both(
                state[option, agent], top if is_evidence and batch.option[agent] == option else other, theta, is_warped
            )
            state[option, agent], highest[agent] = fused, _larger(fused, highest[agent])

    for agent in range(count):
        scale[agent] = 1 / (1 - span * highest[agent])
    for option in range(options):
        for agent in range(count):
            state[option, agent] = top + (state[option, agent] - highest[agent]) * scale[agent]


@callback
def choose(state: Floats, batch: Batch) -> None:
    """A pignistic draw with no sorting: take a random level, and then any option above it."""
    (options, count), level, above, chosen = state.shape, batch.scratch[0], batch.scratch[1], batch.option
    _below_one(batch.luck[0], batch.parameters, level)
    for agent in range(count):
        above[agent] = 0.0
    for option in range(options):
        for agent in range(count):
            above[agent] += 1.0 if state[option, agent] >= level[agent] else 0.0
    for agent in range(count):
        above[agent] *= batch.luck[1, agent]
        chosen[agent] = 0
    for option in range(options - 1):
        for agent in range(count):
            left = above[agent] - (1.0 if state[option, agent] >= level[agent] else 0.0)
            above[agent] = left
            chosen[agent] += 1 if left >= 0 else 0


@callback
def observe(state: Floats, batch: Batch) -> None:
    if batch.parameters[_IS_WARPED]:
        _fuse(state, batch, True, True)
    else:
        _fuse(state, batch, True, False)


@callback
def hear(state: Floats, batch: Batch) -> None:
    if batch.parameters[_IS_WARPED]:
        _fuse(state, batch, False, True)
    else:
        _fuse(state, batch, False, False)
