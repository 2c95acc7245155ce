"""Possibilistic and probabilistic beliefs as NumPy arrays, with the options on the last axis.

A *possibility distribution* gives each option a value from 0 to 1, and at least one option 1. Any
leading axes broadcast. A set of options is an index, a list of indices or a mask.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agents.rules import possibility as possibilistic
from agents.rules import probability as probabilistic
from agents.rules.frank import t_norms
from agents.rules.rule import Step, blank_batch
from agents.settings import number
from cis.compiled import Floats
from cis.errors import InputError


def possibility(belief: ArrayLike, options: ArrayLike) -> Floats:
    """The largest value in the set."""
    values = _possibilities(belief)
    return possibilistic.possibility_of(values, _mask(options, values))


def necessity(belief: ArrayLike, options: ArrayLike) -> Floats:
    """One less the possibility of the other options."""
    values = _possibilities(belief)
    return possibilistic.necessity_of(values, _mask(options, values))


def ignorance(belief: ArrayLike, options: ArrayLike) -> Floats:
    return possibility(belief, options) - necessity(belief, options)


def pignistic(belief: ArrayLike) -> Floats:
    """The probabilities to bet by."""
    return possibilistic.pignistic_of(_possibilities(belief))


def frank(x: ArrayLike, y: ArrayLike, theta: float) -> Floats:
    """Frank's t-norm, element by element, for any θ from -inf to inf."""
    left, right = _broadcast(fractions(x), fractions(y))
    t_norms(left.reshape(-1), right.reshape(-1), _theta(theta))
    return left[()]


def fuse(first: ArrayLike, second: ArrayLike, theta: float = 20.0) -> Floats:
    """Two possibility distributions as one. What they conflict on becomes ignorance."""
    parameters = possibilistic.plain_parameters(_theta(theta))
    return _hear(possibilistic.hear, parameters, _possibilities(first), _possibilities(second))


def multiply(first: ArrayLike, second: ArrayLike) -> Floats:
    """Product fusion of two probability distributions. Total conflict gives the uniform one."""
    return _hear(probabilistic.hear, (), *(probabilistic.PROBABILITY.check(_beliefs(b)) for b in (first, second)))


def fractions(values: Any) -> Floats:
    try:
        found = np.asarray(values, np.float64)
    except (TypeError, ValueError):
        raise InputError("expected numbers, in rows of one length") from None
    if not (is_valid := (found >= 0) & (found <= 1)).all():
        raise InputError(f"expected values from 0 to 1, but got {found[~is_valid].flat[0]}")
    return found


def _beliefs(values: ArrayLike) -> Floats:
    found = fractions(values)
    if not found.ndim or not found.shape[-1]:
        raise InputError("a belief needs a value for each option")
    return found


def _possibilities(values: ArrayLike) -> Floats:
    found = _beliefs(values)
    if (highest := found.max(axis=-1).min(initial=1.0)) < 1 - 1e-9:
        raise InputError(f"a possibility distribution must give some option 1, but the highest value is {highest}")
    return found


def _mask(options: Any, beliefs: Floats) -> NDArray[np.bool_]:
    mask = np.zeros(beliefs.shape[-1], np.bool_)
    try:
        mask[list(options) if isinstance(options, set | frozenset | tuple) else options] = True
    except IndexError:
        raise InputError(f"{options!r} is no set of the options 0 to {len(mask) - 1}") from None
    return mask


def _theta(theta: float) -> float:
    return float(number(-math.inf)(theta))


def _broadcast(left: Floats, right: Floats) -> list[Floats]:
    try:
        return [np.array(each, order="C") for each in np.broadcast_arrays(left, right)]
    except ValueError:
        raise InputError(f"the shapes {left.shape} and {right.shape} do not match") from None


def _hear(step: Step, parameters: tuple[float, ...], first: Floats, second: Floats) -> Floats:
    options = first.shape[-1]
    if second.shape[-1] != options:
        raise InputError(f"the beliefs differ in length: {options} and {second.shape[-1]} options")
    left, right = _broadcast(first, second)
    state, heard = (each.reshape(-1, options).T.copy() for each in (left, right))
    step(state, blank_batch(options, parameters, 0, state.shape[1])._replace(heard=heard))
    return state.T.reshape(left.shape)
