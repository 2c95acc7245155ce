"""The answer to a query, and putting a query to a network."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from agents.results import Result, Writer, csv_text, text_writer
from agents.settings import suggestion
from agents.sources.document import Document
from agents.sources.text import folded, parse_number
from agents.text import printable, table
from cis.errors import InputError
from cis.tables.bins import find_bin
from cis.tables.model import Model, States, find_state


@dataclass(frozen=True)
class Posterior(Result):
    """`agents` holds the answers of those that have one of their own. A normal distribution has a mean and an sd."""

    target: str
    given: Mapping[str, str]
    probabilities: dict[str, float]
    agents: Mapping[str, dict[str, float]] = field(default_factory=dict)
    writers: ClassVar[Mapping[str, Writer]] = {**Result.writers, ".csv": text_writer(lambda r: csv_text(r.to_rows()))}

    def to_dict(self) -> dict[str, Any]:
        return self.probabilities

    def to_rows(self) -> list[dict[str, Any]]:
        answers = [("", self.probabilities), *self.agents.items()]
        return [{"agent": agent, "state": s, "probability": p} for agent, found in answers for s, p in found.items()]

    def __str__(self) -> str:
        answers = [self.probabilities, *self.agents.values()]
        rows = [["", "common", *self.agents]] * bool(self.agents)
        rows += [[state, *(f"{answer[state]:.6f}" for answer in answers)] for state in self.probabilities]
        given = ", ".join(f"{name}={state}" for name, state in self.given.items())
        return printable("\n".join([f"P({self.target}{given and ' | ' + given})", *table(rows)]))


def find_variable(name: str, known: Collection[str]) -> str:
    alike = [name] if name in known else [other for other in known if folded(other) == folded(name)]
    if len(alike) != 1:
        raise InputError(f"unknown variable {name!r}{suggestion(name, known)}")
    return alike[0]


def find_states(given: Mapping[str, Any], states: States) -> dict[str, int]:
    places = {}
    for name, state in given.items():
        place = find_state(str(state), states[name])
        if place is None and (place := find_bin(parse_number(str(state)), states[name])) is None:
            raise InputError(f"{name!r} has no state {str(state)!r}; its states are {', '.join(states[name][:20])}")
        places[name] = place
    return places


def find_posterior(document: Document, target: str, given: Mapping[str, Any]) -> Posterior:
    known, model = document.knowledge.variables, document.model or Model({}, ())
    target, given = find_variable(target, known), {find_variable(name, known): state for name, state in given.items()}
    part, is_whole = document.measured_part, bool(document.model) and not model.lacking([target, *given])
    if part and not is_whole and {target, *given} <= set(part.knowledge.variables):
        return find_posterior(part, target, given)
    if target not in model.states and any(each.variable == target for each in document.equations):
        return _find_normal(document, target, given)
    if lacking := model.lacking([target, *given]):
        raise InputError(f"the answer needs the table of {lacking[0]!r}, and nobody has numbers for it")
    places = find_states(given, model.states)
    shown = {name: model.states[name][place] for name, place in places.items()}
    if not (found := model.marginal([target], places)):
        needed = dict(places)
        for name in places:
            rest = {other: place for other, place in needed.items() if other != name}
            needed = needed if model.marginal([target], rest) else rest
        evidence = " with ".join(f"{name}={shown[name]}" for name in needed)
        raise InputError(f"the evidence is impossible: the network gives {evidence or 'everything'} no probability")
    return Posterior(target, shown, dict(zip(model.states[target], found.values.tolist(), strict=True)))


def _find_normal(document: Document, target: str, given: Mapping[str, Any]) -> Posterior:
    from cis.tables.gaussian import find_normal

    equations, values = {each.variable: each for each in document.equations}, {}
    for name, written in given.items():
        values[name] = parse_number(str(written))
        if not math.isfinite(values[name]):
            raise InputError(f"{name!r} is continuous, and {str(written)!r} is no number")
    needed = list(dict.fromkeys([target, *given]))
    for name in needed:
        if name not in equations:
            raise InputError(f"the answer needs the equation of {name!r}, and nobody has numbers for it")
        needed += [parent for parent in equations[name].parents if parent not in needed]
    mean, sd = find_normal([equations[name] for name in needed], target, values)
    return Posterior(target, {name: f"{value:g}" for name, value in values.items()}, {"mean": mean, "sd": sd})
