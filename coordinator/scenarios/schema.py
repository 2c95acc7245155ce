"""What a scenario may say. docs/scenario.schema.json is made from these classes."""

import re
from dataclasses import fields
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from agents.settings import suggestion
from agents.swarm.setup import Setup
from agents.venue import VENUE_SETTINGS
from cis.errors import InputError
from coordinator.options import PORTABLE_OPTIONS

MOST_ROUNDS = 10_000
SWARM_KEYS = {f.name: f for f in fields(Setup) if f.name not in (*VENUE_SETTINGS, "change")}

Round = Annotated[int, Field(ge=0, le=MOST_ROUNDS)]
Weight = Annotated[float, Field(ge=0, le=1e9)]
Name = Annotated[str, Field(min_length=1, max_length=200)]


def _listing(keys: dict[str, Any]) -> dict[str, Any]:
    described = {
        spelt: {"description": f.metadata["help"]} for n, f in keys.items() for spelt in (n, n.replace("_", "-"))
    }
    return {"properties": described, "additionalProperties": False}


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, use_attribute_docstrings=True)


class Member(_Table):
    name: Name
    source: str
    """A file, relative to the scenario."""
    weight: Weight = 1
    place: str | None = None
    """With --ray-address, the node that has the file."""
    voter_only: bool = False
    habit: Literal["causal", "statistical", "direct"] | None = None
    share: Literal["claims", "scores", "counts"] | None = None


class Event(_Table):
    at: Round
    do: Literal[
        "join", "leave", "revise", "crash", "restart", "partition", "heal", "lose", "delay", "duplicate", "qualities"
    ]
    agent: Name | None = None
    agents: list[Name] = []
    source: str | None = None
    """For join and revise."""
    weight: Weight | None = None
    """For join and revise."""
    rate: Annotated[float, Field(ge=0, le=0.9)] | None = None
    """For lose, delay and duplicate: the share of messages; 0.3 if not given."""
    qualities: list[float] | None = None

    @property
    def who(self) -> list[str]:
        return [self.agent, *self.agents] if self.agent else self.agents

    def __str__(self) -> str:
        details = self.model_dump(include={"source", "weight", "rate", "qualities"}, exclude_none=True)
        return " ".join(
            filter(
                None,
                [
                    self.do,
                    ", ".join(self.who),
                    *(f"({v})" if k in ("source", "qualities") else f"({k} {v:g})" for k, v in details.items()),
                ],
            )
        )


class Expectation(_Table):
    at: Round | None = None
    """The last round if not given."""
    status: Literal["perfect", "consistent", "resolved"] | None = None
    edges: list[str] = []
    """Arrows that the network has, such as 'A -> B'."""
    absent: list[str] = []
    """Arrows that it does not have."""
    overruled: list[str] | None = None
    """Exactly the agents that have a claim overruled."""
    missing: list[str] | None = None
    hierarchical: bool | None = None
    opposing_triangle: bool | None = None
    same_as: Round | None = None
    """An earlier round with the same digest."""
    error_below: float | None = None
    """The swarm's final error."""


class Scenario(_Table):
    seed: Annotated[int, Field(ge=0, lt=1 << 63)] = 0
    allow_missing: bool = False
    """Go on without an agent that is lost."""
    resolver: dict[str, Any] = Field({}, json_schema_extra=_listing(PORTABLE_OPTIONS))
    swarm: dict[str, Any] | None = Field(None, json_schema_extra=_listing(SWARM_KEYS))
    agents: list[Member] = []
    events: list[Event] = []
    expect: list[Expectation] = []


_SECTIONS: dict[str, type[BaseModel]] = {"agents": Member, "events": Event, "expect": Expectation}


def json_schema() -> dict[str, Any]:
    schema = Scenario.model_json_schema()
    schema["properties"]["format"] = {"const": 1}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema


def check_scenario(table: dict[str, Any], text: str = "") -> Scenario:
    """`text` is where the table came from, to find the line of a fault in."""
    if isinstance(table.get("expect"), dict):
        table = table | {"expect": [table["expect"]]}
    try:
        scenario = Scenario.model_validate(table)
    except ValidationError as error:
        fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        where, key = fault["loc"], str(fault["loc"][-1])
        kind = _SECTIONS.get(str(where[0]) if where[1:] else "", Scenario)
        causes = {
            "extra_forbidden": f"there is no key {key!r}{suggestion(key, kind.model_fields)}",
            "missing": f"the key {key!r} is missing",
        }
        raise InputError(causes.get(fault["type"], f"{key}: {fault['msg']}"), line=find_line(text, *where)) from None
    for section, known in (("resolver", PORTABLE_OPTIONS), ("swarm", SWARM_KEYS)):
        for key in (key for key in getattr(scenario, section) or () if key.replace("-", "_") not in known):
            cause = f"[{section}] has no key {key!r}{suggestion(key, known)}"
            raise InputError(cause, line=find_line(text, section, key))
    return scenario


def find_line(text: str, *where: str | int) -> int | None:
    """As near as a search can tell: TOML's parser keeps no places."""
    at = None
    for key, following in zip(where, [*where[1:], None], strict=True):
        if isinstance(key, str):
            start = re.compile(
                rf"(?m)^[ \t]*\[*[ \t]*{re.escape(key)}[ \t]*" + (r"\]\]" if isinstance(following, int) else "[]=.]")
            )
            found = [match.start() for match in start.finditer(text, at or 0)]
            place = following if isinstance(following, int) else 0
            is_in_reach = found[place:] and (at is None or "\n[" not in text[at : found[place] + 1])
            at = found[place] if is_in_reach else at
    return None if at is None else text.count("\n", 0, at) + 1
