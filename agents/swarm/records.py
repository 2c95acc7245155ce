"""A simulation's outcome as plain data, and as tidy rows."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy.special import stdtrit

from agents.results import Record
from agents.swarm.plan import Plan
from agents.swarm.timekeeper import Outcome
from cis.compiled import Floats

FORMAT = 1
STATISTICS = "mean", "ci_low", "ci_high", "p10", "p90"
_TIMES = "any", "best"


def record(plan: Plan, outcome: Outcome) -> Record:
    names, series = plan.figure_names, _statistics(outcome.figures, 1.0)
    final = {name: {key: values[-1][place] for key, values in series.items()} for place, name in enumerate(names)}
    trace = {
        name: {key: [row[place] for row in values] for key, values in series.items()}
        for place, name in enumerate(names)
    }
    return {
        "format": FORMAT,
        "settings": plan.describe(),
        "final": {name: final[name]["mean"] for name in names},
        "statistics": final,
        "consensus": {name: _consensus(times) for name, times in zip(_TIMES, outcome.times, strict=True)},
        "runs": dict(zip(names, outcome.figures[-1].tolist(), strict=True)),
        "trace": {"step": plan.recorded_steps, **trace} if plan.setup.every else None,
        "digest": hashlib.sha256(outcome.fingerprints.astype("<i8").tobytes()).hexdigest(),
    }


def _statistics(values: Floats, most: float) -> dict[str, Any]:
    """Over the last axis. The interval is Student's, at 95%, for the mean; one run gives none."""
    count, mean = values.shape[-1], values.mean(axis=-1)
    found = {"mean": mean, "ci_low": np.full(mean.shape, None), "ci_high": np.full(mean.shape, None)}
    if count > 1:
        margin = stdtrit(count - 1, 0.975) * values.std(axis=-1, ddof=1) / count**0.5
        found |= {"ci_low": np.maximum(mean - margin, 0), "ci_high": np.minimum(mean + margin, most)}
    found["p10"], found["p90"] = np.percentile(values, [10, 90], axis=-1)
    return {key: array.tolist() for key, array in found.items()}


def _consensus(times: Floats) -> Record:
    """The statistics are over the runs that got there."""
    reached = times[~np.isnan(times)]
    return {"share": len(reached) / len(times), "steps": _statistics(reached, np.inf) if len(reached) else None}


def tidy_rows(result: Record, settings: Mapping[str, Any]) -> Iterator[Record]:
    """One row for each measure at each recorded step. `settings` are the leading columns."""
    last, trace = result["settings"]["steps"], result["trace"]
    for measure, final in result["statistics"].items():
        for place, step in enumerate(trace["step"] if trace else [last]):
            statistics = {key: trace[measure][key][place] for key in STATISTICS} if trace else final
            yield {**settings, "step": step, "measure": measure, **statistics}
    blank = dict.fromkeys(STATISTICS)
    for name, found in result["consensus"].items():
        yield {**settings, "step": last, "measure": f"consensus_{name}_share", **blank, "mean": found["share"]}
        yield {**settings, "step": last, "measure": f"consensus_{name}_steps", **(found["steps"] or blank)}


def flat(settings: Record) -> Record:
    """Each setting as one cell of a table."""
    cells = {name: json.dumps(value) if isinstance(value, list | dict) else value for name, value in settings.items()}
    return cells | ({"theta": float(cells["theta"])} if "theta" in cells else {})
