"""What each of an agent's claims or rows says of each candidate, in nats."""

from dataclasses import replace

from agents.sources.document import Document
from agents.sources.text import folded
from agents.voting.voter import Consider
from cis import prices
from cis.compiled import Floats
from cis.dag import Dag
from cis.errors import InputError
from cis.sources import Drawing, Habit, Source


def weigh_candidates(own: Document, terms: Consider, agent: str | None) -> Floats:
    dags = [dag_of(candidate) for candidate in terms.candidates]
    known = {name for dag in dags for name in dag.variables}
    spelt = {folded(old): new for old, new in terms.common_names.items()} | {folded(name): name for name in known}
    mine = own.knowledge.variables
    names = {v: terms.common_names.get(v, v if v in known else spelt.get(folded(v), v)) for v in mine}
    if not terms.common_names.keys() & mine and not known & set(names.values()):
        raise InputError("this voter knows none of the candidates' variables", agent)
    if own.site and own.site.share != "claims":
        from agents.voting.rows import weigh_rows

        return weigh_rows({names[v]: column for v, column in own.site.columns.items()}, terms.candidates, dags)
    from cis.explain.judging import broken_weights

    source = Source("own", own.knowledge.renamed(names.__getitem__))
    source = replace(source, habit=terms.habit or source.presumed_habit or Habit.CAUSAL)
    return broken_weights(source, dags) * -prices.NATS


def dag_of(candidate: Document) -> Dag:
    graph = candidate.knowledge
    if not isinstance(graph, Drawing) or graph.undirected:
        raise InputError("a candidate must be a directed graph or a Bayesian network")
    return Dag(graph.arrows, sorted(graph.variables))
