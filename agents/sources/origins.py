"""Where an agent's knowledge comes from, and which reader it goes to."""

from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any, NamedTuple, TypeAlias

from agents.sources.dagitty import HEADER, read_dagitty
from agents.sources.statement_text import read_statements
from agents.sources.text import check_name, clean, read_text
from cis.dag import Dag
from cis.errors import InputError
from cis.sources import Drawing, Knowledge, Line, StatementList


@dataclass(frozen=True)
class File:
    """A file that the agent opens itself, wherever it runs. `name` is the path as the user wrote it."""

    name: str
    path: Path


@dataclass(frozen=True)
class Text:
    """The content of a file. The name's extension picks the format."""

    name: str
    text: str


Origin: TypeAlias = File | Text | Knowledge


class Reading(NamedTuple):
    knowledge: Knowledge
    format: str
    file: str | None
    warnings: list[tuple[Line, str]]


def read(origin: Origin) -> Reading:
    if isinstance(origin, StatementList | Drawing):
        return Reading(origin, "object", None, [])
    try:
        text = clean(read_text(origin.path) if isinstance(origin, File) else origin.text)
        suffix = PurePath(origin.name).suffix.lower()
        if suffix == ".dagitty" or (suffix != ".ci" and HEADER.search(text)):
            warnings: list[tuple[Line, str]] = []
            return Reading(read_dagitty(text, warnings), "dagitty", origin.name, warnings)
        return Reading(read_statements(text), "ci", origin.name, [])
    except InputError as error:
        raise error.at(origin.name) from None


def origin_of(source: Any) -> Origin:
    """A path, `Text`, a `cis.Dag`, or a directed networkx graph (as pgmpy's models are)."""
    if isinstance(source, str | PurePath):
        return File(str(source), Path(source).absolute())
    if isinstance(source, File | Text | StatementList | Drawing):
        return source
    graph = source.to_networkx() if isinstance(source, Dag) else source
    if not hasattr(graph, "is_directed") or not graph.is_directed():
        raise InputError(f"cannot read a source of type {type(source).__name__}: give a path or a directed graph")
    names = {node: check_name(str(node)) for node in graph}
    if len(set(names.values())) < len(names) or not names:
        raise InputError("a graph needs variables, with names that differ when written as text")
    arrows = [(names[tail], names[head]) for tail, head in graph.edges() if tail != head]
    latent = frozenset(names[node] for node in getattr(graph, "latents", ()))
    return Drawing(dict.fromkeys(names.values()), dict.fromkeys(arrows), latent=latent)
