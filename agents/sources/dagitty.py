"""Dagitty's graph text (Textor et al. 2016): `dag { A -> B -> {C D}  B <-> E  U [latent] }`."""

import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from agents.sources.text import QUOTED, check_name, clean, unquote
from cis.dag import Edge
from cis.errors import InputError
from cis.sources import Drawing, Line

MOST_ARROWS = 1_000_000
DEEPEST_GROUP = 50

HEADER = re.compile(
    rf"^(?![ \t]*(?:#|//))(?:[^\n{{}}]{{0,200}}?[(\"'])?[ \t]*"
    rf"(?:strict\s+)?(?:dag|pdag|mag|pag|digraph)\b\s*+(?:[\w.]+|{QUOTED})?\s*+\{{",
    re.IGNORECASE | re.MULTILINE,
)
_TOKEN = re.compile(
    rf"""(?P<skip>[^\S\n]+|[,;]|(?:\#|//).*) | (?P<newline>\n)
       | (?P<arrow><->|->|<-(?!@)|[→←↔]) | (?P<unsupported>@-[>@-]|<-@|--@|--+>?)
       | (?P<word>[\w.]+(?:-[\w.]+)*|-[\d.]+) | (?P<quoted>{QUOTED}) | (?P<mark>[{{}}\[\]=]) | (?P<other>.)""",
    re.VERBOSE,
)
_PLAIN_ARROW = re.compile(r'([^"“{}<>,;]+)->([^"“{}<>,;]+)')
_ROLES = {"latent": "latent", "unobserved": "latent", "exposure": "exposure", "source": "exposure"}
_ROLES |= {"outcome": "outcome", "target": "outcome", "l": "latent", "u": "latent", "e": "exposure", "o": "outcome"}


class _Token(NamedTuple):
    kind: str  # "name", "arrow", "end", or a mark itself
    text: str
    line: int


def read_dagitty(text: str, warnings: list[tuple[Line, str]]) -> Drawing:
    """Text around the graph, such as a title or the R call that holds it, is passed over unless it has arrows."""
    header = HEADER.search(text)
    start = header.end() if header else 0
    _refuse_arrows(text, 0, header.start() if header else 0)
    return _Parser(text, start, bool(header), warnings).parse()


def _refuse_arrows(text: str, start: int, end: int) -> None:
    for match in _TOKEN.finditer(text, start, end):
        if match[0] in ("->", "<->", "→"):
            raise InputError("an arrow lies outside the graph's braces", line=text.count("\n", 0, match.start()) + 1)


class _Parser:
    def __init__(self, text: str, start: int, is_braced: bool, warnings: list[tuple[Line, str]]) -> None:
        self._text, self._is_braced, self._warnings, self._offset = text, is_braced, warnings, start
        self._tokens = self._tokenise(start)
        self._next = next(self._tokens)
        self._variables: dict[str, Line] = {}
        self._declared: dict[str, int] = {}
        self._arrows: dict[Edge, Line] = {}
        self._confounded: dict[Edge, Line] = {}
        self._roles: dict[str, set[str]] = {role: set() for role in _ROLES.values()}
        self._run_ons: list[tuple[str, _Token]] = []
        self._drawn = 0

    def parse(self) -> Drawing:
        self._statements(0)
        if self._next.kind != ("}" if self._is_braced else "end"):
            raise self._unexpected("'}'" if self._next.kind == "end" else "a name")
        _refuse_arrows(self._text, self._offset, len(self._text))
        if not self._variables:
            raise InputError("the file is empty: its graph has no variables", line=self._next.line)
        linked = {name for pair in (*self._arrows, *self._confounded) for name in pair}
        for name, following in self._run_ons:
            if name not in linked and following.text in linked:
                hint = f'if "{name} {following.text}" is one name, put it in double quotes'
                self._warnings.append((following.line, f"{name!r} is read as a variable with no arrows; {hint}"))
        latent, exposures, outcomes = (frozenset(self._roles[role]) for role in ("latent", "exposure", "outcome"))
        return Drawing(self._variables, self._arrows, self._confounded, latent, exposures, outcomes)

    def _tokenise(self, start: int) -> Iterator[_Token]:
        line = self._text.count("\n", 0, start) + 1
        for match in _TOKEN.finditer(self._text, start):
            kind, text = match.lastgroup, match[0]
            self._offset = match.end()
            if kind == "newline":
                line += 1
            elif kind == "word" or kind == "quoted":
                yield _Token("name" if kind == "word" else kind, text, line)
            elif kind == "unsupported":
                raise InputError(f"the edge {text[:9]!r} is not supported: draw '->', '<-' or '<->'", line=line)
            elif kind == "other":
                cause = (
                    "a quote is not closed" if text in '"“' else f"unexpected {text!r}; put such names in double quotes"
                )
                raise InputError(cause, line=line)
            elif kind != "skip":
                yield _Token("arrow" if kind == "arrow" else text, text, line)
        yield _Token("end", "", line - self._text.endswith("\n"))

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
        while self._next.kind in ("name", "quoted", "{"):
            first = self._next
            left = self._operand(depth)
            mentioned += left
            if self._next.kind != "arrow":
                self._declare(first, left, depth)
                continue
            while self._next.kind == "arrow":
                arrow = self._take("arrow")
                right = self._operand(depth)
                self._draw(left, arrow, right)
                mentioned += (left := right)
            self._attributes()
        return list(dict.fromkeys(mentioned))

    def _operand(self, depth: int) -> list[str]:
        token = self._take("name", "quoted", "{")
        if token.kind == "{":
            if depth >= DEEPEST_GROUP:
                raise InputError(f"groups are nested deeper than the limit of {DEEPEST_GROUP}", line=token.line)
            group = self._statements(depth + 1)
            self._take("}", expected="'}'")
            return group
        if self._next.kind == "=":  # an option of the graph, such as its bounding box
            self._take("=")
            self._take("name", "quoted", expected="a value")
            return []
        if self._next.kind == "[" and token.text in ("graph", "node", "edge"):
            return []
        try:
            name = unquote(token.text) if token.kind == "quoted" else check_name(token.text)
        except InputError as error:
            raise error.at(line=token.line) from None
        self._variables.setdefault(name, token.line)
        return [name]

    def _declare(self, first: _Token, names: list[str], depth: int) -> None:
        if first.kind == self._next.kind == "name" and first.line == self._next.line and names and not depth:
            self._run_ons.append((names[0], self._next))
        for role in self._attributes():
            self._roles[role].update(names)
        for name in names if first.kind != "{" and not depth else ():
            if name in self._declared:
                cause = (
                    f"{name!r} is declared twice, on lines {self._declared[name]} and {first.line}; it is one variable"
                )
                self._warnings.append((first.line, cause))
            self._declared.setdefault(name, first.line)

    def _attributes(self) -> list[str]:
        """Read any attribute lists, and give the roles that they name."""
        roles = []
        while self._next.kind == "[":
            self._take("[")
            while self._next.kind != "]":
                key, value = self._take("name", "quoted", expected="an attribute or ']'").text, ""
                if self._next.kind == "=":
                    self._take("=")
                    value = self._take("name", "quoted", expected="a value").text
                if (role := _ROLES.get(key.strip('"').lower())) and value.strip('"').lower() not in ("0", "false"):
                    roles.append(role)
            self._take("]")
        return roles

    def _draw(self, left: list[str], arrow: _Token, right: list[str]) -> None:
        self._drawn += len(left) * len(right)
        if self._drawn > MOST_ARROWS:
            raise InputError(f"the graph has more than the limit of {MOST_ARROWS:,} arrows", line=arrow.line)
        if not left or not right:
            raise InputError(f"{arrow.text!r} needs a variable on each side", line=arrow.line)
        for a, b in product(left, right):
            if a == b:
                self._warnings.append((arrow.line, f"the arrow from {a!r} to itself is a loop, and is cut"))
            elif arrow.text in ("<->", "↔"):
                self._confounded.setdefault((min(a, b), max(a, b)), arrow.line)
            else:
                self._arrows.setdefault((a, b) if arrow.text in ("->", "→") else (b, a), arrow.line)


def parse_arrows(text: str) -> list[Edge]:
    """Arrows as an option gives them: `A -> B`, or any chains and groups. Two plain names may hold spaces."""
    text = clean(text)
    if plain := _PLAIN_ARROW.fullmatch(text):
        return [(check_name(plain[1].strip()), check_name(plain[2].strip()))]
    try:
        drawing = _Parser(text, 0, False, []).parse()
    except InputError as error:
        raise InputError(f"cannot read {text!r}: {error.cause}") from None
    if drawing.confounded or drawing.variables.keys() != {name for arrow in drawing.arrows for name in arrow}:
        raise InputError(f"expected arrows, like 'A -> B', but got {text!r}")
    return list(drawing.arrows)
