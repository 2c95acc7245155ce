"""Where an agent's knowledge comes from."""

import os
from pathlib import Path
from typing import Any, TypeAlias

from agents.brief import Brief
from agents.sources.content import Content, File, Text
from agents.sources.document import Document
from agents.sources.formats import read_document
from agents.sources.objects import document_of
from cis.errors import InputError

Origin: TypeAlias = File | Text | Document


def origin_of(source: Any) -> Origin:
    """Files are left for the agent to open. Objects are turned into plain data here, where they live."""
    if isinstance(source, str | os.PathLike):
        return File(os.fspath(source), Path(source).absolute())
    return source if isinstance(source, File | Text | Document) else document_of(source)


def read(origin: Origin, brief: Brief | None = None) -> tuple[Document, str]:
    """The document, and the name of its format."""
    if isinstance(origin, Document):
        return origin, "object"
    try:
        return read_document(Content(origin), brief or Brief())
    except InputError as error:
        raise error.at(origin.name) from None
