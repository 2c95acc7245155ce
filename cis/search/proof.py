"""The two kinds of branch and bound behind one face: a walk through every DAG under a ceiling on cost."""

from functools import cache, lru_cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from cis import prices
from cis.compiled import Ints
from cis.logic.closure import Closure
from cis.pool import World
from cis.search import branch, sinks
from cis.search.branch import BACKWARD, DECIDED, FORWARD, UNLINKED, Pairs, Tree
from cis.search.candidate import Arrows, Candidate, arrows_in, empty_graph, make_balls
from cis.search.problem import Problem
from cis.sources import Habit

MOST_FOR_SINKS = 10  # variables; the table of choices triples with each one
_MOST_PAIRS = 1_000  # the tree takes memory in their square, and far fewer are already out of reach


class Proof(Protocol):
    """The ceiling may fall from call to call. Equivalent DAGs of one cost may be met just once."""

    is_finished: bool

    @property
    def steps(self) -> int: ...

    def advance(self, ceiling: int, steps: int) -> Arrows | None:
        """The next DAG under the ceiling, if one turns up within that many steps. It may break the tiers."""

    def lower_bound(self, ceiling: int) -> int:
        """No DAG that the walk has yet to reach costs less."""


def start_proof(problem: Problem, world: World) -> Proof | None:
    """The walk that suits the problem, or None if it is too large for either.

    In the closed world, the walk by pairs also meets DAGs that do not compete.
    """
    closure = problem.pool.theory.premises().closure() if world is World.CLOSED else None
    if world is World.CLOSED and (closure is None or problem.size > MOST_FOR_SINKS):
        return None
    if not problem.drawings and problem.size <= MOST_FOR_SINKS:
        return _BySinks(problem, closure)
    pairs = problem.open_pairs
    return _ByPairs(problem) if pairs <= _MOST_PAIRS and pairs * problem.tests.claimed.size < 20_000_000 else None


def floor_of(problem: Problem) -> int:
    """A lower bound that needs no search: each pair costs the cheaper of being linked and not."""
    linking, unlinking = _sure_prices(problem)
    can_link = problem.allowed | problem.allowed.T
    return int(np.triu(np.where(can_link, np.minimum(linking, unlinking), unlinking), 1).sum())


def _sure_prices(problem: Problem) -> tuple[Ints, Ints]:
    """What the graphs are sure to charge for each pair [x, y] if the DAG links it, and if it does not.

    A view counts only where no hidden variable can be a parent of either end, so that its link is
    the edge itself.
    """
    linking = problem.votes.left_out * problem.pool.edge_charge
    unlinking = np.zeros_like(linking)
    for view in problem.drawings:
        hidden = np.full(problem.size, view.source.habit is not Habit.DIRECT)
        hidden[view.scope] = False
        plain = np.flatnonzero(~problem.allowed[hidden][:, view.scope].any(axis=0))
        links, cells = view.links[np.ix_(plain, plain)], np.ix_(view.scope[plain], view.scope[plain])
        unlinking[cells] += links * view.price(prices.PAIR)
        silent = ~links & ~view.confounded[np.ix_(plain, plain)]
        linking[cells] += silent * view.price(prices.PAIR * problem.pool.silence)
    return linking, unlinking


class _ByPairs:
    def __init__(self, problem: Problem) -> None:
        size, allowed, tests = problem.size, problem.allowed, problem.tests
        x, y = np.triu(allowed | allowed.T).nonzero()
        count = len(x)
        number = np.full(size * size + 1, count)
        number[x * size + y] = np.arange(count)
        of_test = number[problem.pair_of[problem.test_order]]
        lost = np.zeros(count + 1, np.int64)
        np.add.at(lost, of_test, tests.weight.clip(min=0))
        linking, unlinking = _sure_prices(problem)
        self._pairs = Pairs(np.column_stack([x, y, lost[:-1], linking[x, y], unlinking[x, y]]), of_test)

        self._candidate = Candidate(problem)
        self._tree = Tree(
            depth=np.zeros(1, np.int64),
            nodes=np.zeros((count + 2, 4), np.int64),
            pairs=np.zeros((count + 3, 3, count + 1), np.int64),
            connected=np.zeros((count + 3, 2, *tests.claimed.shape), np.int64),
            widest=empty_graph(allowed),
            toggles=np.zeros((1, 2), np.int32),
        )
        # Above the root stands a node with one child, which changes nothing.
        self._tree.nodes[0, branch.UNTRIED] = UNLINKED
        self._tree.connected[0, branch.MOST] = tests.claimed
        is_required = (problem.required | problem.required.T)[x, y]
        options = allowed[x, y] * FORWARD | allowed[y, x] * BACKWARD | np.where(is_required, DECIDED, UNLINKED)
        self._tree.pairs[0, branch.OPTIONS, :count] = options
        self.is_finished = False

    @property
    def steps(self) -> int:
        return self._candidate.steps

    def advance(self, ceiling: int, steps: int) -> Arrows | None:
        mine = self._candidate
        outcome = branch.explore(mine.claims, mine.tally, self._pairs, self._tree, ceiling, steps)
        self.is_finished = outcome == branch.FINISHED
        return arrows_in(mine.tally.graph) if outcome == branch.FOUND else None

    def lower_bound(self, ceiling: int) -> int:
        path = self._tree.nodes[: self._tree.depth[0] + 1]
        return int(path[path[:, branch.UNTRIED] > 0, branch.BOUND].min(initial=ceiling))


class _BySinks:
    def __init__(self, problem: Problem, closure: Closure | None) -> None:
        size, tests = problem.size, problem.tests
        self._tests, self._menu = tests, _list_choices(problem, closure)
        self._path = sinks.Path(
            place=np.array([0, -1, 0]),
            optimum=np.zeros(1 << size, np.int64),
            nodes=np.zeros((size + 1, 6), np.int64),
            lost=np.zeros((size + 1, size * size + 1), np.int64),
            connected=np.zeros((size + 1, *tests.claimed.shape), np.int64),
            parents=np.zeros(size, np.int64),
            graph=empty_graph(problem.allowed),
            balls=make_balls(problem),
        )
        self.is_finished = False

    @property
    def steps(self) -> int:
        return int(self._path.place[sinks.STEPS])

    def advance(self, ceiling: int, steps: int) -> Arrows | None:
        outcome = sinks.peel(self._tests, self._menu, self._path, ceiling, steps)
        self.is_finished = outcome == branch.FINISHED
        return arrows_in(self._path.graph) if outcome == branch.FOUND else None

    def lower_bound(self, ceiling: int) -> int:
        if self.is_finished:
            return ceiling
        # A set that has not been the goal yet is bounded in the same way, by its best choice of sink.
        bounds, menu = self._path.optimum.copy(), self._menu
        for left in range(max(self._path.place[sinks.GOAL], 1), len(bounds)):
            choices = menu.choices[menu.first[left] : menu.first[left + 1]]
            bounds[left] = (choices[:, sinks.PRICE] + bounds[left ^ 1 << choices[:, sinks.SINK]]).min(initial=ceiling)
        return int(bounds[-1])


@cache
def _families(size: int) -> Ints:
    """For each sink, (set, sink, parents) for every way to leave the others out, in, or in as parents."""
    roles = np.indices((3,) * (size - 1)).reshape(size - 1, -1).T
    blocks = []
    for sink in range(size):
        bits = np.delete(1 << np.arange(size), sink)
        blocks.append(np.column_stack([(roles > 0) @ bits | 1 << sink, np.full(len(roles), sink), (roles == 2) @ bits]))
    return np.stack(blocks)


def _severed_weights(dependence: Ints, sink: int, families: Ints) -> Ints:
    """For each family of a sink, the dependence on non-parents that it rules out. `dependence` is [other, key]."""
    size = len(dependence)
    # With an axis for each variable, a role picks its slice: never given, given or not, always given.
    sums = dependence.reshape((size,) + (2,) * size).transpose(0, *range(size, 0, -1))
    sums = np.moveaxis(sums, 1 + sink, 0)[0]
    for axis in range(1, size):
        absent, given = np.moveaxis(sums, axis, 0)
        sums = np.stack([absent, absent + given, given], axis)
    is_non_parent = (families[:, 0] & ~families[:, 2]) >> np.arange(size)[:, None] & 1
    severed: Ints = (sums.reshape(size, -1) * is_non_parent).sum(axis=0)
    return severed


def _all_severed(dependence: Ints) -> Ints:
    families = _families(len(dependence))
    return np.concatenate([_severed_weights(dependence[v], v, families[v]) for v in range(len(dependence))])


@lru_cache(maxsize=1)
def _derivable(closure: Closure) -> NDArray[np.intp]:
    """The families whose sink is derivably independent of the rest of its set."""
    return np.flatnonzero(_all_severed(closure.missing().astype(np.int64)) == 0)


def _list_choices(problem: Problem, closure: Closure | None) -> sinks.Menu:
    size, bits, elementary = problem.size, 1 << np.arange(problem.size), problem.pair_of >= 0
    weights = np.zeros((size, size, 1 << size), np.int64)
    (x, y), key = np.divmod(problem.pair_of[elementary], size), problem.key[elementary] @ bits
    weights[x, y, key] = weights[y, x, key] = problem.weights[elementary]

    competing = slice(None) if closure is None else _derivable(closure)
    inside, sink, parents = _families(size).reshape(-1, 3)[competing].T
    severed = _all_severed((-weights).clip(min=0))[competing] if (problem.weights < 0).any() else np.zeros_like(sink)
    price = severed + (weights.clip(min=0).sum(axis=2)[sink] * (parents[:, None] & bits > 0)).sum(axis=1)

    allowed, required, required_children = bits @ problem.allowed, bits @ problem.required, problem.required @ bits
    is_open = (parents & ~allowed[sink] | required[sink] & inside & ~parents | required_children[sink] & inside) == 0
    order = np.flatnonzero(is_open)[np.lexsort((price[is_open], inside[is_open]))]
    return sinks.Menu(
        choices=np.column_stack([sink, parents, severed, price])[order],
        first=inside[order].searchsorted(np.arange((1 << size) + 1)),
        pair_of_test=np.where(elementary, problem.pair_of, size * size)[problem.test_order],
        context_of_test=((problem.left | problem.key | problem.right) @ bits)[problem.test_order],
        may_reverse=not problem.pool.constraints.variables,
    )
