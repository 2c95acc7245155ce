"""The main job: pool the agents' claims, find the best DAG, explain it, validate it and hand it back."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from agents.messages import Adopt, Outlook
from agents.settings import suggestion
from cis.constraints import Constraints
from cis.errors import InputError
from cis.explain.account import Account
from cis.explain.agreement import learn_trust
from cis.explain.fates import Fate
from cis.pool import Pool, World
from cis.search.projection import project
from cis.search.solve import NoCompetingDagError, Settings, Solution, solve
from cis.sources import Drawing, Habit
from cis.work import Watch
from coordinator.gathering import Gathering, Sources, gather
from coordinator.options import EVERY_AGENT, ResolveOptions
from coordinator.reports.record import record
from coordinator.resolution import Resolution
from coordinator.validation import validate

Value = TypeVar("Value")

_LOGIC_WORK = 600_000  # for the cover, at the default effort
_TRUST_ROUNDS = 3


def resolve(sources: Sources, *, progress: Callable[[str], None] | None = None, **options: Any) -> Resolution:
    """Pool what the sources know into one DAG. Keywords match the flags of `accord resolve`."""
    chosen = ResolveOptions.read(options)
    with gather(sources, chosen, Watch(tell=progress)) as gathering:
        watch = Watch(chosen.time_limit, progress)
        account, trust = find_answer(gathering, chosen, watch)
        conflicts = account.conflicts(chosen.effort, watch)
        checked = None
        if chosen.validate:
            watch.tell("Validating with pgmpy")
            checked = validate(account.verdicts, account.dag, chosen.seed)
        outlooks = _hand_back(gathering, account)
    watch.tell("Reducing the statements and writing the result")
    return Resolution(record(gathering, account, conflicts, trust, outlooks, checked, watch.cut), account.dag)


def find_answer(gathering: Gathering, options: ResolveOptions, watch: Watch) -> tuple[Account, dict[str, float]]:
    """The best DAG, and the share of its weight that each agent was trusted with."""
    pool = _pool(gathering, options)
    settings = Settings(options.seed, options.effort, options.prove, options.alternatives)
    trust = dict.fromkeys(gathering.readings, 1.0)
    weights = {source.agent: source.weight for source in pool.sources}
    for _ in range(_TRUST_ROUNDS if options.trust == "learn" else 0):
        trial = Account(_solve(pool, options.world, Settings(options.seed, options.effort / 4), watch))
        trust, before = learn_trust(trial.verdicts, trial.overruled), trust
        if trust == before:
            break
        pool = pool.reweighted({agent: weight * trust[agent] for agent, weight in weights.items()})

    solution = _solve(pool, options.world, settings, watch)
    if options.keep_absorbed:
        best = solution.best
        for absorbed in [fate.arrow for fate in Account(solution).ballots.fates() if fate.fate is Fate.ABSORBED]:
            best.move_to(best.arrows | best.numbered([absorbed]))
    return Account(solution), trust


def _solve(pool: Pool, world: str, settings: Settings, watch: Watch) -> Solution:
    watch.tell("Searching")
    try:
        return solve(pool, pool.usual_world if world == "auto" else World(world), settings, watch)
    except NoCompetingDagError:
        if world != "auto":
            raise
        return solve(pool, World.OPEN, settings, watch)


def _pool(gathering: Gathering, options: ResolveOptions) -> Pool:
    naming = gathering.naming
    weights = _by_agent(dict(options.weight), gathering, "--weight")
    habits = _by_agent({agent: Habit(habit) for agent, habit in options.habit}, gathering, "--habit")
    sources = [replace(s, weight=weights.get(s.agent, 1.0), habit=habits.get(s.agent)) for s in gathering.sources]

    def arrows(given: tuple[tuple[str, str], ...], option: str) -> frozenset[tuple[str, str]]:
        return frozenset((naming.find(tail, option), naming.find(head, option)) for tail, head in given)

    constraints = Constraints(
        required=arrows(options.require, "--require"),
        forbidden=arrows(options.forbid, "--forbid"),
        tiers=tuple(naming.find_all(tier, "--tier") for tier in options.tier),
        min_support=options.min_support,
        min_share=options.min_share,
    )
    return Pool(sources, constraints, options.silence, _LOGIC_WORK * max(options.effort, 1))


def _by_agent(given: Mapping[str, Value], gathering: Gathering, option: str) -> dict[str, Value]:
    for agent in sorted(given.keys() - gathering.readings.keys() - {EVERY_AGENT}):
        raise InputError(f"{option}: there is no agent {agent!r}{suggestion(agent, gathering.readings)}")
    return (dict.fromkeys(gathering.readings, given[EVERY_AGENT]) if EVERY_AGENT in given else {}) | dict(given)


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
        source.agent: Adopt(seen.edges, seen.confounded, gathering.renames(source.agent), tuple(unmet[source.agent]))
        for source, seen in zip(sources, project(account.dag, scopes), strict=True)
    }
    return gathering.runtime.ask(requests)
