"""The arrays that the search kernels share. Sets of variables are rows of 64-bit words."""

from typing import NamedTuple

from cis.compiled import Flags, Indices, Ints
from cis.sources import Habit

HABITS = Habit.CAUSAL, Habit.STATISTICAL, Habit.DIRECT
CAUSAL, STATISTICAL, DIRECT, INFERRED, PRESUMED = range(5)

ALLOWED, REQUIRED, DISPUTED, UNOPPOSED = 1, 2, 4, 8
HEADS, LATER = range(2)


class Edges(NamedTuple):
    flags: Flags  # [tail, head]
    charge: int  # for each DISPUTED edge
    arrow_weight: Ints  # [tail, head]
    watched: Ints  # [HEADS or LATER, v]: the heads of arrows drawn from v, and the variables of later tiers


LINK_PRICE, SILENCE_PRICE, TRIPLE_PRICE, OWN_HABIT_PRICE, HABIT = range(5)
LINKED, INTO, CONFOUNDED = range(3)


class Views(NamedTuple):
    """The graphs. A *seat* is one variable in one view."""

    terms: Ints  # [view, a price or HABIT]
    scope: Ints  # [view]
    seat: Indices  # [variable, view], or -1 outside the view's scope
    drawn: Ints  # [seat, LINKED, INTO or CONFOUNDED]


class Tests(NamedTuple):
    """The statements, as lanes for the Bayes-ball.

    A statement is a bit of `claimed`: in its lane, and in the row of its target. One with several
    targets has a lane to itself, and its bit in the last row.
    """

    lanes: Ints  # [plane, variable]
    claimed: Ints
    dependent: Ints  # the part of `claimed` that claims dependence
    before: Ints  # how many bits of `claimed` come before each word
    weight: Ints  # for each bit: positive claims independence, negative dependence


class Ledger(NamedTuple):
    """Rows of words that can be changed on trial, and then kept or put back."""

    rows: Ints
    kept: Ints
    touched: Indices  # the count of changed rows, and then their numbers
    is_touched: Flags


class Scratch(NamedTuple):
    """Working memory for walks. Between walks `marks` is all zero."""

    marks: Ints
    lists: Indices
    sets: Ints


class Balls(NamedTuple):
    """Working memory for the Bayes-ball."""

    lanes: Ints
    arrived: Flags
    order: Indices
