"""Linear Gaussian networks: each variable is a weighted sum of its parents, plus normal noise."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from cis.compiled import Floats
from cis.tables.counts import LEVEL


class Spread(NamedTuple):
    """Some rows of a family, the child last."""

    rows: float
    mean: Floats
    covariance: Floats


class Equation(NamedTuple):
    variable: str
    parents: Sequence[str]
    intercept: float
    coefficients: Sequence[float]
    sd: float


def fit_equation(family: Sequence[str], parts: Sequence[Spread]) -> Equation:
    """Least squares on all the parts' rows together."""
    rows = [part.rows for part in parts]
    mean = np.average([part.mean for part in parts], 0, rows)
    spread = np.average([part.covariance + np.outer(part.mean - mean, part.mean - mean) for part in parts], 0, rows)
    slopes = _regress(spread[:-1, :-1], spread[:-1, -1])
    variance = max(spread[-1, -1] - slopes @ spread[:-1, -1], 0) * sum(rows) / max(sum(rows) - len(family), 1)
    return Equation(family[-1], list(family[:-1]), float(mean[-1] - slopes @ mean[:-1]), slopes.tolist(), variance**0.5)


def means_differ(equation: Equation, parts: Sequence[Spread]) -> bool:
    """Whether the parts leave residuals with different means."""
    shifts = [part.mean[-1] - equation.intercept - part.mean[:-1] @ equation.coefficients for part in parts]
    spread = sum(part.rows * shift**2 for part, shift in zip(parts, shifts, strict=True))
    return len(parts) > 1 and equation.sd > 0 and bool(chdtrc(len(parts) - 1, spread / equation.sd**2) < LEVEL)


def find_normal(equations: Sequence[Equation], target: str, given: Mapping[str, float]) -> tuple[float, float]:
    """The mean and standard deviation of the target, given some values."""
    place = {equation.variable: at for at, equation in enumerate(equations)}
    direct = np.eye(len(place))
    for equation in equations:
        direct[place[equation.variable], [place[p] for p in equation.parents]] -= equation.coefficients
    total = np.linalg.inv(direct)
    mean, noise = total @ [each.intercept for each in equations], total * [each.sd for each in equations]
    known, asked = [place[name] for name in given], place[target]
    slopes = _regress(noise[known] @ noise[known].T, noise[known] @ noise[asked])
    shift = slopes @ (np.array(list(given.values())) - mean[known])
    return float(mean[asked] + shift), float(np.linalg.norm(noise[asked] - slopes @ noise[known]))


def _regress(among: Floats, with_target: Floats) -> Floats:
    """Scaled first, so that a variable's units cannot make it look like rounding."""
    scale = np.sqrt(np.diag(among))
    scale[scale == 0] = 1
    slopes: Floats = np.linalg.lstsq(among / np.outer(scale, scale), with_target / scale)[0] / scale
    return slopes
