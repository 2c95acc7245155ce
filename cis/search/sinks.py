"""Branch and bound for statements on a few variables: choose a sink and its parents, remove it, go on.

A sink's parents settle its own local independences at once, where branching on pairs would learn
of them last. What is left is bounded by its own optimum, for the problem is solved on every subset
of the variables in turn, smallest first (Russian doll search; Verfaillie, Lemaître and Schiex 1996).
On a subset, dependence counts only within it, while independence counts whatever else is given.

Each equivalence class is met about once: the highest sink goes first, and an edge that could be
reversed without changing the class must point from the lower variable to the higher.
"""

from typing import NamedTuple

from cis.compiled import Indices, Ints, inlined, kernel, lowest_bit
from cis.search.branch import FINISHED, FOUND, PAUSED, charge_tests
from cis.search.layout import Balls, Tests
from cis.search.tally import connect, test_at
from cis.separation import toggle

SINK, PARENT_SET, SEVERED, PRICE = range(4)  # columns of `Menu.choices`
GOAL, DEPTH, STEPS = range(3)
LEFT, BLOCKED, NEXT, TAKEN, SETTLED, BOUND = range(6)  # columns of `Path.nodes`


class Menu(NamedTuple):
    """For each set of variables, its choices of a sink and parents, cheapest first.

    SEVERED is the weight of dependence that the choice rules out; PRICE adds the independence
    between the sink and its parents.
    """

    choices: Ints
    first: Ints  # [set]
    pair_of_test: Ints  # x * size + y, or size * size for a wider statement
    context_of_test: Ints
    may_reverse: bool


class Path(NamedTuple):
    place: Ints
    optimum: Ints  # [set], once it has been the goal
    nodes: Ints  # [depth]
    lost: Ints  # [depth, pair]: the weight of independence that the edges so far break
    connected: Ints  # [depth]
    parents: Ints
    graph: Indices
    balls: Balls


@inlined
def _toggle_family(path: Path, sink: int, parents: int) -> None:
    path.parents[sink] ^= parents
    while parents:
        toggle(path.graph, lowest_bit(parents), sink)
        parents &= parents - 1


@inlined
def _lost_apart(lost: Ints, size: int, left: int) -> tuple[int, int]:
    """Independence lost on pairs outside the variables that are left, and on those inside or wider statements."""
    outside, inside = 0, lost[size * size]
    for x in range(size):
        for y in range(x + 1, size):
            if left >> x & left >> y & 1:
                inside += lost[x * size + y]
            else:
                outside += lost[x * size + y]
    return outside, inside


@inlined
def _has_mirror(path: Path, sink: int, parents: int) -> bool:
    for child in range(sink):
        if path.parents[child] == parents | 1 << sink:
            return True
    return False


@inlined
def _severed(tests: Tests, menu: Menu, connected: Ints, goal: int, enough: int) -> int:
    """The weight of broken dependence within the goal, counted only until it is enough."""
    total = 0
    for row in range(len(connected)):
        for w in range(connected.shape[1]):
            apart = tests.dependent[row, w] & ~connected[row, w] if (goal | -1 << len(connected) - 1) >> row & 1 else 0
            while apart and total < enough:
                test = test_at(tests, row, w, apart & -apart)
                apart &= apart - 1
                if not menu.context_of_test[test] & ~goal:
                    total -= tests.weight[test]
    return total


@kernel
def peel(tests: Tests, menu: Menu, path: Path, ceiling: int, steps: int) -> int:
    """Go on until a DAG that costs less than the ceiling is FOUND in the path's graph, or no more can be."""
    size, nodes, optimum = len(path.parents), path.nodes, path.optimum
    everything, stop = (1 << size) - 1, path.place[STEPS] + steps
    while path.place[STEPS] < stop:
        goal, depth = path.place[GOAL], path.place[DEPTH]
        if depth < 0:
            if goal == everything:
                return FINISHED
            goal += 1
            path.place[GOAL], path.place[DEPTH], optimum[goal] = goal, 0, ceiling
            nodes[0, LEFT], nodes[0, NEXT], nodes[0, TAKEN] = goal, menu.first[goal], -1
            continue
        limit, node = ceiling if goal == everything else optimum[goal], nodes[depth]
        if node[TAKEN] >= 0:
            _toggle_family(path, menu.choices[node[TAKEN], SINK], menu.choices[node[TAKEN], PARENT_SET])
            node[TAKEN] = -1
        choice = node[NEXT]
        node[NEXT] += 1
        path.place[STEPS] += 2
        if choice == menu.first[node[LEFT] + 1] or node[BOUND] + menu.choices[choice, PRICE] >= limit:
            path.place[DEPTH] -= 1
            continue

        sink, parents = menu.choices[choice, SINK], menu.choices[choice, PARENT_SET]
        left = node[LEFT] ^ 1 << sink
        blocked = (node[BLOCKED] | -2 << sink) & left & ~parents
        bound = node[BOUND] + menu.choices[choice, PRICE] + optimum[left]
        if node[BLOCKED] >> sink & 1 or (left and blocked == left) or bound >= limit:
            continue
        for other in range(size):
            if (left & ~parents) >> other & 1:
                bound += path.lost[depth, min(sink, other) * size + max(sink, other)]
        if bound >= limit or (menu.may_reverse and _has_mirror(path, sink, parents)):
            continue

        node[TAKEN] = choice
        _toggle_family(path, sink, parents)
        path.balls.order[size - 1 - depth] = sink
        place = 0
        for v in range(size):
            if (left | ~goal) >> v & 1:
                path.balls.order[place] = v
                place += 1
        lost, connected = path.lost[depth + 1], path.connected[depth + 1]
        for pair in range(len(lost)):
            lost[pair] = path.lost[depth, pair]
        connect(tests, path.graph, path.balls, connected)
        charge_tests(tests, menu.pair_of_test, connected, path.connected[depth], 1, lost)
        path.place[STEPS] += 40 + tests.claimed.size
        outside, inside = _lost_apart(lost, size, left)
        settled = node[SETTLED] + menu.choices[choice, SEVERED]
        if settled + outside + max(inside, optimum[left]) >= limit:
            continue
        if left & left - 1:
            child = nodes[depth + 1]
            child[LEFT], child[BLOCKED], child[NEXT], child[TAKEN] = left, blocked, menu.first[left], -1
            child[SETTLED], child[BOUND] = settled, settled + outside
            path.place[DEPTH] += 1
            continue
        cost = outside + inside + _severed(tests, menu, connected, goal, limit - outside - inside)
        if cost < limit:
            if goal == everything:
                return FOUND
            optimum[goal] = cost
    return PAUSED
