import networkx as nx
import numpy as np
import pandas as pd
import pytest
from networks import network
from sites import EDGES, categorical, continuous

import coordinator
from agents import Text
from cis import InputError


def coin(heads):
    return network({("X",): [[1 - heads, heads]]}, {"X": ["0", "1"]})


def tosses(heads, rows):
    return pd.DataFrame({"X": [1] * heads + [0] * (rows - heads)})


@pytest.mark.parametrize("rule", ["tempered", "possibility"])
@pytest.mark.parametrize("seed", range(5))
def test_the_winner_is_the_likeliest_on_all_the_rows(seed, rule):
    rng = np.random.default_rng(seed)
    chances, heads = rng.uniform(0.3, 0.7, 5), rng.binomial(200, 0.5, 20)
    likelihoods = heads.sum() * np.log(chances) + (4000 - heads.sum()) * np.log(1 - chances)
    voters = {f"v{n}": tosses(count, 200) for n, count in enumerate(heads)}
    vote = coordinator.vote(dict(enumerate(map(coin, chances))), voter=voters, rule=rule, seed=seed).to_dict()
    assert vote["winner"] == str(likelihoods.argmax())
    assert vote["candidates"][likelihoods.argmax()]["probability" if rule == "tempered" else "necessity"] > 0.9


def test_strong_evidence_beats_a_lukewarm_majority():
    voters = {f"v{n}": tosses(98 if n < 4 else 160, 200) for n in range(6)}
    vote = coordinator.vote({"low": coin(0.4), "high": coin(0.6)}, voter=voters).to_dict()
    assert (vote["winner"], vote["tied"], vote["plurality"]) == ("high", [], ["low"])


def test_close_candidates_are_tied():
    voters = {f"v{n}": tosses(count, 200) for n, count in enumerate([95, 104, 99, 105])}
    vote = coordinator.vote({"low": coin(0.4), "high": coin(0.6), "far": coin(0.9)}, voter=voters)
    assert (vote.winner, vote.tied) == ("high", ["low"])
    assert "tied with low" in str(vote)
    assert coordinator.vote({"a": coin(0.4), "b": coin(0.4)}, voter=voters).tied == ["b"]


def test_no_agreement_is_reported_as_none():
    voters = {f"v{n}": tosses(60 + 5 * n, 200) for n in range(16)}
    vote = coordinator.vote({"low": coin(0.4), "high": coin(0.6)}, voter=voters, vote_steps=1)
    assert (vote.winner, vote.tied) == (None, [])
    assert "No agreement" in str(vote)


@pytest.mark.parametrize("make", [categorical, continuous])
def test_rows_judge_graphs_that_have_no_numbers(make):
    candidates = {"true": nx.DiGraph(EDGES), "false": nx.DiGraph(EDGES ^ {("B", "C"), ("B", "E")})}
    assert coordinator.vote(candidates, voter=[make(300, n) for n in range(3)]).winner == "true"


def test_a_voter_can_overturn_the_least_cost(ray_runtime):
    graphs = {name: Text(f"{name}.dagitty", text) for name, text in {"a": "A -> C; B", "b": "A -> C <- B"}.items()}
    options = {"weight": {"a": 3}, "policy": "vote", "voter": {"site": categorical(400, 0)}}
    assert ("B", "C") not in coordinator.resolve(graphs, weight={"a": 3}).dag.edges
    result = coordinator.resolve(graphs, **options)
    assert (set(result.dag.edges), result.optimal) == ({("A", "C"), ("B", "C")}, False)
    assert [agent["name"] for agent in result.to_dict()["agents"]] == ["a", "b"]
    assert result.to_dict()["alternatives"][0]["cost"] < result.cost
    assert coordinator.resolve(graphs, runtime=ray_runtime, **options).to_json() == result.to_json()


@pytest.mark.parametrize("make", [categorical, continuous])
@pytest.mark.parametrize("seed", range(3))
def test_sites_do_not_vote_for_an_edge_that_only_fits_their_noise(make, seed):
    sites = {n: make(2000, 10 * seed + n) for n in range(2)}
    result = coordinator.resolve(sites, policy="vote", validate=False)
    assert (set(result.dag.edges), result.to_dict()["vote"]["winner"]) == (EDGES, "#0")


def test_lists_vote_by_the_weight_of_their_claims(resolve):
    result = resolve("A _||_ B @ 1", "A _||_ B @ 1", "not A _||_ B @ 500", policy="vote")
    assert (len(result["edges"]), result["vote"]["winner"], result["vote"]["plurality"]) == (1, "#0", ["#1"])


def test_bad_votes():
    with pytest.raises(InputError, match="two or more candidates"):
        coordinator.vote({"a": coin(0.5)}, voter=[tosses(5, 10)])
    with pytest.raises(InputError, match="knows none of the candidates' variables"):
        coordinator.vote({"a": coin(0.5), "b": coin(0.4)}, voter=[categorical(50, 0)])
    with pytest.raises(InputError, match="needs --policy vote"):
        coordinator.resolve([Text("a.ci", "A _||_ B")], voter=[categorical(50, 0)])
