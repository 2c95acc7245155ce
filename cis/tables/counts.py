"""A family's table from several sites' counts, which may be coarse."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from cis.compiled import Floats, Ints

LEVEL = 1e-5  # of the test that sites differ; there is one for each variable


class Counts(NamedTuple):
    """The child is the last axis. A cell below `min_cell` is 0, and the others are multiples of it."""

    cells: Ints
    rows: int
    min_cell: int
    weight: float

    def filled(self) -> Floats:
        """The rows that the cells lack are shared among the empty ones, where their neighbours make that likely."""
        cells = self.cells.astype(float)
        likely = (cells == 0) * (cells.sum(axis=-1, keepdims=True) + 1) ** 0.5
        hidden = max(self.rows - cells.sum(), 0) * likely / (likely.sum() or 1)
        cells += np.minimum(hidden, self.min_cell / 2)
        return cells


def smooth(counts: Sequence[Counts]) -> Floats:
    """The joint distribution, as if one more row were spread evenly over the cells."""
    joint: Floats = sum((each.weight * each.filled() for each in counts), np.zeros(()))
    joint += 1 / joint.size
    joint /= joint.sum()
    return joint


def differ(counts: Sequence[Counts]) -> bool:
    """Pearson's test that the child is the same at every site given its parents, with room for the rounding."""
    seen = np.array([each.cells.reshape(-1, each.cells.shape[-1]) for each in counts], float)
    overall = seen.sum(axis=0)
    expected = seen.sum(axis=2, keepdims=True) * overall / np.maximum(overall.sum(axis=1, keepdims=True), 1)
    rounding = np.array([each.min_cell**2 / 4 for each in counts])[:, None, None]
    statistic = ((seen - expected) ** 2 / np.maximum(expected + rounding, 1)).sum()
    freedom = (np.maximum(seen.any(axis=2).sum(axis=0) - 1, 0) * ((overall > 0).sum(axis=1) - 1)).sum()
    return bool(freedom and chdtrc(freedom, statistic) < LEVEL)
