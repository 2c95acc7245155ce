"""Starting a private Ray, or joining a cluster."""

import ipaddress
import logging
import os
import secrets
import socket
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from agents.venue import Venue
from cis.errors import InputError

_CONNECTING = 3.0  # seconds

# Left to itself, Ray listens on every interface, asks a public DNS server for its own address,
# reports usage, and writes a token into the home folder.
_EMBEDDED = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # loopback only, on Linux too
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),  # Ray reads it once a process
}


@contextmanager
def kept_private() -> Iterator[None]:
    """Any Ray node that is started in this block listens on loopback only, and contacts nothing."""
    with patch.dict(os.environ, _EMBEDDED):
        import ray._private.node
        import ray._private.ray_constants

        with (
            # The API server asks cloud metadata addresses where it runs, and has no switch.
            patch.object(ray._private.node.Node, "start_api_server", lambda self, **_: None),
            # The variable above is read on import, which the caller may have done already.
            patch.object(ray._private.ray_constants, "ENABLE_RAY_CLUSTER", False),
        ):
            yield


@contextmanager
def embedded_ray() -> Iterator[None]:
    """A private Ray for as long as the block lasts, unless this process already has a Ray."""
    if _is_running():
        yield
        return
    with kept_private():
        import ray

        try:
            ray.init(
                address="local",
                num_gpus=0,
                include_dashboard=False,
                object_store_memory=256 << 20,
                logging_level=logging.ERROR,
                log_to_driver=False,
                # Batches of beliefs travel inside the call, which is quicker than through the object store.
                _system_config={"max_direct_call_object_size": 4 << 20},
                job_config=_job_config(),
            )
            yield
        finally:
            ray.shutdown()


def _job_config() -> Any:
    """Ray puts the working folder first on its workers' path, where a user's own `agents.py` would hide ours."""
    from ray.job_config import JobConfig

    class OursFirst(list[str]):
        def extend(self, folders: Iterable[str]) -> None:
            super().extend([*folders, str(Path(__file__).parents[3])])  # a worker puts the last one first

    config = JobConfig()
    config._py_driver_sys_path = OursFirst()
    return config


@contextmanager
def ray_session(venue: Venue) -> Iterator[None]:
    """Keeps the venue's Ray, and its idle actors, for several jobs."""
    with ExitStack() as stack:
        if venue.is_on_ray:
            stack.enter_context(_joined(venue.ray_address) if venue.ray_address else embedded_ray())
        yield


@contextmanager
def _joined(address: str) -> Iterator[None]:
    if _is_running():
        yield
        return
    is_local = address != "auto" and _reach(address)
    settings = {key: value for key, value in _EMBEDDED.items() if "AUTH" not in key and (is_local or "OSX" not in key)}
    with patch.dict(os.environ, settings):
        import ray
        from ray.exceptions import AuthenticationError

        try:
            try:
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False, job_config=_job_config())
            except AuthenticationError:
                cause = "the cluster refused the token; set RAY_AUTH_MODE=token and its RAY_AUTH_TOKEN"
                raise InputError(f"--ray-address: {cause}") from None
            except (ConnectionError, RuntimeError, ValueError) as error:
                raise InputError(f"--ray-address: cannot join {address}: {last_line(error)}") from None
            yield
        finally:
            ray.shutdown()


def _reach(address: str) -> bool:
    """Whether the address is this machine's loopback. Ray would try for minutes where nothing listens."""
    host, _, port = address.rpartition(":")
    if not port.isdigit() or not host or "/" in host:
        raise InputError(f"--ray-address: expected HOST:PORT or auto, but got {address!r}")
    try:
        with socket.create_connection((host.strip("[]"), int(port)), _CONNECTING) as connection:
            return ipaddress.ip_address(connection.getpeername()[0]).is_loopback
    except (OSError, OverflowError, UnicodeError) as error:
        raise InputError(
            f"--ray-address: cannot reach {address}: {getattr(error, 'strerror', None) or error}"
        ) from None


def ray_address() -> str:
    """For other processes to join the Ray that this one has."""
    import ray

    return str(ray.get_runtime_context().gcs_address)


def _is_running() -> bool:
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


def last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2][:300]
