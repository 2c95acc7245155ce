"""Sets of variables as bits: Python integers in ordinary code, rows of 64-bit words in kernels."""

from collections.abc import Iterable, Iterator
from functools import reduce
from operator import or_

import numpy as np
from numpy.typing import NDArray

from cis.errors import InputError


def members(bits: int) -> Iterator[int]:
    """The positions of the set bits, rising."""
    if bits.bit_count() > 24:
        packed = np.frombuffer(bits.to_bytes((bits.bit_length() + 7) // 8, "little"), np.uint8)
        yield from np.unpackbits(packed, bitorder="little").nonzero()[0].tolist()
        return
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


def first(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


def union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


def bits_of(positions: Iterable[int]) -> int:
    return union(1 << position for position in positions)


def is_subset(part: int, whole: int) -> bool:
    return part & whole == part


def words_for(size: int) -> int:
    return (size + 63) // 64


def to_words(sets: Iterable[int], size: int) -> NDArray[np.int64]:
    """One row of words for each subset of range(size)."""
    width = max(words_for(size), 1)
    packed = bytearray().join(bits.to_bytes(8 * width, "little") for bits in sets)
    return np.frombuffer(packed, np.int64).reshape(-1, width)


def to_matrix(sets: Iterable[int], size: int) -> NDArray[np.bool_]:
    """One row of booleans for each subset of range(size)."""
    return unpack(to_words(sets, size), size)


def pack(matrix: NDArray[np.bool_]) -> NDArray[np.int64]:
    """One row of words for each row of booleans."""
    rows, size = matrix.shape
    packed = np.zeros((rows, 8 * words_for(size)), np.uint8)
    packed[:, : (size + 7) // 8] = np.packbits(matrix, axis=1, bitorder="little")
    return packed.view(np.int64)


def unpack(words: NDArray[np.int64], size: int) -> NDArray[np.bool_]:
    packed = np.ascontiguousarray(words).view(np.uint8)
    return np.unpackbits(packed, axis=1, count=size, bitorder="little").view(np.bool_)


def set_bits(words: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The row and the position of every set bit, in order."""
    row, word = words.nonzero()
    held, bit = unpack(words[row, word, None], 64).nonzero()
    return row[held], 64 * word[held] + bit


def from_matrix(matrix: NDArray[np.bool_]) -> list[int]:
    return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(matrix, axis=1, bitorder="little")]


def transpose(sets: Iterable[int], size: int) -> list[int]:
    """For each member of range(size), which of the sets hold it."""
    return from_matrix(to_matrix(sets, size).T)


class Universe:
    """The variables under discussion, each with its bit."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = tuple(dict.fromkeys(names))
        self.index = {name: position for position, name in enumerate(self.names)}
        self.everything = (1 << len(self.names)) - 1
        self._bit = {name: 1 << position for name, position in self.index.items()}

    def __len__(self) -> int:
        return len(self.names)

    def bits(self, distinct_names: Iterable[str]) -> int:
        try:
            return sum(map(self._bit.__getitem__, distinct_names))
        except KeyError as missing:
            raise unknown_variable(missing.args[0]) from None

    def named(self, bits: int) -> tuple[str, ...]:
        return tuple(map(self.names.__getitem__, members(bits)))

    def parents(self, arrows: Iterable[tuple[str, str]]) -> list[int]:
        """For each variable, those that point at it."""
        found = [0] * len(self.names)
        for tail, head in arrows:
            found[self.index[head]] |= self._bit[tail]
        return found

    def neighbours(self, links: Iterable[tuple[str, str]]) -> list[int]:
        return self.parents(arrow for link in links for arrow in (link, link[::-1]))


def unknown_variable(name: object) -> InputError:
    return InputError(f"unknown variable {name!r}")
