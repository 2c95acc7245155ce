"""Statement files (`.ci`): one statement a line, as people type it or as pgmpy and dagitty print it."""

import re
from collections.abc import Iterator

from agents.sources.text import QUOTED, check_name, parse_weight, unquote
from cis.errors import InputError
from cis.sources import Assertion, StatementList
from cis.statements import Statement

MOST_STATEMENTS = 500_000

_SYMBOL = re.compile(r"_\|\|_|_\|_|⊥⊥|[⊥⟂⫫]")
_QUOTE_OR_COMMENT = re.compile(rf"{QUOTED}|#.*")
_DECLARATION = re.compile(r"variables\s*:", re.IGNORECASE)
_DENIAL = re.compile(r"(?:not(?=[\s(])|¬)\s*+(?![,;|]|_\||[⊥⟂⫫])", re.IGNORECASE)
_WONG_LIN = re.compile(r"I\s*\((.*)\)", re.IGNORECASE)
_NEXT_IN_LIST = re.compile(r"(?<=\)),\s*(?=\()")
_OUTER_COMMA = re.compile(r"(\{[^{}]*\}|[^,;{}]*)\s*(?:[,;]\s*|$)")
_BARE = re.compile(r"[^\s\x00\"“”|@(){}\[\]⊥⟂⫫<>]+")
_STAND_IN = re.compile(r"\x00(\d+)")


def read_statements(text: str) -> StatementList:
    return _Reader().read(text)


def parse_statement(text: str, variables: tuple[str, ...] = ()) -> Statement:
    """One statement on its own. `variables` only help to read it: it may name others."""
    reader = _Reader(variables)
    found = list(reader.parse(reader.set_quotes_aside(text), None))
    if len(found) != 1 or not found[0].independent:
        raise InputError(f"expected one independence statement, like 'A _||_ B | C', but got {text!r}")
    return found[0].statement


def parse_names(text: str) -> list[str]:
    """Names with commas between them. They may hold spaces even without quotes."""
    reader = _Reader()
    return reader.names(reader.set_quotes_aside(text), spaces_allowed=True)


class _Reader:
    def __init__(self, declared: tuple[str, ...] = ()) -> None:
        self._declared = dict.fromkeys(declared)
        self._quoted: list[str] = []
        self._plain: dict[str, list[str]] = {}

    def read(self, text: str) -> StatementList:
        lines, assertions, number = [], list[Assertion](), 0
        try:
            for number, raw in enumerate(text.split("\n"), 1):
                line = self.set_quotes_aside(raw)
                if declaration := _DECLARATION.match(line):
                    self._declare(line[declaration.end() :])
                elif line:
                    lines.append((number, line))
                    if len(lines) > MOST_STATEMENTS:
                        raise InputError(f"the file has more than the limit of {MOST_STATEMENTS:,} statements")
            self._plain.clear()
            for number, line in lines:
                for assertion in self.parse(line, number):
                    self._check_declared(assertion.statement)
                    assertions.append(assertion)
        except InputError as error:
            raise error.at(line=number) from None
        variables = self._declared or dict.fromkeys(name for a in assertions for name in a.statement.variables)
        if not variables:
            raise InputError("the file is empty: it has no statements and no variables", line=1)
        return StatementList(tuple(variables), tuple(assertions))

    def set_quotes_aside(self, line: str) -> str:
        """The line without its comment, and with a numbered stand-in for each quoted name."""

        def stand_in(match: re.Match[str]) -> str:
            if match[0].startswith("#"):
                return ""
            self._quoted.append(unquote(match[0]))
            return f"\x00{len(self._quoted) - 1}"

        if "\x00" in line:
            raise InputError("a name holds a control character")
        return _QUOTE_OR_COMMENT.sub(stand_in, line).strip().rstrip(",; \t")

    def parse(self, line: str, number: int | None) -> Iterator[Assertion]:
        if line.startswith("[") and line.endswith("]"):  # a list, as pgmpy prints it
            for item in filter(None, _NEXT_IN_LIST.split(line[1:-1].strip())):
                yield Assertion(self._statement(item), line=number)
            return
        line, has_weight, weight = line.partition("@")
        denial = _DENIAL.match(line)
        statement = self._statement(line[denial.end() if denial else 0 :].strip())
        yield Assertion(statement, not denial, parse_weight(self._shown(weight)) if has_weight else 1.0, number)

    def _statement(self, text: str) -> Statement:
        symbol = _SYMBOL.search(text)
        if symbol is None:
            if wong_lin := _WONG_LIN.fullmatch(text):
                return self._wong_lin(wong_lin[1])
            shown = self._shown(text)[:60]
            raise InputError(f"expected a statement like 'A _||_ B | C', but got {shown!r}; a comment starts with #")
        x, rest = text[: symbol.start()], text[symbol.end() :]
        is_printed = x.startswith("(") and rest.endswith(")")  # by pgmpy, which never quotes a name
        y, _, given = (rest[:-1] if is_printed else rest).partition("|")
        return Statement(
            self.names(x[is_printed:], is_printed), self.names(y, is_printed), self.names(given, is_printed)
        )

    def _wong_lin(self, inside: str) -> Statement:
        parts, at = list[str](), 0
        while len(parts) < 4 and at < len(inside) and (part := _OUTER_COMMA.match(inside, at)):
            parts.append(part[1])
            at = part.end()
        if len(parts) != 3 or at < len(inside):
            raise InputError("I(...) takes three sets with the given one in the middle, like I({B, C}, A, D)")
        x, given, y = ([name for word in self._words(part) for name in self._letters(word)] for part in parts)
        return Statement(x, y, given)

    def _letters(self, word: str) -> list[str]:
        """Inside I(...), BC is B and C when both are declared and BC is not."""
        if word in self._declared or not word.isalpha() or len(word) == 1:
            return self.names(word)
        if all(letter in self._declared for letter in word):
            return list(word)
        if word.isupper():
            raise InputError(
                f"{word!r} is undeclared, so inside I(...) it could be one variable or {len(word)}: "
                f"declare it, or each of its letters, on a 'variables:' line"
            )
        return self.names(word)

    def names(self, text: str, spaces_allowed: bool = False) -> list[str]:
        if spaces_allowed or text not in self._plain:
            found = [name for word in self._words(text) for name in self._name(word, spaces_allowed)]
            if spaces_allowed:
                return found
            self._plain[text] = found
        return self._plain[text]

    def _words(self, text: str) -> list[str]:
        text = text.strip()
        if text[:1] + text[-1:] in ("{}", "()", "[]"):
            text = text[1:-1].strip()
        return [] if text in ("", "∅") else [word.strip() for word in text.replace(";", ",").split(",")]

    def _name(self, word: str, spaces_allowed: bool) -> list[str]:
        if _BARE.fullmatch(word):
            return [check_name(word)]
        if stand_in := _STAND_IN.fullmatch(word):
            return [self._quoted[int(stand_in[1])]]
        if not word:
            raise InputError("a name is missing beside a comma")
        shown, pieces = self._shown(word)[:60], word.split()
        if not all(map(_BARE.fullmatch, pieces)):
            raise InputError(f"cannot read {shown!r} as a name; put names with unusual characters in double quotes")
        if spaces_allowed or word in self._declared:
            return [check_name(word)]
        if all(piece in self._declared for piece in pieces):
            return pieces
        raise InputError(f"{shown!r} could be one name or several: put it in double quotes, or put commas in it")

    def _declare(self, text: str) -> None:
        # A list with no commas is a list of words.
        text = text if "," in text or ";" in text else ",".join(text.split())
        self._declared.update(dict.fromkeys(self.names(text, spaces_allowed=True)))

    def _check_declared(self, statement: Statement) -> None:
        for name in statement.variables if self._declared else ():
            if name not in self._declared:
                raise InputError(f"the variable {name!r} is undeclared: it is not on the 'variables:' line")

    def _shown(self, text: str) -> str:
        return _STAND_IN.sub(lambda match: f'"{self._quoted[int(match[1])]}"', text)
