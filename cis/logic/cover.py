"""Wong and Lin's Algorithm 1: an equivalent set of statements in which none follows from the rest.

Statements are *extended* (the key stays and the sides grow) as far as the whole set allows, and
those that the others derive are deleted. Extension needs the closure, so past its limit statements
are only deleted. A statement whose redundancy is unknown stays.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from cis.bitsets import members
from cis.logic.closure import Closure
from cis.logic.implication import Answer, Premises
from cis.statements import Split


class Reduction(NamedTuple):
    splits: list[Split]
    undecided: int  # how many stayed only because their redundancy is unknown


def algorithm_1(premises: Premises) -> Reduction:
    """Reduce premises that are sorted by `Split.rank`."""
    closure = premises.closure()
    if closure is None:
        return _delete_derivable(premises)

    def indexed(splits: Iterable[Split]) -> Premises:
        return Premises(premises.size, sorted(set(splits), key=Split.rank), premises.budget)

    current = premises
    while True:
        groups = defaultdict(list)
        for split in current.splits:
            groups[split.context].append(split)
        survivors = (split for group in groups.values() for split in _delete_derivable(indexed(group)).splits)
        extended = indexed(_extend(split, closure, premises.size) for split in survivors)
        if extended.splits == current.splits:
            return _delete_derivable(current)
        current = extended


def _delete_derivable(premises: Premises) -> Reduction:
    """Delete one at a time: two statements may each follow from the other."""
    kept, undecided = premises.all, 0
    for index, split in enumerate(premises.splits):
        if others := kept ^ 1 << index:
            answer = premises.decide(split, others).answer
            undecided += answer is Answer.UNKNOWN
            if answer is Answer.DERIVABLE:
                kept = others
    return Reduction([premises.splits[index] for index in members(kept)], undecided)


def _extend(split: Split, closure: Closure, size: int) -> Split:
    # One pass is enough: a variable that does not fit now would not fit a larger statement either.
    for v in members((1 << size) - 1 & ~split.context):
        left, key, right = split
        larger = Split.of(left | 1 << v, key, right), Split.of(left, key, right | 1 << v)
        split = next((candidate for candidate in larger if candidate in closure), split)
    return split
