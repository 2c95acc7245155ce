"""Parties in Ray actors. This is the only module that imports Ray."""

import logging
import os
import secrets
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from agents.messages import Party, Reply, Request
from cis.errors import InputError
from coordinator.runtimes.inline import Inline

_ACTORS_PER_CORE = 2  # an actor takes a second to start, so beyond this they host several parties each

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
def embedded_ray() -> Iterator[None]:
    """A private Ray on loopback for as long as the block lasts, unless this process already has a Ray."""
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield
        return
    with patch.dict(os.environ, _EMBEDDED):
        import ray
        import ray._private.node
        import ray._private.ray_constants

        try:
            with (
                # The API server asks cloud metadata addresses where it runs, and has no switch.
                patch.object(ray._private.node.Node, "start_api_server", lambda self, **_: None),
                # The variable above is read on import, which the caller may have done already.
                patch.object(ray._private.ray_constants, "ENABLE_RAY_CLUSTER", False),
            ):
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
            super().extend([*folders, str(Path(__file__).parents[2])])  # a worker puts the last one first

    config = JobConfig()
    config._py_driver_sys_path = OursFirst()
    return config


@contextmanager
def on_ray(parties: Mapping[str, Party], as_peers: bool = False) -> Iterator["OnRay"]:
    """Peers each get an actor of their own, and can post to one another while they work."""
    with embedded_ray():
        runtime = OnRay(parties, as_peers)
        try:
            yield runtime
        finally:
            runtime.close()


class OnRay:
    def __init__(self, parties: Mapping[str, Party], as_peers: bool) -> None:
        import ray

        names = list(parties)
        count = (
            len(names) if as_peers else min(len(names), _ACTORS_PER_CORE * int(ray.cluster_resources().get("CPU", 1)))
        )
        self._shares = [names[len(names) * n // count : len(names) * (n + 1) // count] for n in range(count)]
        host: Any = ray.remote(Inline).options(num_cpus=0, scheduling_strategy="SPREAD", max_concurrency=1 + as_peers)
        self._actors = [host.remote({name: parties[name] for name in share}) for share in self._shares]
        if as_peers:
            ray.get([actor.connect.remote(dict(zip(names, self._actors, strict=True))) for actor in self._actors])

    def ask(self, requests: Mapping[str, Request[Reply]]) -> dict[str, Reply]:
        import ray

        batches = ({name: requests[name] for name in share if name in requests} for share in self._shares)
        calls = [actor.try_asking.remote(batch) for actor, batch in zip(self._actors, batches, strict=True) if batch]
        replies: dict[str, Reply] = {}
        for batch in ray.get(calls):
            if isinstance(batch, InputError):
                raise batch
            replies |= batch
        return {name: replies[name] for name in requests}

    def close(self) -> None:
        import ray

        for actor in self._actors:
            ray.kill(actor)
