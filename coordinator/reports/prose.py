"""The parts of a resolution in words, for the terminal and the page alike."""

from collections import Counter, defaultdict
from itertools import pairwise

from agents.results import Record
from agents.text import table
from cis.statements import arrow_text, quoted
from coordinator.reports.text import amount, capped, counted, few, place


def verdict_lines(result: Record) -> list[str]:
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
    bound = (
        "" if result["data"] or not result["lower_bound"] else f"; no DAG costs under {amount(result['lower_bound'])}"
    )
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


def claim_text(cited: Record) -> str:
    aspect = {
        "linked": "the link ",
        "arrow": "the direction of ",
        "collider": "the collider ",
        "non-collider": "no collider in ",
    }
    return f"{aspect.get(cited['kind'], '')}{cited['claim']}"


def reason_lines(claim: Record) -> list[str]:
    reasons = [f"{claim_text(other)}  ({place(other)})" for other in claim["conflicts_with"]] + claim["constraints"]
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


def fate_text(arrow: Record, edges: set[tuple[str, str]]) -> str:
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


def table_lines(result: Record) -> list[str]:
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
    lines += capped([f"  No table for {quoted(each['variable'])}: {each['reason']}" for each in result["untabled"]], 8)
    lines += ["  Queries on the measured variables still work: the others are summed out."] * bool(
        result["measured_part"]
    )
    rows = []
    for found in result["disagreements"][:10]:
        given = ", ".join(f"{name}={state}" for name, state in found["given"].items())
        answers = ", ".join(f"{agent} {p:.3g}" for agent, p in found["probabilities"].items())
        rows.append(
            [f"{found['distance']:.3f}", f"P({found['variable']}={found['state']}{given and ' | ' + given}): {answers}"]
        )
    return lines + ["  The numbers differ most (total variation, and an example):", *table(rows, "    ")] * bool(rows)


def site_lines(result: Record) -> list[str]:
    rows, data = [], result["data"] or {"sites": [], "differs_by_site": []}
    for site in data["sites"]:
        told = site["disclosed"]
        tables = f"counts in multiples of {site['min_cell']}" if site["min_cell"] else "exact counts"
        sent = [f"a summary of {counted(told['column_summaries'], 'column')}", counted(told["scores"], "score")]
        sent += [f"{counted(told['tables'], 'table')} ({tables}, or means and covariances)"] * bool(told["tables"])
        rows.append([site["name"], "about " * bool(site["min_cell"]) + counted(site["rows"], "row"), ", ".join(sent)])
    claimants = (agent for agent in result["agents"] if agent["format"] == "data" and agent["kind"] != "data")
    rows += [[agent["name"], "", "its claims only"] for agent in claimants]
    lines = ["What each site disclosed:", *capped(table(rows), 40)]
    if differing := data["differs_by_site"]:
        lines.append(f"  These differ by site, even given their parents: {few(list(map(quoted, differing)), 30)}")
    return lines


def overruled_by_claim(result: Record) -> dict[str, list[Record]]:
    """Several agents may have made one claim."""
    alike = defaultdict(list)
    for claim in result["overruled"]:
        alike[claim_text(claim)].append(claim)
    return dict(sorted(alike.items(), key=lambda item: -sum(claim["weight"] for claim in item[1])))
