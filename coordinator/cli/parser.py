"""The commands and their flags, made from the same declarations as the Python keywords."""

import re
from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, NamedTuple

import agents
import coordinator
from agents.settings import flag_of
from agents.swarm.setup import Setup
from agents.venue import Venue
from coordinator.options import ReadOptions, ResolveOptions, ServeOptions, SourceOptions, VoteOptions


class Command(NamedTuple):
    """It runs the function of its name in `package`, which returns the class named by `result`.

    `arguments` are those that are no settings: for each its name or flag, and what argparse is told of it.
    """

    summary: str
    options: Any
    result: str
    arguments: Mapping[str, Mapping[str, Any]]
    package: Any = coordinator


def _argument(text: str, metavar: str | None = None, **more: Any) -> dict[str, Any]:
    return {"help": text, **({"metavar": metavar} if metavar else {}), **more}


_SOURCES = {"sources": _argument("a file; each is one agent", "SOURCE", nargs="+")}
COMMANDS = {
    "resolve": Command(
        "pool what the sources know into one validated DAG",
        ResolveOptions,
        "Resolution",
        _SOURCES | {"--fail-on-conflict": _argument("exit with 1 if anything is overruled", action="store_true")},
    ),
    "reduce": Command(
        "find the cover, and what each removed statement follows from", SourceOptions, "Reduction", _SOURCES
    ),
    "implies": Command(
        "say whether the sources derive a statement",
        SourceOptions,
        "Deduction",
        _SOURCES | {"--statement": _argument("the statement in question", "'A _||_ B | C'", required=True)},
    ),
    "query": Command(
        "give an exact posterior on a network, or on several sources' common one",
        ResolveOptions,
        "Posterior",
        {
            **_SOURCES,
            "target": _argument("the variable to ask about", "TARGET"),
            "--given": _argument("what is known (repeatable)", "X=STATE", action="append"),
        },
    ),
    "agenda": Command("list where drawn graphs agree and differ, for a meeting", ResolveOptions, "Agenda", _SOURCES),
    "vote": Command(
        "let voters choose among candidate networks, on evidence that they keep",
        VoteOptions,
        "Vote",
        {"sources": _argument("a network or a graph", "CANDIDATE", nargs="+")},
    ),
    "simulate": Command("run a best-of-n experiment many times", Setup, "Simulation", {}, agents),
    "sweep": Command(
        "simulate a grid: any flag takes a list, A,B,C, or a range, START:STOP:STEP",
        Setup,
        "Sweep",
        {"--journal": _argument("keep finished cells here; beside the first output otherwise", "FILE")},
        agents,
    ),
    "run": Command(
        "play a scenario, and check its expectations",
        Venue,
        "Run",
        {
            "scenario": _argument("a TOML file", "SCENARIO", nargs="?"),
            "--log": _argument("write each round here, for replay", "FILE"),
            "--resume": _argument("go on from the last round in the log", action="store_true"),
            "--seed": _argument("in place of the scenario's", "N"),
        },
    ),
    "replay": Command(
        "play a log again, and name the first round that differs",
        Venue,
        "Run",
        {
            "log": _argument("written by run --log", "LOG"),
            "--until": _argument("stop after this round", "ROUND"),
            "--data": _argument("the folder of its tables of data, if they have moved", "DIR"),
        },
    ),
    "serve": Command("run the service, and its page", ServeOptions, "", {}),
    "submit": Command(
        "send a file to a pool of the service, and read the result; the token is ACCORD_TOKEN",
        ReadOptions,
        "Resolution",
        {
            "source": _argument("with none, only read; a table of data is sent as claims", "SOURCE", nargs="?"),
            "--url": _argument("the service (default: http://127.0.0.1:8000)", "URL"),
            "--pool": _argument("needed only with the owner's token", "NAME"),
            "--plain-http": _argument("allow an unencrypted connection to another machine", action="store_true"),
        },
    ),
}


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="accord", description="Agents that disagree reach one answer.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        flags = commands.add_parser(name, help=command.summary, description=command.summary, allow_abbrev=False)
        # Without this, argparse takes values such as -inf and -20:20:5 for flags.
        flags._negative_number_matcher = re.compile(r"-(\.?\d|inf)")
        for argument, about in command.arguments.items():
            flags.add_argument(argument, **about)
        if command.result:
            flags.add_argument("--json", action="store_true", help="print one JSON value in place of the report")
            written = _argument("also write this file; format by extension", "FILE", action="append", default=[])
            flags.add_argument("-o", "--output", **written)
        _add_settings(flags, command.options, name == "sweep")
    return parser


def _add_settings(flags: ArgumentParser, options: Any, all_repeat: bool) -> None:
    for declared in fields(options):
        about, default = declared.metadata, declared.default
        text = about["help"] + (
            " (repeatable)"
            if about["repeats"]
            else ""
            if default in (None, ()) or default is False
            else f" (default: {default})"
        )
        if isinstance(default, bool):
            flags.add_argument(
                flag_of(declared), action=BooleanOptionalAction if default else "store_true", default=None, help=text
            )
        else:
            flags.add_argument(
                flag_of(declared),
                action="append" if about["repeats"] or all_repeat else "store",
                metavar=about["metavar"],
                help=text,
            )
