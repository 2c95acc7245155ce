"""From what the agents said to the best DAG: weights, habits, constraints and trust."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from cis import prices
from cis.constraints import Constraints
from cis.dag import Edge
from cis.errors import InputError
from cis.explain.account import Account
from cis.explain.agreement import learn_trust
from cis.explain.fates import Fate
from cis.pool import Pool, World
from cis.search.solve import NoCompetingDagError, Settings, Solution, solve
from cis.sources import Form, Habit
from cis.work import Watch
from coordinator.options import ResolveOptions
from coordinator.steps.briefing import by_agent
from coordinator.steps.gathering import Gathering
from coordinator.steps.parameters import Pooling

if TYPE_CHECKING:
    from coordinator.steps.learning import Learning

_LOGIC_WORK = 600_000  # for the cover, at the default effort
_TRUST_ROUNDS = 3
_RIVALS = 4  # of the best DAG in a vote, unless --alternatives says


class Answer(NamedTuple):
    account: Account
    trust: dict[str, float]  # the share of its weight that each agent was left with
    learning: "Learning | None"


def find_answer(gathering: Gathering, options: ResolveOptions, watch: Watch) -> Answer:
    pool, learning = make_pool(gathering, options), None
    if gathering.sites:
        from coordinator.steps.learning import Learning

        if options.world == "closed":
            raise InputError("--world closed is for lists of statements, and some sources are data")
        learning = Learning(gathering, options)
        pool = pool.with_sources([*pool.sources, *learning.find_claims(pool, watch)])
    is_vote = options.policy == "vote"
    settings = Settings(options.seed, options.effort, options.prove, options.alternatives or _RIVALS * is_vote)
    trust = dict.fromkeys(pool.weights, 1.0)
    sources = pool.sources
    for _ in range(_TRUST_ROUNDS if options.trust == "learn" else 0):
        trial = Account(_solve(pool, options.world, Settings(options.seed, options.effort / 4), watch))
        trust, before = learn_trust(trial.verdicts, trial.overruled), trust
        if trust == before:
            break
        pool = pool.with_sources(replace(source, weight=source.weight * trust[source.agent]) for source in sources)

    solution = _solve(pool, options.world, settings, watch)
    if freed := _with_habits_of_networks_inferred(solution, options, gathering):
        rival = _solve(freed, options.world, settings, watch)
        excused = {frozenset(claim.variables) for claim in Account(rival).spared(Habit.STATISTICAL)}
        solution = rival if rival.cost < solution.cost and len(excused) >= prices.HABIT_EVIDENCE else solution
    if options.keep_absorbed:
        best = solution.best
        for absorbed in [fate.arrow for fate in Account(solution).ballots.fates() if fate.fate is Fate.ABSORBED]:
            best.move_to(best.arrows | best.numbered([absorbed]))
    elif len(gathering.tabled) > 1 and not learning:
        _drop_what_the_numbers_explain(solution, gathering, watch)
    return Answer(Account(solution), trust, learning)


def _solve(pool: Pool, world: str, settings: Settings, watch: Watch) -> Solution:
    watch.tell("Searching")
    try:
        return solve(pool, pool.usual_world if world == "auto" else World(world), settings, watch)
    except NoCompetingDagError:
        if world != "auto":
            raise
        return solve(pool, World.OPEN, settings, watch)


def _with_habits_of_networks_inferred(solution: Solution, options: ResolveOptions, gathering: Gathering) -> Pool | None:
    """A network that was cut out of a larger one by hand lacks the links that hidden variables leave."""
    pool, told = solution.best.problem.pool, by_agent(options.habit, gathering.readings, "--habit")
    partial = (
        view for view in pool.views if view.drawing.form is Form.BAYESIAN and len(view.scope) < len(pool.universe)
    )
    doubted = {view.source.agent for view in partial} - told.keys()
    if not doubted or not solution.cost:
        return None
    return pool.with_sources(replace(s, habit=None) if s.agent in doubted else s for s in pool.sources)


def _drop_what_the_numbers_explain(solution: Solution, gathering: Gathering, watch: Watch) -> None:
    """A network's arrow may only stand for a path that it cannot see. It goes if its table follows without it."""
    account, best = Account(solution), solution.best
    drawers, trials = account.ballots.drawers, list[Edge]()
    for edge in account.dag.edges:
        if edge in drawers and gathering.tabled.keys() >= set(drawers[edge]) and account.rise_without(edge) == 0:
            best.move_to(best.arrows - best.numbered([edge]))
            trials.append(edge)
    if trials:
        pooling = Pooling(gathering, best.to_dag(), account.pool.weights, watch)
        families = {}
        for view in account.pool.views:
            for tail, head in (edge for edge in trials if edge in view.drawing.arrows):
                families[tail, head, view.source.agent] = (*(a for a, b in view.drawing.arrows if b == head), head)
        is_given_back = pooling.gives_back([(agent, family) for (_, _, agent), family in families.items()])
        needed = [key[:2] for key, is_back in zip(families, is_given_back, strict=True) if not is_back]
        best.move_to(best.arrows | best.numbered(needed))


def make_pool(gathering: Gathering, options: ResolveOptions) -> Pool:
    weights = by_agent(options.weight, [*gathering.readings, *gathering.voters], "--weight")
    habits = {agent: Habit(habit) for agent, habit in by_agent(options.habit, gathering.readings, "--habit").items()}
    sources = [
        replace(source, weight=weights.get(source.agent, 1.0), habit=habits.get(source.agent, source.presumed_habit))
        for source in gathering.sources
    ]
    return Pool(sources, _constraints(gathering, options), options.silence, _LOGIC_WORK * max(options.effort, 1))


def _constraints(gathering: Gathering, options: ResolveOptions) -> Constraints:
    """Those of the options, and of any source that is hard knowledge."""
    naming = gathering.naming
    files = {said.file or agent: said.constraints for agent, said in gathering.readings.items()}

    def arrows(given: Mapping[str, Iterable[Edge]]) -> frozenset[Edge]:
        matching = cache(lambda pattern, who: naming.find_all([pattern], who))
        ends = ((matching(tail, who), matching(head, who)) for who, each in given.items() for tail, head in each)
        return frozenset(arrow for tails, heads in ends for arrow in product(tails, heads))

    orders: dict[str, Iterable[Iterable[str]]] = {who: said.tiers for who, said in files.items() if said.tiers}
    if len(options.tier) == 1:
        orders["--tier"] = [*options.tier, {*naming.common.values()} - naming.find_all(options.tier[0], "--tier")]
    elif options.tier:
        orders["--tier"] = options.tier
    if len(orders) > 1:
        raise InputError(f"{' and '.join(orders)} each give tiers; keep one order")
    return Constraints(
        required=arrows({"--require": options.require} | {who: said.required for who, said in files.items()}),
        forbidden=arrows({"--forbid": options.forbid} | {who: said.forbidden for who, said in files.items()}),
        tiers=tuple(naming.find_all(tier, who) for who, order in orders.items() for tier in order),
        min_support=options.min_support,
        min_share=options.min_share,
    )
