"""The UAI competitions' format. It has no names, so variables are var_0 and up, and states 0 and up."""

import re

from agents.sources.document import MOST_STATES, Document, NetworkBuilder
from cis.errors import InputError
from cis.sources import Form

HEADER = re.compile(r"^[ \t]*+(BAYES|MARKOV)\b(?=[ \t]*+(?:\d|#|$))", re.IGNORECASE | re.MULTILINE)


class _Words:
    def __init__(self, text: str, start: int) -> None:
        self._lines = enumerate(text[start:].split("\n"), text.count("\n", 0, start) + 1)
        self._ahead: list[str] = []  # last first
        self.line = 1

    def take(self, count: int) -> list[str]:
        """Fewer, if the file ends."""
        words: list[str] = []
        while len(words) < count:
            if self._ahead:
                words.append(self._ahead.pop())
            elif line := next(self._lines, None):
                self._ahead = line[1].partition("#")[0].split()[::-1]
                self.line = line[0] if self._ahead else self.line
            else:
                break
        return words

    def whole(self, what: str, least: int = 0, most: int = 10**9) -> int:
        (word,) = self.take(1) or [""]
        if not (word.isdecimal() and len(word) < 11 and least <= int(word) <= most):
            found = repr(word[:40]) if word else "the end of the file"
            raise InputError(f"expected {what}, from {least} to {most:,}, but found {found}", line=self.line)
        return int(word)


def read_uai(text: str) -> Document:
    if not (header := HEADER.search(text)):
        raise InputError("expected BAYES or MARKOV", line=1)
    words, network, is_markov = _Words(text, header.end()), NetworkBuilder(), header[1].upper() == "MARKOV"
    size = words.whole("the number of variables", 1, 5_000)
    for v in range(size):
        states = words.whole(f"the number of states of var_{v}", 1, MOST_STATES // 10)
        network.declare(f"var_{v}", list(map(str, range(states))), words.line)
    scopes = [
        [f"var_{words.whole('a variable', 0, size - 1)}" for _ in range(words.whole("the size of a scope", 1, size))]
        for _ in range(words.whole("the number of tables"))
    ]
    for scope in scopes:
        count, line = words.whole(f"the size of the table of {scope[-1]}"), words.line
        network.shape(scope, line)
        (network.weigh if is_markov else network.define)(scope, words.take(count), line)
    if extra := words.take(1):
        raise InputError(f"found {extra[0][:40]!r} after the last table", line=words.line)
    return network.finish(Form.MARKOV if is_markov else Form.BAYESIAN)
