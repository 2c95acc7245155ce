"""Deciding which names, across sources, mean one variable."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from agents.settings import suggestion
from agents.sources.text import folded
from cis.errors import InputError
from coordinator.options import SourceOptions

_SHORTEST_TYPO = 5  # characters


class Naming:
    """Spellings that differ only in case and spacing are one, unless a source has both. Aliases and groups follow."""

    def __init__(self, scopes: Mapping[str, Iterable[str]], options: SourceOptions) -> None:
        self.notes: list[str] = []
        self._scopes = {agent: set(scope) for agent, scope in scopes.items()}
        self.common = self._match_spellings()
        for old, new in options.alias:
            self._send(self.find(old, "--alias"), self._spelt(new))
        grouped: dict[str, str] = {}
        ungrouped = sorted(set(self.common.values()))
        for group, patterns in options.group:
            for name in (name for pattern in patterns for name in self._matching(pattern, ungrouped, "--group")):
                if grouped.setdefault(name, group) != group:
                    raise InputError(f"--group: {name!r} is in both {grouped[name]!r} and {group!r}")
        self.common = {name: grouped.get(common, common) for name, common in self.common.items()}
        self.labels = dict(sorted((self.find(name, "--label"), label) for name, label in options.label))
        self.notes += self._find_typos()

    def find(self, name: str, option: str) -> str:
        """The common name of a variable that an option names."""
        found = self._spelt(name)
        if found not in self.common.values():
            raise InputError(f"{option}: unknown variable {name!r}{suggestion(name, set(self.common.values()))}")
        return found

    def find_all(self, patterns: Iterable[str], option: str) -> frozenset[str]:
        names = sorted(set(self.common.values()))
        return frozenset(name for pattern in patterns for name in self._matching(pattern, names, option))

    def _spelt(self, name: str) -> str:
        if name in self.common.values():
            return name
        if name in self.common:
            return self.common[name]
        close = {common for own, common in self.common.items() if folded(name) in (folded(own), folded(common))}
        return close.pop() if len(close) == 1 else name

    def _matching(self, pattern: str, names: list[str], option: str) -> list[str]:
        is_wild = pattern not in names and any(mark in pattern for mark in "*?")
        found = [name for name in names if fnmatchcase(name, pattern.replace("[", "[[]"))] if is_wild else []
        return found or [self.find(pattern, option)]

    def _send(self, old: str, new: str) -> None:
        self.common = {name: new if common == old else common for name, common in self.common.items()}

    def _match_spellings(self) -> dict[str, str]:
        uses = Counter(name for scope in self._scopes.values() for name in scope)
        spellings = defaultdict(list)
        for name in sorted(uses, key=lambda name: (name != name.strip(), -uses[name], name)):
            spellings[folded(name)].append(name)
        common = {name: name for name in uses}
        for alike in sorted(alike for alike in spellings.values() if len(alike) > 1):
            shown = " and ".join(map(repr, alike))
            if both := [agent for agent, scope in self._scopes.items() if len(scope.intersection(alike)) > 1]:
                self.notes.append(f"{shown} stay apart, because {min(both)} uses more than one of them")
            else:
                common |= dict.fromkeys(alike, alike[0])
                self.notes.append(f"{shown} are read as one variable, {alike[0]!r}")
        return common

    def _find_typos(self) -> list[str]:
        """Names one slip apart that no source uses together. A differing digit is no slip."""
        users = defaultdict(set)
        for agent, scope in self._scopes.items():
            for name in scope:
                users[self.common[name]].add(agent)
        near = defaultdict(set)
        for name, agents in users.items():
            letters = re.sub(r"[\W_]", "", name.casefold())
            if len(letters) >= _SHORTEST_TYPO and len(agents) < len(self._scopes):
                for at in range(len(letters) + 1):
                    if not letters[at : at + 1].isdigit():
                        near[letters[:at] + letters[at + 1 :]].add(name)
        pairs = {(a, b) for names in near.values() if len(names) < 4 for a in names for b in names if a < b}
        likely = [(a, b) for a, b in sorted(pairs) if not users[a] & users[b] and folded(a) != folded(b)]
        return [f"{a!r} and {b!r} may be one variable; if so, add --alias '{b}={a}'" for a, b in likely]
