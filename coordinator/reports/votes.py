"""A vote as a person reads it."""

from agents.results import Record
from agents.text import table
from coordinator.reports.text import amount, counted, few

_FIGURES = "cost", "probability", "possibility", "necessity", "first_choices"


def verdict_of(vote: Record) -> str:
    voters, steps = counted(len(vote["voters"]), "voter"), counted(vote["steps"], "step")
    if vote["winner"] is None:
        return f"No agreement among {voters} in {steps}."
    tie = f", but it is tied with {few(vote['tied'])}: they are too close to tell apart" if vote["tied"] else ""
    return f"{voters.capitalize()} agreed on {vote['winner']} in {steps}{tie}."


def vote_lines(vote: Record | None) -> list[str]:
    if vote is None:
        return []
    keys = [key for key in _FIGURES if key in vote["candidates"][0]]
    rows = [["candidate", "resamples won", *(key.replace("_", " ") for key in keys)]]
    rows += [[c["name"], f"{c['resamples_won']:.0%}", *(amount(c[key]) for key in keys)] for c in vote["candidates"]]
    plurality = f"  A plain plurality of first choices would pick {few(vote['plurality'], between=' or ')}."
    return [f"The vote, by the {vote['rule']} rule. {verdict_of(vote)}", *table(rows), plurality]
