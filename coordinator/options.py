"""The options of `resolve`, and of the commands that share its first steps."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

from agents.brief import ALPHA, FORMATS, MIN_CELL, SHARES
from agents.settings import assignments, number, one_of, read_settings, setting, several, switch, whole
from agents.venue import VENUE_SETTINGS, Venue
from cis import prices
from cis.errors import InputError

EVERY_AGENT = "*"


def _names(value: Any) -> tuple[str, ...]:
    from agents.sources.statement_text import parse_names

    return tuple(several(_name)(parse_names(value) if isinstance(value, str) else value))


def _name(value: Any) -> str:
    from agents.sources.text import check_name, clean

    if not isinstance(value, str):
        raise InputError(f"expected a name, but got {value!r}")
    return check_name(clean(value))


def _arrows(value: Any) -> tuple[tuple[str, str], ...]:
    from agents.sources.dagitty import parse_arrows

    def read(item: Any) -> list[tuple[str, str]]:
        if isinstance(item, list | tuple) and len(item) == 2:
            return [(_name(item[0]), _name(item[1]))]
        return parse_arrows(str(item))

    return tuple(arrow for arrows in several(read)(value) for arrow in arrows)


def _codes(value: Any) -> dict[str, str]:
    """A mapping, or OLD:NEW,OLD:NEW."""
    pairs = value.items() if isinstance(value, Mapping) else [part.split(":") for part in str(value).split(",")]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f"expected OLD:NEW,OLD:NEW, but got {value!r}")
    return {str(old).strip(): _name(str(new).strip()) for old, new in pairs}


def _listed(value: Any) -> tuple[str, ...]:
    return tuple(part.strip() for item in several(str)(value) for part in item.split(","))


def _cuts(value: Any) -> tuple[float, ...]:
    cuts = tuple(map(number(-1e150, 1e150), _listed(value)))
    if not 0 < len(cuts) < 100 or cuts != tuple(sorted(set(cuts))):
        raise InputError(f"expected up to 99 rising numbers, but got {value!r}")
    return cuts


def _sources(value: Any) -> tuple[Any, ...]:
    """Each is a source, or a pair of a name and a source."""
    if isinstance(value, Mapping):
        return tuple(value.items())
    return tuple(value) if isinstance(value, list | tuple) else (value,)


def _weight(value: Any) -> float:
    from agents.sources.text import parse_weight

    return parse_weight(value)


@dataclass(frozen=True)
class ReadOptions:
    format: tuple[tuple[str, str], ...] = setting(
        (), assignments(one_of(*FORMATS), EVERY_AGENT), f"read a file as {', '.join(FORMATS)}", "[AGENT=]FORMAT", True
    )
    alpha: float = setting(
        ALPHA, number(1e-300, 1), "in a table of tests, a p-value above this claims independence", "P"
    )
    recode: tuple[tuple[str, dict[str, str]], ...] = setting(
        (), assignments(_codes), "rename a variable's states", "[AGENT:]NAME=OLD:NEW,...", True
    )
    min_cell: int = setting(MIN_CELL, whole(2, 1_000_000), "the least count that leaves a site that shares scores", "N")
    type: tuple[tuple[str, str], ...] = setting(
        (),
        assignments(one_of("categorical", "continuous", "ignore")),
        "read a column as categorical or continuous, or ignore it",
        "[AGENT:]NAME=TYPE",
        True,
    )
    missing: tuple[tuple[str, tuple[str, ...]], ...] = setting(
        (),
        assignments(_listed, "*"),
        "codes that stand for a gap, in one column or all",
        "[[AGENT:]NAME=]CODE,...",
        True,
    )
    cuts: tuple[tuple[str, tuple[float, ...]], ...] = setting(
        (), assignments(_cuts), "cut a column of numbers into ranges", "[AGENT:]NAME=X,Y,...", True
    )


@dataclass(frozen=True)
class SourceOptions(ReadOptions, Venue):
    place: tuple[tuple[str, str], ...] = setting(
        (),
        assignments(str),
        "on Ray, the node that opens an agent's file: a name, address or resource",
        "AGENT=NODE",
        True,
    )
    effort: float = setting(1.0, number(0, 1e6), "how much work to do, as a multiple of the usual", "X")
    alias: tuple[tuple[str, str], ...] = setting(
        (), assignments(_name), "read one variable's name as another", "OLD=NEW", True
    )
    group: tuple[tuple[str, tuple[str, ...]], ...] = setting(
        (), assignments(_names), "fold variables into one; * and ? are wildcards", "NAME=A,B*", True
    )
    label: tuple[tuple[str, str], ...] = setting(
        (), assignments(_name), "a readable label for a variable", "NAME=TEXT", True
    )
    share: tuple[tuple[str, str], ...] = setting(
        (),
        assignments(one_of(*SHARES), EVERY_AGENT),
        "what may leave a site with data: claims, scores (the default) or counts",
        "[AGENT=]WHAT",
        True,
    )
    knowledge: str = setting(None, str, "a TOML file of these options, such as require, tier and group", "FILE")

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        """Repeatable options add to those of the knowledge file, and the others replace them."""
        options = read_settings(cls, given)
        if options.knowledge is None:
            return options
        stored, merged = _read_knowledge(options.knowledge), {}
        for declared in fields(cls):
            if declared.metadata["repeats"]:
                merged[declared.name] = getattr(stored, declared.name) + getattr(options, declared.name)
            elif given.get(declared.name) is None:
                merged[declared.name] = getattr(stored, declared.name)
        return replace(options, **merged)


@dataclass(frozen=True)
class VoteOptions(SourceOptions):
    voter: tuple[Any, ...] = setting((), _sources, "a source that only votes, and discloses only beliefs", "FILE", True)
    rule: str = setting(
        "tempered", one_of("tempered", "possibility"), "how voters fuse beliefs", "tempered|possibility"
    )
    vote_steps: int = setting(300, whole(1, 100_000), "how many meetings the voters may take to agree", "T")
    seed: int = setting(0, whole(0), "the seed of all randomness", "N")


@dataclass(frozen=True)
class ResolveOptions(VoteOptions):
    world: str = setting("auto", one_of("auto", "closed", "open"), "which DAGs compete", "auto|closed|open")
    weight: tuple[tuple[str, float], ...] = setting(
        (), assignments(_weight), "an agent's weight; 1 otherwise", "AGENT=W", True
    )
    trust: str = setting(
        "fixed", one_of("fixed", "learn"), "learn lowers the weight of agents that are mostly wrong", "fixed|learn"
    )
    habit: tuple[tuple[str, str], ...] = setting(
        (),
        assignments(one_of("causal", "statistical", "direct"), EVERY_AGENT),
        "causal, statistical or direct, for one graph or for all; inferred otherwise",
        "[AGENT=]HABIT",
        True,
    )
    silence: float = setting(
        prices.SILENCE, number(0, 1e3), "the weight of leaving a pair unlinked, against drawing it", "W"
    )
    require: tuple[tuple[str, str], ...] = setting((), _arrows, "an arrow that the result must have", "'A -> B'", True)
    forbid: tuple[tuple[str, str], ...] = setting(
        (), _arrows, "an arrow that the result must not have", "'A -> B'", True
    )
    tier: tuple[tuple[str, ...], ...] = setting(
        (), several(_names), "the variables of one time, earliest tier first", "A,B", True
    )
    min_support: int = setting(1, whole(1), "use only drawn arrows that this many agents drew", "K")
    min_share: float = setting(0.0, number(0, 1), "and that this share of those who saw both ends drew", "P")
    keep_absorbed: bool = setting(False, switch, "put back the arrows that a longer path absorbed")
    alternatives: int = setting(0, whole(0, 100), "list this many next-best DAGs, and the questions between them", "N")
    policy: str = setting(
        "cost", one_of("cost", "vote"), "vote lets the agents choose among the best DAGs", "cost|vote"
    )
    prove: bool = setting(False, switch, "search until the result is proved best")
    time_limit: float | None = setting(None, number(0), "cut the search short after this long", "SECONDS")
    tables: bool = setting(True, switch, "pool the agents' probability tables")
    validate: bool = setting(True, switch, "check the result with pgmpy")


@dataclass(frozen=True)
class ServeOptions(Venue):
    host: str = setting("127.0.0.1", str, "the address to listen on", "H")
    port: int = setting(8000, whole(0, 65_535), "the port; 0 takes any that is free", "P")
    data: str = setting("accord-data", str, "the folder that keeps the pools", "DIR")
    certificate: str | None = setting(None, str, "serve HTTPS with this PEM file, which holds the key too", "FILE")
    workers: int | None = setting(None, whole(1, 256), "processes that resolve; one a core otherwise", "N")
    queue: int = setting(64, whole(0), "jobs that may wait for them", "N")
    job_time: float = setting(
        60.0, number(0.1, 1e6), "a search is cut short at half of this, and a job ended at it", "SECONDS"
    )
    most_body: int = setting(8 << 20, whole(1, 64 << 20), "the largest request", "BYTES")
    most_variables: int = setting(1_500, whole(1), "the most variables in a job", "N")
    rate: float = setting(5_000.0, number(1), "requests a second for each token; a write counts as 10", "N")


# What a scenario or a request may set: nothing that names a file or a machine.
PORTABLE_OPTIONS = {
    each.name: each
    for each in fields(ResolveOptions)
    if each.name not in (*VENUE_SETTINGS, "knowledge", "place", "voter")
}


def _read_knowledge(file: str) -> ResolveOptions:
    from agents.sources.content import read_toml

    try:
        if "knowledge" in (table := read_toml(Path(file))):
            raise InputError("a knowledge file cannot name another")
        return read_settings(ResolveOptions, table)
    except InputError as error:
        raise error.at(file) from None
