"""Branch and bound over DAGs, a pair at a time: unlinked, or an arrow either way.

Every DAG under a node lies between two graphs: the arrows decided so far, and those with every open
pair joined both ways. Independence that the first breaks is lost, and so is dependence that even the
second lacks. Each open pair then adds the cheaper of its two futures, linked and unlinked.
"""

from typing import NamedTuple

from cis.compiled import Indices, Ints, inlined, kernel, routine
from cis.search.layout import Tests
from cis.search.links import choose_habits
from cis.search.tally import (
    EDGE_COST,
    KEPT,
    NEVER,
    NOW,
    STEPS,
    TEST_COST,
    Claims,
    Tally,
    attempt,
    conclude,
    connect,
    copy,
    test_at,
)
from cis.separation import toggle

UNLINKED, FORWARD, BACKWARD, DECIDED = 1, 2, 4, 8  # the bits of a pair's options
FINISHED, PAUSED, FOUND = range(3)

X, Y, LOST_IF_LINKED, LINKING, UNLINKING = range(5)  # columns of `Pairs.table`
OPTIONS, LOST, LACKING = range(3)  # planes of `Tree.pairs`
PAIR, UNTRIED, TAKEN, BOUND = range(4)  # columns of `Tree.nodes`
FEWEST, MOST = range(2)  # the two graphs


class Pairs(NamedTuple):
    """LINKING and UNLINKING are what graphs are sure to charge. Statements on no listed pair share one more number."""

    table: Ints
    of_test: Ints


class Tree(NamedTuple):
    """The path from the root to the node in hand."""

    depth: Ints
    nodes: Ints  # [depth]
    pairs: Ints  # [depth, plane, pair]
    connected: Ints  # [depth, FEWEST or MOST], each shaped as `Tests.claimed`
    widest: Indices
    toggles: Indices


@routine
def charge_tests(tests: Tests, of_test: Ints, now: Ints, before: Ints, sign: int, bills: Ints) -> None:
    """Bill each pair for its claims of one sign whose connection has changed."""
    for row in range(len(now)):
        for w in range(now.shape[1]):
            changed = (now[row, w] ^ before[row, w]) & (
                tests.dependent[row, w] if sign < 0 else ~tests.dependent[row, w]
            )
            while changed:
                test = test_at(tests, row, w, changed & -changed)
                changed &= changed - 1
                bills[of_test[test]] += sign * tests.weight[test]


@inlined
def _futures(pairs: Pairs, state: Ints, pair: int) -> tuple[int, int]:
    """The least that the pair will cost if it ends up linked, and if it ends up unlinked."""
    options = state[OPTIONS, pair]
    linked = unlinked = NEVER
    if options & (FORWARD | BACKWARD):
        linked = pairs.table[pair, LOST_IF_LINKED] + (0 if options & DECIDED else pairs.table[pair, LINKING])
    if options & UNLINKED:
        unlinked = state[LOST, pair] + state[LACKING, pair] + pairs.table[pair, UNLINKING]
    return linked, unlinked


@routine
def _bound(pairs: Pairs, state: Ints, spent: int, ceiling: int) -> tuple[int, int]:
    """A node's bound and the pair to branch on, or -1 at a leaf. Options that reach the ceiling are struck out."""
    count = len(pairs.table)
    bound = spent + state[LOST, count] + state[LACKING, count]
    for pair in range(count):
        bound += min(_futures(pairs, state, pair))
        if bound >= ceiling:
            return bound, -1
    chosen, urgency = -1, 0
    for pair in range(count):
        if not state[OPTIONS, pair] & DECIDED:
            linked, unlinked = _futures(pairs, state, pair)
            if linked - unlinked >= ceiling - bound:
                state[OPTIONS, pair] = UNLINKED | DECIDED
                continue
            if unlinked - linked >= ceiling - bound:
                state[OPTIONS, pair] &= ~UNLINKED
            regret = abs(linked - unlinked)
            if chosen < 0 or regret > urgency:
                chosen, urgency = pair, regret
    return bound, chosen


@inlined
def _widen(pairs: Pairs, state: Ints, widest: Indices) -> None:
    for at in range(0, widest[0], 2):
        widest[at + 1] = widest[at]
    for pair in range(len(pairs.table)):
        if state[OPTIONS, pair] & FORWARD:
            toggle(widest, pairs.table[pair, X], pairs.table[pair, Y])
        if state[OPTIONS, pair] & BACKWARD:
            toggle(widest, pairs.table[pair, Y], pairs.table[pair, X])


@inlined
def _switch(claims: Claims, tally: Tally, pairs: Pairs, pair: int, option: int, toggles: Indices) -> int:
    """Toggle the option's arrow, if it has one. Returns the cost apart from statements, or NEVER with no change."""
    toggles[0, 0] = pairs.table[pair, X if option == FORWARD else Y]
    toggles[0, 1] = pairs.table[pair, Y if option == FORWARD else X]
    count = 1 if option & (FORWARD | BACKWARD) else 0
    cost = attempt(claims, tally, toggles, count, NEVER, False)[0]
    conclude(tally, toggles, count, cost < NEVER)
    return cost


@kernel
def explore(claims: Claims, tally: Tally, pairs: Pairs, tree: Tree, ceiling: int, steps: int) -> int:
    """Go on until a DAG that costs less than the ceiling is FOUND in the tally, or no more can be."""
    tests, nodes, depth = claims.tests, tree.nodes, tree.depth[0]
    stop = tally.sums[KEPT, STEPS] + steps
    while depth >= 0:
        tree.depth[0] = depth
        if tally.sums[KEPT, STEPS] >= stop:
            return PAUSED
        # Leaving the last child and entering the next are the same toggle, made in one place.
        pair, option = nodes[depth, PAIR], nodes[depth, TAKEN]
        is_leaving = option > UNLINKED
        if not is_leaving:
            if not nodes[depth, UNTRIED] or nodes[depth, BOUND] >= ceiling:
                depth -= 1
                continue
            option = nodes[depth, UNTRIED] & -nodes[depth, UNTRIED]
            nodes[depth, UNTRIED] ^= option
        cost = _switch(claims, tally, pairs, pair, option, tree.toggles)
        nodes[depth, TAKEN] = 0 if is_leaving or cost == NEVER else option
        if not nodes[depth, TAKEN]:
            continue

        state, connected, before = tree.pairs[depth + 1], tree.connected[depth + 1], tree.connected[depth]
        copy(tree.pairs[depth], state)
        copy(before, connected)
        if depth:
            state[OPTIONS, pair] = option | DECIDED
        spent = tally.sums[KEPT, EDGE_COST]
        spent += choose_habits(claims.views, tally.bills[KEPT], tally.ledger.rows, tally.habits, True)[0]
        work = 2 * len(pairs.table)
        if len(tests.weight) and (option != UNLINKED or not depth):
            connect(tests, tally.graph, tally.balls, connected[FEWEST])
            charge_tests(tests, pairs.of_test, connected[FEWEST], before[FEWEST], 1, state[LOST])
            work += 2 * tests.claimed.size
        bound, chosen = _bound(pairs, state, spent, ceiling)
        if len(tests.weight) and bound < ceiling:
            _widen(pairs, state, tree.widest)
            connect(tests, tree.widest, tally.balls, connected[MOST])
            charge_tests(tests, pairs.of_test, connected[MOST], before[MOST], -1, state[LACKING])
            bound, chosen = _bound(pairs, state, spent, ceiling)
            work += 4 * tests.claimed.size
        tally.sums[NOW, STEPS] = tally.sums[KEPT, STEPS] = tally.sums[KEPT, STEPS] + work

        if bound < ceiling and chosen >= 0:
            depth += 1
            nodes[depth, PAIR], nodes[depth, UNTRIED] = chosen, state[OPTIONS, chosen]
            nodes[depth, TAKEN], nodes[depth, BOUND] = 0, bound
        elif bound < ceiling:
            cost -= tally.sums[KEPT, TEST_COST]
            for pair in range(state.shape[1]):
                cost += state[LOST, pair] + state[LACKING, pair]
            if cost < ceiling:
                return FOUND
    tree.depth[0] = depth
    return FINISHED
