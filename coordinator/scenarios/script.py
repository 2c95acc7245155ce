"""A scenario together with its sources, checked and ready to play. A log's first line holds one."""

import base64
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from agents.results import Record
from agents.sources.content import File, Text, read_stored, read_text, read_toml
from agents.sources.dagitty import parse_arrows
from agents.sources.origins import may_hold_data, read
from agents.swarm.plan import Plan
from agents.swarm.setup import Setup
from agents.swarm.topology import is_family, read_edges
from agents.venue import Venue
from cis.errors import InputError
from coordinator.options import ResolveOptions
from coordinator.scenarios.schema import Member, Scenario, check_scenario, find_line
from coordinator.scenarios.timeline import Stage, list_stages
from coordinator.steps.briefing import BY_AGENT, brief_agents, by_agent, without_agents

MOST_EMBEDDED = 4 << 20  # bytes of one source


class Script:
    """`embedded` holds the small sources. The others, and all tables of data, stay files in one of `folders`."""

    def __init__(
        self, scenario: Scenario, embedded: Mapping[str, bytes], folders: Sequence[Path], text: str = ""
    ) -> None:
        self.scenario, self.embedded, self._folders = scenario, dict(embedded), folders
        self.stages = list(list_stages(scenario, text))
        self.members = {(m.name, m.source): m for stage in self.stages for m in stage.cast.values()}
        if not self.members and scenario.swarm is None:
            raise InputError("a scenario needs [[agents]] or a [swarm]", line=1)
        for place, expected in enumerate(scenario.expect):
            try:
                list(map(parse_arrows, expected.edges + expected.absent))
            except InputError as error:
                raise InputError(error.cause, line=find_line(text, "expect", place)) from None
        try:
            self._resolver = ResolveOptions.read({"seed": scenario.seed} | _keywords(scenario.resolver))
            for key in BY_AGENT:
                by_agent(getattr(self._resolver, key), {name for name, _ in self.members}, key)
        except InputError as error:
            raise error.at(line=find_line(text, "resolver")) from None
        try:
            if scenario.swarm is not None:
                Plan(self.swarm_settings(self.stages[-1]))
        except InputError as error:
            raise error.at(line=find_line(text, "swarm")) from None

    @classmethod
    def read(cls, path: Path, seed: int | None, venue: Venue) -> "Script":
        try:
            table, text = read_toml(path), read_text(path)
            scenario = check_scenario(table if seed is None else table | {"seed": seed}, text)
            if scenario.swarm and not is_family(network := scenario.swarm.get("topology", "complete")):
                edges = (
                    list(map(list, read_edges(path.parent / network).edges)) if isinstance(network, str) else network
                )
                scenario.swarm["topology"] = edges
            script = cls(scenario, {}, [path.parent.absolute()], text)
        except InputError as error:
            raise error.at(str(path)) from None
        briefs = brief_agents({name for name, _ in script.members}, script._resolver)
        for member in (m for m in script.members.values() if not (m.place and venue.ray_address)):
            file = script.origin(member)
            if isinstance(file, File) and not may_hold_data(file, briefs[member.name]):
                read(file, briefs[member.name])
                if len(stored := read_stored(file)) <= MOST_EMBEDDED and not member.voter_only:
                    script.embedded[member.source] = stored
        return script

    @classmethod
    def from_record(cls, record: Record, folders: Sequence[Path]) -> "Script":
        """The tables are looked for where they were, unless the first of `folders` has them; then in the rest."""
        embedded = {
            name: kept["text"].encode() if "text" in kept else base64.b64decode(kept["base64"])
            for name, kept in record["sources"].items()
        }
        former = [Path(record["folder"])] if record["folder"] else []
        return cls(check_scenario(record["scenario"]), embedded, [*folders[:-1], *former, *folders[-1:]])

    def to_record(self) -> Record:
        has_files = any(source not in self.embedded for _, source in self.members)
        return {
            "scenario": self.scenario.model_dump(exclude_defaults=True),
            "sources": {name: _embed(stored) for name, stored in self.embedded.items()},
            "folder": str(self._folders[0]) if has_files else None,
        }

    def check_files(self, venue: Venue, last_round: int) -> None:
        for member in (m for stage in self.stages if stage.number <= last_round for m in stage.cast.values()):
            origin = self.origin(member)
            if isinstance(origin, File) and not (member.place and venue.ray_address) and not origin.path.exists():
                raise InputError(f"there is no such file in {self._folders[0]}", member.source)

    def origin(self, member: Member) -> File | Text:
        if member.source in self.embedded:
            return Text(member.source, self.embedded[member.source])
        paths = [folder / member.source for folder in self._folders]
        return File(member.source, next((path for path in paths if path.exists()), paths[0]))

    def options_for(self, cast: Collection[Member], venue: Venue) -> ResolveOptions:
        absent = {name for name, _ in self.members} - {member.name for member in cast}
        options, settings = without_agents(self._resolver, absent.__contains__), dict(vars(venue))
        for key in BY_AGENT:
            own = ((m.name, getattr(m, key)) for m in cast if getattr(m, key, None) not in (1, None))
            settings[key] = (*getattr(options, key), *own)
        places = tuple((m.name, m.place) for m in cast if m.place and venue.ray_address)
        return replace(
            options, place=places, voter=tuple((m.name, self.origin(m)) for m in cast if m.voter_only), **settings
        )

    def swarm_settings(self, stage: Stage) -> dict[str, Any]:
        """The swarm takes its steps in round 0, and as many again after each change of the qualities."""
        settings = {"seed": self.scenario.seed} | _keywords(self.scenario.swarm or {})
        steps = Setup.read(settings).steps
        changes = {steps * count: qualities for count, qualities in enumerate(stage.qualities, 1)}
        return settings | {"steps": steps * (1 + len(stage.qualities)), "change": changes}


def _keywords(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key.replace("-", "_"): value for key, value in table.items()}


def _embed(stored: bytes) -> Record:
    try:
        return {"text": stored.decode()}
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(stored).decode()}
