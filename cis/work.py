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
    """The outside world as long work sees it: a deadline, and someone to tell how it is going.

    One thread looks at the clock, at points that depend only on the work. So a search that was found
    late at some look can be repeated exactly, by giving that look as `late_at` in place of a time limit.
    """

    def __init__(
        self, time_limit: float | None = None, tell: Callable[[str], None] | None = None, late_at: int | None = None
    ) -> None:
        self.tell = tell or (lambda _: None)
        self.cut: Cut | None = None
        self.late_at, self._looks = late_at, 0
        self.start(time_limit)

    def start(self, time_limit: float | None) -> None:
        self._deadline = math.inf if time_limit is None else time.monotonic() + time_limit

    def is_late(self) -> bool:
        self._looks += 1
        if self.late_at is None and time.monotonic() >= self._deadline:
            self.late_at = self._looks
        return self.cut is not None or self._looks >= (self.late_at or math.inf)

    def must_stop(self) -> bool:
        """Ask only when there is more to do, for a yes is recorded as a cut."""
        if self.is_late():
            self.cut = self.cut or Cut.TIME_LIMIT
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
