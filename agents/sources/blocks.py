"""Files that are a series of blocks, `heading { body }`, as BIF and Hugin's NET are."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cis.errors import InputError

_BRACE = re.compile("[{}]")
_DEEPEST = 50


class Block(NamedTuple):
    keyword: str
    heading: str
    body: str
    line: int


class BlockText:
    """The text without its comments, and with a numbered stand-in for each string, so that marks mean what they say."""

    def __init__(self, text: str, comment: str) -> None:
        self._strings: list[str] = []
        self.text = re.sub(rf'"(?:[^"\\]|\\.)*+"?|{comment}', self._set_aside, text, flags=re.DOTALL)

    def name(self, word: str) -> str:
        return self._strings[int(word[1:])] if word[0] == "\0" else word

    def names(self, text: str) -> list[str]:
        words = text.replace(",", " ").split()
        return list(map(self.name, words)) if "\0" in text else words

    def blocks(self, keywords: str, text: str | None = None, line: int = 1) -> Iterator[Block]:
        """A title above the first block is passed over."""
        text = self.text if text is None else text
        heading = re.compile(rf"(?:^|(?<=\}}))[ \t;]*+({keywords})\b", re.IGNORECASE | re.MULTILINE)
        depth = start = counted = opened = 0
        for brace in _BRACE.finditer(text):
            depth += 1 if brace[0] == "{" else -1
            if not 0 <= depth <= _DEEPEST:
                cause = "a '}' closes nothing" if depth < 0 else f"braces nest deeper than the limit of {_DEEPEST}"
                raise InputError(cause, line=line + text.count("\n", counted, brace.start()))
            if depth == 1 and brace[0] == "{":
                opened = brace.start()
            elif depth == 0:
                found = heading.search(text, start, opened)
                at = found.start(1) if found else opened
                line, counted = line + text.count("\n", counted, at), at
                if not found or (start and text[start:at].strip("; \t\n")):
                    raise InputError(f"expected a block that begins with {keywords.replace('|', ', ')}", line=line)
                yield Block(found[1].lower(), text[found.end() : opened], text[opened + 1 : brace.start()], line)
                start = brace.end()
        if rest := text[start:].lstrip("; \t\n"):
            cause = "a '{' is not closed" if depth else "expected a block in braces, but the file ends"
            raise InputError(cause, line=line + text.count("\n", counted, len(text) - len(rest)))

    def _set_aside(self, match: re.Match[str]) -> str:
        lines = "\n" * match[0].count("\n")
        if match[0][0] != '"':
            return " " + lines
        if len(match[0]) < 2 or match[0][-1] != '"':
            raise InputError("a quote is not closed", line=match.string.count("\n", 0, match.start()) + 1)
        self._strings.append(re.sub(r'\\(["\\])', r"\1", match[0][1:-1]))
        return f" \0{len(self._strings) - 1} {lines}"
