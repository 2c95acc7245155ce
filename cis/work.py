"""Limits on work. They count steps and not seconds, so that every machine gives the same answer."""

import math
from dataclasses import dataclass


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
