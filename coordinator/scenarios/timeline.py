"""What the events add up to in each round. Working that out also checks them, before anything runs."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from agents.settings import suggestion
from cis.errors import InputError
from coordinator.runtimes.faults import EVERYONE, Faults
from coordinator.scenarios.schema import Event, Member, Scenario, find_line

_USUAL_RATE = 0.3
_MESSAGE_FAULTS = "lose", "delay", "duplicate"
_TAKES = {"join": {"source", "weight"}, "revise": {"source", "weight"}, "qualities": {"qualities"}}
_TAKES |= {fault: {"rate"} for fault in _MESSAGE_FAULTS}


@dataclass(frozen=True)
class Stage:
    """One round."""

    number: int = 0
    events: tuple[Event, ...] = ()
    cast: dict[str, Member] = field(default_factory=dict)
    crashed: frozenset[str] = frozenset()
    cut_off: frozenset[str] = frozenset()
    faults: Faults = field(default_factory=Faults)
    qualities: tuple[list[float], ...] = ()  # each change so far

    @property
    def away(self) -> list[str]:
        return sorted(self.cast.keys() & (self.crashed | self.cut_off))

    def has(self, kind: str) -> bool:
        return any(event.do == kind for event in self.events)


def list_stages(scenario: Scenario, text: str = "") -> Iterator[Stage]:
    """Round 0, and each later one that has events. An agent whose first event is `join` waits for it."""
    known: dict[str, Member] = {}
    for place, member in enumerate(scenario.agents):
        if known.setdefault(member.name, member) is not member:
            raise InputError(f"two agents are named {member.name!r}", line=find_line(text, "agents", place))
    events = sorted(enumerate(scenario.events), key=lambda pair: pair[1].at)
    first = {name: event.do for _, event in reversed(events) for name in event.who}
    stage = Stage(cast={name: member for name, member in known.items() if first.get(name) != "join"})
    if not events or events[0][1].at:
        yield stage
    for number, group in groupby(events, lambda pair: pair[1].at):
        faults = replace(stage.faults, seed=scenario.seed + number, crashes=(), crash_after=1 + number % 2)
        stage = replace(stage, number=number, events=(), faults=faults)
        for place, event in group:
            try:
                stage = replace(_apply(event, stage, known, scenario), events=(*stage.events, event))
            except InputError as error:
                raise InputError(f"{event.do} at {number}: {error}", line=find_line(text, "events", place)) from None
        yield stage


def _apply(event: Event, stage: Stage, known: dict[str, Member], scenario: Scenario) -> Stage:
    who, given = event.who, event.model_dump(include={"source", "weight", "rate", "qualities"}, exclude_none=True)
    for key in sorted(given.keys() - _TAKES.get(event.do, set())):
        raise InputError(f"this event takes no {key}")
    if not who and event.do not in ("heal", "qualities", *_MESSAGE_FAULTS):
        raise InputError("it names no agent")
    for name in who:
        if event.do == "join" and name not in known and event.source:
            known[name] = Member(name=name, source=event.source)
        if name not in known:
            raise InputError(f"there is no agent {name!r}{suggestion(name, known)}")
        if (name in stage.cast) == (event.do == "join"):
            raise InputError(f"{name!r} is {'already' if name in stage.cast else 'not'} there in this round")

    match event.do:
        case "join" | "revise":
            if event.do == "revise" and not given:
                raise InputError("it needs a source or a weight")
            known |= {name: known[name].model_copy(update=given) for name in who}
            return replace(stage, cast=stage.cast | {name: known[name] for name in who})
        case "leave":
            cast = {name: member for name, member in stage.cast.items() if name not in who}
            return replace(stage, cast=cast, crashed=stage.crashed - {*who}, cut_off=stage.cut_off - {*who})
        case "crash":
            return replace(stage, crashed=stage.crashed | {*who})
        case "restart":
            faults = replace(stage.faults, crashes=(*stage.faults.crashes, *who))
            return replace(stage, crashed=stage.crashed - {*who}, faults=faults)
        case "partition":
            return replace(stage, cut_off=stage.cut_off | {*who})
        case "heal":
            rates: Any = {f: getattr(stage.faults, f) | dict.fromkeys(who, 0) if who else {} for f in _MESSAGE_FAULTS}
            cut_off = stage.cut_off - {*who} if who else frozenset()
            return replace(stage, cut_off=cut_off, faults=replace(stage.faults, **rates))
        case "qualities":
            if scenario.swarm is None or event.qualities is None or not event.at or stage.has("qualities"):
                raise InputError("it needs a [swarm], a list of qualities, and a round after 0 to itself")
            return replace(stage, qualities=(*stage.qualities, event.qualities))
    chances = getattr(stage.faults, event.do) | dict.fromkeys(who or [EVERYONE], given.get("rate", _USUAL_RATE))
    return replace(stage, faults=replace(stage.faults, **{event.do: chances}))
