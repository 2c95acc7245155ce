"""The commands and their flags, made from the same declarations as the Python keywords."""

import re
from argparse import ArgumentParser, BooleanOptionalAction
from dataclasses import fields
from typing import Any, NamedTuple

import agents
import coordinator
from agents.settings import flag_of
from agents.swarm.setup import Setup
from coordinator.options import ResolveOptions, SourceOptions


class Command(NamedTuple):
    """It runs the function of its name in `package`, which returns the class named by `result`."""

    summary: str
    options: Any
    result: str
    package: Any = coordinator


COMMANDS = {
    "resolve": Command("pool what the sources know into one validated DAG", ResolveOptions, "Resolution"),
    "reduce": Command("find the cover, and what each removed statement follows from", SourceOptions, "Reduction"),
    "implies": Command("say whether the sources derive a statement", SourceOptions, "Deduction"),
    "query": Command(
        "give an exact posterior on a network, or on several sources' common one", ResolveOptions, "Posterior"
    ),
    "agenda": Command("list where drawn graphs agree and differ, for a meeting", ResolveOptions, "Agenda"),
    "simulate": Command("run a best-of-n experiment many times", Setup, "Simulation", agents),
    "sweep": Command(
        "simulate a grid: any flag takes a list, A,B,C, or a range, START:STOP:STEP", Setup, "Sweep", agents
    ),
}


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="accord", description="Agents that disagree reach one answer.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        flags = commands.add_parser(name, help=command.summary, description=command.summary, allow_abbrev=False)
        # Without this, argparse takes values such as -inf and -20:20:5 for flags.
        flags._negative_number_matcher = re.compile(r"-(\.?\d|inf)")
        if issubclass(command.options, SourceOptions):
            flags.add_argument("sources", nargs="+", metavar="SOURCE", help="a file; each is one agent")
        if name == "implies":
            flags.add_argument("--statement", required=True, metavar="'A _||_ B | C'", help="the statement in question")
        if name == "query":
            flags.add_argument("target", metavar="TARGET", help="the variable to ask about")
            flags.add_argument("--given", action="append", metavar="X=STATE", help="what is known (repeatable)")
        flags.add_argument("--json", action="store_true", help="print one JSON value in place of the report")
        flags.add_argument(
            "-o",
            "--output",
            action="append",
            default=[],
            metavar="FILE",
            help="also write this file; format by extension",
        )
        if name == "resolve":
            flags.add_argument("--fail-on-conflict", action="store_true", help="exit with 1 if anything is overruled")
        if name == "sweep":
            flags.add_argument(
                "--journal", metavar="FILE", help="keep finished cells here; beside the first output otherwise"
            )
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
