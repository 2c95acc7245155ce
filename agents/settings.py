"""Declaring a setting once, so that it is a keyword in Python, a flag in the shell and a key in a file."""

import difflib
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import Field, field, fields
from typing import Any, TypeVar

from cis.errors import InputError

Reader = Callable[[Any], Any]
Settings = TypeVar("Settings")


def setting(default: Any, read: Reader, text: str, metavar: str | None = None, repeats: bool = False) -> Any:
    """`read` turns whatever form a user gives, typed text included, into the value, or raises `InputError`."""
    return field(default=default, metadata={"read": read, "help": text, "metavar": metavar, "repeats": repeats})


def flag_of(declared: Field[Any]) -> str:
    return "--" + declared.name.replace("_", "-")


def read_settings(kind: type[Settings], given: Mapping[str, Any]) -> Settings:
    """None stands for the default."""
    declared = {each.name: each for each in fields(kind)}  # type: ignore[arg-type]
    values = {}
    for name, value in given.items():
        if name not in declared:
            raise InputError(f"there is no setting {name!r}{suggestion(name, declared)}")
        try:
            if value is not None:
                values[name] = declared[name].metadata["read"](value)
        except InputError as error:
            raise InputError(f"{flag_of(declared[name])}: {error}") from None
    return kind(**values)


def suggestion(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, list(known), 1)
    return f"; did you mean {close[0]!r}?" if close else ""


def number(least: float, most: float = math.inf) -> Reader:
    def read(value: Any) -> float:
        try:
            found = float(value)
        except (TypeError, ValueError, OverflowError):
            found = math.nan
        if not least <= found <= most or isinstance(value, bool):
            span = f"from {least:g} to {most:g}" if most < math.inf else f"of at least {least:g}"
            raise InputError(f"expected a number {span}, but got {value!r}")
        return found

    return read


def whole(least: int, most: int = (1 << 63) - 1) -> Reader:
    def read(value: Any) -> int:
        try:
            found = int(value) if isinstance(value, str) or value == int(value) else least - 1
        except (TypeError, ValueError, OverflowError):
            found = least - 1
        if not least <= found <= most or isinstance(value, bool):
            span = f"from {least:,} to {most:,}" if most < 1 << 62 else f"of at least {least:,}"
            raise InputError(f"expected a whole number {span}, but got {value!r}")
        return found

    return read


def one_of(*choices: str) -> Reader:
    def read(value: Any) -> str:
        if str(value).lower() not in choices:
            raise InputError(f"expected one of {', '.join(choices)}, but got {value!r}")
        return str(value).lower()

    return read


def switch(value: Any) -> bool:
    if value not in (True, False):
        raise InputError(f"expected true or false, but got {value!r}")
    return bool(value)


def several(read_one: Reader) -> Reader:
    def read(value: Any) -> tuple[Any, ...]:
        is_list = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
        return tuple(map(read_one, value if is_list else [value]))

    return read


def assignments(read_one: Reader, bare_key: str | None = None) -> Reader:
    """A mapping, or texts of the form KEY=VALUE, as pairs. A text with no key gets `bare_key`, if there is one."""

    def split(text: Any) -> tuple[str, Any]:
        if isinstance(text, tuple) and len(text) == 2:
            return text
        key, has_key, value = str(text).partition("=")
        if not has_key and bare_key is None:
            raise InputError(f"expected NAME=VALUE, but got {text!r}")
        return (key.strip().strip('"'), value.strip()) if has_key else (str(bare_key), text)

    def read(value: Any) -> tuple[tuple[str, Any], ...]:
        pairs = value.items() if isinstance(value, Mapping) else several(split)(value)
        return tuple((str(key), read_one(item)) for key, item in pairs)

    return read
