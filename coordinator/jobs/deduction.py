"""`reduce` and `implies`: questions about the pool's independence statements, with no search for a DAG."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from agents.results import Record, Result, Writer, text_writer
from agents.sources.statement_text import parse_statement
from agents.sources.stored import FORMAT
from cis.errors import InputError
from cis.pool import Pool
from cis.statements import Split, Statement, listed
from cis.work import Watch
from coordinator.options import SourceOptions
from coordinator.reports.prose import hierarchy_lines
from coordinator.reports.text import counted, few, place, sections, warning_lines
from coordinator.steps.gathering import Gathering, Sources, gather

_WORK = 30_000_000  # at the default effort


@dataclass(frozen=True)
class Reduction(Result):
    record: Record
    writers: ClassVar[Mapping[str, Writer]] = {**Result.writers, ".ci": text_writer(lambda result: result.to_ci())}

    def to_dict(self) -> Record:
        return self.record

    def to_ci(self) -> str:
        return "\n".join(
            [f"variables: {listed(self.record['variables'])}", *(str(Statement(**s)) for s in self.record["cover"])]
        )

    def __str__(self) -> str:
        record, number = self.record, {str(Statement(**s)): n for n, s in enumerate(self.record["cover"], 1)}
        removed = [
            f"  {s['claim']}  ({place(s)}) follows from {', '.join(str(number[text]) for text in s['follows_from'])}"
            for s in record["removed"]
        ]
        return sections(
            [f"From {counted(record['statements'], 'distinct statement')}, a cover of {len(number):,}."],
            ["Warnings:", *warning_lines(record["warnings"])],
            ["Cover:", *(f"  {n}. {text}" for text, n in number.items())],
            ["Removed, or extended:", *removed],
            hierarchy_lines(record),
        )


@dataclass(frozen=True)
class Deduction(Result):
    record: Record

    @property
    def answer(self) -> str:
        return str(self.record["answer"])

    def to_dict(self) -> Record:
        return self.record

    def __str__(self) -> str:
        record = self.record
        premises = [
            f"  {s['claim']}  ({few(list(map(place, s['stated_by'])), 4, '; ')})" for s in record["follows_from"]
        ]
        return sections(
            [f"{self.answer.upper()}: {record['statement']}", f"Reason: {record['reason']}."],
            ["It follows from:", *premises],
            ["Warnings:", *warning_lines(record["warnings"])],
        )


def reduce(sources: Sources, *, progress: Callable[[str], None] | None = None, **options: Any) -> Reduction:
    """The cover of the sources' independence statements, and what each one that is not in it follows from."""
    chosen, watch = SourceOptions.read(options), Watch(tell=progress)
    with gather(sources, chosen, watch) as gathering:
        return reduce_pool(gathering, chosen, watch)


def reduce_pool(gathering: Gathering, options: SourceOptions, watch: Watch) -> Reduction:
    pool = _pool(gathering, options)
    watch.tell("Reducing")
    theory, removed = pool.theory, []
    kept = {statement.to_split(pool.universe) for statement in theory.cover}
    for count, (split, sayings) in enumerate(_sayings(pool).items()):
        watch.tell(f"Tracing statement {count + 1:,} of {len(theory):,}")
        if split not in kept:
            reasons = list(map(str, theory.follows_from(Statement.from_split(split, pool.universe))))
            removed += [saying | {"follows_from": reasons} for saying in sayings]
    return Reduction(
        {
            "format": FORMAT,
            "variables": list(pool.universe.names),
            "statements": len(theory),
            "cover": [statement.to_dict() for statement in theory.cover],
            "cover_undecided": theory.undecided,
            "removed": removed,
            "hierarchy": theory.hierarchy.to_dict(),
            "perfect_map": theory.perfect_map.exists,
            "warnings": gathering.warnings,
        }
    )


def implies(
    sources: Sources, statement: str | Statement, *, progress: Callable[[str], None] | None = None, **options: Any
) -> Deduction:
    """Whether the sources' independence statements derive this one under the semigraphoid rules."""
    chosen, watch = SourceOptions.read(options), Watch(tell=progress)
    with gather(sources, chosen, watch) as gathering:
        return deduce(gathering, statement, chosen, watch)


def deduce(gathering: Gathering, statement: str | Statement, options: SourceOptions, watch: Watch) -> Deduction:
    pool = _pool(gathering, options)
    try:
        asked = parse_statement(statement, pool.universe.names) if isinstance(statement, str) else statement
    except InputError as error:
        raise InputError(f"--statement: {error}") from None
    goal = Statement(
        *([gathering.naming.find(name, "--statement") for name in side] for side in (asked.x, asked.y, asked.given))
    )
    watch.tell("Deducing")
    found, sayings = pool.theory.implies(goal), _sayings(pool)
    return Deduction(
        {
            "format": FORMAT,
            "statement": str(goal),
            "answer": found.answer.value,
            "reason": found.reason,
            "follows_from": [
                {"claim": str(s), "stated_by": sayings[s.to_split(pool.universe)]} for s in found.follows_from
            ],
            "warnings": gathering.warnings,
        }
    )


def _pool(gathering: Gathering, options: SourceOptions) -> Pool:
    if gathering.sites:
        cause = "a table of data states nothing until it is asked; add --share claims to have its site make claims"
        raise InputError(cause, gathering.readings[gathering.sites[0]].file or gathering.sites[0])
    return Pool(gathering.sources, logic_work=_WORK * options.effort)


def _sayings(pool: Pool) -> dict[Split, list[Record]]:
    """Who said each statement, and where."""
    found = defaultdict(list)
    for source, line, split in pool.independences:
        text = str(Statement.from_split(split, pool.universe))
        found[split].append({"agent": source.agent, "file": source.file, "line": line, "claim": text})
    return dict(sorted(found.items()))
