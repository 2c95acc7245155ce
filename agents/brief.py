"""What an agent is told about its own source before it reads it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

FORMATS = (
    *("ci", "statements", "dagitty", "dot", "graphml", "tetrad", "modelstring", "edges", "matrix"),
    *("bif", "xmlbif", "net", "xdsl", "uai", "json", "knowledge", "data"),
)
SHARES = "claims", "scores", "counts"  # from the least disclosure to the most
ALPHA, MIN_CELL = 0.05, 5


@dataclass(frozen=True)
class Brief:
    """Variables are named as the source spells them, in any letter case."""

    format: str | None = None
    alpha: float = ALPHA
    recodes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    share: str = "scores"
    min_cell: int = MIN_CELL
    types: Mapping[str, str] = field(default_factory=dict)
    missing: Mapping[str, Sequence[str]] = field(default_factory=dict)  # "*" is for every column
    cuts: Mapping[str, Sequence[float]] = field(default_factory=dict)
