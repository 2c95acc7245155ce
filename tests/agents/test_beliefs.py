import math

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba import njit

from agents import Believer, beliefs
from agents.rules import elementary
from cis import InputError

BELIEF, OTHER = [1, 0.8, 0.7], [0.4, 0.9, 1]
THETAS = [-800, -100, -21, -20, -1, -1e-7, -1e-9, 1e-9, 1e-7, 0.3, 5, 20, 40, 200, 600, 700]


def test_the_worked_example():
    assert [beliefs.necessity(BELIEF, options) for options in (0, 1, 2, [0, 1], {0, 2})] == pytest.approx(
        [0.2, 0, 0, 0.3, 0.2]
    )
    assert (beliefs.possibility(BELIEF, (1, 2)), beliefs.ignorance(BELIEF, 0)) == pytest.approx((0.8, 0.8))
    assert beliefs.pignistic(BELIEF) == pytest.approx([0.4833, 0.2833, 0.2333], abs=1e-4)
    assert beliefs.frank(BELIEF, OTHER, 10) == pytest.approx([0.4, 0.7791, 0.7], abs=1e-4)
    assert beliefs.fuse(BELIEF, OTHER, 10) == pytest.approx([0.6209, 1, 0.9209], abs=1e-4)
    assert [beliefs.fuse(BELIEF, OTHER, theta)[0] for theta in (-20, 20)] == pytest.approx([0.7, 0.6], abs=0.01)


@pytest.mark.parametrize("theta", THETAS)
def test_the_t_norm_against_mpmath(theta):
    points = [0, 1e-300, 1e-9, 1 - 1e-9, 1, *np.random.default_rng(0).random(12)]
    with mpmath.workdps(420):
        rises = [mpmath.expm1(-theta * mpmath.mpf(x)) for x in points]
        exact = [[float(-mpmath.log1p(a * b / mpmath.expm1(-theta)) / theta) for a in rises] for b in rises]
    assert np.abs(beliefs.frank(points, np.array(points)[:, None], theta) - exact).max() < 1e-12


@pytest.mark.parametrize(
    ("theta", "value"), [(0, 0.42), (math.inf, 0.6), (-math.inf, 0.3), (1e200, 0.6), (-1e200, 0.3)]
)
def test_the_three_limits(theta, value):
    assert beliefs.frank(0.6, 0.7, theta) == pytest.approx(value)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.floats(0, 1), st.floats(0, 1), st.floats(0, 1), st.floats(-900, 900) | st.floats(allow_nan=False))
def test_the_axioms_of_a_t_norm(x, y, z, theta):
    def t(a, b):
        return beliefs.frank(a, b, theta)

    assert (t(x, 1), t(x, 0), t(x, y)) == (x, 0, t(y, x))
    assert t(t(x, y), z) == pytest.approx(t(x, t(y, z)), abs=1e-12)
    assert t(x, min(y, z)) <= t(x, max(y, z)) + 1e-12


def test_product_fusion_and_broadcasting():
    assert beliefs.multiply([[0.5, 0.5], [1, 0]], [0, 1]).tolist() == [[0, 1], [0.5, 0.5]]
    assert beliefs.multiply([0.2, 0.8], [0.6, 0.4]) == pytest.approx([3 / 11, 8 / 11])
    assert beliefs.fuse(np.ones((4, 2, 3)), OTHER) == pytest.approx(np.broadcast_to(OTHER, (4, 2, 3)))


def test_elementary_functions():
    both = njit(lambda x: (elementary.exp(x), elementary.expm1(x), elementary.log(abs(x))))
    for x in (-690.0, -20.0, -0.35, -1e-200, 1e-9, 0.346, 1.0, 1.5, 33.3, 600.0):
        assert both(x) == pytest.approx((math.exp(x), math.expm1(x), math.log(abs(x))), rel=1e-12, abs=0)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: beliefs.fuse([0.5, 0.9], [1, 1]), "some option 1"),
        (lambda: beliefs.fuse([1, math.nan], [1, 1]), "nan"),
        (lambda: beliefs.fuse([1, 0.5], [1]), "differ in length"),
        (lambda: beliefs.fuse([1, 0.5], [1, 1], math.nan), "expected a number"),
        (lambda: beliefs.pignistic([[1, 0.5], [1]]), "rows of one length"),
        (lambda: beliefs.possibility([1, 0.5], [2]), "no set of the options"),
        (lambda: beliefs.multiply([0.5, 0.9], [0.5, 0.5]), "no belief"),
        (lambda: Believer(3).hear([1, 1]), "3 values"),
        (lambda: Believer(3).observe(3, 0.5), "from 0 to 2"),
        (lambda: Believer(3).observe(0, 1.5), "from 0 to 1"),
        (lambda: Believer(3, "votr"), "expected one of"),
    ],
)
def test_bad_beliefs(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


@pytest.mark.parametrize("theta", [*THETAS, 0, math.inf, -math.inf])
def test_a_believer_follows_the_definitions(theta):
    rng, agent, expected = np.random.default_rng(1), Believer(4, theta=theta), np.ones(4)
    for _ in range(30):
        other = rng.random(4)
        other[rng.integers(4)] = 1
        option, quality = rng.integers(4), rng.choice([0, 1, *rng.random(4)])
        agent.hear(other)
        agent.observe(option, quality)
        for evidence in (other, np.where(np.arange(4) == option, 1, 1 - quality)):
            both = beliefs.frank(expected, evidence, theta)
            expected = np.minimum(both + 1 - both.max(), 1)
        assert agent.belief == pytest.approx(expected, abs=1e-6)


def test_the_probabilistic_rules_follow_their_definitions():
    start, other = np.array([0.2, 0.3, 0.5]), np.array([0.6, 0.1, 0.3])
    expected = {
        "probability": start * other * [0.2, (2 * 0.8 + 1), 0.2],
        "tempered": (start * other) ** 0.6 * [1, math.exp(0.64), 1],
    }
    for rule, weights in expected.items():
        agent = Believer(3, rule, belief=start)
        agent.hear(other)
        agent.observe(1, 0.8)
        assert agent.belief == pytest.approx(weights / weights.sum(), abs=1e-8)


@pytest.mark.parametrize(
    ("rule", "backed"),
    [("voter", [1, 2, 2, 1, 1]), ("majority", [0, 0, 0, 0, 0]), ("cross-inhibition", [None, 2, 2, None, 1])],
)
def test_what_committed_agents_do_on_hearing(rule, backed):
    agent, found = Believer(3, rule, belief=[1, 0, 0]), []
    for option in (1, 2, 2, 1, 1):
        agent.hear(np.eye(3)[option])
        found.append(agent.belief.argmax() if agent.belief.any() else None)
    assert found == backed
    agent.hear(np.eye(3)[1])
    assert agent.choose() == 1


@pytest.mark.parametrize(
    ("rule", "belief"), [("possibility", [0.7, 1, 0.1, 0.7]), ("probability", [0.1, 0.5, 0, 0.4]), ("voter", [0] * 4)]
)
def test_choices_follow_the_chances(rule, belief):
    agent = Believer(4, rule, belief=belief, seed=0)
    counts = np.bincount([agent.choose() for _ in range(20_000)], minlength=4)
    assert counts / 20_000 == pytest.approx(agent.chances, abs=0.012)
