"""Refusing the names that a format cannot hold."""

import re
from collections.abc import Iterable

from cis.errors import InputError

IDENTIFIER = r"[A-Za-z_][A-Za-z0-9_]*"
UNPADDED = r"\S(?:.*\S)?"


def require(pattern: str, names: Iterable[str], format_name: str, what: str = "the variable") -> None:
    if unfit := [name for name in names if not re.fullmatch(pattern, name)]:
        shown = ", ".join(map(repr, unfit[:8])) + (f" and {len(unfit) - 8:,} more" if unfit[8:] else "")
        raise InputError(f"{format_name} cannot hold {what} {shown}; use --alias or --recode, or write .json")
