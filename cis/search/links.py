"""Which pairs of a view's scope a DAG links, under each habit, and what that costs the view.

Variables outside the scope are *hidden*. Two variables are linked causally by a directed path of
hidden ones. They are linked statistically by an *inducing path* (Verma and Pearl 1990): one on which
every variable in scope is a collider, and an ancestor of an end.

A DAG cannot show a hidden common cause, so a statistical source draws further arrows to make up for
it. Such an arrow x -> y is a *stand-in* when a path like that comes into y from x, with colliders that
are ancestors of y or that the source drew as its parents. The DAG need not link a stand-in's ends.
"""

from cis.compiled import Indices, Ints, count_bits, flip_bit, has_bit, inlined, lowest_bit, routine
from cis.prices import HABIT_EVIDENCE
from cis.search.layout import (
    CAUSAL,
    CONFOUNDED,
    DIRECT,
    HABIT,
    INFERRED,
    INTO,
    LINK_PRICE,
    LINKED,
    OWN_HABIT_PRICE,
    PRESUMED,
    SILENCE_PRICE,
    STATISTICAL,
    TRIPLE_PRICE,
    Ledger,
    Scratch,
    Views,
)
from cis.search.ledger import STAND_INS, flip, link_row, touch
from cis.separation import CHILDREN, PARENTS, neighbours

SURPLUS, SHORTFALL = range(2)  # a view's bill: for links that it left out, which more edges only add to; for the rest
STACK, VISITED, FRONTIER = range(3)  # rows of `Scratch.lists`
CENTRES = 3  # `Scratch.sets` has a row for each habit, and from here on the centres of each view's stale triples

_UP, _DOWN = 0, 1  # the state 2v + _UP is at v, come from a child
_REACHED, _STACKED = 0, 1  # rows of `Scratch.marks`
_EVERYONE = -1


@inlined
def _send(scratch: Scratch, top: int, visited: int, state: int, targets: int) -> tuple[int, int]:
    marks, lists = scratch.marks, scratch.lists
    if targets & ~marks[_REACHED, state]:
        if not marks[_REACHED, state]:
            lists[VISITED, visited] = state
            visited += 1
        marks[_REACHED, state] |= targets
        if not marks[_STACKED, state]:
            marks[_STACKED, state] = 1
            lists[STACK, top] = state
            top += 1
    return top, visited


@inlined
def _forget(scratch: Scratch, start: int, visited: int) -> None:
    for place in range(start, visited):
        scratch.marks[_REACHED, scratch.lists[VISITED, place]] = 0


@inlined
def _find_causes(graph: Indices, scope: Ints, view: int, y: int, scratch: Scratch) -> int:
    top, visited = _send(scratch, 0, 0, 2 * y, _EVERYONE)
    while top:
        top -= 1
        state = scratch.lists[STACK, top]
        scratch.marks[_STACKED, state] = 0
        for parent in neighbours(graph, state >> 1, PARENTS):
            if has_bit(scope, view, parent):
                scratch.sets[CAUSAL, parent >> 6] |= 1 << (parent & 63)
                if state == 2 * y:
                    flip_bit(scratch.sets, DIRECT, parent)
            else:
                top, visited = _send(scratch, top, visited, 2 * parent, _EVERYONE)
    _forget(scratch, 0, visited)
    return visited


@inlined
def _find_inducing_paths(
    graph: Indices, views: Views, view: int, y: int, rows: Ints, scratch: Scratch, as_drawn: bool
) -> int:
    """Walk from y, carrying the set of far ends for which the path so far is inducing.

    The first round passes only colliders that are ancestors of y, so it serves every far end. Any
    other collider narrows the ends to its descendants; each later round takes one word of those.
    `as_drawn` finds stand-ins: there is one round, which passes y's drawn parents too.
    """
    size, found, scope, drawn_parents = graph[0] >> 2, scratch.sets, views.scope, views.drawn[:, INTO]
    top = visited = shared = frontier = steps = 0
    for word in range(-1, scope.shape[1]):
        if word < 0:
            for parent in neighbours(graph, y, PARENTS):
                top, visited = _send(scratch, top, visited, 2 * parent + _UP, _EVERYONE)
        else:
            wanted = scope[view, word] & ~found[STATISTICAL, word] & ~rows[size + y, word]
            for place in range(frontier):
                collider = scratch.lists[FRONTIER, place]
                ends = wanted & rows[size + collider, word]
                if ends:
                    for parent in neighbours(graph, collider, PARENTS):
                        top, visited = _send(scratch, top, visited, 2 * parent + _UP, ends)
        while top:
            top -= 1
            steps += 1
            state = scratch.lists[STACK, top]
            scratch.marks[_STACKED, state] = 0
            v, ends = state >> 1, scratch.marks[_REACHED, state]
            rising = falling = 0
            if not has_bit(scope, view, v):
                falling = ends
                rising = ends if state & 1 == _UP else 0
            else:
                if word < 0 or word == v >> 6:
                    found[STATISTICAL, v >> 6] |= ends & 1 << (v & 63)
                if state & 1 == _DOWN:
                    if has_bit(rows, y, v) or (as_drawn and has_bit(drawn_parents, views.seat[y, view], v)):
                        rising = ends
                    elif word >= 0:
                        rising = ends & rows[size + v, word]
                    elif not as_drawn:
                        scratch.lists[FRONTIER, frontier] = v
                        frontier += 1
            if rising:
                for parent in neighbours(graph, v, PARENTS):
                    top, visited = _send(scratch, top, visited, 2 * parent + _UP, rising)
            if falling:
                for child in neighbours(graph, v, CHILDREN):
                    if child != y and not has_bit(rows, size + y, child):
                        top, visited = _send(scratch, top, visited, 2 * child + _DOWN, falling)
        if word < 0:
            shared = visited
            if not frontier:
                break
        _forget(scratch, shared, visited)
        visited = shared
    _forget(scratch, 0, shared)
    return int(steps + frontier * scope.shape[1] // 4)


@inlined
def _may_be_statistical(views: Views, view: int) -> bool:
    return bool(views.terms[view, HABIT] != CAUSAL and views.terms[view, HABIT] != DIRECT)


@routine
def relink(graph: Indices, views: Views, y: int, is_head: bool, ledger: Ledger, scratch: Scratch, bills: Ints) -> int:
    """Bring up to date, in every view, the links between y and all but its descendants. Returns the steps taken."""
    size, width, rows = graph[0] >> 2, views.scope.shape[1], ledger.rows
    steps = 0
    for view in range(len(views.terms)):
        seat = views.seat[y, view]
        if seat < 0:
            continue
        for habit in range(3):
            for w in range(width):
                scratch.sets[habit, w] = 0
        hidden_causes = _find_causes(graph, views.scope, view, y, scratch) - 1
        # Without a hidden parent, no inducing path comes into y but an edge.
        if hidden_causes and _may_be_statistical(views, view):
            steps += _find_inducing_paths(graph, views, view, y, rows, scratch, False)
        else:
            for w in range(width):
                scratch.sets[STATISTICAL, w] = scratch.sets[CAUSAL, w]
        steps += hidden_causes + 4 + width

        stale = ledger.is_touched[y] > 0 or is_head or hidden_causes > 0
        for habit in range(3):
            row = link_row(size, seat, habit)
            for w in range(width):
                changed = (scratch.sets[habit, w] ^ rows[row, w]) & ~rows[size + y, w]
                while changed:
                    x = 64 * w + lowest_bit(changed)
                    bit = changed & -changed
                    changed ^= bit
                    flip(ledger, row, x)
                    x_seat = views.seat[x, view]
                    flip(ledger, link_row(size, x_seat, habit), y)
                    stale = True
                    steps += 1
                    gained = 1 if rows[row, w] & bit else -1
                    if views.drawn[seat, LINKED, w] & bit:
                        stands_in = has_bit(rows, link_row(size, seat, STAND_INS), x)
                        stands_in |= has_bit(rows, link_row(size, x_seat, STAND_INS), y)
                        if habit != STATISTICAL or not stands_in:
                            bills[view, habit, SHORTFALL] -= gained * views.terms[view, LINK_PRICE]
                    elif habit != STATISTICAL or not views.drawn[seat, CONFOUNDED, w] & bit:
                        bills[view, habit, SURPLUS] += gained * views.terms[view, SILENCE_PRICE]
        if stale:
            for w in range(width):
                scratch.sets[CENTRES + view, w] |= views.drawn[seat, LINKED, w]
            scratch.sets[CENTRES + view, y >> 6] |= 1 << (y & 63)
    return steps


@inlined
def _count_broken_triples(views: Views, view: int, habit: int, middle: int, rows: Ints) -> int:
    """Only an end whose arrow and ancestry disagree can break a triple, so most middles cost one scan."""
    size, width = len(views.seat), views.scope.shape[1]
    seat, drawn = views.seat[middle, view], views.drawn
    row, broken = link_row(size, seat, habit), 0
    for w in range(width):
        odd_ends = drawn[seat, LINKED, w] & rows[row, w] & ~(drawn[seat, INTO, w] ^ rows[size + middle, w])
        while odd_ends:
            x = 64 * w + lowest_bit(odd_ends)
            x_points_in = drawn[seat, INTO, w] & odd_ends & -odd_ends
            odd_ends &= odd_ends - 1
            x_seat = views.seat[x, view]
            x_row = link_row(size, x_seat, habit)
            for u in range(width):
                ends = drawn[seat, LINKED, u] & rows[row, u] & ~drawn[x_seat, LINKED, u] & ~rows[x_row, u]
                ends &= ~(1 << (x & 63)) if u == w else -1
                # With x odd, one side says "no collider" outright; the triple is broken if the other says "collider".
                ends &= drawn[seat, INTO, u] if x_points_in else ~rows[size + middle, u]
                also_odd = ~(drawn[seat, INTO, u] ^ rows[size + middle, u])
                broken += 2 * count_bits(ends) - count_bits(ends & also_odd)
    return broken // 2


@inlined
def _renew_stand_ins(
    graph: Indices, views: Views, view: int, y: int, ledger: Ledger, scratch: Scratch, bills: Ints
) -> int:
    size, width, rows, seat = len(views.seat), views.scope.shape[1], ledger.rows, views.seat[y, view]
    for w in range(width):
        scratch.sets[STATISTICAL, w] = 0
    steps = _find_inducing_paths(graph, views, view, y, rows, scratch, True)
    row = link_row(size, seat, STAND_INS)
    for w in range(width):
        now = scratch.sets[STATISTICAL, w] & views.drawn[seat, INTO, w]
        if now != rows[row, w]:
            unlinked = ~rows[link_row(size, seat, STATISTICAL), w]
            excused = count_bits(now & unlinked) - count_bits(rows[row, w] & unlinked)
            bills[view, STATISTICAL, SHORTFALL] -= excused * views.terms[view, LINK_PRICE]
            touch(ledger, row)
            rows[row, w] = now
    return steps


@routine
def review_centres(graph: Indices, views: Views, ledger: Ledger, scratch: Scratch, bills: Ints) -> int:
    """Renew the stand-ins and triples of each variable that `relink` marked. Returns the steps taken."""
    size, width, steps = len(views.seat), views.scope.shape[1], 0
    for view in range(len(views.terms)):
        for w in range(width):
            centres = scratch.sets[CENTRES + view, w] if views.terms[view, HABIT] != PRESUMED else 0
            while centres:
                middle = 64 * w + lowest_bit(centres)
                centres &= centres - 1
                steps += 2 + width
                if _may_be_statistical(views, view):
                    steps += _renew_stand_ins(graph, views, view, middle, ledger, scratch, bills)
                for habit in range(3):
                    row = link_row(size, views.seat[middle, view], habit)
                    rise = _count_broken_triples(views, view, habit, middle, ledger.rows) - ledger.rows[row, width]
                    if rise:
                        touch(ledger, row)
                        ledger.rows[row, width] += rise
                        bills[view, habit, SHORTFALL] += rise * views.terms[view, TRIPLE_PRICE]
    return steps


@inlined
def rough_cost(views: Views, bills: Ints) -> int:
    """The cost of the views if each could take its cheapest habit free of charge."""
    total = 0
    for view in range(len(views.terms)):
        fixed, least = views.terms[view, HABIT], -1
        for habit in range(3):
            bill = bills[view, habit, SURPLUS] + bills[view, habit, SHORTFALL]
            if fixed in (habit, INFERRED) and (least < 0 or bill < least):
                least = bill
        total += max(least, 0)
    return total


@inlined
def _is_evident(views: Views, habit: int, rows: Ints) -> bool:
    """Whether the habit would excuse enough distinct pairs that the causal reading counts as broken."""
    size, pairs = len(views.seat), 0
    for y in range(size):
        for w in range(views.scope.shape[1]):
            excused = 0
            for view in range(len(views.terms)):
                seat = views.seat[y, view]
                if seat >= 0 and views.terms[view, HABIT] == INFERRED:
                    drawn = views.drawn[seat, LINKED, w]
                    causal, other = rows[link_row(size, seat, CAUSAL), w], rows[link_row(size, seat, habit), w]
                    excused |= (causal ^ drawn) & ~(other ^ drawn)
            pairs += count_bits(excused)
            if pairs >= 2 * HABIT_EVIDENCE:  # each pair shows from both its ends
                return True
    return False


@routine
def choose_habits(views: Views, bills: Ints, rows: Ints, chosen: Indices, surplus_only: bool) -> tuple[int, int]:
    """The least cost of the views over their habits, and the presumed links that are missing.

    `chosen` receives each view's habit, and last the pool's. With `surplus_only` the cost is a lower
    bound for every DAG that has at least these edges.
    """
    count, open_habits, proven = len(views.terms), 7, 7 if surplus_only else 1 << CAUSAL
    while True:
        best, best_usual, missing = -1, CAUSAL, 0
        for attempt in range(4):  # each habit as the pool's, and then the best again to record its choices
            usual = attempt if attempt < 3 else best_usual
            if not open_habits >> usual & 1:
                continue
            total = missing = used = 0
            for view in range(count):
                fixed = views.terms[view, HABIT]
                if fixed == PRESUMED:
                    missing += bills[view, STATISTICAL, SHORTFALL]
                    continue
                least, pick = -1, usual
                for step in range(3):
                    habit = (usual + step) % 3
                    if habit == fixed or (fixed == INFERRED and open_habits >> habit & 1):
                        bill = bills[view, habit, SURPLUS] + (0 if surplus_only else bills[view, habit, SHORTFALL])
                        bill += views.terms[view, OWN_HABIT_PRICE] if step and fixed == INFERRED else 0
                        if least < 0 or bill < least:
                            least, pick = bill, habit
                total += least
                chosen[view] = pick
                used |= 1 << pick if fixed == INFERRED else 0
            if best < 0 or total < best:
                best, best_usual = total, usual
        chosen[count] = best_usual
        doubtful = (used | 1 << best_usual) & ~proven
        if not doubtful:
            return best, missing
        habit = lowest_bit(doubtful)
        if _is_evident(views, habit, rows):
            proven |= 1 << habit
            if doubtful == 1 << habit:
                return best, missing
        else:
            open_habits ^= 1 << habit
