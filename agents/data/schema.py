"""Comparing the sites' profiles column by column: one type and one list of states, and what looks wrong."""

import math
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import TypeAlias

from agents.data.columns import FEW_NUMBERS, MOST_STATES, code_key
from agents.data.messages import ColumnProfile, Profile, Variable
from cis.errors import InputError
from cis.tables.bins import name_bins
from cis.tables.model import States

Profiles: TypeAlias = Mapping[str, ColumnProfile]  # one column, by site

_NEARLY_EMPTY, _FAR, _EXPECTED = 0.1, 3.0, 15  # a share of the rows; standard deviations; rows
_TERCILE = 0.43  # standard deviations


class Schema:
    """`profiles` name their columns by the common names. A network's states, in `fixed`, are kept as they are."""

    def __init__(self, profiles: Mapping[str, Profile], fixed: States, categorical: frozenset[str]) -> None:
        by_column: dict[str, dict[str, ColumnProfile]] = defaultdict(dict)
        for site, profile in profiles.items():
            for name, column in profile.columns.items():
                by_column[name][site] = column
        self.variables: list[Variable] = []
        self.findings: list[tuple[str | None, str]] = []
        for name, sites in sorted(by_column.items()):
            variable = _settle(name, sites, fixed.get(name), name in categorical)
            self.findings += _sparseness(variable, sites, profiles)
            self.findings += _codings(variable, sites) if variable.cuts is None else _measures(name, sites)
            self.variables += [variable] if variable.states else []


def _settle(name: str, sites: Profiles, fixed: tuple[str, ...] | None, is_categorical: bool) -> Variable:
    spellings = {code_key(s): s for s in sorted({s for c in sites.values() for s in c.states or ()}, reverse=True)}
    measured = [site for site, column in sites.items() if column.states is None]
    worded = [site for site, column in sites.items() if not column.is_numeric]
    if measured and (worded or fixed):
        other = f"states at {worded[0]}" if worded else "states in a network"
        raise InputError(f"{name!r} is a number at {measured[0]}, but has {other}; use --cuts or --recode")
    if fixed:
        if strange := sorted(spellings.keys() - set(map(code_key, fixed))):
            site = next(site for site, column in sites.items() if strange[0] in map(code_key, column.states or ()))
            cause = f"the state {spellings[strange[0]]!r} of {name!r} is not among a network's, {', '.join(fixed[:12])}"
            raise InputError(f"{cause}; match them with --recode '{site}:{name}=OLD:NEW', or use --no-tables", site)
        spellings = {state: state for state in fixed}
    elif measured or (not worded and not is_categorical and len(spellings) > FEW_NUMBERS):
        cuts = _terciles(sites)
        return Variable(name, name_bins(cuts), cuts)
    if len(spellings) > MOST_STATES:
        raise InputError(f"{name!r} has more than the limit of {MOST_STATES} states over all the sites")
    return Variable(name, fixed or tuple(sorted(spellings.values(), key=_natural_order)))


def _natural_order(state: str) -> tuple[str, float, bool, str]:
    if match := re.match(r"([^\d<>=-]*)(<|>=)?(-?\d+(?:\.\d+)?)", state):
        return match[1].casefold(), float(match[3]), match[2] != "<", state
    return state.casefold(), -math.inf, False, state


def _pooled(sites: Profiles, with_zeros: bool) -> tuple[float, float]:
    parts = [(max(c.present - c.zeros, 1), c.mean, c.sd) for c in sites.values() if not math.isnan(c.mean)]
    parts += [(sum(c.zeros for c in sites.values()), 0.0, 0.0)] * with_zeros
    total = sum(count for count, _, _ in parts) or 1
    mean = math.fsum(count * centre for count, centre, _ in parts) / total
    return mean, math.sqrt(math.fsum(count * (sd**2 + (centre - mean) ** 2) for count, centre, sd in parts) / total)


def _terciles(sites: Profiles) -> tuple[float, ...]:
    """Those of a normal distribution, rounded to what the spread makes worth writing."""
    mean, sd = _pooled(sites, with_zeros=True)
    digits = 1 - math.floor(math.log10(sd)) if sd else 3
    return tuple(sorted({round(mean + side * _TERCILE * sd, digits) + 0.0 for side in (-1, 1)}))


def _sparseness(variable: Variable, sites: Profiles, whole: Mapping[str, Profile]) -> Iterator[tuple[str | None, str]]:
    name = variable.name
    if not variable.states:
        yield None, f"every state of {name!r} is too rare to leave its site, so it is left out"
    for site, column in sites.items():
        rows, least = whole[site].rows, whole[site].min_cell
        if column.present < _NEARLY_EMPTY * rows:
            count = f"{'about ' * bool(least)}{column.present:,}" if column.present else f"under {least}"
            yield site, f"{name!r} is nearly empty: {count} of its rows have a value"
        elif column.states is not None and len(column.states) == 1 and sum(column.states.values()) == column.present:
            yield site, f"{name!r} is constant"
        elif column.states and not variable.cuts:
            if sum(column.states.values()) + least * len(column.states) < 0.95 * column.present:
                yield site, f"{name!r} has states too rare to name, which count as gaps; merge them with --recode"


def _codings(variable: Variable, sites: Profiles) -> Iterator[tuple[str, str]]:
    totals = Counter[str]()
    for column in sites.values():
        totals.update({code_key(state): count for state, count in (column.states or {}).items()})
    for site, column in sites.items():
        own, elsewhere = set(map(code_key, column.states or ())), totals.total() - column.present
        unused = [state for state in variable.states if code_key(state) not in own and totals[code_key(state)]]
        expected = sum(totals[code_key(state)] for state in unused) * column.present / max(elsewhere, 1)
        if expected >= max(_EXPECTED, 0.05 * column.present) and len(own) > 1:
            here, there = ", ".join(list(column.states or ())[:8]), ", ".join(unused[:8])
            mend = f"--recode '[SITE:]{variable.name}=OLD:NEW,...'"
            yield site, f"{variable.name!r} is coded {here} here, but other sites also use {there}; see {mend}"


def _measures(name: str, sites: Profiles) -> Iterator[tuple[str, str]]:
    told = [column for column in sites.values() if not math.isnan(column.mean)]
    if not told:
        return
    mean, sd = statistics.median_low(c.mean for c in told), statistics.median_low(c.sd for c in told)
    for site, column in sites.items():
        if column.zeros and abs(mean) > _FAR * sd:
            count = "all its rows" if column.zeros == column.present else f"about {column.zeros:,} rows"
            yield (
                site,
                f"{name!r} is 0 in {count}, far from its other values; if that is a gap, add --missing '{name}=0'",
            )
        if abs(column.mean - mean) > 2 * _FAR * sd > 0:
            yield site, f"{name!r} averages {column.mean:g} here and {mean:g} elsewhere; are the units the same?"
