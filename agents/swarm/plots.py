"""Plots of means over runs. One simulation shows how its runs spread; a grid, how sure its means are."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from agents.results import Record
from agents.swarm.records import flat

_DASHES, _MARKERS = ("-", "--", "-.", ":"), "os^vDPX"
_SPREAD, _INTERVAL = ("p10", "p90"), ("ci_low", "ci_high")


def draw_band(
    axes: Axes, x: Sequence[Any], statistics: Mapping[str, Sequence[float]], label: str, band: Sequence[str] = _SPREAD
) -> None:
    """Lines differ in their dashes as well as their colour."""
    style = {
        "linestyle": _DASHES[len(axes.lines) % len(_DASHES)],
        "marker": _MARKERS[len(axes.lines) % len(_MARKERS)] * (len(x) < 25),
    }
    (line,) = axes.plot(x, statistics["mean"], label=label.replace("$", r"\$"), markersize=4, **style)  # type: ignore[arg-type]
    low, high = (np.array(statistics[end], float) for end in band)  # one run has no interval
    axes.fill_between(x, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    axes.set_ylim(-0.02, 1.02)
    axes.spines[["top", "right"]].set_visible(False)


def columns_of(statistics: Sequence[Record]) -> dict[str, list[float]]:
    return {key: [each[key] for each in statistics] for key in statistics[0]}


def plot_over_time(result: Record) -> Figure:
    figure = Figure(figsize=(6, 3.8), layout="constrained")
    axes = figure.subplots()
    for name in result["statistics"]:
        draw_band(axes, result["trace"]["step"], result["trace"][name], name)
    axes.set(xlabel="step", ylabel="mean, with the 10th to 90th percentile")
    axes.legend(frameon=False)
    return figure


def plot_grid(cells: Sequence[Record], varied: Sequence[str]) -> Figure:
    """A panel for each figure. Across goes time if recorded, or else the numeric setting with the most values."""
    settings = [flat(cell["settings"]) for cell in cells]
    is_timed = all(cell["trace"] for cell in cells)

    def fitness(name: str) -> tuple[bool, int]:
        return all(isinstance(s[name], int | float) for s in settings), len({s[name] for s in settings})

    across = "step" if is_timed else max(varied or ["rule"], key=fitness)
    lines: dict[str, list[tuple[Any, Record]]] = defaultdict(list)
    for cell, chosen in zip(cells, settings, strict=True):
        label = ", ".join(str(chosen[name]) for name in varied if name != across)
        lines[label].append((chosen.get(across), cell))

    names = list(dict.fromkeys(name for cell in cells for name in cell["statistics"]))
    names = [name for name in names if all(name in cell["statistics"] for cell in cells)]
    figure = Figure(figsize=(1.5 + 4 * len(names), 4), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        for label, points in lines.items():
            if is_timed:
                draw_band(axes, points[0][1]["trace"]["step"], points[0][1]["trace"][name], label, _INTERVAL)
            else:
                points = (
                    sorted(points, key=lambda point: point[0])
                    if fitness(across)[0]
                    else [(str(x), c) for x, c in points]
                )
                draw_band(
                    axes,
                    [x for x, _ in points],
                    columns_of([cell["statistics"][name] for _, cell in points]),
                    label,
                    _INTERVAL,
                )
        axes.set(xlabel=across.replace("_", " "), ylabel=f"{name} (mean, with its 95% interval)")
    if len(lines) > 1:
        title = ", ".join(name.replace("_", " ") for name in varied if name != across)
        figure.legend(
            *axes.get_legend_handles_labels(), title=title, loc="outside upper center", ncols=3, frameon=False
        )
    return figure
