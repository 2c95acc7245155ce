"""The commands and their flags, made from the same declarations as the Python keywords."""

from argparse import ArgumentParser, BooleanOptionalAction
from dataclasses import fields
from typing import Any, NamedTuple

from agents.settings import flag_of
from coordinator.options import ResolveOptions, SourceOptions


class Command(NamedTuple):
    """It runs the function of its name in `coordinator`, which returns the class named by `result`."""

    summary: str
    options: Any
    result: str


COMMANDS = {
    "resolve": Command("pool what the sources know into one validated DAG", ResolveOptions, "Resolution"),
    "reduce": Command("find the cover, and what each removed statement follows from", SourceOptions, "Reduction"),
    "implies": Command("say whether the sources derive a statement", SourceOptions, "Deduction"),
    "agenda": Command("list where drawn graphs agree and differ, for a meeting", ResolveOptions, "Agenda"),
}


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="accord", description="Agents that disagree reach one answer.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        flags = commands.add_parser(name, help=command.summary, description=command.summary, allow_abbrev=False)
        if issubclass(command.options, SourceOptions):
            flags.add_argument("sources", nargs="+", metavar="SOURCE", help="a file; each is one agent")
        if name == "implies":
            flags.add_argument("--statement", required=True, metavar="'A _||_ B | C'", help="the statement in question")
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
        _add_settings(flags, command.options)
    return parser


def _add_settings(flags: ArgumentParser, options: Any) -> None:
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
                flag_of(declared), action="append" if about["repeats"] else "store", metavar=about["metavar"], help=text
            )
