"""Sharing out the options that are for one agent, or for every agent."""

from collections.abc import Collection, Iterable, Mapping
from typing import TypeVar

from agents.brief import Brief
from agents.settings import suggestion
from cis.errors import InputError
from coordinator.options import EVERY_AGENT, SourceOptions

Value = TypeVar("Value")


def by_agent(pairs: Iterable[tuple[str, Value]], agents: Collection[str], option: str) -> dict[str, Value]:
    given = dict(pairs)
    for agent in sorted(given.keys() - {*agents, EVERY_AGENT}):
        raise InputError(f"{option}: there is no agent {agent!r}{suggestion(agent, agents)}")
    return (dict.fromkeys(agents, given[EVERY_AGENT]) if EVERY_AGENT in given else {}) | given


def brief_agents(agents: Collection[str], options: SourceOptions) -> dict[str, Brief]:
    formats = by_agent(options.format, agents, "--format")
    return {agent: Brief(formats.get(agent), options.alpha, _for(agent, options.recode, agents)) for agent in agents}


def _for(agent: str, pairs: Iterable[tuple[str, Value]], agents: Collection[str]) -> Mapping[str, Value]:
    """A key is VARIABLE for everyone, or AGENT:VARIABLE, which wins."""
    shared, own = {}, {}
    for key, value in pairs:
        owner, _, variable = key.partition(":")
        if not variable or owner not in agents:
            shared[key] = value
        elif owner == agent:
            own[variable] = value
    return shared | own
