"""The values that a flag of `accord sweep` stands for."""

from decimal import Decimal
from typing import Any

from cis.errors import InputError

_MOST_VALUES = 10_000
_WHOLE = "qualities", "beliefs"  # their commas are their own, so they vary only by repeating the flag


def sweep_arguments(given: dict[str, Any]) -> dict[str, Any]:
    """The keywords of `agents.sweep`: a flag with several values goes into the grid."""
    fixed = {name: given[name] for name in ("journal", "change")}
    values = {name: _expand(name, texts) for name, texts in given.items() if texts and name not in fixed}
    grid = {name: found for name, found in values.items() if len(found) > 1}
    return fixed | {name: found[0] for name, found in values.items() if name not in grid} | {"grid": grid}


def _expand(name: str, texts: list[str]) -> list[str]:
    """`0.1,0.2` is a list, and `0:0.5:0.1` a range with both its ends."""
    if name in _WHOLE:
        return texts
    parts = [part.strip() for text in texts for part in text.split(",")]
    return (
        parts if name == "topology" else [value for part in parts for value in (_span(part) if ":" in part else [part])]
    )


def _span(text: str) -> list[str]:
    try:
        start, stop, step = map(Decimal, text.split(":"))
        count = int((stop - start) // step) + 1
    except (ValueError, ArithmeticError):
        count = 0
    if not 0 < count <= _MOST_VALUES:
        raise InputError(f"cannot read {text!r} as START:STOP:STEP, with at most {_MOST_VALUES:,} values")
    return [f"{start + place * step:f}" for place in range(count)]
