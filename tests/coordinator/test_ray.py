import ipaddress
import sys
from pathlib import Path

import networkx as nx
import pytest

import coordinator
from agents import Text
from cis import InputError


def test_many_agents_share_a_few_actors(ray_runtime):
    sources = {f"a{n:02}": nx.DiGraph([(f"v{n}", f"v{n + 1}"), (f"v{n + 1}", "end")]) for n in range(20)}
    assert coordinator.resolve(sources, runtime=ray_runtime).to_json() == coordinator.resolve(sources).to_json()


def test_the_first_bad_source_is_named_as_it_is_inline(ray_runtime):
    with pytest.raises(InputError, match=r"^b\.ci:2: "):
        coordinator.resolve([Text("c.ci", "?"), Text("a.ci", "A _||_ B"), Text("b.ci", "\n?")], runtime=ray_runtime)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_embedded_ray_listens_on_loopback_only_and_has_no_api_server(ray_runtime):
    import ray

    processes = ray._private.worker._global_node.all_processes
    assert "raylet" in processes
    assert "dashboard" not in processes
    pids = ["self", *(str(info.process.pid) for infos in processes.values() for info in infos)]
    sockets = {str(link.readlink()) for pid in pids for link in Path("/proc", pid, "fd").iterdir() if link.is_symlink()}
    rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()[1:]]
    listening = [row[1].split(":")[0] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]
    assert listening
    for words in listening:
        address = ipaddress.ip_address(
            b"".join(bytes.fromhex(words[at : at + 8])[::-1] for at in range(0, len(words), 8))
        )
        assert (getattr(address, "ipv4_mapped", None) or address).is_loopback
