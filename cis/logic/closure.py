"""The semigraphoid closure, held as elementary triplets (Matúš 1992).

A triplet (i, j | K) says that two single variables are independent given K. Every statement is
equivalent to a grid of triplets, and the semigraphoid axioms come down to one rule on them:

    (i, j | kL) and (i, k | L)   give   (i, k | jL) and (i, j | L)

`table[K, i]` is the set of all j with (i, j | K), so the rule moves a whole set of j at a time.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cis.compiled import Indices, Ints, inlined, kernel, lowest_bit
from cis.statements import Split

EXACT_LIMIT = 18  # variables; the table doubles with each one


class Closure:
    """All that the premises derive, over the variables 0 to size - 1."""

    def __init__(self, size: int, premises: Sequence[Split] | Ints) -> None:
        self._table = np.zeros((1 << size, size), np.int32)
        rows = np.asarray(premises, np.int64).reshape(-1, 3)
        _close(rows, self._table, np.zeros(self._table.shape, np.int32), np.empty(self._table.size, np.int32))

    def __contains__(self, split: Split) -> bool:
        return _holds(self._table, *split)

    def __len__(self) -> int:
        return int(np.bitwise_count(self._table).sum()) // 2

    def missing(self) -> NDArray[np.bool_]:
        """[i, j, K]: whether that triplet is not derivable. Those whose parts overlap are not missing."""
        size = self._table.shape[1]
        bits, keys = 1 << np.arange(size), np.arange(1 << size)
        present = self._table.T | keys | bits[:, None] | -(keys & bits[:, None] > 0).astype(np.int64)
        missing: NDArray[np.bool_] = present[:, None] & bits[:, None] == 0
        return missing


def closure_work(size: int) -> float:
    """What a closure on that many variables costs a `Budget`."""
    return 20 + (size * size << size) / 200


@inlined
def _add(table: Indices, unused: Indices, stack: Indices, top: int, key: int, i: int, partners: int) -> int:
    """Record (i, j | key) for each j in `partners`, and stack each cell that has gained a triplet."""
    size = table.shape[1]
    fresh = partners & ~table[key, i]
    while fresh:
        j = lowest_bit(fresh)
        fresh &= fresh - 1
        for one, other in ((i, j), (j, i)):
            table[key, one] |= 1 << other
            if not unused[key, one]:
                stack[top] = key * size + one
                top += 1
            unused[key, one] |= 1 << other
    return top


@kernel
def _close(premises: Ints, table: Indices, unused: Indices, stack: Indices) -> None:
    size, top = table.shape[1], 0
    for premise in range(len(premises)):
        left, key = premises[premise, 0], premises[premise, 1]
        while left:
            i = lowest_bit(left)
            right, grown = premises[premise, 2], key
            while right:
                top = _add(table, unused, stack, top, grown, i, right & -right)
                grown |= right & -right
                right &= right - 1
            key |= 1 << i
            left &= left - 1

    while top:
        top -= 1
        key, i = divmod(stack[top], size)
        fresh = unused[key, i]
        unused[key, i] = 0
        # A fresh triplet is the rule's second premise if k is one of its partners, and the first if k is in its key.
        pivots = fresh | key
        while pivots:
            k = pivots & -pivots
            pivots ^= k
            base = key & ~k
            if table[base, i] & k:
                partners = fresh if key & k else table[base | k, i]
                top = _add(table, unused, stack, top, base, i, partners)
                while partners:
                    top = _add(table, unused, stack, top, base | partners & -partners, i, k)
                    partners &= partners - 1


@kernel
def _holds(table: Indices, left: int, key: int, right: int) -> bool:
    while left:
        i = lowest_bit(left)
        rest, grown = right, key
        while rest:
            if not table[grown, i] & rest & -rest:
                return False
            grown |= rest & -rest
            rest &= rest - 1
        key |= 1 << i
        left &= left - 1
    return True
