"""All that is asked of a site with data, and all that it answers. Variables are numbered in the common order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from agents.messages import Lasting, Request
from cis.compiled import Indices, Ints
from cis.learning.questions import Columns
from cis.tables.gaussian import Spread


class ColumnProfile(NamedTuple):
    """Counts are coarse unless the site shares counts."""

    present: int
    states: Mapping[str, int] | None  # None if there are many; rare ones that could name someone are withheld
    is_numeric: bool
    zeros: int
    mean: float  # of the numbers other than 0, to three digits; NaN if they are too few to tell
    sd: float


class Profile(NamedTuple):
    share: str
    min_cell: int  # 0 for exact counts
    rows: int
    columns: Mapping[str, ColumnProfile]  # in the site's own names


class Variable(NamedTuple):
    name: str
    states: tuple[str, ...]  # for a continuous variable, its bins, which only the final tables use
    cuts: tuple[float, ...] | None = None  # None for a categorical one


@dataclass(frozen=True)
class Describe(Request[Profile]):
    """Say what your columns are like."""


@dataclass(frozen=True)
class Prepare(Request[None], Lasting):
    """These are the variables, and your columns for them. A last one in `columns` numbers the sites."""

    variables: Sequence[Variable]
    own_names: Mapping[str, str]
    columns: Columns
    stratum: int


@dataclass(frozen=True)
class Score(Request[Ints]):
    """For each question and variable, the gain in thousandths of a nat."""

    questions: Indices
    stride: int


@dataclass(frozen=True)
class Tally(Request[list[Indices]]):
    """The exact tables behind these questions, in some pieces. Only a site that shares counts will answer."""

    questions: Indices
    stride: int


@dataclass(frozen=True)
class CountRows(Request[list[int]]):
    """How many rows have every variable of each set."""

    sets: Sequence[tuple[int, ...]]


@dataclass(frozen=True)
class CountCells(Request[list[Ints]]):
    """The table of each of the final families."""

    families: Sequence[tuple[int, ...]]


@dataclass(frozen=True)
class Summarise(Request[list[Spread | None]]):
    """The mean and covariance of each of the final families that are continuous."""

    families: Sequence[tuple[int, ...]]
