"""A resolution as a person reads it: the verdict first, then the graph, then the reasons."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise

from agents.results import Record
from agents.text import table
from cis.statements import arrow_text, quoted
from coordinator.reports.changes import in_words
from coordinator.reports.text import amount, counted, few, place, sections, warning_lines
from coordinator.reports.votes import vote_lines

_MOST_LINES = 250  # in one section
_MOST_EXPLAINED = 25


def render(result: Record) -> str:
    return sections(
        _verdict(result),
        ["Warnings:", *_capped(warning_lines(result["warnings"]))],
        _graph(result),
        hierarchy_lines(result),
        _overruled(result),
        _fates(result),
        _excused(result),
        _tables(result),
        _sites(result),
        vote_lines(result["vote"]),
        _alternatives(result),
        ["Questions that would settle most:", *(f"  {asked['question']}" for asked in result["questions"])],
        _agents(result),
    )


def _capped(lines: list[str], most: int = _MOST_LINES) -> list[str]:
    return lines if len(lines) <= most else [*lines[:most], f"  ... and {len(lines) - most:,} more, all in the JSON"]


def _verdict(result: Record) -> list[str]:
    lost = len(result["overruled"])
    if result["status"] == "perfect":
        finding = "nothing is overruled, and the network implies exactly what the agents' statements derive"
    elif result["status"] == "consistent" and result["data"]:
        finding = "the network is learned from the data, and nothing is overruled"
    elif result["status"] == "consistent":
        finding = "nothing is overruled; the network may imply more than the agents stated between them"
    elif all(claim["unrepresented"] for claim in result["overruled"]):
        finding = f"{counted(lost, 'statement is', 'statements are')} left unrepresented"
    else:
        finding = f"{counted(lost, 'claim is', 'claims are')} overruled"
    size = (
        counted(len(result["agents"]), "agent"),
        counted(len(result["variables"]), "variable"),
        counted(len(result["edges"]), "edge"),
    )
    lines = [f"{result['status'].upper()}: {finding}.", f"{', '.join(size)}; {result['world']} world."]

    charges = [f"{amount(cost)} for {what.replace('_', ' ')}" for what, cost in result["charges"].items() if cost]
    bound = "" if result["data"] else f"; no DAG costs under {amount(result['lower_bound'])}"
    proof = "proved least" if result["optimal"] else "chosen by vote" if result["vote"] else f"the least found{bound}"
    if result["cost"]:
        lines.append(f"Cost {amount(result['cost'])}{f' (with {few(charges)})' if charges else ''}: {proof}.")
    if result["vote"]:
        lines.append(f"This is candidate {result['vote']['chosen']} of the vote below.")
    if result["missing"]:
        lines.append(f"Missing, and so not heard: {few(result['missing'], 20)}.")
    if result["stopped"]:
        how = "was interrupted" if result["stopped"] == "interrupted" else "was cut short by the time limit"
        lines.append(f"The search {how}; this is the best DAG that it had found.")
    checked = result["validation"]
    return [
        *lines,
        f"Validated with pgmpy: {counted(checked['checked'], 'check')}, no mismatch."
        if checked["oracle"]
        else "Not validated.",
    ]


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
    lines = ["The network (=> is compelled: every equivalent DAG has it; -> could be turned):", *_capped(table(rows))]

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


def hierarchy_lines(result: Record) -> list[str]:
    def sets(groups: list[list[str]]) -> str:
        return few(["{" + few(list(map(quoted, group)), 6) + "}" for group in groups], 6, " ")

    found = result["hierarchy"]
    undecided = (
        f", {result['cover_undecided']:,} of them not checked for redundancy" if result["cover_undecided"] else ""
    )
    lines = ["Independence structure:", f"  The cover has {counted(len(result['cover']), 'statement')}{undecided}."]
    if not found["hierarchical"]:
        lines.append(f"  Not hierarchical: {found['reason']}. The opposing-triangle check does not apply.")
    elif found["opposing_triangle"]:
        lines.append(
            f"  Hierarchical, with an opposing triangle (OTP) between the split keys {sets(found['opposing_keys'])}."
        )
    else:
        built = "the construction succeeds" if found["constructed"] else "but no order of construction works"
        lines.append(f"  Hierarchical, with no opposing triangle (OTP); {built}.")
    exists = {
        True: "A perfect map of the independence statements exists.",
        False: "No DAG says exactly what the statements derive. That alone is no disagreement.",
        None: "Whether a perfect map exists could not be decided.",
    }
    return [*lines, "  " + exists[result["perfect_map"]]]


def _said(cited: Record) -> str:
    aspect = {
        "linked": "the link ",
        "arrow": "the direction of ",
        "collider": "the collider ",
        "non-collider": "no collider in ",
    }
    return f"{aspect.get(cited['kind'], '')}{cited['claim']}"


def _overruled(result: Record) -> list[str]:
    alike = defaultdict(list)
    for claim in result["overruled"]:
        alike[_said(claim)].append(claim)
    entries = []
    for number, (said, claims) in enumerate(alike.items()):
        weight = amount(sum(claim["weight"] for claim in claims))
        lines = [f"  {said}  ({few(list(map(place, claims)), 6, '; ')}; weight {weight})"]
        entries.append("\n".join(lines + (_why(claims[0]) if number < _MOST_EXPLAINED else [])))
    if result["world"] == "closed" and any(claim["unrepresented"] for claim in result["overruled"]):
        note = (
            "  These are not found false: a DAG that showed them would also imply what nobody stated.\n"
            "  --world open allows that, and would keep them."
        )
        return ["Unrepresented:", *_capped(entries), note]
    if entries and all(claim["unrepresented"] for claim in result["overruled"]):
        chords = [f"  {said}" for said in alike]
        return ["Unrepresented, because a DAG needs chords to stand for a Markov network:", *_capped(chords, 40)]
    return ["Overruled:", *_capped(entries)]


def _why(claim: Record) -> list[str]:
    reasons = [f"{_said(other)}  ({place(other)})" for other in claim["conflicts_with"]] + claim["constraints"]
    if claim["conflict"] == "none":
        return [
            "      no kept claim rules it out: keeping it would cost more in charges, or the search missed a better DAG"
        ]
    if not reasons:
        return [] if claim["conflict"] == "suspected" else ["      no competing DAG can keep it"]
    opening = {
        "minimal": "cannot hold together with",
        "proved": "cannot hold together with (perhaps not all are needed)",
        "suspected": "is opposed by (no proof of a conflict)",
    }[claim["conflict"]]
    return (
        [f"      {opening}: {reasons[0]}"]
        if len(reasons) == 1
        else [f"      {opening}:", *(f"        {r}" for r in reasons)]
    )


def _fates(result: Record) -> list[str]:
    arrows = result["arrows"]
    if not arrows:
        return []
    edges = {(edge["from"], edge["to"]) for edge in result["edges"]}

    def rows(chosen: Iterable[Record]) -> list[str]:
        shown = ([arrow_text([a["from"], a["to"]]), few(a["drawn_by"], 4), _fate(a, edges)] for a in chosen)
        return _capped(table(shown, "    "))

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


def _fate(arrow: Record, edges: set[tuple[str, str]]) -> str:
    path, whose = arrow["path"], f" ({few(arrow['path_by'], 4)})" if arrow["path_by"] else ""
    if arrow["fate"] == "absorbed":
        steps = "".join(f" {'->' if step in edges else '<-'} {quoted(step[1])}" for step in pairwise(path))
        return f"absorbed by {quoted(path[0])}{steps}{whose}"
    if arrow["fate"] == "loop":
        return f"cut from a loop with {arrow_text(path)}{whose}"
    if arrow["fate"] == "outvoted":
        sides = [
            f"{how} by {few(arrow[key], 4)}"
            for how, key in (("reversed", "reversed_by"), ("left out", "left_out_by"))
            if arrow[key]
        ]
        sides = sides or ["it would link pairs that others left unlinked"]
        return "outvoted: " + "; ".join(sides + [f"{arrow_text(path)} remains"] * bool(path))
    return "kept" if arrow["fate"] == "kept" else "excluded by a constraint or a filter"


def _excused(result: Record) -> list[str]:
    habits = {agent["name"]: agent["habit"] for agent in result["agents"]}
    lines = [f"  {_said(claim)}  ({place(claim)}; {habits[claim['agent']]})" for claim in result["excused"]]
    return ["Excused by their author's habit:", *_capped(lines, 12)]


def _tables(result: Record) -> list[str]:
    if not result["states"]:
        return [f"Linear Gaussian equations for {counted(len(result['equations']), 'variable')}."] * bool(
            result["equations"]
        )
    origins = Counter(each["origin"] for each in result["tables"])
    counts = [f"{count:,} {origin}" for origin, count in origins.most_common()]
    counts += [f"{len(result['untabled']):,} missing"] * bool(result["untabled"])
    lines = [f"Probability tables: {', '.join(counts)}."]
    if estimated := [quoted(each["variable"]) for each in result["tables"] if each["origin"] == "estimated"]:
        lines.append(f"  Estimated from parts, as nobody knows the whole family: {few(estimated, 20)}")
    if unseen := [quoted(each["variable"]) for each in result["tables"] if each["unseen_rows"]]:
        lines.append(f"  With rows that nobody has seen, which get the variable's marginal: {few(unseen, 20)}")
    lines += _capped([f"  No table for {quoted(each['variable'])}: {each['reason']}" for each in result["untabled"]], 8)
    rows = []
    for found in result["disagreements"][:10]:
        given = ", ".join(f"{name}={state}" for name, state in found["given"].items())
        answers = ", ".join(f"{agent} {p:.3g}" for agent, p in found["probabilities"].items())
        rows.append(
            [f"{found['distance']:.3f}", f"P({found['variable']}={found['state']}{given and ' | ' + given}): {answers}"]
        )
    return lines + ["  The numbers differ most (total variation, and an example):", *table(rows, "    ")] * bool(rows)


def _sites(result: Record) -> list[str]:
    rows, data = [], result["data"] or {"sites": [], "differs_by_site": []}
    for site in data["sites"]:
        told = site["disclosed"]
        tables = f"counts in multiples of {site['min_cell']}" if site["min_cell"] else "exact counts"
        sent = [f"a summary of {counted(told['column_summaries'], 'column')}", counted(told["scores"], "score")]
        sent += [f"{counted(told['tables'], 'table')} ({tables}, or means and covariances)"] * bool(told["tables"])
        rows.append([site["name"], "about " * bool(site["min_cell"]) + counted(site["rows"], "row"), ", ".join(sent)])
    claimants = (agent for agent in result["agents"] if agent["format"] == "data" and agent["kind"] != "data")
    rows += [[agent["name"], "", "its claims only"] for agent in claimants]
    lines = ["What each site disclosed:", *_capped(table(rows), 40)]
    if differing := data["differs_by_site"]:
        lines.append(f"  These differ by site, even given their parents: {few(list(map(quoted, differing)), 30)}")
    return lines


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
    return ["Agents:", *_capped(table(rows), 40)]
