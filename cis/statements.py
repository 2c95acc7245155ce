"""Conditional-independence statements, by name and as bits.

`X _||_ Y | Z` says that X tells nothing about Y once Z is known. Wong and Lin call Z the *key* and
all the variables together the *context*. The statement *splits* any set that meets both X and Y.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from cis.bitsets import Universe
from cis.errors import InputError

Names: TypeAlias = str | Iterable[str]

_BARE_NAME = re.compile(r"(?!not$|_$)[\w.]+", re.IGNORECASE)


def as_names(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))


@lru_cache(maxsize=1 << 14)
def quoted(name: str) -> str:
    """The name as statement files and dagitty write it."""
    return name if _BARE_NAME.fullmatch(name) else '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(quoted, names))


def arrow_text(path: Iterable[str]) -> str:
    return " -> ".join(map(quoted, path))


class Split(NamedTuple):
    """A statement as bits: `left` is independent of `right` given `key`. The lowest variable is on the left."""

    left: int
    key: int
    right: int

    @classmethod
    def of(cls, one: int, key: int, other: int) -> "Split":
        return cls(one, key, other) if one & -one < other & -other else cls(other, key, one)

    @property
    def context(self) -> int:
        return self.left | self.key | self.right

    @property
    def is_elementary(self) -> bool:
        return (self.left | self.right).bit_count() == 2

    def splits(self, variables: int) -> bool:
        return bool(self.left & variables and self.right & variables)

    def rank(self) -> tuple[int, ...]:
        """The order in which Algorithm 1 takes statements, so that the input's order has no say."""
        context = self.context
        return context.bit_count(), context, *self


@dataclass(frozen=True, slots=True, init=False, eq=False)
class Statement:
    """`x _||_ y | given`. Each part is a name or a collection of names; order and side do not matter."""

    x: tuple[str, ...]
    y: tuple[str, ...]
    given: tuple[str, ...]

    def __init__(self, x: Names, y: Names, given: Names = ()) -> None:
        x, y, given = as_names(x), as_names(y), as_names(given)
        if not x or not y:
            raise InputError("each side of a statement needs a variable")
        names = x + y + given
        if len(set(names)) < len(names):
            repeated = listed(name for name, count in Counter(names).items() if count > 1)
            raise InputError(f"the three sets of a statement must not overlap, but they share {repeated}")
        object.__setattr__(self, "x", x)
        object.__setattr__(self, "y", y)
        object.__setattr__(self, "given", given)

    @classmethod
    def from_split(cls, split: Split, universe: Universe) -> "Statement":
        return cls(universe.named(split.left), universe.named(split.right), universe.named(split.key))

    def to_split(self, universe: Universe) -> Split:
        return Split.of(universe.bits(self.x), universe.bits(self.given), universe.bits(self.y))

    @property
    def variables(self) -> tuple[str, ...]:
        return self.x + self.y + self.given

    def to_dict(self) -> dict[str, list[str]]:
        return {"x": list(self.x), "y": list(self.y), "given": list(self.given)}

    def __str__(self) -> str:
        return f"{listed(self.x)} _||_ {listed(self.y)}" + (f" | {listed(self.given)}" if self.given else "")

    def _meaning(self) -> tuple[frozenset[frozenset[str]], frozenset[str]]:
        return frozenset([frozenset(self.x), frozenset(self.y)]), frozenset(self.given)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Statement) and self._meaning() == other._meaning()

    def __hash__(self) -> int:
        return hash(self._meaning())
