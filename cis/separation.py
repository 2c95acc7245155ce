"""d-separation, by Shachter's Bayes-ball (1998), for many questions at once.

A ball starts at X and rolls along edges. It passes through a variable that is not given, but never
from one parent to another; at a given variable it does only that. X and Y are separated when it
cannot reach Y. Each bit of a word is a *lane* with a ball of its own, so that one pass over the
graph answers 64 questions a word.

A graph is one array. Entries 4v to 4v + 3 say where in it v's parents, and then its children,
begin and end.
"""

from collections.abc import Sequence

import numpy as np

from cis.bitsets import set_bits, to_words
from cis.compiled import Flags, Indices, Ints, allocating_kernel, expanded, inlined, routine

PARENTS, CHILDREN = 0, 1
GIVEN, RISING, FALLING, TARGETS = range(4)  # the planes of a table of lanes, each [variable, word]
CONNECTED, SEPARATED, OVERLAPPING = 0, 1, 2


def graph_array(parents: Sequence[int]) -> Indices:
    """The array form of the graph in which `parents[v]` is the set of v's parents."""
    size = len(parents)
    heads, tails = set_bits(to_words(parents, size))
    lists = np.concatenate([2 * heads + PARENTS, 2 * tails + CHILDREN])
    lengths = np.bincount(lists, minlength=2 * size)
    ends = 4 * size + lengths.cumsum()
    neighbours = np.concatenate([tails, heads])[lists.argsort(kind="stable")]
    return np.concatenate([np.column_stack([ends - lengths, ends]).ravel(), neighbours]).astype(np.int32)


@expanded
def neighbours(graph: Indices, variable: int, side: int) -> Indices:
    at = 4 * variable + 2 * side
    return graph[graph[at] : graph[at + 1]]


@inlined
def toggle(graph: Indices, tail: int, head: int) -> bool:
    """Add the edge to a graph that has room for it, or remove it if it is there. True if it was added."""
    added = True
    for at, other in ((4 * head + 2 * PARENTS, tail), (4 * tail + 2 * CHILDREN, head)):
        place, end = graph[at], graph[at + 1]
        while place < end and graph[place] != other:
            place += 1
        added = place == end
        graph[place] = other if added else graph[end - 1]
        graph[at + 1] += 1 if added else -1
    return added


@routine
def roll(graph: Indices, order: Indices, lanes: Ints, arrived: Flags) -> None:
    """Let the balls in `lanes[RISING]` reach all that they can.

    `arrived` is 3 at each start and 0 elsewhere; its two bits are a pass up and a pass down that
    the variable still owes. Any `order` is right, and one with parents first is the quickest.
    """
    if lanes.shape[2] == 1:  # the compiler then drops the loops over words
        _roll(graph, order, lanes, arrived, 1)
    else:
        _roll(graph, order, lanes, arrived, lanes.shape[2])


@inlined
def _roll(graph: Indices, order: Indices, lanes: Ints, arrived: Flags, width: int) -> None:
    given, rising, falling, size = lanes[GIVEN], lanes[RISING], lanes[FALLING], len(order)
    moved = True
    while moved:
        moved = False
        for place in range(size - 1, -1, -1):
            v = order[place]
            if arrived[v] & 1:
                arrived[v] &= 2
                for parent in neighbours(graph, v, PARENTS):
                    fresh = 0
                    for w in range(width):
                        sent = rising[v, w] & ~given[v, w] | falling[v, w] & given[v, w]
                        fresh |= sent & ~rising[parent, w]
                        rising[parent, w] |= sent
                    if fresh:
                        arrived[parent] = 3
                        moved = True
        for v in order:
            if arrived[v] & 2:
                arrived[v] &= 1
                for child in neighbours(graph, v, CHILDREN):
                    fresh = 0
                    for w in range(width):
                        sent = (rising[v, w] | falling[v, w]) & ~given[v, w]
                        fresh |= sent & ~falling[child, w]
                        falling[child, w] |= sent
                    if fresh:
                        arrived[child] = 3
                        moved = True


@allocating_kernel
def answer(graph: Indices, order: Indices, questions: Ints, answers: Flags) -> int:
    """Fill in CONNECTED, SEPARATED or OVERLAPPING for each question, and return the greatest of them.

    `questions` holds the sizes of every given set, then of every X, then of every Y; and after
    those their members, in the same order.
    """
    count, size = len(answers), len(order)
    width = min((count + 63) // 64, 16)
    lanes = np.empty((4, size + 1, width), np.int64)
    arrived = np.empty(size, np.uint8)
    targets, overlaps = lanes[TARGETS], lanes[TARGETS, size]
    given_at = x_at = y_at = 3 * count
    for question in range(count):
        x_at += questions[question]
        y_at += questions[question] + questions[count + question]

    greatest = CONNECTED
    for start in range(0, count, 64 * width):
        block = min(64 * width, count - start)
        words = lanes.ravel()
        for place in range(len(words)):
            words[place] = 0
        for v in range(size):
            arrived[v] = 0
        for lane in range(block):
            w, bit = lane >> 6, 1 << (lane & 63)
            for _ in range(questions[start + lane]):
                lanes[GIVEN, questions[given_at], w] |= bit
                given_at += 1
            for _ in range(questions[count + start + lane]):
                v = questions[x_at]
                overlaps[w] |= lanes[GIVEN, v, w] & bit
                lanes[RISING, v, w] |= bit
                arrived[v] = 3
                x_at += 1
            for _ in range(questions[2 * count + start + lane]):
                v = questions[y_at]
                overlaps[w] |= (lanes[GIVEN, v, w] | lanes[RISING, v, w]) & bit
                targets[v, w] |= bit
                y_at += 1
        roll(graph, order, lanes, arrived)
        for w in range((block + 63) // 64):
            hit = 0
            for v in range(size):
                hit |= targets[v, w] & (lanes[RISING, v, w] | lanes[FALLING, v, w])
            for bit in range(min(64, block - 64 * w)):
                verdict = OVERLAPPING if overlaps[w] >> bit & 1 else CONNECTED if hit >> bit & 1 else SEPARATED
                answers[start + 64 * w + bit] = verdict
                greatest = max(greatest, verdict)
    return greatest
