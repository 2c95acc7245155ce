"""Hugin's NET language. Its rows are weights, which need not sum to 1."""

import re

from agents.sources.blocks import BlockText
from agents.sources.document import Document, NetworkBuilder
from cis.errors import InputError

_OTHER_KINDS = "continuous", "decision", "utility", "function", "instance"
_KEYWORDS = "|".join(["net", "node", "discrete", "potential", "class", *_OTHER_KINDS])
_NO_MARKS = str.maketrans("()|,", "    ")


def read_hugin(text: str) -> Document:
    source, network = BlockText(text, r"(?:%|//)[^\n]*"), NetworkBuilder()
    blocks = list(source.blocks(_KEYWORDS))
    if len(blocks) == 1 and blocks[0].keyword == "class":
        body = re.sub(r"(?<!\w)\w++\s*+=[^;{}]*+;(?=[^{}]{0,5000}+(?:\{|\Z))", _blank, blocks[0].body)
        blocks = list(source.blocks(_KEYWORDS, body, blocks[0].line + blocks[0].heading.count("\n")))

    for block in (block for block in blocks if block.keyword not in ("net", "potential")):
        *kinds, name = [block.keyword, *(source.names(block.heading) or [""])]
        if other := next((kind for kind in map(str.lower, kinds) if kind not in ("node", "discrete")), None):
            raise network.refuse_kind(name[:60], other[:20], block.line)
        network.declare(name, source.names((_attribute(block.body, "states") or "").translate(_NO_MARKS)), block.line)

    for block in (block for block in blocks if block.keyword == "potential"):
        heads, _, tails = block.heading.partition("|")
        children, parents = (source.names(side.translate(_NO_MARKS)) for side in (heads, tails))
        if len(children) != 1:
            raise InputError("a potential needs one variable before its '|'", line=block.line)
        data = _attribute(block.body, "data")
        numbers = None if data is None else data.translate(_NO_MARKS).split()
        network.define([*parents, *children], numbers, block.line, are_weights=True)
    return network.finish()


def _blank(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")


def _attribute(body: str, name: str) -> str | None:
    pairs = (entry.partition("=") for entry in body.split(";"))
    return next((value for key, _, value in pairs if key.strip().lower() == name), None)
