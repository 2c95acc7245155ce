"""Which reader a file goes to: by its extension, or by its content where formats share one."""

import re
from collections.abc import Callable

from agents.brief import Brief
from agents.sources import tabular, tetrad, uai
from agents.sources.bif import read_bif
from agents.sources.content import MOST_BYTES, Content
from agents.sources.dagitty import HEADER, read_dagitty
from agents.sources.document import Document
from agents.sources.hugin import read_hugin
from agents.sources.model_string import START, read_model_string
from agents.sources.sheet import Sheet
from agents.sources.statement_text import read_statements
from agents.sources.stored import read_json
from agents.sources.xml_formats import read_graphml, read_xdsl, read_xmlbif
from cis.errors import InputError

_TEXT_READERS: dict[str, Callable[[str], Document]] = {
    "ci": lambda text: Document(read_statements(text)),
    "dagitty": read_dagitty,
    "dot": read_dagitty,
    "bif": read_bif,
    "xmlbif": read_xmlbif,
    "net": read_hugin,
    "xdsl": read_xdsl,
    "uai": uai.read_uai,
    "graphml": read_graphml,
    "tetrad": tetrad.read_tetrad,
    "knowledge": tetrad.read_tetrad_knowledge,
    "modelstring": read_model_string,
    "json": read_json,
}
_EXTENSIONS = {f".{name}": name for name in ("ci", "dagitty", "dot", "xmlbif", "net", "xdsl", "uai", "graphml", "json")}
_EXTENSIONS |= {".gv": "dot", ".bifxml": "xmlbif", ".xbif": "xmlbif", ".hugin": "net"}
_EXTENSIONS |= {".edges": "edges", ".edgelist": "edges", ".parquet": "data"}


def _line(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"^[ \t]*+(?:{pattern})", re.IGNORECASE | re.MULTILINE)


_XML = r"\A\s*+(?=<)[\s\S]*?<{}\b"
_SIGNS = {  # the first that fits
    "xmlbif": re.compile(_XML.format("bif"), re.IGNORECASE),
    "xdsl": re.compile(_XML.format("smile"), re.IGNORECASE),
    "graphml": re.compile(_XML.format("graphml"), re.IGNORECASE),
    "json": re.compile(r'\A\s*+\{\s*+"[^"]*+"\s*+:'),
    "tetrad": tetrad.GRAPH_HEADER,
    "knowledge": tetrad.KNOWLEDGE_HEADER,
    "bif": _line(r"variable\s[^{}\n]{1,300}+\s*+\{"),
    "net": _line(r"potential\s*+\(|node\s++\w++\s*+\{"),
    "dagitty": HEADER,
    "uai": uai.HEADER,
    "ci": re.compile(r"_\|\|?_|[⊥⟂⫫]|^[ \t]*+(?:variables\s*+:|I\s*+\()", re.IGNORECASE | re.MULTILINE),
    "modelstring": START,
}
_ARROW_ON_A_LINE = _line(r"[^,;\t\n]*?[\w\"} ](?:<?->|<-|→)")
_SHEETS = ".csv", ".tsv"
_HEAD = 1 << 16  # characters that are searched for signs


def detect(sheet: Sheet) -> str:
    content = sheet.content
    if content.suffix in _EXTENSIONS:
        return _EXTENSIONS[content.suffix]
    if not sheet.is_workbook:
        head = content.text[: _HEAD >> 4 if content.suffix in _SHEETS else _HEAD]
        if content.suffix in (".bif", ".xml"):
            found = next((name for name in ("xmlbif", "xdsl", "graphml") if _SIGNS[name].search(head)), None)
            return found or ("bif" if content.suffix == ".bif" else "xmlbif")
        if found := next((name for name, sign in _SIGNS.items() if sign.search(head)), None):
            return found
        if not head.strip():
            raise InputError("the file is empty", line=1)
    for name, fits in (("statements", tabular.is_statement_table), ("edges", tabular.is_edge_list)):
        if fits(sheet):
            return name
    if not sheet.is_workbook and _ARROW_ON_A_LINE.search(head):
        return "dagitty"
    if tabular.is_matrix(sheet):
        return "matrix"
    if sheet.is_workbook or content.suffix in _SHEETS or sheet.is_even:
        return "data"
    raise InputError("cannot tell the format; name it with --format", line=1)


def read_document(content: Content, brief: Brief) -> tuple[Document, str]:
    sheet = Sheet(content)
    name = brief.format or detect(sheet)
    if name == "data":
        from agents.data.reading import read_data

        return read_data(sheet, brief), name
    content.limit = MOST_BYTES
    content.check_size(len(content.data) if sheet.is_workbook else len(content.text))
    if name == "statements":
        return tabular.read_statement_table(sheet, brief.alpha), name
    if name in ("edges", "matrix"):
        return (tabular.read_edge_list if name == "edges" else tabular.read_matrix)(sheet), name
    return _TEXT_READERS[name](content.text), name
