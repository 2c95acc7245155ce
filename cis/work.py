"""Limits on work. They count steps and not seconds, so that every machine gives the same answer."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum


@dataclass
class Budget:
    """Work that may still be done. A unit is roughly a microsecond."""

    left: float = math.inf

    def spend(self, work: float) -> bool:
        """Take `work` if there is that much left."""
        if work > self.left:
            return False
        self.left -= work
        return True


class Cut(StrEnum):
    """Why a search ended before its work was done."""

    TIME_LIMIT = "time limit"
    INTERRUPTED = "interrupted"


class Watch:
    """The outside world as long work sees it: a deadline, and someone to tell how it is going."""

    def __init__(self, time_limit: float | None = None, tell: Callable[[str], None] | None = None) -> None:
        self.tell = tell or (lambda _: None)
        self.cut: Cut | None = None
        self._deadline = math.inf if time_limit is None else time.monotonic() + time_limit

    def is_late(self) -> bool:
        return self.cut is not None or time.monotonic() >= self._deadline

    def must_stop(self) -> bool:
        """Ask only when there is more to do, for a yes is recorded as a cut."""
        if self.cut is None and time.monotonic() >= self._deadline:
            self.cut = Cut.TIME_LIMIT
        return self.cut is not None

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """The first Ctrl-C only ends this block, and cuts the search short."""
        try:
            yield
        except KeyboardInterrupt:
            if self.cut is Cut.INTERRUPTED:
                raise
            self.cut = Cut.INTERRUPTED
