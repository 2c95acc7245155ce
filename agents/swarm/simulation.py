"""`simulate`: many independent runs of one best-of-n experiment."""

import threading
from abc import abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from agents.results import Record, Result, Writer, csv_text, text_writer
from agents.swarm.plan import Plan
from agents.swarm.records import flat, record, tidy_rows
from agents.swarm.timekeeper import Tick, run_plan
from agents.text import printable, table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PLOTTED_STEPS = 100


def _write_parquet(result: "SwarmResult", path: Path) -> None:
    import pyarrow
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(result.to_rows()), path)


class SwarmResult(Result):
    writers: ClassVar[Mapping[str, Writer]] = {
        **Result.writers,
        ".csv": text_writer(lambda result: csv_text(result.to_rows())),
        ".parquet": _write_parquet,
        **dict.fromkeys([".png", ".svg", ".pdf"], lambda result, path: result.plot().savefig(path, dpi=150)),
    }

    @abstractmethod
    def to_rows(self) -> list[Record]:
        """A tidy table, as `pandas.DataFrame` takes it."""

    @abstractmethod
    def plot(self) -> "Figure": ...


class Simulation(SwarmResult):
    def __init__(self, result: Record, given: dict[str, Any]) -> None:
        self._result, self._given = result, given
        self.final: dict[str, float] = result["final"]
        self.digest: str = result["digest"]

    def to_dict(self) -> Record:
        return self._result

    def to_rows(self) -> list[Record]:
        return list(tidy_rows(self._result, flat(self._result["settings"])))

    def plot(self) -> "Figure":
        """The figures over time. If they were not recorded, the same runs are made again to get them."""
        from agents.swarm.plots import plot_over_time

        recording: dict[str, Any] = {"every": max(1, self._result["settings"]["steps"] // _PLOTTED_STEPS)}
        return plot_over_time(self._result if self._result["trace"] else simulate(**self._given | recording).to_dict())

    def __str__(self) -> str:
        result, settings = self._result, self._result["settings"]
        rows = [["", "mean", "95% interval", "10th to 90th percentile"]]
        rows += [[name, *describe(statistics, ".4f")] for name, statistics in result["statistics"].items()]
        lines = [
            "{rule} rule: {agents:,} agents, {options} options, {steps:,} steps, {runs:,} runs".format(**settings),
            "",
            *table(rows),
            "",
        ]
        for name, subject in (("any", "one option"), ("best", "the best option")):
            found = result["consensus"][name]
            line = f"{settings['quorum']:.0%} came to favour {subject} in {found['share']:.0%} of the runs"
            if found["steps"]:
                mean, _, usual = describe(found["steps"], ",.0f")
                line += f", after {mean} steps on average (mostly {usual})"
            lines.append(line + ".")
        return printable("\n".join([*lines, f"Digest {self.digest}"]))


def describe(statistics: Record, style: str) -> list[str]:
    def span(low: str, high: str) -> str:
        return "" if statistics[low] is None else f"{statistics[low]:{style}} to {statistics[high]:{style}}"

    return [f"{statistics['mean']:{style}}", span("ci_low", "ci_high"), span("p10", "p90")]


def ticker(total: int, progress: Callable[[str], None] | None, label: str) -> Tick:
    done, lock = 0, threading.Lock()

    def tick(steps: int) -> None:
        nonlocal done
        with lock:
            done += steps
            if progress:
                progress(f"{label}: {min(done / max(total, 1), 1):.0%}")

    return tick


def simulate(*, progress: Callable[[str], None] | None = None, **settings: Any) -> Simulation:
    """Keywords match the flags of `accord simulate`. The same seed gives the same result on every runtime."""
    plan = Plan(settings)
    setup = plan.setup
    tick = ticker(setup.runs * setup.steps, progress, "Simulating")
    tick(0)
    return Simulation(record(plan, run_plan(plan, tick)), settings)
