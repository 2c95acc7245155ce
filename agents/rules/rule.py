"""What a rule is: three steps that change beliefs, and three views of a belief.

The steps are compiled, and work on a batch of agents at once: `state[row, agent]`, with a row for
each option. Looping over agents innermost lets the compiler treat eight of them with one instruction.
A rule may keep its beliefs in any form, so long as a higher value means a more favoured option.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba import njit, typeof, types
from numba.core.errors import NumbaError
from numpy.typing import NDArray

from cis.compiled import Floats, Ints
from cis.errors import InputError

SCRATCH_ROWS = 3


class Batch(NamedTuple):
    """All that a step may use besides the state. Each array has an entry, or a column, for each agent."""

    options: int
    parameters: Floats  # the rule's own
    luck: Floats  # two rows of uniform numbers in (0, 1)
    option: Ints  # `choose` writes it, and `observe` reads it
    quality: Floats  # what was measured of that option
    heard: Floats  # for `hear`: the speaker's state
    scratch: Floats  # SCRATCH_ROWS rows to work in


Step: TypeAlias = Callable[[Floats, Batch], None]
Figures: TypeAlias = Callable[[Floats, NDArray[np.bool_]], Floats]


def _same(beliefs: Floats) -> Floats:
    return beliefs


def normalised(weights: Floats) -> Floats:
    """Each row scaled to sum to 1. A row of zeros becomes uniform."""
    total = weights.sum(axis=-1, keepdims=True)
    shares = np.full(weights.shape, 1 / weights.shape[-1])
    np.divide(weights, total, out=shares, where=total > 0)
    return shares


@dataclass(frozen=True)
class Rule:
    """Beliefs outside the steps are arrays [agent, option] with values from 0 to 1."""

    name: str
    choose: Step  # pick an option to look at
    observe: Step  # take in its measured quality
    hear: Step  # take in another agent's state
    ignorance: float = 1.0  # each option's value in the first belief, before `adopt`
    parameters: tuple[float, ...] = ()
    memory: int = 0  # rows of state after the options; they start at 0
    adopt: Callable[[Floats], Floats] = normalised  # makes any values into a valid belief
    encode: Callable[[Floats], Floats] = _same  # from a belief to the options' rows of the state
    decode: Callable[[Floats], Floats] = _same
    chances: Callable[[Floats], Floats] = normalised  # from a belief to the chance of picking each option
    figures: Mapping[str, Figures] = field(default_factory=dict)  # from beliefs and the best options, a number each

    def to_state(self, beliefs: Floats) -> Floats:
        return np.hstack([self.encode(beliefs), np.zeros((len(beliefs), self.memory))])

    def to_beliefs(self, state: Floats) -> Floats:
        return self.decode(np.ascontiguousarray(state[:, : state.shape[1] - self.memory]))

    def check(self, beliefs: Floats) -> Floats:
        """The beliefs, rid of rounding, if they are valid under this rule."""
        adopted = self.adopt(beliefs)
        if (wrong := np.abs(adopted - beliefs).max(axis=-1) > 1e-6).any():
            shown = [np.round(each[wrong][0], 6).tolist() for each in (beliefs, adopted)]
            raise InputError(f"{shown[0]} is no belief under the {self.name} rule; the nearest is {shown[1]}")
        return adopted


def blank_batch(options: int, parameters: tuple[float, ...], rows: int, count: int) -> Batch:
    luck, heard, scratch = (np.zeros((height, count)) for height in (2, rows, SCRATCH_ROWS))
    return Batch(options, np.array(parameters, float), luck, np.zeros(count, np.int64), np.zeros(count), heard, scratch)


STEP = types.void(types.float64[:, ::1], typeof(blank_batch(1, (), 1, 1)))


@cache
def compiled_step(step: Any) -> Any:
    """The step, ready to be called through a pointer. A plain function is compiled with its indices checked."""
    dispatcher = step if hasattr(step, "py_func") else njit(step, nogil=True, boundscheck=True, error_model="numpy")
    try:
        dispatcher.compile(STEP)
    except NumbaError as error:
        raise InputError(f"Numba cannot compile the step {dispatcher.__name__!r}: {error}") from None
    return dispatcher
