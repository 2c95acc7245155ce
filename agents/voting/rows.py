"""The log-likelihood of each of a site's rows under each candidate.

A variable counts in a row only if the row has its family in every candidate, so that all are judged on the
same numbers. If any candidate lacks a table for it, or the site lacks a parent, each row is predicted from
the site's other rows.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.linalg import orth

from agents.data.columns import Column, code_key
from agents.sources.document import Document
from cis.compiled import Floats, Ints
from cis.dag import Dag
from cis.tables.bins import find_cuts

_RAREST = 1e-6  # so that one row that a table rules out does not outweigh all the others


def weigh_rows(columns: Mapping[str, Column], candidates: Sequence[Document], dags: Sequence[Dag]) -> Floats:
    total = np.zeros((len(next(iter(columns.values()))), len(dags)))
    scope = sorted(columns.keys() & set.intersection(*(set(dag.variables) for dag in dags)))
    seen = [dag.within(scope) for dag in dags]
    for child in scope:
        is_whole = all(
            set(dag.parents(child)) == set(part.parents(child)) for dag, part in zip(dags, seen, strict=True)
        )
        stated = [_stated(columns, candidate, child) for candidate in candidates if is_whole]
        found = [each for each in stated if each is not None]
        if len(found) < len(dags):
            found = [_left_out(columns, (*part.parents(child), child)) for part in seen]
        likelihoods = np.column_stack(found)
        total += np.where(np.isnan(likelihoods).any(axis=1, keepdims=True), 0, likelihoods)
    return total


def _stated(columns: Mapping[str, Column], candidate: Document, child: str) -> Floats | None:
    """NaN for a row with a gap, or with a state that the candidate does not know."""
    for _, parents, intercept, slopes, sd in (each for each in candidate.equations if each.variable == child):
        if sd > 0 and not candidate.model and all(columns[name].numbers is not None for name in (*parents, child)):
            mean = intercept + sum(slope * columns[name].values() for name, slope in zip(parents, slopes, strict=True))
            density: Floats = -np.log(sd) - ((columns[child].values() - mean) / sd) ** 2 / 2
            return density
    if not candidate.model or not (table := candidate.model.table_of.get(child)):
        return None
    codes = np.array([_codes(columns[name], candidate.model.states[name]) for name in table.variables])
    return np.where((codes < 0).any(axis=0), np.nan, np.log(np.maximum(table.values[tuple(codes)], _RAREST)))


def _codes(column: Column, states: Sequence[str]) -> Ints:
    """-1 for a gap."""
    if (cuts := find_cuts(states)) and column.numbers is not None:
        return _binned(column.values(), cuts)
    place = {code_key(state): at for at, state in enumerate(states)}
    places = np.full(256, -1)
    places[: len(column.states or ())] = [place.get(code_key(state), -1) for state in column.states or ()]
    return np.full(len(column), -1) if column.codes is None else places[column.codes]


def _binned(values: Floats, cuts: Sequence[float]) -> Ints:
    return np.where(np.isnan(values), -1, np.searchsorted(cuts, values, "right"))


def _left_out(columns: Mapping[str, Column], family: Sequence[str]) -> Floats:
    if columns[family[-1]].states is None:
        return _left_out_of_a_regression([columns[name] for name in family])
    codes = np.array([_own_codes(columns[name]) for name in family])

    def others_like(part: Ints) -> Ints:
        _, kind, counts = np.unique(part, axis=1, return_inverse=True, return_counts=True)
        return counts[kind] - 1

    same_parents = others_like(np.vstack([codes[:-1], codes[-1] < 0]))
    chances = (others_like(codes) + 0.5) / (same_parents + 0.5 * (codes[-1].max() + 1))
    return np.where((codes < 0).any(axis=0), np.nan, np.log(chances))


def _left_out_of_a_regression(family: Sequence[Column]) -> Floats:
    *parents, child = (column.values() if column.states is None else _own_codes(column) for column in family)
    inputs, is_whole = [np.ones(len(child))], ~np.isnan(child)
    for cells in parents:
        is_number = cells.dtype.kind == "f"
        is_whole &= ~np.isnan(cells) if is_number else cells >= 0
        inputs += [cells - np.nanmean(cells)] if is_number else [cells == state for state in range(1, cells.max() + 1)]
    likelihoods = np.full(len(child), np.nan)
    if is_whole.sum() > 2 * len(inputs):
        basis = orth(np.column_stack(inputs)[is_whole])
        errors = (child[is_whole] - basis @ (basis.T @ child[is_whole])) / np.maximum(1 - (basis**2).sum(axis=1), 0.01)
        variance = max(float(np.mean(errors**2)), 1e-300)
        likelihoods[is_whole] = -(np.log(variance) + errors**2 / variance) / 2
    return likelihoods


def _own_codes(column: Column) -> Ints:
    if column.states is None:
        return _binned(column.values(), np.nanquantile(column.values(), [1 / 3, 2 / 3]).tolist())
    return _codes(column, column.states)
