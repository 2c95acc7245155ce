"""Voting among candidate networks, beside a plain plurality of first choices."""

import numpy as np
import pandas as pd
from measure import main, timed
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

import coordinator

NAMES, VOTERS, ROWS = "ABCDEF", 20, 200


def draw(rng, rows, weights):
    """Binary variables, each a logistic function of the earlier ones."""
    table = np.zeros((rows, len(NAMES)), int)
    for v in range(len(NAMES)):
        table[:, v] = rng.random(rows) < 1 / (1 + np.exp(-(table - 0.5) @ weights[:, v]))
    return pd.DataFrame(table, columns=list(NAMES))


def fit(edges, training, rows):
    """A network with tables from the training rows, and the log-likelihood that it gives each of the others."""
    model, likelihoods = DiscreteBayesianNetwork(edges), 0
    model.add_nodes_from(NAMES)
    for child in NAMES:
        family = [child, *model.predecessors(child)]
        counts = np.ones([2] * len(family))
        np.add.at(counts, tuple(training[family].to_numpy().T), 1)
        table = counts / counts.sum(axis=0)
        model.add_cpds(TabularCPD(child, 2, table.reshape(2, -1), family[1:], [2] * len(family[1:])))
        likelihoods += np.log(table[tuple(rows[family].to_numpy().T)])
    return model, likelihoods


def election(seed):
    """Five candidates that each lack one weak edge; the voters' rows; the best on them, and its lead in errors."""
    rng, size = np.random.default_rng(seed), len(NAMES)
    pairs = [(a, b) for a in range(size) for b in range(a + 1, size)]
    edges = [pairs[at] for at in rng.choice(len(pairs), 8, replace=False)]
    weights = np.zeros((size, size))
    weights[tuple(np.transpose(edges))] = [*rng.uniform(0.1, 1.2, 5), 2, 2, -2]
    training, rows = draw(rng, 4_000, weights), draw(rng, VOTERS * ROWS, weights)
    named = [(NAMES[a], NAMES[b]) for a, b in edges]
    models, likelihoods = zip(*(fit(named[:n] + named[n + 1 :], training, rows) for n in range(5)), strict=True)
    second, best = np.argsort(np.sum(likelihoods, axis=1))[-2:]
    gap = likelihoods[best] - likelihoods[second]
    voters = {f"voter{n}": rows[n * ROWS : (n + 1) * ROWS] for n in range(VOTERS)}
    return dict(enumerate(models)), voters, str(best), float(gap.mean() / gap.std() * len(gap) ** 0.5)


def accuracy(seed, count=100):
    """of 100 elections each, how often the best on all the rows is picked, and how often a tie is reported"""
    kinds = {"a lead of 3 to 3.5 standard errors": (3, 3.5, []), "a lead under 1": (0, 1, [])}
    while any(len(found) < count for _, _, found in kinds.values()):
        *case, lead = election(seed := seed + 1)
        for low, high, found in kinds.values():
            found += [case] * (low <= lead < high and len(found) < count)
    for kind, (_, _, cases) in kinds.items():
        for rule in ("tempered", "possibility"):
            votes, seconds = timed(lambda: [coordinator.vote(c, voter=v, rule=rule).to_dict() for c, v, _ in cases])
            pairs = [(vote, best) for vote, (_, _, best) in zip(votes, cases, strict=True)]
            print(
                f"{kind}, {rule}: picked {sum(vote['winner'] == best for vote, best in pairs)}, "
                f"tied {sum(bool(vote['tied']) for vote in votes)}, "
                f"no agreement {sum(vote['winner'] is None for vote in votes)}, "
                f"plurality {sum(vote['plurality'] == [best] for vote, best in pairs)}; "
                f"{np.mean([vote['steps'] for vote in votes]):.0f} steps and {seconds / count:.2f} s each"
            )


if __name__ == "__main__":
    main(accuracy)
