"""Where an agent's knowledge comes from."""

import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from agents.brief import Brief
from agents.sources.content import MOST_BYTES, Content, File, Text, TooLargeError
from agents.sources.document import Document
from agents.sources.formats import detect, read_document
from agents.sources.objects import document_of
from agents.sources.sheet import Sheet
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


def may_hold_data(origin: File | Text, brief: Brief) -> bool:
    """Whether it is a table of data, or too large to be anything else."""
    content = Content(origin)
    could_be_large, content.limit = content.limit > MOST_BYTES, MOST_BYTES
    try:
        return (brief.format or detect(Sheet(content))) == "data"
    except InputError as error:
        if could_be_large and isinstance(error, TooLargeError):
            return True
        raise error.at(origin.name) from None


def read(origin: Origin, brief: Brief | None = None) -> tuple[Document, str]:
    """The document, and the name of its format."""
    if isinstance(origin, Document):
        return origin, "object"
    if isinstance(origin, Frame):
        from agents.data.reading import read_frame

        return read_frame(origin.table, brief or Brief()), "data"
    try:
        document, format_name = read_document(content := Content(origin), brief or Brief())
        return replace(document, digest=hashlib.sha256(content.data).hexdigest()), format_name
    except InputError as error:
        raise error.at(origin.name) from None
