"""`sweep`: a simulation for each cell of a grid of settings, kept in a journal so that it can resume."""

import hashlib
import json
import math
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache, partial
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agents.results import Record
from agents.swarm.plan import Plan
from agents.swarm.records import FORMAT, flat, record, tidy_rows
from agents.swarm.simulation import SwarmResult, describe
from agents.swarm.timekeeper import runner
from agents.text import printable, table
from agents.venue import VENUE_SETTINGS
from cis.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_CELLS = 100_000
_HEADER = {"format": FORMAT, "kind": "sweep journal"}


class Sweep(SwarmResult):
    def __init__(self, varied: list[str], cells: list[Record]) -> None:
        self.varied, self.cells = varied, cells

    def to_dict(self) -> Record:
        return {"format": FORMAT, "varied": self.varied, "cells": self.cells}

    def to_rows(self) -> list[Record]:
        return [row for cell in self.cells for row in tidy_rows(cell, flat(cell["settings"]))]

    def plot(self) -> "Figure":
        from agents.swarm.plots import plot_grid

        return plot_grid(self.cells, self.varied)

    def __str__(self) -> str:
        rows = [[*self.varied, "error", "95% interval", "consensus on the best", "steps to it"]]
        for cell in self.cells:
            settings, best = flat(cell["settings"]), cell["consensus"]["best"]
            consensus = f"{best['share']:.0%} of runs", f"{best['steps']['mean']:,.0f}" if best["steps"] else ""
            rows.append(
                [
                    *(str(settings[name]) for name in self.varied),
                    *describe(cell["statistics"]["error"], ".4f")[:2],
                    *consensus,
                ]
            )
        return printable("\n".join(table(rows, "")))


def sweep(
    grid: Mapping[str, Iterable[Any]],
    *,
    journal: str | os.PathLike[str] | None = None,
    progress: Callable[[str], None] | None = None,
    **settings: Any,
) -> Sweep:
    """`grid` gives the values of each setting that varies. Cells that `journal` holds are not run again."""
    values = {
        name: [each] if isinstance(each, str) or not isinstance(each, Iterable) else list(each)
        for name, each in grid.items()
    }
    for name in sorted(values.keys() & {*VENUE_SETTINGS, "actors"}):
        raise InputError(f"{name} changes no result, and cannot be varied")
    if not 0 < (count := math.prod(map(len, values.values()))) <= MOST_CELLS:
        raise InputError(f"the grid has {count:,} cells; it needs at least one, and at most {MOST_CELLS:,}")
    cells = [settings | dict(zip(values, chosen, strict=True)) for chosen in product(*values.values())]
    # Every cell is checked before any runs. A plan may hold a large network, so it is made again when needed.
    keys = [_key(Plan(cell)) for cell in cells]

    with _Journal(journal) as kept:
        if missing := {key: cell for key, cell in zip(keys, cells, strict=True) if key not in kept.results}:
            with runner(Plan(cells[0]).setup) as run:
                for done, (key, cell) in enumerate(missing.items(), count - len(missing)):
                    if progress:
                        progress(f"Sweeping: {done:,} of {count:,} cells done")
                    plan = Plan(cell)
                    kept.add(key, record(plan, run(plan, lambda _: None)))
        return Sweep(list(values), [kept.results[key] for key in keys])


def _key(plan: Plan) -> str:
    """What a result depends on. Besides the settings, that is the release and the code of the rule's steps."""
    rule = plan.rule
    codes = [getattr(step, "py_func", step).__code__ for step in (rule.choose, rule.observe, rule.hear)]
    own = [
        [code.co_code.hex(), code.co_names, [c for c in code.co_consts if isinstance(c, int | float)]] for code in codes
    ]
    return hashlib.sha256(json.dumps([_release(), plan.describe(), rule.parameters, own]).encode()).hexdigest()


_release = cache(partial(version, "accord"))


class _Journal:
    """JSON Lines: a header, and then a line for each finished cell. A line that was cut off is passed over."""

    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        self.results: dict[str, Record] = {}
        try:
            self._file = Path(os.devnull if path is None else path).open("a+b")  # noqa: SIM115
        except OSError as error:
            raise InputError(f"cannot be written: {(error.strerror or str(error)).lower()}", str(path)) from None
        self._file.seek(0)
        header, first = json.dumps(_HEADER).encode(), self._file.readline()
        if first and first.strip() != header:
            self._file.close()
            raise InputError(f"this is not a sweep journal of format {FORMAT}, and is left as it is", str(path), 1)
        self._write(b"" if first else header)
        self._file.seek(len(first))
        for line in self._file:
            with suppress(ValueError, KeyError, TypeError):
                entry = json.loads(line)
                self.results[entry["key"]] = entry["result"]

    def add(self, key: str, result: Record) -> None:
        self.results[key] = result
        self._write(b"\n" + json.dumps({"key": key, "result": result}).encode())

    def _write(self, data: bytes) -> None:
        self._file.write(data)
        self._file.flush()

    def __enter__(self) -> "_Journal":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
