"""`agenda`: what a consensus meeting has to talk about, in the order that matters."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from agents.results import Record, Result, Writer, csv_text, text_writer
from agents.sources.stored import FORMAT
from agents.text import printable
from cis.dag import Edge
from cis.errors import InputError
from cis.explain.adjustment import Adjustment, find_adjustment
from cis.explain.disputes import Item, Topic, list_items
from cis.sources import Drawing
from cis.work import Watch
from coordinator.options import ResolveOptions
from coordinator.reports.text import warning_lines
from coordinator.steps.answering import find_answer
from coordinator.steps.gathering import Gathering, Sources, gather

_HEADINGS = {
    Topic.AGREED: "The agreed core",
    Topic.DIRECTION: "Opposed directions",
    Topic.DIRECTNESS: "Direct against indirect",
    Topic.LOOP: "Loops",
    Topic.PRESENCE: "A link against none",
    Topic.UNCHECKED: "Seen by one agent only",
}
_SIDES = "drew", "reversed", "indirect", "no_path"
_COLUMNS = "topic", "from", "to", "k", "n", *_SIDES, "loop", "changes_adjustment"


@dataclass(frozen=True)
class Agenda(Result):
    record: Record
    writers: ClassVar[Mapping[str, Writer]] = {
        **Result.writers,
        ".md": text_writer(str),
        ".csv": text_writer(lambda agenda: agenda.to_csv(), "utf-8-sig"),  # Excel needs the mark to read UTF-8
    }

    def to_dict(self) -> Record:
        return self.record

    def to_csv(self) -> str:
        rows = []
        for item in self.record["items"]:
            ends, sides = self._named([item["from"], item["to"]]), ["; ".join(item[side]) for side in _SIDES]
            changes = {True: "yes", False: "no", None: ""}[item["changes_adjustment"]]
            loop = " -> ".join(self._named(item["loop"]))
            cells = item["topic"], *ends, len(item["drew"]), item["saw"], *sides, loop, changes
            rows.append(dict(zip(_COLUMNS, cells, strict=True)))
        return csv_text(rows, _COLUMNS)

    def __str__(self) -> str:
        """Markdown."""
        lines = [
            "# Agenda",
            "",
            f"From the graphs of {_plain(', '.join(self.record['agents']))}.",
        ]
        lines += [f"\nNote: {_plain(line.strip())}." for line in warning_lines(self.record["warnings"])]
        for topic, heading in _HEADINGS.items():
            items = [item for item in self.record["items"] if item["topic"] == topic]
            lines += ["", f"## {heading} ({len(items)})", "", *(self._table(items) if items else ["None."])]
        if adjustment := self.record["adjustment"]:
            lines += [
                "",
                "## What to adjust for",
                "",
                *_table(["Graph", "Exposure", "Outcome", "Adjust for"], list(map(self._adjustment_row, adjustment))),
            ]
        return printable("\n".join(lines))

    def _named(self, variables: list[str]) -> list[str]:
        return [self.record["labels"].get(variable, variable) for variable in variables]

    def _table(self, items: list[Record]) -> list[str]:
        rows = [
            [
                " → ".join(self._named([item["from"], item["to"]])),
                f"{len(item['drew'])} of the {item['saw']} who saw both",
                *(", ".join(item[side]) for side in _SIDES),
                " → ".join(self._named(item["loop"])),
                "yes" if item["changes_adjustment"] else "",
            ]
            for item in items
        ]
        return _table(
            ["Arrow", "Support", "Drawn by", "Reversed", "Indirect", "No path", "Loop", "Changes the adjustment"], rows
        )

    def _adjustment_row(self, row: Record) -> list[str]:
        found = (
            f"none: {row['reason']}"
            if row["adjust_for"] is None
            else ", ".join(self._named(row["adjust_for"])) or "nothing"
        )
        return [
            row["agent"] or "the common network",
            *(", ".join(self._named(row[role])) for role in ("exposure", "outcome")),
            found,
        ]


def _plain(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", text)


def _table(header: list[str], rows: list[list[str]]) -> list[str]:
    """Empty columns are left out."""
    used = [column for column in range(len(header)) if any(row[column] for row in rows)]
    lines = ["| " + " | ".join(_plain(row[column]) for column in used) + " |" for row in (header, *rows)]
    return [lines[0], "|" + "---|" * len(used), *lines[1:]]


def agenda(sources: Sources, *, progress: Callable[[str], None] | None = None, **options: Any) -> Agenda:
    """The counts come from the drawn graphs alone. Only the common adjustment set needs the pool resolved."""
    chosen = ResolveOptions.read(options)
    with gather(sources, chosen, Watch(tell=progress)) as gathering:
        drawings = {s.agent: s.knowledge for s in gathering.sources if isinstance(s.knowledge, Drawing)}
        if not drawings:
            raise InputError("an agenda compares drawn graphs, and there are none among the sources")
        marked = {agent: drawing for agent, drawing in drawings.items() if drawing.exposures and drawing.outcomes}
        common = _common_drawing(gathering, drawings, chosen, Watch(chosen.time_limit, progress)) if marked else None
    adjustment = find_adjustment(common) if common else None

    items = [(item, _changes_adjustment(item, common, adjustment)) for item in list_items(drawings)]
    items.sort(
        key=lambda pair: (
            list(Topic).index(pair[0].topic),
            not pair[1],
            -pair[0].saw,
            -len(pair[0].drew),
            pair[0].arrow,
        )
    )
    return Agenda(
        {
            "format": FORMAT,
            "agents": list(drawings),
            "labels": gathering.naming.labels,
            "items": [_item(*pair) for pair in items],
            "adjustment": [_adjustment(*row) for row in ([(None, common), *marked.items()] if common else [])],
            "warnings": gathering.warnings,
        }
    )


def _common_drawing(
    gathering: Gathering, drawings: Mapping[str, Drawing], options: ResolveOptions, watch: Watch
) -> Drawing:
    """The resolved network, with the exposures and outcomes that the most agents marked."""
    account = find_answer(gathering, options, watch).account

    def commonest(marks: list[frozenset[str]]) -> frozenset[str]:
        counts = Counter(name for names in marks for name in names)
        return frozenset(name for name, count in counts.items() if count == max(counts.values()))

    return Drawing(
        dict.fromkeys(account.dag.variables),
        dict.fromkeys(account.dag.edges),
        {pair: None for drawing in drawings.values() for pair in drawing.confounded},
        account.pool.latent,
        commonest([drawing.exposures for drawing in drawings.values()]),
        commonest([drawing.outcomes for drawing in drawings.values()]),
    )


def _changes_adjustment(item: Item, common: Drawing | None, adjustment: Adjustment | None) -> bool | None:
    """Whether settling the pair any other way that someone proposed would change the common set."""
    if common is None or adjustment is None or item.topic in (Topic.AGREED, Topic.UNCHECKED):
        return None
    rest = [arrow for arrow in common.arrows if set(arrow) != set(item.arrow)]
    proposals: list[list[Edge]] = [
        [item.arrow],
        *[[item.arrow[::-1]]] * bool(item.reversed),
        *[[]] * bool(item.indirect or item.no_path or item.loop),
    ]
    variants = (replace(common, arrows=dict.fromkeys(rest + proposal)) for proposal in proposals)
    return any(variant.to_dag() and find_adjustment(variant) != adjustment for variant in variants)


def _item(item: Item, changes_adjustment: bool | None) -> Record:
    head = {"topic": item.topic.value, "from": item.arrow[0], "to": item.arrow[1], "saw": item.saw}
    return (
        head
        | {side: getattr(item, side) for side in _SIDES}
        | {"loop": list(item.loop), "changes_adjustment": changes_adjustment}
    )


def _adjustment(agent: str | None, drawing: Drawing) -> Record:
    variables, reason = find_adjustment(drawing)
    roles = {"exposure": sorted(drawing.exposures), "outcome": sorted(drawing.outcomes)}
    return {"agent": agent, **roles, "adjust_for": None if variables is None else list(variables), "reason": reason}
