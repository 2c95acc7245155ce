"""Where drawn graphs agree and differ, counted among those who saw both ends. No search is involved."""

from collections import defaultdict
from collections.abc import Mapping
from enum import StrEnum
from functools import cache
from typing import NamedTuple

import networkx as nx

from cis.dag import Edge
from cis.sources import Drawing


class Topic(StrEnum):
    """In the order of a meeting."""

    AGREED = "agreed"
    DIRECTION = "direction"
    DIRECTNESS = "direct or indirect"
    LOOP = "loop"
    PRESENCE = "link or none"
    UNCHECKED = "seen by one"


class Item(NamedTuple):
    """One pair, as the arrow that more agents drew. Each agent that saw both ends is in one list."""

    topic: Topic
    arrow: Edge
    drew: list[str]
    reversed: list[str]
    indirect: list[str]  # they have a longer path from tail to head
    no_path: list[str]
    loop: tuple[str, ...]  # the shortest cycle of three or more arrows that it lies on, from its tail

    @property
    def saw(self) -> int:
        return len(self.drew) + len(self.reversed) + len(self.indirect) + len(self.no_path)


def list_items(drawings: Mapping[str, Drawing]) -> list[Item]:
    drawers: dict[Edge, list[str]] = defaultdict(list)
    for agent, drawing in sorted(drawings.items()):
        for arrow in drawing.arrows:
            drawers[arrow].append(agent)
    graphs = {agent: nx.DiGraph(sorted(drawing.arrows)) for agent, drawing in drawings.items()}
    leading = [a for a in sorted(drawers) if (len(drawers[a]), a[::-1]) > (len(drawers.get(a[::-1], ())), a)]
    # A pair that is drawn both ways is its own dispute, and should not make a loop of all that leads to it.
    union = nx.DiGraph(leading)
    ring = {v: number for number, part in enumerate(nx.strongly_connected_components(union)) for v in part}

    @cache
    def downstream(agent: str, v: str) -> set[str]:
        return set(nx.descendants(graphs[agent], v)) if v in graphs[agent] else set()

    items = []
    for tail, head in leading:
        drew = drawers[tail, head]
        opposed = drawers.get((head, tail), [])
        saw = (
            agent
            for agent in sorted(drawings)
            if tail in drawings[agent].variables and head in drawings[agent].variables
            if not drawings[agent].is_undirected(tail, head)  # it takes no side
        )
        silent = [agent for agent in saw if agent not in drew and agent not in opposed]
        indirect = [agent for agent in silent if head in downstream(agent, tail)]
        loop = (tail, *nx.shortest_path(union, head, tail)) if ring[tail] == ring[head] else ()
        findings = {Topic.DIRECTION: opposed, Topic.DIRECTNESS: indirect, Topic.LOOP: loop, Topic.PRESENCE: silent}
        topic = next(
            (topic for topic, found in findings.items() if found), Topic.AGREED if drew[1:] else Topic.UNCHECKED
        )
        reversers, no_path = [a for a in opposed if a not in drew], [a for a in silent if a not in indirect]
        items.append(Item(topic, (tail, head), drew, reversers, indirect, no_path, loop))
    return items
