"""The incremental cost against its definition, along random walks."""

import random

import numpy as np
import pytest
from cost_oracle import graph_cost, random_claims, statement_cost
from oracles import graph_of, random_dag

from cis.pool import Pool
from cis.prices import to_weight
from cis.search.candidate import Candidate, marked_arrows
from cis.search.problem import Problem
from cis.search.verdicts import Verdicts
from cis.sources import Assertion, Drawing, Habit, Source, StatementList


def walk(size, seed, habit, steps, density):
    rng, names = random.Random(seed), [f"v{i:03}" for i in range(size)]
    views = [random_dag(rng.sample(names, min(size * 2 // 3, 12)), 0.35, rng) for _ in range(3)]
    weights, claims = [1, 2, 0.5], random_claims(names, rng, 25)
    sources = [
        Source(f"g{n}", Drawing(dict.fromkeys(view), dict.fromkeys(view.edges)), weight, habit and Habit(habit))
        for n, (view, weight) in enumerate(zip(views, weights, strict=True))
    ]
    pool = Pool([*sources, Source("list", StatementList(tuple(names), tuple(Assertion(*claim) for claim in claims)))])
    candidate = Candidate(Problem(pool, pool.net_weights[0]))
    allowed = sorted(marked_arrows(candidate.problem.allowed))
    candidate.move_to(candidate.numbered(random_dag(names, density, rng).edges))
    for _ in range(steps):
        candidate.score_with(rng.sample(allowed, 2))  # a trial that is undone must leave no trace
        toggles = rng.sample(allowed, rng.randint(0, 3)) + rng.sample(
            sorted(candidate.arrows), min(1, len(candidate.arrows))
        )
        if candidate.move_to(candidate.arrows ^ frozenset(toggles)):
            dag = graph_of(candidate.to_dag().edges, names)
            expected = graph_cost(dag, views, weights, habit) + statement_cost(dag, claims)
            assert to_weight(candidate.score[0] + pool.net_weights[1]) == pytest.approx(expected, abs=1e-4)
            verdicts = Verdicts(candidate, candidate.habits())
            assert not any(map(verdicts.keeps, verdicts.broken()))
    return candidate


@pytest.mark.parametrize("habit", [None, "statistical", "causal", "direct"])
@pytest.mark.parametrize("seed", range(3))
def test_the_running_cost_is_the_defined_cost(habit, seed):
    assert len(walk(12 + 3 * seed, seed, habit, 25, 0.22).arrows) > 5


def test_sets_of_more_than_one_word():
    walk(130, 0, "statistical", 6, 0.035)


def test_a_link_whose_colliders_lead_to_different_ends():
    hidden = [("h1", "x"), ("h1", "c"), ("h2", "c"), ("h2", "d"), ("h3", "d"), ("h3", "y")]
    for shortcuts in ([("c", "y"), ("d", "x")], [("c", "x"), ("d", "y")], [("c", "y")]):
        whole = Source("a", Drawing(dict.fromkeys(np.unique(hidden).tolist()), dict.fromkeys(hidden + shortcuts)))
        part = Source("b", Drawing(dict.fromkeys("cdxy"), {}), habit=Habit.STATISTICAL)
        candidate = Candidate(Problem(Pool([whole, part]), {}))
        candidate.move_to(candidate.numbered(hidden + shortcuts))
        x, y = (candidate.problem.universe.index[name] for name in "xy")
        assert Verdicts(candidate, candidate.habits()).links(1, x) >> y & 1 == (len(shortcuts) == 2)
