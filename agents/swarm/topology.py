"""Who can meet whom: a named family of networks, a networkx graph, a list of edges, or a file of them."""

import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from agents.settings import suggestion
from agents.sources.content import read_text
from cis.compiled import Indices, Ints
from cis.errors import InputError

MOST_EDGES = 20_000_000  # in a generated network


class Network(NamedTuple):
    """Agent v's neighbours are `neighbours[first[v] : first[v + 1]]`."""

    first: Ints
    neighbours: Indices


COMPLETE = Network(np.zeros(0, np.int64), np.zeros(0, np.int32))


def _lattice(size: int, seed: int) -> nx.Graph:
    height = next(side for side in range(math.isqrt(size), 0, -1) if size % side == 0)
    return nx.grid_2d_graph(height, size // height, periodic=True)


def _even(degree: float) -> int:
    if degree % 2:
        raise InputError("its degree must be even")
    return int(degree)


def _whole(degree: float) -> int:
    if degree % 1:
        raise InputError("its degree must be a whole number")
    return int(degree)


# Each takes the size, a seed, and the numbers after its name, of which the first is the mean degree.
_FAMILIES: dict[str, Any] = {
    "lattice": _lattice,
    "ring": lambda size, seed, degree=2: nx.watts_strogatz_graph(size, _even(degree), 0, seed),
    "random": lambda size, seed, degree=6: nx.fast_gnp_random_graph(size, degree / max(size - 1, 1), seed),
    "regular": lambda size, seed, degree=4: nx.random_regular_graph(_whole(degree), size, seed),
    "small-world": lambda size, seed, degree=4, rewired=0.1: nx.watts_strogatz_graph(
        size, _even(degree), rewired, seed
    ),
    "scale-free": lambda size, seed, degree=4: nx.barabasi_albert_graph(size, _even(degree) // 2, seed),
    "geometric": lambda size, seed, degree=8: nx.random_geometric_graph(
        size, math.sqrt(degree / (math.pi * size)), seed=seed
    ),
}


def is_family(topology: Any) -> bool:
    return isinstance(topology, str) and topology.split(":")[0].lower() in (*_FAMILIES, "complete")


def make_network(topology: Any, size: int, seed: int) -> Network:
    """A network of the user's own sets its own size. Its nodes become agents in the order in which they come."""
    if is_family(topology):
        return COMPLETE if topology.lower() == "complete" else _to_network(_generate(topology, size, seed))
    if isinstance(topology, str | Path):
        return _to_network(read_edges(Path(topology)))
    try:
        return _to_network(nx.Graph(topology))
    except (nx.NetworkXError, TypeError):
        raise InputError("expected a family, a file, a networkx graph or a list of edges") from None


def _generate(topology: str, size: int, seed: int) -> nx.Graph:
    name, *texts = topology.lower().split(":")
    try:
        numbers = list(map(float, texts))
        if (numbers and not 0 <= numbers[0] < size) or not all(0 <= share <= 1 for share in numbers[1:]):
            raise InputError("its degree must be below the number of agents, and a share from 0 to 1")
        if size * (numbers[0] if numbers else 8) / 2 > MOST_EDGES:
            raise InputError(f"it would have more than the limit of {MOST_EDGES:,} edges")
        return _FAMILIES[name](size, seed, *numbers)
    except (InputError, nx.NetworkXError) as error:
        raise InputError(f"cannot make {topology!r} with {size:,} agents: {error}") from None
    except (ValueError, TypeError, KeyError):
        raise InputError(f"cannot read {topology!r}; write it like ring:4 or small-world:4:0.1") from None


def read_edges(path: Path) -> nx.Graph:
    """Two nodes a line. Leading lines with no numbers, where the edges have them, are a title or a header."""
    if not path.exists():
        families = ["complete", *_FAMILIES]
        raise InputError(f"{str(path)!r} is no file, nor one of {', '.join(families)}{suggestion(str(path), families)}")
    try:
        lines = [(n, _fields(line)) for n, line in enumerate(read_text(path).split("\n"), 1)]
        rows = [(number, fields) for number, fields in lines if fields]
        are_numbers = bool(rows) and all(field.isdigit() for field in rows[-1][1][:2])
        start = next((at for at, (_, fields) in enumerate(rows) if not _is_heading(fields, are_numbers)), len(rows))
        for number, fields in rows[start:]:
            if len(fields) != 2 and fields[2:] != ["{}"]:  # networkx writes that for no attributes
                raise InputError(
                    f"expected two nodes, but found {len(fields)} fields; weights are not supported", line=number
                )
        if start == len(rows):
            raise InputError("the file is empty: it has no edges", line=1)
    except InputError as error:
        raise error.at(str(path)) from None
    edges = [fields[:2] for _, fields in rows[start:]]
    graph = nx.empty_graph(sorted({node for edge in edges for node in edge}, key=lambda node: (len(node), node)))
    graph.add_edges_from(edges)
    return graph


def _fields(line: str) -> list[str]:
    line = re.split("#|```", line)[0].strip()
    fields = re.split(r"[,;\t|]" if re.search(r"[,;\t|]", line) else " ", line)
    return [name for field in fields if (name := field.strip().strip('"'))]


def _is_heading(fields: list[str], are_numbers: bool) -> bool:
    if are_numbers:
        return not all(field.isdigit() for field in fields[:2])
    return len(fields) != 2 or tuple(map(str.lower, fields)) in (("source", "target"), ("from", "to"))


def _to_network(graph: nx.Graph) -> Network:
    number = {node: place for place, node in enumerate(graph)}
    if not number:
        raise InputError("the network has no nodes")
    lists = [sorted(number[other] for other in near if other != node) for node, near in graph.adjacency()]
    first = np.cumsum([0, *map(len, lists)])
    return Network(first, np.fromiter((v for near in lists for v in near), np.int32, first[-1]))
