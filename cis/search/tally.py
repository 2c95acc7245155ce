"""A DAG under search, with its cost kept up to date as edges come and go.

A change is first tried, and then kept or undone. It can alter the ancestors and links only of the
variables downstream of it, so only those are visited. Statements are answered all at once, as lanes.

A *score* is (cost, missing presumed links, untidiness), and the least one wins.
"""

from typing import NamedTuple, TypeAlias

from cis.compiled import Indices, Ints, count_bits, inlined, kernel, lowest_bit, routine
from cis.search.layout import DISPUTED, HEADS, LATER, UNOPPOSED, Balls, Edges, Ledger, Scratch, Tests, Views
from cis.search.ledger import close_trial, flip, touch
from cis.search.links import CENTRES, choose_habits, relink, review_centres, rough_cost
from cis.separation import CHILDREN, FALLING, PARENTS, RISING, TARGETS, neighbours, roll, toggle

Score: TypeAlias = tuple[int, int, int]

NEVER = 1 << 62  # above every cost
EDGE_COST, TEST_COST, UNTIDINESS, STEPS = range(4)
NOW, KEPT = range(2)
MOST_TOGGLES = 6  # in one move of the search

_DOWNSTREAM, _SORTED = 3, 4  # rows of `Scratch.lists`
_WAITING = 2  # row of `Scratch.marks`


class Claims(NamedTuple):
    edges: Edges
    views: Views
    tests: Tests


class Tally(NamedTuple):
    graph: Indices
    ledger: Ledger
    sums: Ints  # [NOW or KEPT, one of EDGE_COST to STEPS]
    bills: Ints  # [NOW or KEPT, view, habit, SURPLUS or SHORTFALL]
    connected: Ints  # [NOW or KEPT], each shaped as `Tests.claimed`
    habits: Indices
    scratch: Scratch
    balls: Balls


@inlined
def copy(source: Ints, target: Ints) -> None:
    for place in range(source.size):
        target.flat[place] = source.flat[place]


@inlined
def test_at(tests: Tests, row: int, w: int, bit: int) -> int:
    """The number of the statement that a bit of `claimed` stands for."""
    number: int = tests.before[row, w] + count_bits(tests.claimed[row, w] & bit - 1)
    return number


@routine
def connect(tests: Tests, graph: Indices, balls: Balls, connected: Ints) -> None:
    """Mark the statements whose sides are d-connected in the graph."""
    lanes, (size, width) = balls.lanes, tests.lanes.shape[1:]
    for v in range(size):
        balls.arrived[v] = 3
        for w in range(width):
            lanes[RISING, v, w] = tests.lanes[RISING, v, w]
            lanes[FALLING, v, w] = 0
    roll(graph, balls.order, lanes, balls.arrived)
    for w in range(width):
        connected[size, w] = 0
    for v in range(size):
        for w in range(width):
            reached = lanes[RISING, v, w] | lanes[FALLING, v, w]
            connected[v, w] = reached & tests.claimed[v, w]
            connected[size, w] |= reached & tests.lanes[TARGETS, v, w]


@inlined
def _price_tests(tests: Tests, now: Ints, before: Ints) -> tuple[int, int]:
    """The rise in cost from one set of connected statements to another, and the steps taken."""
    rise = steps = 0
    for row in range(len(now)):
        for w in range(now.shape[1]):
            changed = now[row, w] ^ before[row, w]
            while changed:
                bit = changed & -changed
                changed ^= bit
                weight = tests.weight[test_at(tests, row, w, bit)]
                rise += weight if now[row, w] & bit else -weight
                steps += 1
    return rise, now.size + steps // 4


@inlined
def _sort_downstream(graph: Indices, toggles: Indices, count: int, scratch: Scratch) -> int:
    """List the toggled edges' heads and their descendants, parents first. Returns how many, or -1 for a cycle."""
    waiting, lists, found = scratch.marks[_WAITING], scratch.lists, 0
    for number in range(count):
        if not waiting[toggles[number, 1]]:
            waiting[toggles[number, 1]] = 1
            lists[_DOWNSTREAM, found] = toggles[number, 1]
            found += 1
    place = 0
    while place < found:
        for child in neighbours(graph, lists[_DOWNSTREAM, place], CHILDREN):
            if not waiting[child]:
                waiting[child] = 1
                lists[_DOWNSTREAM, found] = child
                found += 1
            waiting[child] += 1
        place += 1
    ready = 0
    for place in range(found):
        if waiting[lists[_DOWNSTREAM, place]] == 1:
            lists[_SORTED, ready] = lists[_DOWNSTREAM, place]
            ready += 1
    place = 0
    while place < ready:
        for child in neighbours(graph, lists[_SORTED, place], CHILDREN):
            waiting[child] -= 1
            if waiting[child] == 1:
                lists[_SORTED, ready] = child
                ready += 1
        place += 1
    for place in range(found):
        waiting[lists[_DOWNSTREAM, place]] = 0
    return found if ready == found else -1


@inlined
def _renew_ancestors(edges: Edges, graph: Indices, y: int, ledger: Ledger, fresh: Ints) -> int:
    """Returns the rise in the weight of broken arrows, or NEVER if a later tier now leads to y."""
    size, width, rows, rise = len(edges.flags), fresh.shape[1], ledger.rows, 0
    for w in range(width):
        fresh[0, w] = 0
    for parent in neighbours(graph, y, PARENTS):
        for w in range(width):
            fresh[0, w] |= rows[parent, w]
        fresh[0, parent >> 6] |= 1 << (parent & 63)
    for w in range(width):
        changed = fresh[0, w] ^ rows[y, w]
        if changed:
            if fresh[0, w] & edges.watched[LATER, y, w]:
                return NEVER
            touch(ledger, y)
            rows[y, width] += count_bits(fresh[0, w]) - count_bits(rows[y, w])
            rows[y, w] = fresh[0, w]
        while changed:
            x, bit = 64 * w + lowest_bit(changed), changed & -changed
            changed ^= bit
            flip(ledger, size + x, y)
            if edges.watched[HEADS, y, w] & bit:
                rise += edges.arrow_weight[y, x] if fresh[0, w] & bit else -edges.arrow_weight[y, x]
    return rise


@inlined
def untidiness(flags: int, tail: int, head: int) -> int:
    """Ties go to keeping unopposed arrows, then to fewer edges, then to arrows in the order of their names."""
    return -(1 << 44 if flags & UNOPPOSED else 0) + (1 << 22) + (1 if tail > head else 0)


@routine
def attempt(claims: Claims, tally: Tally, toggles: Indices, count: int, hopeless: int, with_tests: bool) -> Score:
    """Toggle edges on trial, and give the score. `conclude` must follow.

    The cost is NEVER if the graph is no longer a DAG in keeping with the tiers, or if it has
    risen by more than `hopeless` part of the way through.
    """
    edges, views, tests = claims
    graph, ledger, scratch, sums, bills = tally.graph, tally.ledger, tally.scratch, tally.sums[NOW], tally.bills[NOW]
    for number in range(count):
        tail, head = toggles[number, 0], toggles[number, 1]
        sign = 1 if toggle(graph, tail, head) else -1
        sums[EDGE_COST] += sign * edges.charge if edges.flags[tail, head] & DISPUTED else 0
        sums[UNTIDINESS] += sign * untidiness(edges.flags[tail, head], tail, head)

    downstream = _sort_downstream(graph, toggles, count, scratch)
    sums[STEPS] += 30 + max(downstream, 0) * (3 + views.scope.shape[1] // 2)
    if downstream < 0:
        return NEVER, 0, 0
    for place in range(downstream):
        rise = _renew_ancestors(edges, graph, scratch.lists[_SORTED, place], ledger, scratch.sets)
        if rise == NEVER:
            return NEVER, 0, 0
        sums[EDGE_COST] += rise

    if with_tests and len(tests.weight):
        connect(tests, graph, tally.balls, tally.connected[NOW])
        rise, steps = _price_tests(tests, tally.connected[NOW], tally.connected[KEPT])
        sums[TEST_COST] += rise
        sums[STEPS] += steps + 8 * len(edges.flags)
    cost = sums[EDGE_COST] + sums[TEST_COST]
    if not len(views.terms):
        return cost, 0, sums[UNTIDINESS]

    rise = cost - tally.sums[KEPT, EDGE_COST] - tally.sums[KEPT, TEST_COST]
    for view in range(len(views.terms)):
        for w in range(views.scope.shape[1]):
            scratch.sets[CENTRES + view, w] = 0
    # Pricing the views costs about as much as relinking a variable, so look only at doubling intervals.
    for place in range(downstream):
        y, is_head = scratch.lists[_SORTED, place], count > MOST_TOGGLES
        for number in range(min(count, MOST_TOGGLES)):
            is_head |= toggles[number, 1] == y
        sums[STEPS] += relink(graph, views, y, is_head, ledger, scratch, bills)
        if hopeless < NEVER and (place + 1 & place == 0 or place + 1 == downstream):
            sums[STEPS] += len(views.terms)
            if rise + rough_cost(views, bills) - rough_cost(views, tally.bills[KEPT]) > hopeless:
                return NEVER, 0, 0
    sums[STEPS] += review_centres(graph, views, ledger, scratch, bills) + 6 * len(views.terms)
    view_cost, missing = choose_habits(views, bills, ledger.rows, tally.habits, False)
    return cost + view_cost, missing, sums[UNTIDINESS]


@routine
def conclude(tally: Tally, toggles: Indices, count: int, keep: bool) -> None:
    """Keep or undo the trial."""
    source, target = (NOW, KEPT) if keep else (KEPT, NOW)
    tally.sums[KEPT, STEPS] = tally.sums[NOW, STEPS]
    copy(tally.sums[source], tally.sums[target])
    copy(tally.bills[source], tally.bills[target])
    copy(tally.connected[source], tally.connected[target])
    close_trial(tally.ledger, keep)
    if not keep:
        for number in range(count):
            toggle(tally.graph, toggles[number, 0], toggles[number, 1])
    elif tally.connected.size:
        # Fewer ancestors first is an order with parents first, and one edge hardly disturbs it.
        order, rows = tally.balls.order, tally.ledger.rows
        for place in range(1, len(order)):
            while place and rows[order[place], -1] < rows[order[place - 1], -1]:
                order[place], order[place - 1] = order[place - 1], order[place]
                place -= 1


@kernel
def change(claims: Claims, tally: Tally, toggles: Indices, hopeless: int, keep: bool) -> Score:
    """The score with these edges toggled. The change stays if asked to, unless its cost is NEVER."""
    score = attempt(claims, tally, toggles, len(toggles), hopeless, True)
    conclude(tally, toggles, len(toggles), keep and score[0] < NEVER)
    return score
