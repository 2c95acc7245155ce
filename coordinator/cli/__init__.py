"""The `accord` command. Nothing heavy is imported until a job runs, so that `--help` is instant."""

import io
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import coordinator
from agents.text import printable
from cis.errors import InputError, LostAgentError
from coordinator.cli.grids import sweep_arguments
from coordinator.cli.parser import COMMANDS, build_parser

RESULT, FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    given = vars(build_parser().parse_args(arguments))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(given)
    except InputError as error:
        print(printable(f"accord: {error}"), file=sys.stderr)
        return BAD_INPUT
    except LostAgentError as error:
        print(printable(f"accord: {error}"), file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        print("accord: interrupted", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return RESULT


def _spare(inputs: set[Path], outputs: list[Path]) -> None:
    for path in outputs:
        if path.resolve() in inputs:
            raise InputError("is one of the sources, and would be overwritten", str(path))


def _run(given: dict[str, Any]) -> int:
    if given["command"] == "serve":
        coordinator.serve(**{key: value for key, value in given.items() if key != "command"})
        return RESULT
    from coordinator.cli.progress import showing_progress

    name, as_json, outputs = given.pop("command"), given.pop("json"), list(map(Path, given.pop("output")))
    command = COMMANDS[name]
    fail_on_conflict = given.pop("fail_on_conflict", False)
    if name == "run" and given["resume"] and not given["log"] and not str(given["scenario"]).endswith(".toml"):
        given |= {"scenario": None, "log": given["scenario"]}
    read = [
        *given.get("sources", ()),
        *(given.get("voter") or ()),
        *map(given.get, ("source", "log", "scenario", "knowledge")),
    ]
    inputs = {Path(source).resolve() for source in read if source}
    for path in outputs:
        getattr(command.package, command.result).writer_for(path)
        _spare(inputs, [path])

    own_journal = None
    if name == "sweep":
        own_journal = Path(f"{outputs[0]}.journal") if outputs and not given["journal"] else None
        given = sweep_arguments(given | {"journal": given["journal"] or own_journal})

    with showing_progress() as progress, redirect_stdout(sys.stderr):  # Ray prints of a node's death
        result = getattr(command.package, name)(progress=progress, **given)
        _spare(inputs, [each for path in outputs for each in result.paths(path)])
        for path in outputs:
            progress(f"Writing {printable(path.name)}")
            result.save(path)
    if own_journal:
        own_journal.unlink()
    print(result.to_json() if as_json else result, flush=True)
    problems = getattr(result, "problems", [])
    for problem in problems:
        print(printable(f"accord: {problem}"), file=sys.stderr)
    return FAILED if problems or (fail_on_conflict and result.status == "resolved") else RESULT
