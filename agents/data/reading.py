"""From a table of data to an agent's document, under the site's own limits on what may leave it."""

from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from agents.brief import SHARES, Brief
from agents.data.panel import learn_alone
from agents.data.site import Site
from agents.data.tables import RawTable, from_frame, from_parquet, from_sheet
from agents.settings import one_of, read_settings, setting, whole
from agents.sources.content import read_toml
from agents.sources.document import Document
from agents.sources.sheet import Sheet
from cis.errors import InputError
from cis.sources import Measured


@dataclass(frozen=True)
class _Policy:
    """In a file beside the table, with `.toml` added to its name."""

    share: str = setting("counts", one_of(*SHARES), "the most that may leave")
    min_cell: int = setting(0, whole(2), "the least count that may leave")


def read_data(sheet: Sheet, brief: Brief) -> Document:
    content = sheet.content
    if content.path and (beside := Path(f"{content.path}.toml")).exists():
        try:
            policy = read_settings(_Policy, read_toml(beside))
        except InputError as error:
            raise error.at(str(beside)) from None
        share = min(brief.share, policy.share, "scores" if policy.min_cell else "counts", key=SHARES.index)
        brief = replace(brief, share=share, min_cell=max(brief.min_cell, policy.min_cell))
    return _document(from_parquet(content) if content.suffix == ".parquet" else from_sheet(sheet), brief)


def read_frame(table: pa.Table, brief: Brief) -> Document:
    return _document(from_frame(table), brief)


def _document(raw: RawTable, brief: Brief) -> Document:
    site = Site(raw, brief)
    knowledge = learn_alone(site) if site.share == "claims" else Measured(tuple(site.columns))
    return Document(knowledge, warnings=site.warnings, site=site)
