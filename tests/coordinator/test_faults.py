"""Lost, late and repeated messages, and crashes. SCHEDULES=1000 runs the full check."""

import os
import random
import time
from dataclasses import dataclass
from functools import cache

import pytest
from sites import categorical

from agents import Text
from agents.messages import Lasting, Request
from agents.venue import Venue
from cis import InputError, LostAgentError
from cis.work import Watch
from coordinator.jobs.resolving import settle
from coordinator.options import ResolveOptions
from coordinator.runtimes import open_runtime
from coordinator.runtimes.faults import Faults
from coordinator.steps.gathering import gather

SOURCES = {
    "east": categorical(300, 1),
    "west": categorical(300, 2)[[*"ABCD"]],
    "expert": Text("expert.dagitty", "a -> C -> E; B -> E"),
}


def schedule(seed):
    chance = random.Random(seed)
    rates = ({"*": chance.uniform(0, 0.5)} for _ in range(3))
    return Faults(seed, *rates, chance.sample(sorted(SOURCES), seed % 2), chance.randrange(200))


def resolved(faults, runtime="inline", sources=SOURCES):
    voter = {"south": categorical(100, 3)}
    options = ResolveOptions.read(
        {"policy": "vote", "rule": "possibility", "voter": voter, "validate": False, "runtime": runtime, "effort": 0.2}
    )
    with gather(sources, options, Watch(), faults) as gathering:
        return settle(gathering, options, Watch()).to_json()


undisturbed = cache(lambda: resolved(None))


@pytest.mark.parametrize("seed", range(int(os.environ.get("SCHEDULES", 20))))
def test_any_schedule_gives_the_undisturbed_result(seed):
    assert resolved(schedule(seed)) == undisturbed()


def test_on_ray_too(ray_runtime):
    assert resolved(Faults(1, {"*": 0.1}, {"*": 0.1}, {"*": 0.2}, ["east"], 80), ray_runtime) == undisturbed()


@dataclass(frozen=True)
class Add(Request, Lasting):
    amount: int


class Account:
    total = 0

    def answer(self, request):
        self.total += request.amount
        return self.total


@pytest.mark.parametrize("seed", range(30))
def test_each_request_acts_once(seed):
    faults = Faults(seed, {"*": 0.4}, {"*": 0.4}, {"*": 0.6}, ["a"], seed)
    with open_runtime({"a": Account(), "b": Account()}, Venue(), faults=faults) as runtime:
        for turn in range(1, 12):
            assert runtime.ask({"a": Add(1), "b": Add(turn)}) == {"a": turn, "b": turn * (turn + 1) // 2}


def test_an_agent_that_never_answers_is_named():
    with pytest.raises(LostAgentError, match="lost 'west': no reply"):
        resolved(Faults(lose={"west": 1}))


def test_a_file_that_changed_before_a_restart_is_refused(tmp_path):
    (path := tmp_path / "a.ci").write_text("A _||_ B")
    with gather([path], ResolveOptions(), Watch(), Faults(crashes=["a"], crash_after=2)) as gathering:
        path.write_text("not A _||_ B")
        with pytest.raises(InputError, match="changed while it was in use"):
            settle(gathering, ResolveOptions(), Watch())


def test_an_actor_past_its_deadline_is_replaced(ray_runtime, tmp_path):
    class SlowOnce:
        def answer(self, request):
            if not (tmp_path / "tried").exists():
                (tmp_path / "tried").touch()
                time.sleep(600)
            return "awake"

    with open_runtime({"a": SlowOnce()}, Venue(ray_runtime, deadline=6)) as runtime:
        assert runtime.ask({"a": Request()}) == {"a": "awake"}
