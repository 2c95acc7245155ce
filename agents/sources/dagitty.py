"""Dagitty's graph text (Textor et al. 2016), `dag { A -> {B C}  B <-> E  U [latent] }`, and DOT, which it extends."""

import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from agents.sources.document import Document, GraphBuilder
from agents.sources.text import QUOTED, check_name, clean, unquote
from cis.dag import Edge
from cis.errors import InputError
from cis.sources import Drawing, Form

DEEPEST_GROUP = 50

HEADER = re.compile(
    rf"^(?![ \t]*(?:#|//))(?:[^\n{{}}]{{0,200}}?[(\"'])?[ \t]*+"
    rf"(?:strict\s+)?(?P<kind>dag|pdag|mag|pag|digraph|graph)\b\s*+(?:[\w.]++|{QUOTED})?\s*+\{{",
    re.IGNORECASE | re.MULTILINE,
)
_TOKEN = re.compile(
    rf"""(?P<skip>[^\S\n]+|[,;]|(?:\#|//).*|/\*[\s\S]*?(?:\*/|\Z)|:(?:\w+|{QUOTED})) | (?P<newline>\n)
       | (?P<unsupported>@-[>@-]|<-@|--@|--+>|---) | (?P<arrow><->|->|<-|--|[→←↔])
       | (?P<word>[\w.]+(?:-[\w.]+)*|-[\d.]+) | (?P<mark>[{{}}\[\]=])
       | (?P<quoted>{QUOTED}) | (?P<other>.)""",
    re.VERBOSE,
)
_VALUE = re.compile(r'\s*+(?:"(?:[^"\\]|\\[\s\S])*+"|<(?:[^<>]|<[^<>]*+>)*+>)')  # DOT's may span lines, or be HTML
_PLAIN_ARROW = re.compile(r'([^"“{}<>,;]+)->([^"“{}<>,;]+)')
_ROLES = {"latent": "latent", "unobserved": "latent", "exposure": "exposure", "source": "exposure"}
_ROLES |= {"outcome": "outcome", "target": "outcome", "l": "latent", "u": "latent", "e": "exposure", "o": "outcome"}
_MARKS = {"→": "->", "←": "<-", "↔": "<->"}
_DIRECTIONS = {"forward": "->", "back": "<-", "both": "<->", "none": "--"}


class _Token(NamedTuple):
    kind: str  # "name", "quoted", "value", "arrow", "end", or a mark itself
    text: str
    line: int


def read_dagitty(text: str) -> Document:
    """Text around the graph, such as a title or the R call that holds it, is passed over unless it has arrows."""
    header = HEADER.search(text)
    _refuse_arrows(text, 0, header.start() if header else 0)
    return _Parser(text, header.end() if header else 0, header["kind"].lower() if header else "").parse()


def _refuse_arrows(text: str, start: int, end: int) -> None:
    for match in _TOKEN.finditer(text, start, end):
        if match[0] in ("->", "<->", "→"):
            raise InputError("an arrow lies outside the graph's braces", line=text.count("\n", 0, match.start()) + 1)


class _Parser:
    def __init__(self, text: str, start: int, kind: str) -> None:
        self._text, self._kind, self._offset = text, kind, start
        self._is_dot = kind in ("graph", "digraph")
        self._tokens = self._tokenise()
        self._next = next(self._tokens)
        self._graph = GraphBuilder()
        self._declared: dict[str, int] = {}
        self._labels: dict[str, str] = {}
        self._edge_defaults: dict[str, str] = {}
        self._run_ons: list[tuple[str, _Token]] = []

    def parse(self) -> Document:
        graph = self._graph
        self._statements(0)
        if self._next.kind != ("}" if self._kind else "end"):
            raise self._unexpected("'}'" if self._next.kind == "end" else "a name")
        _refuse_arrows(self._text, self._offset, len(self._text))
        if not graph.variables:
            raise InputError("the file is empty: its graph has no variables", line=self._next.line)
        linked = {name for links in graph.links.values() for pair in links for name in pair}
        for name, following in self._run_ons:
            if name not in linked and following.text in linked:
                hint = f'if "{name} {following.text}" is one name, put it in double quotes'
                graph.warnings.append((following.line, f"{name!r} is read as a variable with no arrows; {hint}"))
        is_partly_directed = self._kind == "pdag" or (graph.links["--"] and self._kind in ("dag", "digraph"))
        form = Form.MARKOV if self._kind == "graph" else Form.PARTLY_DIRECTED if is_partly_directed else None
        return self._labelled(graph.finish(form))

    def _labelled(self, document: Document) -> Document:
        """Tools that number their nodes put the names in the labels."""
        names, labels = self._graph.variables, self._labels
        if all(re.fullmatch(r"n?\d+", name) for name in names) and len(set(labels.values())) == len(names):
            renamed = {name: check_name(" ".join(label.replace("\\n", " ").split())) for name, label in labels.items()}
            return Document(document.knowledge.renamed(renamed.__getitem__), warnings=document.warnings)
        return document

    def _tokenise(self) -> Iterator[_Token]:
        source, line, is_value = self._text, self._text.count("\n", 0, self._offset) + 1, False
        while match := (is_value and _VALUE.match(source, self._offset)) or _TOKEN.match(source, self._offset):
            kind, text = match.lastgroup or "value", match[0]
            self._offset, is_value = match.end(), text == "="
            if kind == "unsupported":
                raise InputError(f"the edge {text[:9]!r} is not supported: draw '->', '<-', '<->' or '--'", line=line)
            if kind == "other":
                cause = f"unexpected {text!r}; put such names in double quotes"
                raise InputError("a quote is not closed" if text in '"“' else cause, line=line)
            if kind not in ("skip", "newline"):
                yield _Token({"word": "name", "mark": text}.get(kind, kind), text.strip(), line)
            line += text.count("\n")
        yield _Token("end", "", line - source.endswith("\n"))

    def _take(self, *kinds: str, expected: str = "a name") -> _Token:
        token = self._next
        if token.kind not in kinds:
            raise self._unexpected(expected)
        self._next = next(self._tokens)
        return token

    def _unexpected(self, expected: str) -> InputError:
        found = "the end of the file" if self._next.kind == "end" else repr(self._next.text[:40])
        return InputError(f"expected {expected}, but found {found}", line=self._next.line)

    def _statements(self, depth: int) -> list[str]:
        """Read up to a closing brace, and give every variable on the way."""
        mentioned: list[str] = []
        outer_defaults = self._edge_defaults
        while self._next.kind in ("name", "quoted", "{"):
            first, arrows, operands = self._next, [], [self._operand(depth)]
            while self._next.kind == "arrow":
                arrows.append(self._take("arrow"))
                operands.append(self._operand(depth))
            mentioned += (name for operand in operands for name in operand)
            if arrows:
                style = self._edge_defaults | self._attributes()
                for left, arrow, right in zip(operands, arrows, operands[1:], strict=False):
                    self._draw(left, arrow, right, style)
            else:
                self._declare(first, operands[0], depth)
        self._edge_defaults = outer_defaults
        return list(dict.fromkeys(mentioned))

    def _operand(self, depth: int) -> list[str]:
        token = self._take("name", "quoted", "{")
        if self._is_dot and token.text.lower() == "subgraph":
            if self._next.kind != "{":
                self._take("name", "quoted")
            token = self._take("{", expected="'{'")
        if token.kind == "{":
            if depth >= DEEPEST_GROUP:
                raise InputError(f"groups are nested deeper than the limit of {DEEPEST_GROUP}", line=token.line)
            group = self._statements(depth + 1)
            self._take("}", expected="'}'")
            return group
        if self._next.kind == "=":  # an option of the graph, such as its bounding box
            self._value()
            return []
        if self._next.kind == "[" and (token.text.lower() if self._is_dot else token.text) in ("graph", "node", "edge"):
            return []
        try:
            return [self._graph.add(unquote(token.text) if token.kind == "quoted" else token.text, token.line)]
        except InputError as error:
            raise error.at(line=token.line) from None

    def _declare(self, first: _Token, names: list[str], depth: int) -> None:
        is_lone = not depth and not self._is_dot and first.kind != "{"
        if is_lone and names and first.kind == self._next.kind == "name" and first.line == self._next.line:
            self._run_ons.append((names[0], self._next))
        attributes = self._attributes()
        if not names and first.text.lower() == "edge":
            self._edge_defaults = self._edge_defaults | attributes
        for key, value in attributes.items():
            if key in _ROLES and value.lower() not in ("0", "false") and (key == _ROLES[key] or not self._is_dot):
                self._graph.roles[_ROLES[key]].update(names)
        if attributes.get("label", "").strip() not in ("", "\\N"):
            self._labels |= dict.fromkeys(names, attributes["label"])
        for name in names if is_lone else ():
            if name in self._declared:
                cause = f"{name!r} is declared twice, on lines {self._declared[name]} and {first.line}"
                self._graph.warnings.append((first.line, cause + "; it is one variable"))
            self._declared.setdefault(name, first.line)

    def _attributes(self) -> dict[str, str]:
        attributes = {}
        while self._next.kind == "[":
            self._take("[")
            while self._next.kind != "]":
                key = self._take("name", "quoted", expected="an attribute or ']'").text.strip('"').lower()
                attributes[key] = self._value() if self._next.kind == "=" else ""
            self._take("]")
        return attributes

    def _value(self) -> str:
        self._take("=")
        text = self._take("name", "quoted", "value", expected="a value").text
        return re.sub(r'\\(["\\])', r"\1", text[1:-1]) if text[0] in '"“<' else text

    def _draw(self, left: list[str], arrow: _Token, right: list[str], style: dict[str, str]) -> None:
        self._graph.expect(len(left) * len(right), arrow.line)
        if not left or not right:
            raise InputError(f"{arrow.text!r} needs a variable on each side", line=arrow.line)
        mark = _DIRECTIONS.get(style.get("dir", "").lower(), _MARKS.get(arrow.text, arrow.text))
        if style.get("dir", "").lower() == "both":  # as causal-learn and Tetrad mark the ends of any edge
            heads = [style.get(end, "normal").lower() for end in ("arrowtail", "arrowhead")]
            if "odot" in heads:
                raise InputError("the circle marks of a PAG are not supported", line=arrow.line)
            mark = ("<" * (heads[0] != "none") + "-" + ">" * (heads[1] != "none")).ljust(2, "-")
        for a, b in product(left, right) if "invis" not in style.get("style", "") else ():
            self._graph.link(a, mark, b, arrow.line)


def parse_arrows(text: str) -> list[Edge]:
    """Arrows as an option gives them: `A -> B`, or any chains and groups. Two plain names may hold spaces."""
    text = clean(text)
    if plain := _PLAIN_ARROW.fullmatch(text):
        return [(check_name(plain[1].strip()), check_name(plain[2].strip()))]
    try:
        drawing = _Parser(text, 0, "").parse().knowledge
    except InputError as error:
        raise InputError(f"cannot read {text!r}: {error.cause}") from None
    assert isinstance(drawing, Drawing)
    if drawing.confounded or drawing.variables.keys() != {name for arrow in drawing.arrows for name in arrow}:
        raise InputError(f"expected arrows, like 'A -> B', but got {text!r}")
    return list(drawing.arrows)
