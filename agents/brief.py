"""What an agent is told about its own source before it reads it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

FORMATS = (
    *("ci", "statements", "dagitty", "dot", "graphml", "tetrad", "modelstring", "edges", "matrix"),
    *("bif", "xmlbif", "net", "xdsl", "uai", "json", "knowledge"),
)
ALPHA = 0.05


@dataclass(frozen=True)
class Brief:
    """Variables are named as the source spells them, in any letter case."""

    format: str | None = None
    alpha: float = ALPHA
    recodes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
