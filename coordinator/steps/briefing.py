"""Sharing out the options that are for one agent, or for every agent."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from agents.brief import Brief
from agents.messages import Reading
from agents.settings import suggestion
from agents.sources.text import folded
from cis.errors import InputError
from coordinator.options import EVERY_AGENT, ResolveOptions, SourceOptions

Value = TypeVar("Value")

BY_AGENT, _BY_COLUMN = ("weight", "habit", "share", "format"), ("recode", "type", "missing", "cuts")


def by_agent(pairs: Iterable[tuple[str, Value]], agents: Collection[str], option: str) -> dict[str, Value]:
    given = dict(pairs)
    for agent in sorted(given.keys() - {*agents, EVERY_AGENT}):
        raise InputError(f"{option}: there is no agent {agent!r}{suggestion(agent, agents)}")
    return (dict.fromkeys(agents, given[EVERY_AGENT]) if EVERY_AGENT in given else {}) | given


def brief_agents(agents: Collection[str], options: SourceOptions) -> dict[str, Brief]:
    formats, shares = by_agent(options.format, agents, "--format"), by_agent(options.share, agents, "--share")
    missing: dict[str, tuple[str, ...]] = {}
    for key, codes in options.missing:
        missing[key] = missing.get(key, ()) + codes
    return {
        agent: Brief(
            format=formats.get(agent),
            alpha=options.alpha,
            recodes=_for(agent, options.recode, agents),
            share=shares.get(agent, Brief.share),
            min_cell=options.min_cell,
            types=_for(agent, options.type, agents),
            missing=_for(agent, missing.items(), agents),
            cuts=_for(agent, options.cuts, agents),
        )
        for agent in agents
    }


def without_agents(options: ResolveOptions, is_absent: Callable[[str], bool]) -> ResolveOptions:
    """The options, less those for agents that are not there."""

    def is_kept(key: str, is_agent: bool) -> bool:
        owner, colon, _ = key.partition(":")
        return key == EVERY_AGENT or not (is_absent(key) if is_agent else colon and is_absent(owner))

    kept: Any = {
        name: tuple(pair for pair in getattr(options, name) if is_kept(pair[0], name in BY_AGENT))
        for name in (*BY_AGENT, *_BY_COLUMN)
    }
    return replace(options, **kept)


def check_columns(readings: Mapping[str, Reading], options: SourceOptions) -> None:
    """A setting for a column that nobody has would otherwise do nothing, in silence."""
    known = {name for said in readings.values() for name in (*said.knowledge.variables, *said.left_out)} | {"*"}
    known |= {
        f"{agent}:{name}"
        for agent, said in readings.items()
        for name in (*said.knowledge.variables, *said.left_out, "*")
    }
    keys = set(map(folded, known))
    for flag in _BY_COLUMN:
        for key in (key for key, _ in getattr(options, flag) if folded(key) not in keys):
            raise InputError(f"--{flag}: unknown variable {key!r}{suggestion(key, known)}")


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
