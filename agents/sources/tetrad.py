"""Tetrad's text for graphs, which causal-learn also prints, and for background knowledge."""

import re
from itertools import permutations, product

from agents.sources.document import MOST_ARROWS, Document, GraphBuilder
from cis.constraints import Constraints
from cis.dag import Edge
from cis.errors import InputError
from cis.sources import Form, StatementList

GRAPH_HEADER = re.compile(r"^[ \t]*+graph nodes[ \t]*+:", re.IGNORECASE | re.MULTILINE)
KNOWLEDGE_HEADER = re.compile(r"^[ \t]*+(?:/knowledge|addtemporal|forbiddirect|requiredirect)[ \t]*+$", re.I | re.M)
_SECTION = re.compile(r"([A-Za-z][\w ]*+(?:\([^)]*\))?)\s*:(.*)")
_EDGE = re.compile(r"(?:\d+\.\s+)?(.{1,200}?)\s([<o-]-[>o-])\s(.+)")
_MARKS = {"-->": "->", "<--": "<-", "---": "--", "<->": "<->"}
_TIER = re.compile(r"(\d{1,6})([*-]{0,2})(?:\s+(.*))?")


def read_tetrad(text: str) -> Document:
    """Sections other than the nodes and the edges are passed over, and so is what follows an edge on its line."""
    graph, section = GraphBuilder(), ""
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if (heading := _SECTION.fullmatch(line)) and (not heading[2] or heading[1].lower().startswith("graph")):
            section, line = heading[1].lower().strip(), heading[2].strip()
        if not line or line.startswith(("//", "#")):
            continue
        if section == "graph nodes":
            for name in filter(None, map(str.strip, line.split(";" if ";" in line else ","))):
                is_latent = name[0] + name[-1] == "()"
                graph.roles["latent"].update([graph.add(name[1:-1] if is_latent else name, number)] * is_latent)
        elif section == "graph edges":
            if not (edge := _EDGE.fullmatch(line)):
                raise InputError(f"expected an edge like '1. A --> B', but got {line[:60]!r}", line=number)
            if edge[2] not in _MARKS:
                raise InputError(f"the edge {edge[2]!r} of a PAG is not supported", line=number)
            tail, head = edge[1].strip(), edge[3].strip()
            head = head if head in graph.variables else re.sub(r"(?:\s(?:dd|pd|nl|pl)\b|\s\[).*", "", head).strip()
            for name in sorted({tail, head} - graph.variables.keys()):
                raise InputError(f"{name[:60]!r} is not among the nodes", line=number)
            graph.link(tail, _MARKS[edge[2]], head, number)
    return graph.finish(Form.PARTLY_DIRECTED if graph.links["--"] else None)


def read_tetrad_knowledge(text: str) -> Document:
    """After a tier's number, * forbids edges inside it, and - lets it point only into the next tier."""
    arrows: dict[str, set[Edge]] = {"forbiddirect": set(), "requiredirect": set()}
    tiers: dict[int, tuple[list[str], str]] = {}
    section, names = "", GraphBuilder()
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.lower() in ("/knowledge", "addtemporal", *arrows):
            section = line.lower()
        elif not line or line.startswith(("//", "#")) or not section:
            continue
        elif section == "addtemporal" and (tier := _TIER.fullmatch(line)):
            members, marks = tiers.get(int(tier[1]), ([], ""))
            tiers[int(tier[1])] = members + [names.add(v, number) for v in (tier[3] or "").split()], marks + tier[2]
        elif section in arrows and len(pair := line.split()) == 2:
            arrows[section].add((names.add(pair[0], number), names.add(pair[1], number)))
        else:
            expected = "two names" if section in arrows else "a tier like '1 A B', after 'addtemporal'"
            raise InputError(f"expected {expected}, but got {line[:60]!r}", line=number)
    if not section:
        raise InputError("expected /knowledge", line=1)

    ordered, forbidden = [tiers[number] for number in sorted(tiers)], arrows["forbiddirect"]
    for place, (members, marks) in enumerate(ordered):
        beyond = [v for later, _ in ordered[place + 2 :] for v in later] if "-" in marks else []
        if len(forbidden) + len(members) * (len(beyond) + len(members) * ("*" in marks)) > MOST_ARROWS:
            raise InputError(f"the tiers forbid more than the limit of {MOST_ARROWS:,} arrows")
        forbidden.update(product(members, beyond), permutations(members, 2) if "*" in marks else ())
    order = tuple(frozenset(members) for members, _ in ordered if members)
    constraints = Constraints(frozenset(arrows["requiredirect"]), frozenset(forbidden), order)
    return Document(StatementList((), ()), constraints=constraints)
