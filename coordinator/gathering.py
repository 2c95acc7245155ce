"""The first step of every job on sources: give each an agent, hear what they claim, and agree on names."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any, TypeAlias

from agents.agent import Agent
from agents.messages import Runtime, Testify
from agents.sources.origins import File, Origin, Text, origin_of
from cis.errors import InputError
from cis.sources import Knowledge, Source, StatementList
from cis.work import Watch
from coordinator.naming import Naming
from coordinator.options import SourceOptions
from coordinator.runtimes import open_runtime

Sources: TypeAlias = str | os.PathLike[str] | Iterable[Any] | Mapping[str, Any]


class Gathering:
    def __init__(self, runtime: Runtime, agents: Iterable[str], options: SourceOptions) -> None:
        self.runtime = runtime
        self.readings = runtime.ask(dict.fromkeys(agents, Testify()))
        self.naming = Naming({agent: said.knowledge.variables for agent, said in self.readings.items()}, options)
        self.sources = [
            Source(agent, self._in_common_names(agent), file=said.file) for agent, said in self.readings.items()
        ]

    @property
    def warnings(self) -> list[dict[str, Any]]:
        located = [
            {"agent": agent, "file": said.file, "line": line, "message": message}
            for agent, said in self.readings.items()
            for line, message in sorted(said.warnings, key=lambda warning: warning[1])
        ]
        return located + [{"agent": None, "file": None, "line": None, "message": note} for note in self.naming.notes]

    def renames(self, agent: str) -> dict[str, str]:
        common = self.naming.common
        return {name: common[name] for name in self.readings[agent].knowledge.variables if common[name] != name}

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
def gather(sources: Sources, options: SourceOptions, watch: Watch) -> Iterator[Gathering]:
    agents = {name: Agent(origin) for name, origin in sorted(_name_agents(sources).items())}
    if not agents:
        raise InputError("there are no sources")
    watch.tell("Starting Ray" if options.runtime == "ray" else "Reading the sources")
    with open_runtime(options.runtime, agents) as runtime:
        yield Gathering(runtime, agents, options)


def _name_agents(sources: Sources) -> dict[str, Origin]:
    """A file's agent is named by its stem, or by its path when stems clash."""
    if isinstance(sources, Mapping):
        return {str(name): origin_of(source) for name, source in sources.items()}
    origins = [
        origin_of(source) for source in ([sources] if isinstance(sources, str | os.PathLike | Text) else sources)
    ]
    paths = [origin.name if isinstance(origin, File | Text) else "graph" for origin in origins]
    stems = Counter(PurePath(path).stem for path in paths)
    named, copies = {}, Counter[str]()
    for path, origin in zip(paths, origins, strict=True):
        name = PurePath(path).stem if stems[PurePath(path).stem] == 1 else path
        copies[name] += 1
        named[name if copies[name] == 1 else f"{name}#{copies[name]}"] = origin
    return named
