"""The two errors that a caller should expect, in all three packages."""

from collections.abc import Iterable


class InputError(ValueError):
    """Input that Accord cannot use. It reads as `file:line: cause`, as far as the place is known."""

    def __init__(self, cause: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(cause, file, line)
        self.cause, self.file, self.line = cause, file, line

    def __str__(self) -> str:
        if self.file is None:
            return self.cause if self.line is None else f"line {self.line}: {self.cause}"
        return f"{self.file}: {self.cause}" if self.line is None else f"{self.file}:{self.line}: {self.cause}"

    def at(self, file: str | None = None, line: int | None = None) -> "InputError":
        """The same error, with whichever parts of its place were missing."""
        return InputError(self.cause, self.file or file, self.line or line)


class LostAgentError(Exception):
    """Some agents could not be reached, or not for long enough."""

    def __init__(self, agents: Iterable[str], cause: str) -> None:
        super().__init__(sorted(agents), cause)
        self.agents, self.cause = self.args

    def __str__(self) -> str:
        more = f" and {len(self.agents) - 8:,} more" if len(self.agents) > 8 else ""
        return f"lost {', '.join(map(repr, self.agents[:8]))}{more}: {self.cause}"
