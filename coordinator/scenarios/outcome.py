"""What came of a scenario: each round, what it changed, and whether the expectations were met."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from agents.results import Record, Result, Writer
from agents.sources.dagitty import parse_arrows
from cis.errors import InputError
from cis.statements import arrow_text
from coordinator.reports.changes import compare, edges_of, in_words
from coordinator.reports.text import amount, counted, few, sections
from coordinator.reports.votes import verdict_of
from coordinator.results.resolution import Resolution
from coordinator.scenarios.log import FORMAT
from coordinator.scenarios.schema import Expectation


def _of_the_network(writer: Writer) -> Writer:
    def write(run: "Run", path: Any) -> object:
        if run.resolution is None:
            raise InputError("the scenario ended with no network")
        return writer(run.resolution, path)

    return write


class Run(Result):
    """`problems` are unmet expectations, and a replay's faults. `notes` are what another engine finds otherwise."""

    writers: ClassVar[Mapping[str, Writer]] = {
        **{suffix: _of_the_network(writer) for suffix, writer in Resolution.writers.items()},
        **Result.writers,
    }

    def __init__(self, rounds: Sequence[Record], problems: Sequence[str], notes: Sequence[str] = ()) -> None:
        self.rounds, self.problems, self.notes = rounds, list(problems), list(notes)
        self._last = state_after(rounds)
        self.digest: str | None = self._last["digest"]
        self.resolution = Resolution(self._last["resolution"]) if self._last["resolution"] else None

    def to_dict(self) -> Record:
        return {
            "format": FORMAT,
            **self._last,
            "rounds": list(self._summaries()),
            "problems": self.problems,
            "notes": self.notes,
        }

    def _summaries(self) -> Iterator[Record]:
        before: list[Any] = []
        for played in self.rounds:
            found, swarm = played["resolution"], played["swarm"]
            yield {key: played[key] for key in ("round", "events", "waiting_for", "missing", "digest")} | {
                "status": found and found["status"],
                "changes": found and compare(before, edges_of(found)),
                "swarm": swarm and swarm["final"],
            }
            before = edges_of(found) if found else before

    def __str__(self) -> str:
        parts = []
        for played, summary in zip(self.rounds, self._summaries(), strict=True):
            lines = [f"Round {played['round']}: {'; '.join(played['events']) or 'the start'}"]
            if played["waiting_for"]:
                lines.append(f"  Waiting for {few(played['waiting_for'])}.")
            if found := played["resolution"]:
                lost = sorted({claim["agent"] for claim in found["overruled"]})
                size = f"{counted(len(found['edges']), 'edge')}, cost {amount(found['cost'])}"
                lines.append(f"  {found['status']}: {size}" + f"; overrules {few(lost)}" * bool(lost))
                lines.append(f"  {in_words(summary['changes'], 12) or 'the same network'}")
                lines += [f"  Missing: {few(played['missing'])}"] * bool(played["missing"])
                lines += [f"  {verdict_of(found['vote'])}"] if found["vote"] else []
            if swarm := played["swarm"]:
                figures = ", ".join(f"{name} {value:.4f}" for name, value in swarm["final"].items())
                lines.append(f"  swarm after {counted(swarm['settings']['steps'], 'step')}: {figures}")
            parts.append(lines)
        verdict = [*self.notes, *(f"FAILED: {problem}" for problem in self.problems)]
        return sections(*parts, [*verdict, f"Digest {self.digest}"])


def state_after(rounds: Sequence[Record]) -> Record:
    """The last digest, resolution and swarm."""
    done = [played for played in rounds if not played["waiting_for"]]
    state = {key: done[-1][key] if done else None for key in ("digest", "resolution")}
    return state | {"swarm": next((played["swarm"] for played in reversed(rounds) if played["swarm"]), None)}


def unmet(expected: Expectation, rounds: Sequence[Record]) -> Iterator[str]:
    at = rounds[-1]["round"] if expected.at is None else expected.at
    state = state_after([played for played in rounds if played["round"] <= at])
    found, facts = state["resolution"], dict[str, Any]()
    if found:
        facts = found["hierarchy"] | {"status": found["status"], "missing": found["missing"]}
        facts["overruled"] = sorted({claim["agent"] for claim in found["overruled"]})
    for key in ("status", "overruled", "missing", "hierarchical", "opposing_triangle"):
        wanted = sorted(value) if isinstance(value := getattr(expected, key), list) else value
        if wanted is not None and wanted != facts.get(key):
            yield f"round {at}: expected {key} {wanted}, but found {facts.get(key)}"
    for texts, is_wanted in ((expected.edges, True), (expected.absent, False)):
        for arrow in (arrow for text in texts for arrow in parse_arrows(text)):
            if not found or not {*arrow} <= {*found["variables"]}:
                yield f"round {at}: the network lacks a variable of {arrow_text(arrow)}"
            elif (arrow in edges_of(found)) != is_wanted:
                yield f"round {at}: expected {'the' if is_wanted else 'no'} arrow {arrow_text(arrow)}"
    if expected.same_as is not None:
        if state["digest"] != state_after([each for each in rounds if each["round"] <= expected.same_as])["digest"]:
            yield f"round {at}: expected the same result as in round {expected.same_as}"
    error = state["swarm"]["final"]["error"] if state["swarm"] else None
    if expected.error_below is not None and (error is None or error >= expected.error_below):
        yield f"round {at}: expected the swarm's error below {expected.error_below:g}, but found {error}"
