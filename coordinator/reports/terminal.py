"""A resolution as a person reads it: the verdict first, then the graph, then the reasons."""

from collections import Counter
from collections.abc import Iterable

from agents.results import Record
from agents.text import table
from cis.statements import arrow_text, quoted
from coordinator.reports.changes import in_words
from coordinator.reports.prose import (
    claim_text,
    fate_text,
    hierarchy_lines,
    overruled_by_claim,
    reason_lines,
    site_lines,
    table_lines,
    verdict_lines,
)
from coordinator.reports.text import amount, capped, counted, few, place, sections, warning_lines
from coordinator.reports.votes import vote_lines

_MOST_EXPLAINED = 25


def render(result: Record) -> str:
    return sections(
        verdict_lines(result),
        ["Warnings:", *capped(warning_lines(result["warnings"]))],
        _graph(result),
        hierarchy_lines(result),
        _overruled(result),
        _fates(result),
        _excused(result),
        table_lines(result),
        site_lines(result),
        vote_lines(result["vote"]),
        _alternatives(result),
        ["Questions that would settle most:", *(f"  {asked['question']}" for asked in result["questions"])],
        _agents(result),
    )


def _graph(result: Record) -> list[str]:
    def name(variable: str) -> str:
        return str(result["labels"].get(variable, quoted(variable)))

    rows = []
    for edge in result["edges"]:
        notes = [f"{side}: {few(edge[key])}" for side, key in (("for", "support"), ("against", "against")) if edge[key]]
        notes += ["required"] * edge["required"] + ["nobody drew it"] * (bool(result["arrows"]) and not edge["drawn"])
        if data := edge["data"]:
            notes.append(f"confidence {data['confidence']:.2f} ({data['nats']:+,.0f} nats on {data['rows']:,} rows)")
        elif edge["rise_without"]:
            notes.append(f"cost {edge['rise_without']:+,.6g} without it")
        rows.append(
            [f"{name(edge['from'])} {'=>' if edge['compelled'] else '->'} {name(edge['to'])}", "; ".join(notes)]
        )
    rows += [
        [" <-> ".join(map(name, pair["between"])), f"a hidden common parent, says {few(pair['support'])}"]
        for pair in result["confounded"]
    ]
    lines = ["The network (=> is compelled: every equivalent DAG has it; -> could be turned):", *capped(table(rows))]

    linked = {edge[end] for edge in result["edges"] for end in ("from", "to")}
    groups = {"No edges": [v for v in result["variables"] if v not in linked]} | {
        k.title(): v for k, v in result["roles"].items()
    }
    lines += [f"  {title}: {few(list(map(name, names)), 20)}" for title, names in groups.items() if names]
    if (unseen := result["never_seen_together"])["count"]:
        examples = "; ".join(" and ".join(map(name, pair)) for pair in unseen["pairs"][:3]) + "; ..." * (
            unseen["count"] > 3
        )
        lines.append(
            f"  Never seen together, so not known to be unlinked: {counted(unseen['count'], 'pair')} ({examples})"
        )
    return lines


def _overruled(result: Record) -> list[str]:
    alike, entries = overruled_by_claim(result), []
    for number, (said, claims) in enumerate(alike.items()):
        weight = amount(sum(claim["weight"] for claim in claims))
        lines = [f"  {said}  ({few(list(map(place, claims)), 6, '; ')}; weight {weight})"]
        entries.append("\n".join(lines + (reason_lines(claims[0]) if number < _MOST_EXPLAINED else [])))
    if result["world"] == "closed" and any(claim["unrepresented"] for claim in result["overruled"]):
        note = (
            "  These are not found false: a DAG that showed them would also imply what nobody stated.\n"
            "  --world open allows that, and would keep them."
        )
        return ["Unrepresented:", *capped(entries), note]
    if entries and all(claim["unrepresented"] for claim in result["overruled"]):
        chords = [f"  {said}" for said in alike]
        return ["Unrepresented, because a DAG needs chords to stand for a Markov network:", *capped(chords, 40)]
    return ["Overruled:", *capped(entries)]


def _fates(result: Record) -> list[str]:
    arrows = result["arrows"]
    if not arrows:
        return []
    edges = {(edge["from"], edge["to"]) for edge in result["edges"]}

    def rows(chosen: Iterable[Record]) -> list[str]:
        shown = ([arrow_text([a["from"], a["to"]]), few(a["drawn_by"], 4), fate_text(a, edges)] for a in chosen)
        return capped(table(shown, "    "))

    counts = Counter(arrow["fate"] for arrow in arrows)
    summary = ", ".join(
        f"{count:,} {'cut from a loop' if fate == 'loop' else fate}" for fate, count in counts.most_common()
    )
    lines = [f"The {counted(len(arrows), 'drawn arrow')}: {summary}."]
    both_ways = rows(arrow for arrow in arrows if arrow["reversed_by"])
    lines += ["  Drawn both ways:", *both_ways] if both_ways else []
    others = rows(sorted((a for a in arrows if not a["reversed_by"] and a["fate"] != "kept"), key=lambda a: a["fate"]))
    lines += ["  Not kept:", *others] if others else []
    return lines + ["  The rest are kept, and stand in the network above."] * ("kept" in counts)


def _excused(result: Record) -> list[str]:
    habits = {agent["name"]: agent["habit"] for agent in result["agents"]}
    lines = [f"  {claim_text(claim)}  ({place(claim)}; {habits[claim['agent']]})" for claim in result["excused"]]
    return ["Excused by their author's habit:", *capped(lines, 12)]


def _alternatives(result: Record) -> list[str]:
    rows = (
        [f"{rank}.", f"cost {amount(rival['cost'])}", in_words(rival)]
        for rank, rival in enumerate(result["alternatives"], 1)
    )
    return [
        f"Alternatives ({'proved next best' if result['alternatives_proved'] else 'the best found'}):",
        *table(rows),
    ]


def _agents(result: Record) -> list[str]:
    rows = [["agent", "read as", "source", "weight", "agreement", "the common network, beside its own"]]
    for agent in sorted(result["agents"], key=lambda agent: -agent["agreement"]):
        changes = [f"{len(found):,} {kind}" for kind, found in agent["differences"].items() if found]
        habit = f", {agent['habit']} habit{' (inferred)' if agent['habit_inferred'] else ''}" if agent["habit"] else ""
        weight = amount(agent["weight"]) + (f" (trust {agent['trust']:.0%})" if agent["trust"] < 1 else "")
        rows.append(
            [
                agent["name"],
                agent["format"],
                agent["kind"] + habit,
                weight,
                f"{agent['agreement']:.0%}",
                ", ".join(changes) or "no change" * (agent["kind"] != "data"),
            ]
        )
    return ["Agents:", *capped(table(rows), 40)]
