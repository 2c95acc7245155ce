"""One source's own verdict on several DAGs, with no pool around it."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from cis.compiled import Floats
from cis.dag import Dag
from cis.pool import Pool
from cis.prices import to_weight
from cis.search.candidate import Candidate
from cis.search.problem import Problem
from cis.search.verdicts import Claim, Verdicts
from cis.sources import Drawing, Habit, Source


def broken_weights(source: Source, dags: Sequence[Dag]) -> Floats:
    """[claim, DAG], for the claims that any of them breaks."""
    variables = dict.fromkeys(name for dag in dags for name in dag.variables)
    room = Drawing(variables, dict.fromkeys(edge for dag in dags for edge in dag.edges))
    pool = Pool([source, Source(f"{source.agent}'s candidates", room, habit=Habit.DIRECT)])
    candidate = Candidate(Problem(pool, pool.net_weights[0]))
    verdicts = Verdicts(candidate, candidate.habits())
    weights: dict[Claim, Floats] = defaultdict(lambda: np.zeros(len(dags)))
    for place, dag in enumerate(dags):
        candidate.move_to(candidate.numbered(dag.edges))
        for claim in verdicts.broken():
            if claim.is_statement or candidate.problem.drawings[claim.holder].source is source:
                weights[claim][place] = to_weight(verdicts.cite(claim).units)
    return np.array(list(weights.values())).reshape(-1, len(dags))
