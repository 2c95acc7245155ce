"""Redraw the nine figures of Lawry, Crosscombe and Harvey (SWARM 2019)."""

import argparse
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import agents
from agents import beliefs
from agents.swarm.plots import columns_of, draw_band

SYMBOLS = {"possibility": "Π", "necessity": "N", "probability": "p"}
MODELS = "possibility", "probability"


def over_time(axes, measure, label, **settings):
    trace = agents.simulate(every=25, **settings).to_dict()["trace"]
    draw_band(axes, trace["step"], trace[measure], label)
    axes.set_xlabel("step")


def against(axes, setting, values, measure, label, **settings):
    cells = agents.sweep({setting: values}, **settings).cells
    draw_band(axes, values, columns_of([cell["statistics"][measure] for cell in cells]), label)
    axes.set_xlabel({"theta": "θ", "noise": "σ", "evidence_rate": "ρ"}[setting])


def of_the_best(panels):
    """Each of two panels with its measure: possibility on the left, and necessity on the right."""
    for axes, measure in zip(panels, ("possibility", "necessity"), strict=True):
        axes.set_ylabel(f"{SYMBOLS[measure]} of the best option")
        yield axes, measure


def figure_1(panels, _):
    """(1, 0.8, 0.7) fused with (0.4, 0.9, 1)"""
    thetas = np.linspace(-20, 20, 161)
    fused = np.array([beliefs.fuse([1, 0.8, 0.7], [0.4, 0.9, 1], theta) for theta in thetas])
    for option, dashes in enumerate(("-", "--", "-.")):
        panels[0].plot(thetas, fused[:, option], dashes, label=f"option {option + 1}")
    panels[0].set(xlabel="θ", ylabel="possibility")


def figure_2(panels, runs):
    """No noise, with and without fusion"""
    for axes, measure in of_the_best(panels):
        over_time(axes, measure, "fusion and evidence", runs=runs)
        over_time(axes, measure, "evidence only", runs=runs, pairs=0)


def figure_3(panels, runs):
    """After 1,500 steps, against Frank's parameter"""
    for axes, measure in of_the_best(panels):
        for noise in (0, 0.3):
            against(axes, "theta", range(-20, 21, 5), measure, f"σ = {noise}", noise=noise, runs=runs)


def figure_4(panels, _):
    """How often noise puts the second best option ahead"""
    noises, errors = np.linspace(0, 0.5, 51), np.random.default_rng(0).normal(size=(2, 200_000))
    measured = (np.clip(np.array([[5 / 6], [4 / 6]]) + noise * errors, 0, 1) for noise in noises)
    panels[0].plot(noises, [np.mean(best < second) for best, second in measured])
    panels[0].set(xlabel="σ", ylabel="chance")


def figure_5(panels, runs):
    """After 1,500 steps, against noise"""
    noises = np.linspace(0, 0.5, 11)
    for axes, measure in of_the_best(panels):
        against(axes, "noise", noises, measure, "fusion and evidence", runs=runs)
        against(axes, "noise", noises, measure, "evidence only", runs=runs, pairs=0)


def figure_6(panels, runs):
    """Both models against the evidence rate, at σ = 0.3"""
    for axes, rates in zip(panels, ([0.01, 0.05, *np.linspace(0.1, 1, 10)], np.linspace(0.01, 0.11, 11)), strict=True):
        for model in MODELS:
            against(axes, "evidence_rate", rates, model, SYMBOLS[model], rule=model, noise=0.3, runs=runs)
        axes.set_ylabel("belief in the best option")


def figure_7(panels, runs, **settings):
    """Both models over time, at σ = 0.3"""
    for model in MODELS:
        over_time(panels[0], model, SYMBOLS[model], rule=model, noise=0.3, runs=runs, **settings)
    panels[0].set_ylabel("belief in the best option")


def figure_8(panels, runs):
    """Where the runs of figure 7 end"""
    for axes, model in zip(panels, MODELS, strict=True):
        ends = agents.simulate(rule=model, noise=0.3, runs=runs).to_dict()["runs"][model]
        axes.hist(ends, np.linspace(0, 1, 21), weights=np.full(runs, 1 / runs))
        axes.set(xlabel=f"{SYMBOLS[model]} of the best option", ylabel="share of runs", ylim=(0, 1))


def figure_9(panels, runs):
    """Both models over 3,500 steps, at σ = 0.3 and ρ = 0.5"""
    figure_7(panels, runs, steps=3500, evidence_rate=0.5)


FIGURES = {
    figure_1: 1,
    figure_2: 2,
    figure_3: 2,
    figure_4: 1,
    figure_5: 2,
    figure_6: 2,
    figure_7: 1,
    figure_8: 2,
    figure_9: 1,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=1000, help="for each point; the paper made 100")
    given, started = parser.parse_args(), time.perf_counter()
    given.folder.mkdir(parents=True, exist_ok=True)
    for number, (draw, width) in enumerate(FIGURES.items(), 1):
        figure = Figure(figsize=(1 + 3.6 * width, 3.1), layout="constrained")
        panels = figure.subplots(1, width, squeeze=False)[0]
        draw(panels, given.runs)
        for axes in panels:
            axes.spines[["top", "right"]].set_visible(False)
        if panels[-1].get_legend_handles_labels()[0]:
            panels[-1].legend(frameon=False)
        figure.suptitle(f"{number}. {draw.__doc__}", fontsize=10)
        figure.savefig(given.folder / f"best-of-n-{number}.png", dpi=90)
    print(f"Nine figures in {time.perf_counter() - started:.0f} s")


if __name__ == "__main__":
    main()
