import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cis.learning.counting import Tallies
from cis.learning.moments import Moments
from cis.learning.questions import GAP, Columns, pack_questions
from cis.tables.bins import find_bin, name_bins


def likelihood(table, variables):
    counts = table.groupby(variables).size().to_numpy() if variables else np.array([len(table)])
    return (counts * np.log(counts) - 0.5).sum() if len(table) else 0


@pytest.mark.parametrize("seed", range(6))
def test_counted_gains_equal_those_of_pandas(seed):
    rng = np.random.default_rng(seed)
    sizes, rows = rng.integers(1, 12, 7), int(rng.integers(5, 2500))
    codes = np.where(rng.random((7, rows)) < 0.1 * (seed % 2), GAP, rng.integers(sizes[:, None], size=(7, rows)))
    families = [(int(order[0]), order[1:count].tolist()) for count in range(1, 5) for order in [rng.permutation(7)]]
    gains = Tallies(codes.astype(np.uint8), Columns(sizes, np.full(7, seed % 2))).gains(pack_questions(families))
    table = pd.DataFrame(codes.T).replace(GAP, np.nan)
    for (child, parents), row in zip(families, gains, strict=True):
        for v in set(range(7)) - {child}:
            given = [parent for parent in parents if parent != v]
            complete = table.dropna(subset=[child, v, *given])
            terms = [likelihood(complete, [*given, *more]) for more in ([child, v], [], [child], [v])]
            assert row[v] == pytest.approx(terms[0] + terms[1] - terms[2] - terms[3], abs=1e-6)


@pytest.mark.parametrize("gaps", [0, 0.05, 0.4])
def test_gaussian_gains_equal_those_of_least_squares(gaps):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(4, 4)) @ rng.normal(size=(4, 600)) * 100 + 1e5
    values[rng.random(values.shape) < gaps] = np.nan
    core = Moments(values, Columns(np.zeros(4, np.int64), np.ones(4, np.int64)))
    for child, v, parent in itertools.permutations(range(4), 3):
        y, x, z = pd.DataFrame(values[[child, v, parent]].T).dropna().to_numpy().T - 1e5
        left = [np.linalg.lstsq(np.c_[np.ones(len(y)), *inputs], y)[1][0] for inputs in ([z], [z, x])]
        expected = (len(y) - 3.5) * np.log(left[0] / left[1]) / 2 - 0.5
        assert core.gains(pack_questions([(child, [parent])]))[0, v] == pytest.approx(expected, abs=1e-5)


def test_mixed_gains_are_chi_squared_under_independence():
    rng, doubled = np.random.default_rng(2), []
    for _ in range(400):
        values = np.array([rng.normal(size=60), rng.integers(3, size=60), rng.normal(size=60)])
        core = Moments(values, Columns(np.array([0, 3, 0]), np.zeros(3, np.int64)))
        doubled.append(2 * core.gains(pack_questions([(0, [2])]))[0, 1] + 2)
    assert stats.kstest(doubled, stats.chi2(2).cdf).pvalue > 0.01


def test_bins_are_found_from_their_names():
    states = name_bins([-2.5, 1e-7, 40])
    assert [find_bin(x, states) for x in (-3, -2.5, 1, 40, np.nan)] == [0, 1, 2, 3, None]
    assert find_bin(1, ["<1", "other"]) is None
