"""Simulated annealing over DAGs. A move changes one to three pairs that lie near one another."""

from typing import NamedTuple

import numpy as np

from cis.compiled import Flags, Indices, inlined, kernel
from cis.search.layout import ALLOWED, REQUIRED
from cis.search.tally import KEPT, NEVER, NOW, STEPS, Claims, Score, Tally, attempt, conclude
from cis.separation import CHILDREN, PARENTS, neighbours


class Schedule(NamedTuple):
    """Temperatures and prices are in units of cost."""

    seed: int
    steps: int
    hot: float
    cold: float
    slack: float  # how far past its allowance a move may look before it is given up half way
    presumed_price: float  # lets the walk feel the first tie-break


class Terrain(NamedTuple):
    focus: Indices  # the variables at which moves begin
    partners: Indices  # [variable]: a sample of those that it is likely to be linked with


@inlined
def _below(count: int) -> int:
    return int(np.random.random() * count)


@inlined
def _any_neighbour(graph: Indices, v: int) -> int:
    parents, children = neighbours(graph, v, PARENTS), neighbours(graph, v, CHILDREN)
    if len(parents) + len(children) == 0:
        return v
    place = _below(len(parents) + len(children))
    return int(parents[place] if place < len(parents) else children[place - len(parents)])


@inlined
def _change_pair(graph: Indices, flags: Flags, a: int, b: int, toggles: Indices, count: int) -> int:
    """Append the toggles that put a pair into another of its states, unless the move has changed it already."""
    for earlier in range(count):
        if toggles[earlier, 0] in (a, b) and toggles[earlier, 1] in (a, b):
            return count
    is_linked = False
    for tail, head in ((a, b), (b, a)):
        for parent in neighbours(graph, head, PARENTS):
            if parent == tail:
                is_linked, a, b = True, tail, head
    is_heads = np.random.random() < 0.5
    if not is_linked and (not flags[a, b] & ALLOWED or (is_heads and flags[b, a] & ALLOWED)):
        a, b = b, a
    if flags[a, b] & (ALLOWED | REQUIRED) != ALLOWED:
        return count
    toggles[count, 0], toggles[count, 1] = a, b
    if is_linked and is_heads and flags[b, a] & ALLOWED:
        count += 1
        toggles[count, 0], toggles[count, 1] = b, a
    return count + 1


@inlined
def _propose(graph: Indices, flags: Flags, terrain: Terrain, toggles: Indices) -> int:
    v = behind = int(terrain.focus[_below(len(terrain.focus))])
    count = 0
    for step in range(1 + _below(5) // 2):
        luck = np.random.random()
        if luck < 0.45:
            other = _any_neighbour(graph, v)
        elif step and luck < 0.75:
            other = _any_neighbour(graph, behind)  # closes or opens a triangle
        else:
            other = int(terrain.partners[v, _below(terrain.partners.shape[1])])
        count = _change_pair(graph, flags, v, other, toggles, count)
        v, behind = (v, other) if np.random.random() < 0.5 else (other, v)
    return count


@kernel
def anneal(
    claims: Claims, tally: Tally, score: Score, terrain: Terrain, schedule: Schedule, toggles: Indices, best: Indices
) -> None:
    """Cool from the tally's DAG, which has `score`. `best` begins as its graph, and ends as the best one seen."""
    np.random.seed(schedule.seed)
    best_score, start, temperature, moves = score, tally.sums[KEPT, STEPS], schedule.hot, 0
    while tally.sums[KEPT, STEPS] - start < schedule.steps:
        if moves & 15 == 0:
            done = tally.sums[KEPT, STEPS] - start
            temperature = schedule.hot * (schedule.cold / schedule.hot) ** (done / schedule.steps)
        moves += 1
        count = _propose(tally.graph, claims.edges.flags, terrain, toggles)
        if count == 0:
            tally.sums[NOW, STEPS] += 10
            tally.sums[KEPT, STEPS] += 10
            continue
        allowance = -temperature * np.log(1 - np.random.random())
        trial = attempt(claims, tally, toggles, count, int(allowance + schedule.slack), True)
        rise = trial[0] - score[0] + (trial[1] - score[1]) * schedule.presumed_price
        # Among equals, drift toward the tidier DAG without ruling out the others.
        is_clutter = rise == 0 and trial[2] - score[2] > 1 << 21 and np.random.random() < 0.9
        keep = trial[0] < NEVER and (trial < best_score or (rise <= allowance and not is_clutter))
        conclude(tally, toggles, count, keep)
        if keep:
            score = trial
            if score < best_score:
                best_score = score
                for place in range(len(best)):
                    best[place] = tally.graph[place]
