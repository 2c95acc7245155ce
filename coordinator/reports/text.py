"""Small pieces of prose that all reports share."""

from collections.abc import Sequence
from typing import Any

from agents.text import printable


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def amount(weight: float) -> str:
    return f"{weight:,.6f}".rstrip("0").rstrip(".")


def few(names: Sequence[str], most: int = 8, between: str = ", ") -> str:
    return between.join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def place(cited: dict[str, Any]) -> str:
    return str(cited["agent"]) + (f", line {cited['line']}" if cited["line"] else "")


def warning_lines(warnings: Sequence[dict[str, Any]]) -> list[str]:
    return [f"  {place(w) + ': ' if w['agent'] else ''}{w['message']}" for w in warnings]


def sections(*parts: list[str]) -> str:
    """Each part is a heading and its lines. One with no lines after a heading that ends in a colon is left out."""
    shown = (part for part in parts if part and not (len(part) == 1 and part[0].endswith(":")))
    return printable("\n\n".join("\n".join(part) for part in shown))


def capped(lines: list[str], most: int = 250) -> list[str]:
    return lines if len(lines) <= most else [*lines[:most], f"  ... and {len(lines) - most:,} more, all in the JSON"]
