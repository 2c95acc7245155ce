"""The first step of every job on sources: give each an agent, hear what they claim, and agree on names."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias

from agents.agent import Agent
from agents.messages import Agree, Runtime, Testify
from agents.sources.content import File, Text, read_stored, without_gz
from agents.sources.document import Document
from agents.sources.origins import Frame, Origin, may_hold_data, origin_of
from agents.venue import HERE
from cis.errors import InputError
from cis.sources import Knowledge, Measured, Source, StatementList
from cis.tables.model import States, find_state
from cis.work import Watch
from coordinator.options import SourceOptions, VoteOptions
from coordinator.runtimes import open_runtime
from coordinator.runtimes.faults import Faults
from coordinator.steps.briefing import brief_agents, by_agent, check_columns
from coordinator.steps.naming import Naming

Sources: TypeAlias = str | os.PathLike[str] | Iterable[Any] | Mapping[str, Any]

_UNNAMED = {Document: "graph", Frame: "table"}


class Gathering:
    def __init__(self, runtime: Runtime, agents: Iterable[str], voters: list[str], options: SourceOptions) -> None:
        self.runtime, self.voters = runtime, voters
        self.readings = runtime.ask(dict.fromkeys(agents, Testify()))
        if not voters:
            check_columns(self.readings, options)
        self.naming = Naming({agent: said.knowledge.variables for agent, said in self.readings.items()}, options)
        self.sources = [
            Source(agent, self._in_common_names(agent), file=said.file) for agent, said in self.readings.items()
        ]
        self.sites = [source.agent for source in self.sources if isinstance(source.knowledge, Measured)]
        self.notes: list[tuple[str | None, str]] = [(None, note) for note in self.naming.notes]
        self.states: dict[str, tuple[str, ...]] = {}
        self.tabled: dict[str, frozenset[str]] = {}  # the agents that have numbers, and for which variables

    @property
    def warnings(self) -> list[dict[str, Any]]:
        located = [
            {"agent": agent, "file": said.file, "line": line, "message": message}
            for agent, said in self.readings.items()
            for line, message in sorted(said.warnings, key=lambda warning: warning[1])
        ]
        return located + [
            {"agent": agent, "file": self.readings[agent].file if agent else None, "line": None, "message": note}
            for agent, note in self.notes
        ]

    def agree(self, with_tables: bool) -> None:
        """Tell each agent the common names, and the common order of each variable's states."""
        terms = {}
        for agent, said in self.readings.items():
            own = {self.naming.common[name]: states for name, states in said.states.items()} if with_tables else {}
            if 0 < len(own) < len(said.states):
                self.notes.append(
                    (None, f"the tables of {agent} are not used, because some of its variables are folded")
                )
                own = {}
            places = self._match_states(agent, own)
            terms[agent] = Agree(self.renames(agent), {name: self.states[name] for name in own}, places, said.digest)
            self.tabled |= {agent: frozenset(own)} if own else {}
        self.runtime.ask(terms)

    def renames(self, agent: str) -> dict[str, str]:
        common = self.naming.common
        return {name: common[name] for name in self.readings[agent].knowledge.variables if common[name] != name}

    def _match_states(self, agent: str, own: States) -> dict[str, list[int]]:
        places = {}
        for name, states in own.items():
            common = self.states.setdefault(name, states)
            places[name] = [place for state in common if (place := find_state(state, states)) is not None]
            if not len(set(places[name])) == len(states) == len(common):
                first = next(other for other, known in self.tabled.items() if name in known)
                raise InputError(
                    f"the states of {name!r} are {', '.join(states[:12])} here, but {', '.join(common[:12])} for "
                    f"{first}; match them with --recode '{agent}:{name}=OLD:NEW', or use --no-tables",
                    self.readings[agent].file or agent,
                )
        return places

    def _in_common_names(self, agent: str) -> Knowledge:
        knowledge, renames = self.readings[agent].knowledge, self.renames(agent)
        if not renames:
            return knowledge
        if isinstance(knowledge, StatementList):
            name, count = Counter(map(self.naming.common.get, knowledge.variables)).most_common(1)[0]
            if count > 1:
                cause = f"{count} of its variables would fold into {name!r}; statements about parts cannot be folded"
                raise InputError(cause, self.readings[agent].file or agent)
        return knowledge.renamed(lambda name: renames.get(name, name))


@contextmanager
def gather(sources: Sources, options: SourceOptions, watch: Watch, faults: Faults | None = None) -> Iterator[Gathering]:
    origins = dict(sorted(name_agents(sources).items()))
    if not origins:
        raise InputError("there are no sources")
    voters = name_voters(options) if isinstance(options, VoteOptions) else {}
    for name in voters.keys() & origins.keys():
        raise InputError(f"--voter: {name!r} is a source too, and so votes already")
    with convene(origins | voters, options, watch, faults) as runtime:
        yield Gathering(runtime, origins, list(voters), options)


@contextmanager
def convene(
    origins: Mapping[str, Origin], options: SourceOptions, watch: Watch, faults: Faults | None = None
) -> Iterator[Runtime]:
    """On a cluster, a file that is not placed is sent to its agent, unless it may hold data: that stays here."""
    places, agents = by_agent(options.place, origins, "--place"), {}
    for name, brief in brief_agents(origins, options).items():
        origin = origins[name]
        if options.ray_address and name not in places:
            if isinstance(origin, File) and not may_hold_data(origin, brief):
                origin = Text(origin.name, read_stored(origin))
            elif isinstance(origin, File | Frame):
                places[name] = HERE
        agents[name] = Agent(origin, brief, name)
    watch.tell("Starting Ray" if options.is_on_ray else "Reading the sources")
    with open_runtime(agents, options, places=places, faults=faults) as runtime:
        yield runtime


def name_voters(options: VoteOptions) -> dict[str, Origin]:
    named = dict[str, Any](voter for voter in options.voter if isinstance(voter, tuple))
    unnamed = [voter for voter in options.voter if not isinstance(voter, tuple)]
    return dict(sorted((name_agents(named) | name_agents(unnamed)).items()))


def name_agents(sources: Sources) -> dict[str, Origin]:
    """A file's agent is named by its stem, or by its path when stems clash."""
    if isinstance(sources, Mapping):
        return {str(name): _named_origin(str(name), source) for name, source in sources.items()}
    is_several = not isinstance(sources, str) and not any(hasattr(sources, part) for part in ("nodes", "columns"))
    origins = list(map(origin_of, sources if isinstance(sources, Iterable) and is_several else [sources]))
    policies = {f"{origin.path}.toml" for origin in origins if isinstance(origin, File)}  # which a wildcard takes in
    origins = [origin for origin in origins if not isinstance(origin, File) or str(origin.path) not in policies]
    paths = [origin.name if isinstance(origin, File | Text) else _UNNAMED[type(origin)] for origin in origins]
    stems = Counter(without_gz(path).stem for path in paths)
    named, copies = {}, Counter[str]()
    for path, origin in zip(paths, origins, strict=True):
        name = without_gz(path).stem if stems[without_gz(path).stem] == 1 else path
        copies[name] += 1
        named[name if copies[name] == 1 else f"{name}#{copies[name]}"] = origin
    return named


def _named_origin(name: str, source: Any) -> Origin:
    try:
        return origin_of(source)
    except InputError as error:
        raise error.at(name) from None
