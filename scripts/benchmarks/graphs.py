"""Merging noisy partial graphs, beside edge voting. Accord runs as a whole command, with default settings."""

import networkx as nx
import numpy as np
from edge_vote import THRESHOLDS, edge_vote
from measure import graph_of, main, resolve_files
from workloads import HABITS, as_dagitty, distance, partial_view, read_structure

NETWORKS = "alarm", "insurance", "child", "hepar2"


def make_views(truth, habit, seed, count=9, share=0.6, noise=0.1):
    rng = np.random.default_rng(seed)
    habits = [list(HABITS)[number % 3] if habit == "mixed" else habit for number in range(count)]
    return [partial_view(truth, each, share, noise, rng) for each in habits]


def merge(views, truth, *flags):
    result, seconds, memory = resolve_files(list(map(as_dagitty, views)), ".dagitty", *flags)
    return distance(graph_of(result), truth), seconds, memory, result


def vote_distances(views, truth):
    return [distance(edge_vote(views, threshold), truth) for threshold in THRESHOLDS]


def forced_errors(views, truth, found):
    """Errors that the rules on drawn arrows force: true links nobody drew, and false ones nobody left out."""

    def drew(a, b):
        return [view.has_edge(a, b) or view.has_edge(b, a) for view in views if a in view and b in view]

    false = [edge for edge in found.edges if not truth.has_edge(*edge) and not truth.has_edge(*edge[::-1])]
    return sum(not any(drew(*edge)) for edge in truth.edges), sum(all(drew(*edge)) for edge in false)


def accuracy(seed):
    """total distance to the truth over four networks and five seeds; the best vote is chosen for each pool"""
    kinds = {habit: {"habit": habit} for habit in ("statistical", "causal", "mixed", "direct")}
    for kind, settings in (kinds | {"full, noise 0.2": {"habit": "causal", "share": 1, "noise": 0.2}}).items():
        rows, slowest = [], 0
        for truth in map(read_structure, NETWORKS):
            for case in range(seed, seed + 5):
                views = make_views(truth, seed=case, **settings)
                found, seconds, _, result = merge(views, truth)
                votes, slowest = vote_distances(views, truth), max(slowest, seconds)
                rows.append(
                    [found, min(votes), votes[THRESHOLDS.index(0.5)], *forced_errors(views, truth, graph_of(result))]
                )
        ours, best, half, undrawn, unopposed = np.sum(rows, axis=0)
        print(
            f"{kind:16} Accord {ours} ({undrawn} never drawn, {unopposed} never opposed), "
            f"best vote {best} ({ours / max(best, 1):.2f}), vote at 0.5 {half}; slowest pool {slowest:.1f} s"
        )


def scale(seed):
    """nine views of large networks, and many views of a small one"""
    cases = [(name, habit, 9) for name in ("pigs", "munin") for habit in ("causal", "statistical")]
    for name, habit, count in [*cases, ("alarm", "mixed", 200)]:
        truth = read_structure(name)
        views = make_views(truth, habit, seed, count)
        found, seconds, memory, _ = merge(views, truth)
        print(
            f"{name} {habit}, {count} views: Accord {found}, best vote {min(vote_distances(views, truth))}; "
            f"{seconds:.1f} s, {memory:.0f} MB"
        )


def trust(seed):
    """six causal views and three random graphs of the same size, over four networks and three seeds"""
    alone = learnt = fixed = ranked_last = pools = 0
    for truth in map(read_structure, NETWORKS):
        for case in range(seed, seed + 3):
            views, rng = make_views(truth, "causal", case), np.random.default_rng(case)
            views[6:] = [
                nx.relabel_nodes(v, dict(zip(v, map(str, rng.permutation(list(v))), strict=True))) for v in views[6:]
            ]
            found, _, _, result = merge(views, truth, "--trust", "learn", "--no-validate")
            ranking = sorted(result["agents"], key=lambda agent: agent["agreement"])
            ranked_last += {agent["name"] for agent in ranking[:3]} == {agent["name"] for agent in result["agents"][6:]}
            learnt, pools = learnt + found, pools + 1
            alone += merge(views[:6], truth, "--no-validate")[0]
            fixed += merge(views, truth, "--no-validate")[0]
    print(
        f"distance: the six alone {alone}, all nine {fixed}, with --trust learn {learnt}; "
        f"random ones last in {ranked_last} of {pools}"
    )


if __name__ == "__main__":
    main(accuracy, scale, trust)
