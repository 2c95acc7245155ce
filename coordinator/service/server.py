"""`serve`: the folder, the owner's token, the socket and the workers, around the application."""

import os
import secrets
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from agents.results import replacing
from agents.settings import read_settings
from cis.errors import InputError
from coordinator.options import ServeOptions
from coordinator.service.desk import Desk
from coordinator.service.store import Store


def serve(**options: Any) -> None:
    """Runs until it is interrupted. Keywords match the flags of `accord serve`."""
    limits = read_settings(ServeOptions, options)
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # uvicorn raises the signal again once it has stopped
            stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, lambda *_: sys.exit(0)))
        listener = stack.enter_context(_listen(limits))
        token, whence = _owner_token(folder := _private_folder(limits.data))
        store = Store(folder / "accord.db")
        if limits.is_on_ray:
            from coordinator.runtimes.on_ray.session import ray_address, ray_session

            stack.enter_context(ray_session(limits))
            limits = replace(limits, ray_address=ray_address())
        desk = Desk(store, limits)  # its workers start while the rest is imported
        stack.callback(desk.close)

        import uvicorn

        from coordinator.service.app import make_app

        app = make_app(desk, token, limits)
        config = uvicorn.Config(
            app,
            ssl_certfile=limits.certificate,
            ws="none",
            lifespan="off",
            server_header=False,
            access_log=False,
            log_level="warning",
            timeout_graceful_shutdown=3,
        )
        try:
            config.load()
        except OSError as error:
            raise InputError(f"is no certificate with its key: {error.strerror}", limits.certificate) from None
        host, port = listener.getsockname()[:2]
        url = f"http{'s' * bool(limits.certificate)}://{f'[{host}]' if ':' in host else host}:{port}/"
        # A terminal is the owner's own. Anything else may be a log.
        link = f"{url}#token={token}" if sys.stderr.isatty() and token.isascii() else url
        print(f"Accord is at {link}\nThe owner's token is in {whence}.", file=sys.stderr, flush=True)
        uvicorn.Server(config).run([listener])


@contextmanager
def _listen(limits: ServeOptions) -> Iterator[socket.socket]:
    try:
        family, *_, address = socket.getaddrinfo(limits.host, limits.port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family, backlog=2_048)
    except OSError as error:
        raise InputError(f"cannot listen on {limits.host}, port {limits.port}: {error.strerror}") from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield listener


def _private_folder(name: str) -> Path:
    try:
        Path(name).mkdir(0o700, parents=True, exist_ok=True)
        if not (database := Path(name, "accord.db")).exists():
            database.touch(0o600)
    except OSError as error:
        raise InputError(f"cannot be written: {(error.strerror or str(error)).lower()}", name) from None
    return Path(name)


def _owner_token(folder: Path) -> tuple[str, str]:
    if token := os.environ.get("ACCORD_TOKEN", "").strip():
        return token, "ACCORD_TOKEN"
    if not (path := folder / "owner-token").exists() or not path.read_text().strip():
        with replacing(path) as scratch:
            scratch.touch(0o600)
            scratch.write_text(secrets.token_urlsafe(32) + "\n")
    return path.read_text().strip(), str(path)
