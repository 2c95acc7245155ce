"""Where parties run. These settings change no result."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

from agents.settings import number, one_of, setting

if TYPE_CHECKING:
    from agents.messages import Party, Runtime


HERE = "."  # as a place: the node that the coordinator runs on


@dataclass(frozen=True)
class Venue:
    runtime: str = setting(
        "inline", one_of("inline", "ray"), "where agents run; ray starts an embedded Ray", "inline|ray"
    )
    ray_address: str | None = setting(None, str, "run them on this Ray cluster", "HOST:PORT")
    deadline: float = setting(600.0, number(0.1, 1e7), "on Ray, how long an agent may take over one request", "SECONDS")

    @property
    def is_on_ray(self) -> bool:
        return self.runtime == "ray" or self.ray_address is not None

    def open(self, parties: Mapping[str, "Party"], one_each: bool) -> AbstractContextManager["Runtime"]:
        """The runtimes belong to `coordinator`, which this package may not import."""
        from importlib.metadata import entry_points

        (point,) = entry_points(group="accord", name="open_runtime")
        opened: AbstractContextManager[Runtime] = point.load()(parties, self, one_each=one_each)
        return opened


VENUE_SETTINGS = frozenset(each.name for each in fields(Venue))
