"""Where an agent's knowledge comes from."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from agents.brief import Brief
from agents.sources.content import Content, File, Text
from agents.sources.document import Document
from agents.sources.formats import read_document
from agents.sources.objects import document_of
from cis.errors import InputError


@dataclass(frozen=True)
class Frame:
    """A data frame's rows, as an Arrow table."""

    table: Any


Origin: TypeAlias = File | Text | Document | Frame


def origin_of(source: Any) -> Origin:
    """Files are left for the agent to open. Objects are turned into plain data here, where they live."""
    if isinstance(source, str | os.PathLike):
        return File(os.fspath(source), Path(source).absolute())
    if hasattr(source, "__arrow_c_stream__"):
        from agents.data.tables import to_arrow

        return Frame(to_arrow(source))
    return source if isinstance(source, Origin) else document_of(source)


def read(origin: Origin, brief: Brief | None = None) -> tuple[Document, str]:
    """The document, and the name of its format."""
    if isinstance(origin, Document):
        return origin, "object"
    if isinstance(origin, Frame):
        from agents.data.reading import read_frame

        return read_frame(origin.table, brief or Brief()), "data"
    try:
        return read_document(Content(origin), brief or Brief())
    except InputError as error:
        raise error.at(origin.name) from None
