"""Real faults on a real cluster of three nodes, all on this machine's loopback."""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from sites import categorical

import agents
import coordinator
from cis import InputError, LostAgentError
from coordinator.runtimes.on_ray.session import kept_private

ACCORD = Path(sys.executable).with_name("accord")
SWARM = {"agents": 3000, "pairs": 100, "steps": 60, "runs": 1, "noise": 0.3, "every": 10}


@pytest.fixture(scope="module")
def cluster():
    with kept_private():
        from ray.cluster_utils import Cluster

        quick = {"health_check_period_ms": 500, "health_check_initial_delay_ms": 0, "health_check_failure_threshold": 3}
        head = {"num_cpus": 1, "include_dashboard": False, "object_store_memory": 80 << 20, "_system_config": quick}
        cluster = Cluster(initialize_head=True, head_node_args=head)
        try:
            yield cluster
        finally:
            cluster.shutdown()


@pytest.fixture
def last(cluster):
    """The last of three nodes, which a test may kill."""
    while len(cluster.worker_nodes) < 2:
        name = f"node{time.monotonic_ns()}"
        cluster.add_node(num_cpus=1, object_store_memory=80 << 20, resources={name: 1}, node_name=name).name = name
    return max(cluster.worker_nodes, key=lambda node: node.name)


def actors_on(node):
    raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
    return [child for child in raylet.children(recursive=True) if "_Actor" in " ".join(child.cmdline())]


def kill_node(cluster, node):
    """Returns how many actors went with it. Left alone, they would outlive their node for a moment."""
    actors = actors_on(node)
    cluster.remove_node(node, allow_graceful=False)
    for actor in actors:
        with suppress(psutil.NoSuchProcess):
            actor.kill()
    return len(actors)


class Saboteur:
    """A progress callback that kills an actor at one message, and a node at a later one."""

    def __init__(self, cluster, node, first, second):
        self.cluster, self.node, self.cues = cluster, node, [first, second]

    def __call__(self, message):
        if self.cues and self.cues[0] in message:
            self.cues.pop(0)
            if self.cues:
                nodes = [self.cluster.head_node, *self.cluster.worker_nodes]
                next(actor for node in nodes if node is not self.node for actor in actors_on(node)).kill()
            else:
                assert kill_node(self.cluster, self.node)


def test_a_swarm_survives_the_death_of_an_actor_and_of_a_node(cluster, last):
    saboteur = Saboteur(cluster, last, "17%", "83%")
    found = agents.simulate(**SWARM, actors=3, ray_address=cluster.address, progress=saboteur)
    assert (found.to_dict(), saboteur.cues) == (agents.simulate(**SWARM).to_dict(), [])


def test_a_resolution_survives_them(cluster, last, tmp_path):
    sources = [tmp_path / f"{name}.dagitty" for name in "abcde"] + [tmp_path / "site.csv"]
    for path in sources[:-1]:
        path.write_text("A -> C -> D")
    categorical(500, 0).to_csv(sources[-1], index=False)
    saboteur = Saboteur(cluster, last, "Learning: round 2", "Voting")
    found = coordinator.resolve(sources, policy="vote", ray_address=cluster.address, progress=saboteur)
    assert (found.to_json(), saboteur.cues) == (coordinator.resolve(sources, policy="vote").to_json(), [])


def test_an_agent_whose_node_is_gone_is_named_or_left_out(cluster, last, tmp_path):
    (tmp_path / "a.dagitty").write_text("A -> B")
    members = (
        f"[[agents]]\nname='near'\nsource='a.dagitty'\n[[agents]]\nname='far'\nsource='a.dagitty'\nplace='{last.name}'"
    )
    (path := tmp_path / "s.toml").write_text("allow_missing = true\n" + members)

    def kill(message):
        if "Searching" in message and last in cluster.worker_nodes:
            assert kill_node(cluster, last) == 1

    run = coordinator.run(path, log=tmp_path / "log", ray_address=cluster.address, progress=kill)
    assert run.resolution.to_dict()["missing"] == ["far"]
    assert coordinator.replay(tmp_path / "log").digest == run.digest
    path.write_text(members)
    with pytest.raises(LostAgentError, match=r"lost 'far': its node .* is gone"):
        coordinator.run(path, ray_address=cluster.address)
    with pytest.raises(InputError, match="no node 'nowhere'"):
        coordinator.resolve([tmp_path / "a.dagitty"], place="a=nowhere", ray_address=cluster.address)


def test_a_killed_driver_resumes(cluster, tmp_path):
    (tmp_path / "a.dagitty").write_text("A -> B")
    events = "".join(f"[[events]]\nat={at}\ndo='qualities'\nqualities=[0.{at}, 0.5]\n" for at in (1, 2, 3))
    text = f"[swarm]\noptions=2\nruns=1\nsteps=150\nactors=2\n[[agents]]\nname='a'\nsource='a.dagitty'\n{events}"
    (path := tmp_path / "s.toml").write_text(text)
    log = tmp_path / "log"
    with subprocess.Popen([ACCORD, "run", path, "--log", log, "--ray-address", cluster.address]) as driver:
        while not log.exists() or log.read_text().count("\n") < 2:
            assert driver.poll() is None
            time.sleep(0.02)
        driver.kill()
    assert '"end"' not in log.read_text()
    assert coordinator.run(log=log, resume=True, ray_address=cluster.address).digest == coordinator.run(path).digest


def test_a_wrong_token_and_an_unreachable_cluster(cluster):
    command = [ACCORD, "simulate", "--ray-address", cluster.address]
    done = subprocess.run(
        command, env=os.environ | {"RAY_AUTH_TOKEN": "wrong"}, capture_output=True, text=True, timeout=30
    )
    assert (done.returncode, "refused the token" in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="cannot reach"):
            agents.simulate(ray_address=f"127.0.0.1:{deaf.getsockname()[1]}")
