"""The log of a run: JSON Lines, with a header, a line for each round, and an end.

Each line has a `check`, a hash of itself and of the check before it, so an edit shows in the line where it
was made. That guards against accidents; against forgery, replay.
"""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from agents.results import Record, replacing
from cis.errors import InputError

FORMAT, KIND = 1, "scenario log"
MOST_LINE = 1 << 30  # bytes


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":"), default=str).encode()).hexdigest()


class Log:
    """Reading stops at the first line that is not sound."""

    def __init__(self, path: Path) -> None:
        self.path, self.entries = path, list[Record]()
        self.is_edited = False  # and not merely cut off
        self._check, self._size = "", 0

    @classmethod
    def read(cls, path: Path) -> "Log":
        log = cls(path)
        try:
            with path.open("rb") as file:
                while not log.is_edited and (line := file.readline(MOST_LINE)):
                    log._take(line)
        except OSError as error:
            raise InputError(f"cannot be read: {(error.strerror or str(error)).lower()}", str(path)) from None
        if not log.entries:
            raise InputError("this is not a scenario's log, or its header was edited or cut", str(path), 1)
        return log

    @classmethod
    def begin(cls, path: Path, header: Record) -> "Log":
        """Only a finished log is replaced."""
        if path.exists() and path.stat().st_size and not cls.read(path).is_finished:
            raise InputError("this run is not finished; go on with --resume, or delete the log", str(path))
        log = cls(path)
        with replacing(path) as scratch:
            scratch.write_bytes(log._seal({"format": FORMAT, "kind": KIND} | header))
        return log

    @property
    def rounds(self) -> list[Record]:
        return [entry for entry in self.entries if "round" in entry]

    @property
    def is_finished(self) -> bool:
        return "end" in self.entries[-1]

    def add(self, entry: Record) -> None:
        """In place of a line that was half written, if there is one."""
        end, line = self._size, self._seal(entry)
        try:
            with self.path.open("r+b") as file:
                file.truncate(end)
                file.seek(end)
                file.write(line)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise InputError(f"cannot be written: {(error.strerror or str(error)).lower()}", str(self.path)) from None

    def _seal(self, entry: Record) -> bytes:
        entry = json.loads(json.dumps(entry, default=str))
        self._check = digest_of([self._check, entry])
        line = json.dumps(entry | {"check": self._check}).encode() + b"\n"
        self.entries.append(entry)
        self._size += len(line)
        return line

    def _take(self, line: bytes) -> None:
        try:
            entry = json.loads(line) if line.strip() else {}
            if not self.entries and entry.get("kind") == KIND and entry["format"] != FORMAT:
                raise InputError(
                    f"the log has format {entry['format']!r:.20}, and this Accord reads {FORMAT}", str(self.path), 1
                )
            check = entry.pop("check", None)
            is_sound = check == digest_of([self._check, entry]) and (bool(self.entries) or entry["kind"] == KIND)
        except InputError:
            raise
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            is_sound = False
        if not line.endswith(b"\n") and not (is_sound and "end" in entry):
            return
        if is_sound:
            self.entries.append(entry)
            self._check = check
        self.is_edited = not is_sound and bool(line.strip())
        self._size += len(line)
