"""`query`: an exact posterior on one network, or on the common network of several sources."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from agents.messages import Marginalise
from agents.settings import assignments
from agents.sources.origins import Origin, read
from agents.venue import VENUE_SETTINGS
from cis.errors import InputError
from cis.work import Watch
from coordinator.jobs.resolving import settle
from coordinator.options import ResolveOptions
from coordinator.results.posterior import Posterior, find_posterior, find_states
from coordinator.steps.briefing import brief_agents
from coordinator.steps.gathering import Gathering, Sources, gather, name_agents


def query(
    sources: Sources, target: str, given: Any = None, *, progress: Callable[[str], None] | None = None, **options: Any
) -> Posterior:
    """`given` maps variables to states. Several sources are resolved first, and each gives its own answer too."""
    chosen, origins, evidence = ResolveOptions.read(options), name_agents(sources), dict[str, str]()
    for name, state in assignments(str)(given or ()):
        if evidence.setdefault(name, state) != state:
            raise InputError(f"--given: {name!r} is given two states")
    if found := ask_alone(origins, target, evidence, chosen):
        return found
    with gather(origins, chosen, watch := Watch(tell=progress)) as gathering:
        return ask_all(gathering, target, evidence, chosen, watch)


def ask_alone(
    origins: Mapping[str, Origin], target: str, given: Mapping[str, Any], options: ResolveOptions
) -> Posterior | None:
    """One network that no option changes is queried as it is, and here."""
    unchanging = {name: getattr(options, name) for name in (*VENUE_SETTINGS, "format", "time_limit", "validate")}
    if len(origins) > 1 or options != ResolveOptions(**unchanging):
        return None
    documents = (read(origins[agent], brief)[0] for agent, brief in brief_agents(origins, options).items())
    tabled = (each for each in documents if each.model or each.equations or each.measured_part)
    return next((find_posterior(document, target, given) for document in tabled), None)


def ask_all(
    gathering: Gathering, target: str, given: Mapping[str, Any], options: ResolveOptions, watch: Watch
) -> Posterior:
    evidence = {gathering.naming.find(name, "--given"): state for name, state in given.items()}
    target = gathering.naming.find(target, "the target")
    common = settle(gathering, options, watch).query(target, evidence)
    able = [agent for agent, scope in gathering.tabled.items() if scope >= {target, *evidence}]
    request = Marginalise([(target,)], find_states(evidence, gathering.states) if able else {})
    replies = gathering.runtime.ask(dict.fromkeys(able, request))
    own = {agent: found.values.tolist() for agent, (found,) in replies.items() if found}
    return replace(common, agents={a: dict(zip(common.probabilities, p, strict=True)) for a, p in own.items()})
