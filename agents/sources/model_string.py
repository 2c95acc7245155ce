"""bnlearn's model strings: `[A][B|A][C|A:B]`."""

import re

from agents.sources.document import Document, GraphBuilder
from cis.errors import InputError

_FAMILY = r"\[([^\[\]|]++)(?:\|([^\[\]|]++))?\]"
# R prints the string after `[1] "`, or wrapped under `model:`.
START = re.compile(rf"""(?:^[ \t]*+(?:\[1\] ++)?["']?|["'])(?!\[1\] )(?={_FAMILY}\s*+(?:["')\[]|$))""", re.MULTILINE)
_NEXT = re.compile(rf"""(?:\s|["']\s*+,\s*+["'])*+{_FAMILY}""")


def read_model_string(text: str) -> Document:
    if not (start := START.search(text)):
        raise InputError("expected a model string like [A][B|A][C|A:B]", line=1)
    graph, at, line, declared = GraphBuilder(), start.end(), text.count("\n", 0, start.end()) + 1, set[str]()
    while family := _NEXT.match(text, at):
        line, at, child = line + family[0].count("\n"), family.end(), family[1].strip()
        if child in declared:
            raise InputError(f"{child!r} has two families", line=line)
        declared.add(graph.add(child, line))
        for parent in family[2].split(":") if family[2] else ():
            graph.link(parent.strip(), "->", child, line)
    if stray := re.compile(r"[\[\]|]").search(text, at):
        raise InputError("expected a family like [C|A:B]", line=line + text.count("\n", at, stray.start()))
    for name in sorted(graph.variables.keys() - declared):
        raise InputError(f"{name!r} is a parent, but has no family of its own", line=graph.variables[name])
    return graph.finish()
