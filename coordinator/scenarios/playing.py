"""`run` and `replay`. A round's result depends on its cast alone, and not on any fault that it met."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from agents.results import Record
from agents.settings import read_settings, whole
from agents.swarm.simulation import simulate
from agents.venue import Venue
from cis.errors import InputError, LostAgentError
from cis.work import Cut, Watch
from coordinator.engine import engine
from coordinator.jobs.resolving import settle
from coordinator.reports.changes import compare, edges_of, in_words
from coordinator.runtimes.on_ray.session import ray_session
from coordinator.scenarios.log import Log, digest_of
from coordinator.scenarios.outcome import Run, state_after, unmet
from coordinator.scenarios.schema import MOST_ROUNDS
from coordinator.scenarios.script import Script
from coordinator.scenarios.timeline import Stage
from coordinator.steps.gathering import gather

Place: TypeAlias = str | os.PathLike[str]
Progress: TypeAlias = Callable[[str], None] | None


def run(
    scenario: Place | None = None,
    *,
    log: Place | None = None,
    resume: bool = False,
    seed: int | str | None = None,
    progress: Progress = None,
    **venue: Any,
) -> Run:
    """With `resume`, the rounds that `log` holds are not played again, and the scenario need not be given."""
    where = read_settings(Venue, venue)
    if (resume and log is None) or (scenario is None and not resume):
        raise InputError("name a scenario; or, to --resume, its --log")
    script = None if scenario is None else Script.read(Path(scenario), None if seed is None else whole(0)(seed), where)
    kept = _reopen(Path(log), script) if resume and log and (script is None or Path(log).exists()) else None
    script = script or Script.from_record(kept.entries[0] if kept else {}, [Path(log or "").parent])
    script.check_files(where, MOST_ROUNDS)

    player, rounds = _Player(script, where, progress), kept.rounds if kept else []
    with ray_session(where):
        if log and not kept:
            kept = Log.begin(Path(log), {"engine": engine()} | script.to_record())
        for stage in script.stages[len(rounds) :]:
            rounds.append(player.play(stage, rounds))
            if kept:
                kept.add(rounds[-1])
    if rounds[-1]["waiting_for"]:
        raise LostAgentError(rounds[-1]["waiting_for"], "the scenario ends without it, and does not set allow_missing")
    if kept and not kept.is_finished:
        kept.add({"end": state_after(rounds)["digest"]})
    return Run(rounds, [problem for expected in script.scenario.expect for problem in unmet(expected, rounds)])


def _reopen(path: Path, script: Script | None) -> Log:
    log = Log.read(path)
    if log.is_edited:
        raise InputError("this line was edited, so the run cannot go on", str(path), len(log.entries) + 1)
    if script and any(
        digest_of(log.entries[0][key]) != digest_of(script.to_record()[key]) for key in ("scenario", "sources")
    ):
        raise InputError("the scenario or its sources have changed since this log was begun", str(path))
    return log


def replay(
    log: Place, *, until: int | str | None = None, data: Place | None = None, progress: Progress = None, **venue: Any
) -> Run:
    """Play a log's rounds again. `data` is the folder of its tables, if they have moved."""
    where, kept = read_settings(Venue, venue), Log.read(Path(log))
    last = MOST_ROUNDS if until is None else whole(0)(until)
    try:
        script = Script.from_record(
            kept.entries[0], [Path(folder).absolute() for folder in (data, Path(log).parent) if folder]
        )
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"the header holds no scenario that can be played: {error}", str(log), 1) from None
    script.check_files(where, last)
    stored = [each for each in kept.rounds if each["round"] <= last]
    player, rounds, problems, notes = _Player(script, where, progress), list[Record](), [], []
    with ray_session(where):
        for stage, then in zip(script.stages, stored, strict=False):
            rounds.append(now := player.play(stage, rounds, then))
            if now["digest"] != then["digest"] and then["engine"] == engine():
                problems.append(f"round {stage.number} differs from the log: {_difference(then, now)}")
                break
            if now["digest"] != then["digest"]:
                change = f"Round {stage.number} differs by a change of engine, from {then['engine']} to {engine()}"
                notes.append(f"{change}: {_difference(then, now)}. The stored result is shown.")
    upcoming = [stage.number for stage in script.stages[len(kept.rounds) :]]
    if not problems and (not kept.is_finished or kept.is_edited) and min(upcoming, default=MOST_ROUNDS) <= last:
        place = f"round {upcoming[0]}" if upcoming else f"its end, after round {script.stages[-1].number}"
        problems.append(
            f"the log {'was edited' if kept.is_edited else 'is cut off'} at {place}, line {len(kept.entries) + 1}"
        )
    return Run(stored[: len(rounds)], problems, notes)


def _difference(then: Record, now: Record) -> str:
    old, new = (edges_of(each["resolution"]) if each["resolution"] else [] for each in (then, now))
    if changes := in_words(compare(old, new)):
        return f"it now {changes}"
    return "the network is the same, but not " + (
        "its details" if then["resolution"] != now["resolution"] else "the swarm"
    )


class _Player:
    def __init__(self, script: Script, venue: Venue, progress: Progress) -> None:
        self._script, self._venue, self._progress = script, venue, progress or (lambda _: None)

    def play(self, stage: Stage, earlier: Sequence[Record], stored: Record | None = None) -> Record:
        """`stored` gives what chance decided the first time: who was lost, and when time ran out."""
        script = self._script

        def tell(message: str) -> None:
            self._progress(f"Round {stage.number}: {message}")

        is_waiting = bool(stage.away) and not script.scenario.allow_missing
        played: Record = {"round": stage.number, "events": list(map(str, stage.events)), "engine": engine()}
        played |= {"waiting_for": stage.away * is_waiting, "missing": [], "late_at": None, "hashes": {}}
        played |= {"resolution": None, "swarm": None}
        if script.scenario.swarm is not None and (not earlier or stage.has("qualities")):
            played["swarm"] = simulate(**script.swarm_settings(stage), **vars(self._venue), progress=tell).to_dict()
        hashes = {name: known for each in (*earlier, stored) if each for name, known in each["hashes"].items()}
        missing = stored["missing"] if stored else stage.away
        while not is_waiting:
            try:
                played |= self._resolve(stage, missing, hashes, stored, tell)
                break
            except LostAgentError as loss:
                if stored or not script.scenario.allow_missing:
                    raise
                missing = sorted({*missing, *loss.agents})
        swarm = played["swarm"] or state_after(earlier)["swarm"]
        return played | {"digest": digest_of([played["resolution"], swarm and swarm["digest"]])}

    def _resolve(
        self, stage: Stage, missing: list[str], hashes: Mapping[str, str], stored: Record | None, tell: Progress
    ) -> Record:
        script, cast = self._script, [member for name, member in stage.cast.items() if name not in missing]
        if not (sources := {member.name: script.origin(member) for member in cast if not member.voter_only}):
            return {"missing": missing}
        options = script.options_for(cast, self._venue)
        options = replace(options, time_limit=None) if stored else options
        watch = Watch(tell=tell, late_at=stored["late_at"] if stored else None)
        faults = replace(stage.faults, crashes=[member.name for member in cast if member.name in stage.faults.crashes])
        with gather(sources, options, watch, faults) as gathering:
            found = {said.file: said.digest for said in gathering.readings.values() if said.file not in script.embedded}
            for file in (file for file, digest in found.items() if file and hashes.get(file, digest) != digest):
                raise InputError("this is not the file that the run used: its hash differs from the log's", file)
            resolution = settle(gathering, options, watch).to_dict() | {"missing": missing}
        if watch.cut is Cut.INTERRUPTED:
            raise KeyboardInterrupt
        return {"resolution": resolution, "missing": missing, "late_at": watch.late_at, "hashes": found}
