"""The main job: pool the agents' claims, find the best DAG, explain it, validate it and hand it back."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from agents.messages import Adopt, Outlook
from agents.results import Record
from agents.sources.stored import FORMAT, read_record
from agents.voting.voter import Consider
from cis.dag import Dag
from cis.errors import InputError
from cis.explain.account import Account
from cis.prices import to_weight
from cis.search.projection import project
from cis.sources import Drawing, Habit
from cis.work import Watch
from coordinator.options import ResolveOptions
from coordinator.reports.record import record
from coordinator.results.resolution import Resolution
from coordinator.steps.answering import Answer, find_answer
from coordinator.steps.briefing import by_agent
from coordinator.steps.gathering import Gathering, Sources, gather
from coordinator.steps.parameters import Pooling
from coordinator.steps.validation import validate


def resolve(sources: Sources, *, progress: Callable[[str], None] | None = None, **options: Any) -> Resolution:
    """Pool what the sources know into one DAG. Keywords match the flags of `accord resolve`."""
    chosen, watch = ResolveOptions.read(options), Watch(tell=progress)
    with gather(sources, chosen, watch) as gathering:
        return settle(gathering, chosen, watch)


def settle(gathering: Gathering, options: ResolveOptions, watch: Watch) -> Resolution:
    if gathering.voters and options.policy != "vote":
        raise InputError("--voter needs --policy vote")
    watch.start(options.time_limit)
    gathering.agree(options.tables)
    answer, vote = find_answer(gathering, options, watch), None
    if options.policy == "vote" and answer.account.solution.alternatives:
        answer, vote = _put_to_the_vote(gathering, answer, options, watch)
    account = answer.account
    conflicts = account.conflicts(options.effort, watch)
    checked = None
    if options.validate:
        watch.tell("Validating with pgmpy")
        checked = validate(account.verdicts, account.dag, options.seed)
    weighed = answer.learning.weigh_edges(account.dag) if answer.learning else {}
    numbers = _numbers(gathering, answer, account.dag, options, watch)
    numbers |= {"measured_part": _measured_part(gathering, answer, options, watch)}
    if answer.learning:
        numbers["data"]["sites"] = answer.learning.site_records()
    outlooks = _hand_back(gathering, account)
    watch.tell("Reducing the statements and writing the result")
    found = record(gathering, account, conflicts, answer.trust, outlooks, checked, watch.cut, weighed)
    return Resolution(found | numbers | {"vote": vote, "missing": []})


def _put_to_the_vote(
    gathering: Gathering, answer: Answer, options: ResolveOptions, watch: Watch
) -> tuple[Answer, Record]:
    """Among candidates that are tied, and when there is no agreement, the least cost decides."""
    from coordinator.jobs.voting import hold_vote

    solution = answer.account.solution
    ranked = [(solution.cost, solution.best.arrows), *solution.alternatives]
    dags, names = [solution.best.to_dag(arrows) for _, arrows in ranked], [f"#{n}" for n in range(len(ranked))]
    vote = hold_vote(gathering.runtime, names, _ballots(gathering, answer, dags, options, watch), options, watch)
    for candidate, (cost, _), dag in zip(vote["candidates"], ranked, dags, strict=True):
        candidate |= {"cost": to_weight(cost), "edges": list(map(list, dag.edges))}

    chosen = min((names.index(name) for name in (vote["winner"], *vote["tied"]) if name), default=0)
    solution.best.move_to(ranked.pop(chosen)[1])
    return answer._replace(account=Account(replace(solution, alternatives=ranked))), vote | {"chosen": names[chosen]}


def _ballots(
    gathering: Gathering, answer: Answer, dags: list[Dag], options: ResolveOptions, watch: Watch
) -> dict[str, Consider]:
    """On the rows that they were learned from, more edges always look better. So only those who just vote get the
    fitted tables, and the sites that taught share the price of each edge."""
    graphs, learning = [_graph_record(dag) for dag in dags], answer.learning
    plain = Consider(list(map(read_record, graphs)), gathering.naming.common)
    ballots = {agent: replace(plain, habit=answer.account.habits.get(agent)) for agent in gathering.readings}
    if learning and learning.variables:
        shares = [learning.price_of_edges(dag) / len(learning.profiles) for dag in dags]
        ballots |= dict.fromkeys(learning.profiles, replace(plain, handicaps=shares))
    if gathering.voters:
        fitted = [
            read_record(graph | _numbers(gathering, answer, dag, options, watch))
            for graph, dag in zip(graphs, dags, strict=True)
        ]
        ballots |= dict.fromkeys(gathering.voters, replace(plain, candidates=fitted))
    weights = by_agent(options.weight, ballots, "--weight")
    return {a: replace(ballot, weight=weights.get(a, 1.0) * answer.trust.get(a, 1.0)) for a, ballot in ballots.items()}


def _numbers(gathering: Gathering, answer: Answer, dag: Dag, options: ResolveOptions, watch: Watch) -> Record:
    """The DAG's tables or equations."""
    weights, learning = answer.account.pool.weights, answer.learning
    if not learning:
        return Pooling(gathering, dag, weights, watch).record() | {"equations": [], "data": None}
    from coordinator.steps.fitting import Fitting

    fitting = Fitting(gathering, learning, dag, options.tables)
    data = {
        "name": learning.name,
        "continuous": [variable.name for variable in learning.variables if variable.cuts],
        "differs_by_site": sorted(fitting.differing),
    }
    return Pooling(gathering, dag, weights, watch, fitting.opinions).record() | {
        "equations": fitting.equations,
        "data": data,
    }


def _measured_part(gathering: Gathering, answer: Answer, options: ResolveOptions, watch: Watch) -> Record | None:
    """A parent that nobody has numbers for leaves its child without a table. Summed out, it does no harm."""
    dag = answer.account.dag
    measured = {*gathering.states, *(answer.learning.number if answer.learning and options.tables else ())}
    if not any(head in measured and tail not in measured for tail, head in dag.edges):
        return None
    try:
        numbers = _numbers(gathering, answer, part := dag.within(sorted(measured)), options, watch)
    except InputError:  # the tables that this takes are too large
        return None
    return _graph_record(part) | {key: numbers[key] for key in ("states", "tables", "equations")}


def _graph_record(dag: Dag) -> Record:
    return {"format": FORMAT, "variables": list(dag.variables), "edges": [{"from": a, "to": b} for a, b in dag.edges]}


def _hand_back(gathering: Gathering, account: Account) -> dict[str, Outlook]:
    unmet = defaultdict(list)
    for claim, citation in account.citations.items():
        if claim.is_statement:
            unmet[citation.source.agent].append(citation.text)
    sources = gathering.sources
    usual = [Habit.CAUSAL if isinstance(source.knowledge, Drawing) else Habit.STATISTICAL for source in sources]
    scopes = [
        (frozenset(s.knowledge.variables), account.habits.get(s.agent, habit))
        for s, habit in zip(sources, usual, strict=True)
    ]
    requests = {
        source.agent: Adopt(seen.edges, seen.confounded, tuple(unmet[source.agent]))
        for source, seen in zip(sources, project(account.dag, scopes), strict=True)
    }
    return gathering.runtime.ask(requests)
