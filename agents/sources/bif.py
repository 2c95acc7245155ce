"""The Bayesian Interchange Format (Cozman 1998), as JavaBayes, bnlearn, pgmpy and aGrUM write it."""

import re

import numpy as np
from numpy.typing import NDArray

from agents.sources.blocks import Block, BlockText
from agents.sources.document import Document, NetworkBuilder
from cis.errors import InputError
from cis.tables.model import find_state

_TYPE = re.compile(r"(?:^|;)[ \t\n]*+type\s++(\w++)\s*+(?:\[\s*+(\d{1,9})\s*+\])?\s*+(?:\{([^{}]*+)\})?", re.I | re.M)
_NOISY = re.compile(r"\bfunction\s+(?i:max)\b")


def read_bif(text: str) -> Document:
    source, network = BlockText(text, r"//[^\n]*|/\*.*?(?:\*/|\Z)"), NetworkBuilder()
    blocks = list(source.blocks("network|variable|probability"))
    for block in blocks:
        if block.keyword == "variable":
            _declare(source, network, block)
    for block in blocks:
        if block.keyword == "probability":
            _define(source, network, block)
    return network.finish()


def _declare(source: BlockText, network: NetworkBuilder, block: Block) -> None:
    name, declared = " ".join(source.names(block.heading)), _TYPE.search(block.body)
    if declared and declared[1].lower() != "discrete":
        raise network.refuse_kind(name, declared[1].lower(), block.line)
    if not declared or declared[3] is None:
        raise InputError(f"{name[:60]!r} needs its states, as in: type discrete [2] {{ yes, no }};", line=block.line)
    states = _listed(source, declared[3])
    if declared[2] and int(declared[2]) != len(states):
        raise InputError(f"{name!r} is declared with {declared[2]} states, but lists {len(states)}", line=block.line)
    network.declare(name, states, block.line)


def _listed(source: BlockText, text: str) -> list[str]:
    """Where commas part the names, a name may hold spaces."""
    if "," not in text:
        return source.names(text)
    return [" ".join(source.names(part)) for part in text.split(",") if part.strip()]


def _define(source: BlockText, network: NetworkBuilder, block: Block) -> None:
    child, *parents = source.names(re.sub("[()|]", " ", block.heading)) or [""]
    family = [*parents, child]
    if "function" in block.body and _NOISY.search(block.body):
        network.keep_structure_only(child, "noisy-MAX", block.line)
        return network.define(family, None, block.line)
    shape = network.shape(family, block.line)
    places = [{state: place for place, state in enumerate(network.states[parent])} for parent in parents]
    values, rows, numbers, line = np.full(shape, np.nan), dict[int, None](), [], block.line

    for entry in block.body.split(";"):
        line += entry.count("\n")
        if (entry := entry.strip())[:1] == "(":
            written, _, rest = entry[1:].partition(")")
            try:
                row = 0
                for place, state in zip(places, written.split(","), strict=True):
                    row = row * len(place) + place[state.strip()]
            except (KeyError, ValueError):
                row = _find_row(network, family, _listed(source, written), line)
            numbers += (words := rest.replace(",", " ").split())
            if len(words) != shape[-1] or row in rows:
                fault = "stands twice" if row in rows else f"has {len(words)} numbers for {shape[-1]} states"
                raise InputError(f"a row of {child!r} {fault}", line=line)
            rows[row] = None
        elif entry and not entry.lower().startswith("property"):
            _fill(values, network, child, entry, line)

    if not rows and np.isnan(values).all():
        return network.define(family, None, block.line)
    values.reshape(-1, shape[-1])[list(rows)] = network.to_numbers(child, numbers, block.line).reshape(-1, shape[-1])
    if np.isnan(values).any():
        states = (network.states[v][at] for v, at in zip(parents, np.argwhere(np.isnan(values))[0], strict=False))
        raise InputError(f"the table of {child!r} has no row for ({', '.join(states)})", line=block.line)
    return network.define(family, values, block.line)


def _find_row(network: NetworkBuilder, family: list[str], written: list[str], line: int) -> int:
    if len(written) != len(family) - 1 and len(family) == 2:
        written = [" ".join(written)]
    if len(written) != len(family) - 1:
        raise InputError(f"a row of {family[-1]!r} needs a state for each of its {len(family) - 1} parents", line=line)
    row = 0
    for parent, state in zip(family, written, strict=False):
        if (place := find_state(state, network.states[parent])) is None:
            raise InputError(f"in the table of {family[-1]!r}: {parent!r} has no state {state[:60]!r}", line=line)
        row = row * len(network.states[parent]) + place
    return row


def _fill(values: NDArray[np.float64], network: NetworkBuilder, child: str, entry: str, line: int) -> None:
    """In a `table` the child changes slowest. A `default` is for each row that is not given."""
    keyword, *words = entry.replace(",", " ").split() or [""]
    if keyword.lower() not in ("table", "default"):
        raise InputError(f"expected a row, 'table' or 'default' for {child!r}, but found {keyword[:40]!r}", line=line)
    needed = values.size if keyword.lower() == "table" else values.shape[-1]
    if len(words) != needed:
        raise InputError(f"the {keyword} of {child!r} has {len(words):,} numbers, and needs {needed:,}", line=line)
    numbers = network.to_numbers(child, words, line)
    if keyword.lower() == "table":
        values[...] = np.moveaxis(numbers.reshape(values.shape[-1], *values.shape[:-1]), 0, -1)
    else:
        np.copyto(values, numbers, where=np.isnan(values))
