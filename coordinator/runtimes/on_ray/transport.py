"""Carrying parcels to actors, and replacing those that die."""

import math
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from agents.venue import HERE, Venue
from cis.errors import InputError, LostAgentError
from coordinator.engine import engine
from coordinator.runtimes.courier import HostReplacedError
from coordinator.runtimes.host import Host, Letter, Parcel, Receipt
from coordinator.runtimes.on_ray.session import last_line, ray_session

_STARTING, _GLANCE = 60.0, 0.25  # seconds


class _Actor(Host):
    def engine(self) -> str:
        return engine()


# Actors that have done a job wait for the next, by Ray's session and job and by their node.
_idle: dict[tuple[str, str, str | None], list[Any]] = defaultdict(list)
_known_places: set[str | None] = set()  # so that a node that has died is not taken for a misspelt one


@contextmanager
def on_ray(parties: Sequence[str], venue: Venue, one_each: bool, places: Mapping[str, str]) -> Iterator["OnRay"]:
    with ray_session(venue):
        transport = OnRay(parties, venue.deadline, one_each, places)
        try:
            transport.start()
            yield transport
        finally:
            transport.close()


class OnRay:
    """Ray's own restarts would lose a party's state in silence, so they are off, and a dead actor is replaced."""

    def __init__(self, parties: Sequence[str], deadline: float, one_each: bool, places: Mapping[str, str]) -> None:
        import ray

        self._deadline, self._one_each = deadline, one_each
        self._session = ray.get_runtime_context().get_session_name(), ray.get_runtime_context().get_job_id()
        # An actor takes a second to start, so beyond one a core they host several parties each.
        self._most = max(int(ray.cluster_resources().get("CPU", 0)), 2)
        by_place: dict[str | None, list[str]] = defaultdict(list)
        for party in parties:
            by_place[places.get(party)].append(party)
        self._shares: list[tuple[str | None, list[str]]] = []
        for place, names in by_place.items():
            if place and not _find_node(place) and place not in _known_places:
                raise InputError(f"--place: the cluster has no node {place!r}, by name, address, id or resource")
            count = len(names) if one_each else min(len(names), math.ceil(self._most * len(names) / len(parties)))
            self._shares += [
                (place, names[len(names) * n // count : len(names) * (n + 1) // count]) for n in range(count)
            ]
        self._slot = {name: slot for slot, (_, names) in enumerate(self._shares) for name in names}
        self._actors: dict[int, tuple[str | None, Any]] = {}
        self._busy: set[int] = set()

    def start(self) -> None:
        import ray

        waiting, cause = set(range(len(self._shares))), ""
        for attempt in range(3):
            calls = {self._engage(slot, reuse=not attempt).engine.remote(): slot for slot in sorted(waiting)}
            for call, slot in calls.items():
                try:
                    if (theirs := ray.get(call, timeout=max(self._deadline, _STARTING))) != engine():
                        raise InputError(f"a node of the cluster has Accord {theirs}, and this is {engine()}")
                    waiting.remove(slot)
                except ray.exceptions.RayError as error:
                    cause = last_line(error)
            if not waiting:
                return
        raise InputError(f"a node of the cluster cannot start an agent; is Accord installed there? {cause}")

    def exchange(self, parcels: Sequence[Parcel]) -> list[Receipt]:
        import ray
        from ray.exceptions import ActorUnschedulableError, ObjectLostError, RayActorError

        batches, receipts = defaultdict(list), []
        for parcel in parcels:
            batches[self._slot[parcel.party]].append(parcel)
        calls = {self._actors[slot][1].deliver.remote(batch): slot for slot, batch in batches.items()}
        self._busy.update(batches)
        end = time.monotonic() + self._deadline
        while calls:
            for call in ray.wait(list(calls), num_returns=len(calls), timeout=_GLANCE)[0]:
                slot = calls.pop(call)
                try:
                    receipts += ray.get(call)
                except (RayActorError, ActorUnschedulableError, ObjectLostError):
                    # Peers that are waiting for its letters would wait for ever.
                    raise self._replace(
                        range(len(self._shares)) if self._one_each else [slot], "its actor died"
                    ) from None
                self._busy.remove(slot)
            if calls and time.monotonic() > end:
                raise self._replace(calls.values(), f"it passed the deadline of {self._deadline:g} s")
        return receipts

    def crash(self, party: str) -> None:
        import ray

        ray.kill(self._actors[self._slot[party]][1])

    def post(self) -> "_RayPost":
        return _RayPost(self._slot, {slot: actor for slot, (_, actor) in self._actors.items()}, [])

    def close(self) -> None:
        import ray

        for slot, (node, actor) in self._actors.items():
            if slot in self._busy or len(_idle[*self._session, node]) >= self._most:
                ray.kill(actor)
            else:
                actor.clear.remote()
                _idle[*self._session, node].append(actor)

    def _replace(self, slots: Collection[int], cause: str) -> HostReplacedError:
        import ray

        for slot in slots:
            ray.kill(self._actors[slot][1])
            self._engage(slot, reuse=False)
            self._busy.discard(slot)
        return HostReplacedError((name for slot in slots for name in self._shares[slot][1]), cause)

    def _engage(self, slot: int, reuse: bool) -> Any:
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        place, names = self._shares[slot]
        node = place and _find_node(place)
        if place and not node:
            raise LostAgentError(names, f"its node {place!r} is gone")
        _known_places.add(place)
        try:
            actor = _idle[*self._session, node].pop() if reuse else None
        except IndexError:
            actor = None
        if actor is None:
            strategy = NodeAffinitySchedulingStrategy(node, soft=False) if node else "SPREAD"
            options: Any = {"num_cpus": 0, "scheduling_strategy": strategy, "concurrency_groups": {"letters": 1}}
            actor = ray.remote(**options)(_Actor).remote()
        self._actors[slot] = node, actor
        return actor


def _find_node(place: str) -> str | None:
    import ray

    if place == HERE:
        return str(ray.get_runtime_context().get_node_id())
    keys = "NodeID", "NodeName", "NodeManagerHostname", "NodeManagerAddress"
    alive = (node for node in ray.nodes() if node["Alive"])
    return next((node["NodeID"] for node in alive if place in (*map(node.get, keys), *node["Resources"])), None)


@dataclass(frozen=True)
class _RayPost:
    slot: Mapping[str, int]
    actors: Mapping[int, Any]
    under_way: list[Any]

    def send(self, letters: Sequence[Letter]) -> None:
        batches = defaultdict(list)
        for letter in letters:
            batches[self.slot[letter[0]]].append(letter)
        for slot, batch in batches.items():
            self.under_way.append(self.actors[slot].accept.options(concurrency_group="letters").remote(batch))

    def wait(self) -> None:
        import ray

        calls, self.under_way[:] = self.under_way[:], []
        ray.get(calls)
