"""Questions as arrays, and the columns that they are about."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cis.compiled import Indices, Ints, inlined

MOST_PARENTS = 12
GAP = 255  # the code of a missing state
MILLI = 1000  # gains travel as whole thousandths of a nat, so that the order of the sites cannot change a sum
MOST_COLUMNS = 1_000


class Columns(NamedTuple):
    """The variables of all the sites, in one order."""

    sizes: Ints  # how many states; 0 for a continuous variable
    has_gaps: Ints  # 1 if any site lacks any value of it

    @property
    def is_categorical(self) -> bool:
        return bool(self.sizes.all())

    @property
    def freedom(self) -> Ints:
        """How many numbers it takes to give a variable's mean."""
        return np.where(self.sizes > 0, self.sizes - 1, 1)


def pack_questions(families: Iterable[tuple[int, Sequence[int]]]) -> Indices:
    """A row for each: the child, the parents, and then -1."""
    rows = [(child, *parents, *[-1] * (MOST_PARENTS + 1 - len(parents))) for child, parents in families]
    return np.array(rows, np.int32).reshape(-1, MOST_PARENTS + 2)


@inlined
def family_size(question: Indices) -> int:
    size = 1
    while question[size] >= 0:
        size += 1
    return size
