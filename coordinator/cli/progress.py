"""Progress on stderr: one changing line in a terminal, and an occasional line elsewhere."""

import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event

_QUIET_START, _REDRAW, _BETWEEN_LINES = 1.0, 0.2, 3.0  # seconds
_COMPILING = "Compiling; this happens on first use only"


class _Status(event.Listener):  # type: ignore[misc]
    def __init__(self) -> None:
        self.message, self._compilations = "", 0
        self.finished = threading.Event()

    def tell(self, message: str) -> None:
        self.message = message

    def on_start(self, _: object) -> None:
        self._compilations += 1

    def on_end(self, _: object) -> None:
        self._compilations -= 1

    def show(self) -> None:
        is_terminal, started, shown = sys.stderr.isatty(), time.monotonic(), None
        pause = _QUIET_START
        while not self.finished.wait(pause):
            message, pause = _COMPILING if self._compilations else self.message, _REDRAW
            if is_terminal:
                line = f"{message} ({time.monotonic() - started:.0f} s)"[: shutil.get_terminal_size().columns - 1]
                print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
            elif message != shown:
                print(message, file=sys.stderr, flush=True)
                pause = _BETWEEN_LINES
            shown = message
        if is_terminal and shown is not None:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


@contextmanager
def showing_progress() -> Iterator[Callable[[str], None]]:
    status = _Status()
    thread = threading.Thread(target=status.show, daemon=True)
    thread.start()
    try:
        with event.install_listener("numba:compile", status):
            yield status.tell
    finally:
        status.finished.set()
        thread.join()
