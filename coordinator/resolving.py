"""The main job: pool the agents' claims, find the best DAG, explain it, validate it and hand it back."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from agents.messages import Adopt, Outlook
from cis.dag import Edge
from cis.explain.account import Account
from cis.search.projection import project
from cis.sources import Drawing, Habit
from cis.work import Watch
from coordinator.answering import Answer, find_answer
from coordinator.gathering import Gathering, Sources, gather
from coordinator.options import ResolveOptions
from coordinator.parameters import Pooling
from coordinator.reports.record import Record, record
from coordinator.resolution import Resolution
from coordinator.validation import validate


def resolve(sources: Sources, *, progress: Callable[[str], None] | None = None, **options: Any) -> Resolution:
    """Pool what the sources know into one DAG. Keywords match the flags of `accord resolve`."""
    chosen = ResolveOptions.read(options)
    with gather(sources, chosen, Watch(tell=progress)) as gathering:
        return settle(gathering, chosen, progress)


def settle(gathering: Gathering, options: ResolveOptions, progress: Callable[[str], None] | None) -> Resolution:
    watch = Watch(options.time_limit, progress)
    gathering.agree(options.tables)
    answer = find_answer(gathering, options, watch)
    account = answer.account
    conflicts = account.conflicts(options.effort, watch)
    checked = None
    if options.validate:
        watch.tell("Validating with pgmpy")
        checked = validate(account.verdicts, account.dag, options.seed)
    numbers, weighed = _numbers(gathering, answer, options, watch)
    outlooks = _hand_back(gathering, account)
    watch.tell("Reducing the statements and writing the result")
    return Resolution(
        record(gathering, account, conflicts, answer.trust, outlooks, checked, watch.cut, weighed) | numbers
    )


def _numbers(
    gathering: Gathering, answer: Answer, options: ResolveOptions, watch: Watch
) -> tuple[Record, dict[Edge, Record]]:
    """The tables and what the sites disclosed; and what the data says of each edge."""
    dag, weights, learning = answer.account.dag, answer.account.pool.weights, answer.learning
    if not learning:
        return Pooling(gathering, dag, weights, watch).record() | {"equations": [], "data": None}, {}
    from coordinator.fitting import Fitting

    weighed, fitting = learning.weigh_edges(dag), Fitting(gathering, learning, dag, options.tables)
    data = {
        "name": learning.name,
        "sites": learning.site_records(fitting.tables_told),
        "continuous": [variable.name for variable in learning.variables if variable.cuts],
        "differs_by_site": sorted(fitting.differing),
    }
    tables = Pooling(gathering, dag, weights, watch, fitting.opinions).record()
    return tables | {"equations": fitting.equations, "data": data}, weighed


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
