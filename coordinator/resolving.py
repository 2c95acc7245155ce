"""The main job: pool the agents' claims, find the best DAG, explain it, validate it and hand it back."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from agents.messages import Adopt, Outlook
from cis.explain.account import Account
from cis.search.projection import project
from cis.sources import Drawing, Habit
from cis.work import Watch
from coordinator.answering import find_answer
from coordinator.gathering import Gathering, Sources, gather
from coordinator.options import ResolveOptions
from coordinator.parameters import Pooling
from coordinator.reports.record import record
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
    account, trust = find_answer(gathering, options, watch)
    conflicts = account.conflicts(options.effort, watch)
    checked = None
    if options.validate:
        watch.tell("Validating with pgmpy")
        checked = validate(account.verdicts, account.dag, options.seed)
    numbers = Pooling(gathering, account.dag, account.pool.weights, watch).record()
    outlooks = _hand_back(gathering, account)
    watch.tell("Reducing the statements and writing the result")
    return Resolution(record(gathering, account, conflicts, trust, outlooks, checked, watch.cut) | numbers)


def _hand_back(gathering: Gathering, account: Account) -> dict[str, Outlook]:
    unmet = defaultdict(list)
    for claim, citation in account.citations.items():
        if claim.is_statement:
            unmet[citation.source.agent].append(citation.text)
    sources = account.pool.sources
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
