"""A resolution as a page. The service shows the same view, so it is made apart from the page around it."""

import base64
import hashlib
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from agents.results import Record
from cis.statements import arrow_text
from coordinator.reports import prose, text
from coordinator.reports.changes import edges_of, in_words
from coordinator.reports.layout import lay_out
from coordinator.reports.votes import verdict_of

ASSETS = Path(__file__).with_name("web")
_MOST_CONFLICTS = 300

templates = Environment(
    loader=PackageLoader("coordinator", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals |= {
    "prose": prose,
    "text": text,
    "in_words": in_words,
    "verdict_of": verdict_of,
    "arrow_text": arrow_text,
}


def view(result: Record) -> str:
    edges = set(edges_of(result))
    shown = {key: result[key] for key in ("variables", "labels", "edges", "confounded", "agents", "alternatives")}
    shown["arrows"] = [arrow | {"text": prose.fate_text(arrow, edges)} for arrow in result["arrows"]]
    return templates.get_template("reports/web/view.html").render(
        result=result, layout=lay_out(result), shown=shown, most=_MOST_CONFLICTS
    )


def whole_page(result: Record) -> str:
    """One file. Its policy lets only its own script run, and lets it load nothing."""
    style, script = ((ASSETS / name).read_text("utf-8") for name in ("view.css", "view.js"))
    script += "mountView(document.querySelector('main'));"
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return templates.get_template("reports/web/report.html").render(
        view=Markup(view(result)), style=Markup(style), script=Markup(script), digest=digest
    )
