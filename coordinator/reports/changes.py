"""How one network differs from another."""

from collections.abc import Iterable

from agents.results import Record
from cis.dag import Edge
from cis.statements import arrow_text
from coordinator.reports.text import few


def edges_of(result: Record) -> list[Edge]:
    return [(edge["from"], edge["to"]) for edge in result["edges"]]


def compare(before: Iterable[Edge], after: Iterable[Edge]) -> Record:
    """A reversed arrow is given as it was before."""
    old, new = set(before), set(after)
    turned = {edge for edge in old if edge[::-1] in new}
    changes = {
        "added": {e for e in new - old if e[::-1] not in turned},
        "dropped": old - new - turned,
        "reversed": turned,
    }
    return {kind: list(map(list, sorted(edges))) for kind, edges in changes.items()}


def in_words(changes: Record, most: int = 4) -> str:
    kinds = {"adds": "added", "drops": "dropped", "turns": "reversed"}
    return "; ".join(
        f"{verb} {few(list(map(arrow_text, changes[key])), most)}" for verb, key in kinds.items() if changes[key]
    )
