"""A resolution as plain data: the JSON of format 1. It holds no timings, and nothing that depends on the runtime."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache

from agents.messages import Outlook
from agents.results import Record
from agents.sources.stored import FORMAT
from cis.bitsets import union
from cis.dag import Dag, Edge
from cis.explain.account import Account
from cis.explain.agreement import measure_agreement
from cis.explain.conflicts import Conflict, Standing
from cis.explain.fates import ArrowFate
from cis.explain.questions import best_questions
from cis.pool import World
from cis.prices import to_weight
from cis.search.verdicts import Citation, Claim, Kind
from cis.sources import Drawing, Knowledge, Measured
from cis.statements import arrow_text
from cis.work import Cut
from coordinator.reports.changes import compare
from coordinator.steps.gathering import Gathering

_MOST_UNSEEN_PAIRS = 20_000


def record(
    gathering: Gathering,
    account: Account,
    conflicts: Mapping[Claim, Conflict],
    trust: Mapping[str, float],
    outlooks: Mapping[str, Outlook],
    checked: int | None,
    cut: Cut | None,
    weighed: Mapping[Edge, Record],
) -> Record:
    solution, dag, theory = account.solution, account.dag, account.pool.theory
    unseen = account.unseen_pairs()
    rivals = [solution.best.to_dag(arrows) for _, arrows in solution.alternatives]
    return {
        "format": FORMAT,
        "status": account.status.value,
        "world": solution.world.value,
        "variables": list(dag.variables),
        "labels": gathering.naming.labels,
        "edges": [
            _edge(account, edge, rise, gathering, weighed.get(edge))
            for edge, rise in zip(dag.edges, account.rises(), strict=True)
        ],
        "confounded": _confounded(account),
        "roles": _roles(account),
        "cost": to_weight(solution.cost),
        "lower_bound": to_weight(solution.lower_bound),
        "optimal": solution.lower_bound >= solution.cost and not gathering.sites,  # learning has no proof
        "stopped": cut and cut.value,
        "charges": {"disputed_edges": to_weight(account.edge_charges), "own_habits": to_weight(account.habit_charges)},
        "cover": [statement.to_dict() for statement in theory.cover],
        "cover_undecided": theory.undecided,
        "hierarchy": theory.hierarchy.to_dict(),
        "perfect_map": theory.perfect_map.exists,
        "overruled": _overruled(account, conflicts),
        "arrows": list(map(_fate, account.ballots.fates())),
        "habit": account.pool_habit.value if account.habits else None,
        "excused": list(map(_citation, account.excused())),
        "agents": _agents(gathering, account, trust, outlooks),
        "never_seen_together": {
            "count": len(unseen),
            "pairs": [[dag.variables[x], dag.variables[y]] for x, y in unseen[:_MOST_UNSEEN_PAIRS].tolist()],
        },
        "alternatives": [
            _rival(dag, rival, cost) for rival, (cost, _) in zip(rivals, solution.alternatives, strict=True)
        ],
        "alternatives_proved": solution.are_next_best,
        "questions": [
            {"question": asked.text, "variables": list(asked.variables), "yes": asked.yes, "no": asked.no}
            for asked in best_questions([dag, *rivals])
        ],
        "warnings": gathering.warnings,
        "validation": {"oracle": None if checked is None else "pgmpy", "checked": checked or 0, "mismatches": 0},
    }


def _pairs(edges: Iterable[Edge]) -> list[list[str]]:
    return [list(edge) for edge in edges]


def _edge(account: Account, edge: Edge, rise: int | None, gathering: Gathering, data: Record | None) -> Record:
    support, against = (
        [agent for agent in side if agent in gathering.readings] for side in account.ballots.stances(edge)
    )
    if data:
        (support if data["nats"] > 0 else against).extend(data["sites"])
    return {
        "from": edge[0],
        "to": edge[1],
        "compelled": edge in account.dag.compelled,
        "support": sorted(support),
        "against": sorted(against),
        "drawn": account.ballots.is_drawn(edge),
        "required": edge in account.pool.constraints.required,
        "rise_without": None if rise is None else to_weight(rise),
        "data": data,
    }


def _confounded(account: Account) -> list[Record]:
    drawers = defaultdict(list)
    for view in account.pool.views:
        for pair in view.drawing.confounded:
            drawers[pair].append(view.source.agent)
    return [{"between": list(pair), "support": agents} for pair, agents in sorted(drawers.items())]


def _roles(account: Account) -> Record:
    drawings = [view.drawing for view in account.pool.views]
    return {
        "latent": sorted(account.pool.latent),
        "exposure": sorted({name for drawing in drawings for name in drawing.exposures}),
        "outcome": sorted({name for drawing in drawings for name in drawing.outcomes}),
    }


def _citation(citation: Citation) -> Record:
    return {
        "agent": citation.source.agent,
        "file": citation.source.file,
        "line": citation.line,
        "claim": citation.text,
        "kind": citation.kind.value,
        "weight": to_weight(citation.units),
    }


def _overruled(account: Account, conflicts: Mapping[Claim, Conflict]) -> list[Record]:
    verdicts, constraints = account.verdicts, account.pool.constraints
    cite = cache(verdicts.cite)
    records = []
    for claim, citation in account.citations.items():
        standing, members = conflicts[claim]
        rules = []
        if constraints.variables:
            named = set(account.pool.universe.named(union(map(verdicts.variables_of, [claim, *members]))))
            rules += [f"{arrow_text(edge)} is required" for edge in sorted(constraints.required) if named & set(edge)]
            rules += [
                f"{arrow_text(edge)} is forbidden" for edge in sorted(constraints.forbidden) if named >= set(edge)
            ]
            rules += ["the order of the tiers"] * (sum(bool(named & tier) for tier in constraints.tiers) > 1)
        records.append(
            _citation(citation)
            | {
                "unrepresented": _is_unrepresented(account, claim),
                "conflicts_with": [_citation(cite(member)) for member in members],
                "conflict": standing.value,
                "minimal": standing is Standing.MINIMAL,
                "constraints": rules,
            }
        )
    return records


def _is_unrepresented(account: Account, claim: Claim) -> bool:
    """Whether the claim lost only because no DAG can show it."""
    if claim.kind is Kind.UNLINKED:
        return account.pool.only_markov_networks and not account.verdicts.problem.votes.linked[claim.variables]
    return account.solution.world is World.CLOSED and claim.kind is Kind.INDEPENDENT


def _fate(fate: ArrowFate) -> Record:
    return {
        "from": fate.arrow[0],
        "to": fate.arrow[1],
        "fate": fate.fate.value,
        "drawn_by": fate.drawn_by,
        "reversed_by": fate.reversed_by,
        "left_out_by": fate.left_out_by,
        "path": list(fate.path),
        "path_by": fate.path_by,
    }


def _agents(
    gathering: Gathering, account: Account, trust: Mapping[str, float], outlooks: Mapping[str, Outlook]
) -> list[Record]:
    agreement = measure_agreement(account.verdicts, account.overruled)
    records = []
    for source in (source for source in account.pool.sources if source.agent in gathering.readings):
        agent, outlook = source.agent, outlooks[source.agent]
        habit = account.habits.get(agent)
        records.append(
            {
                "name": agent,
                "file": source.file,
                "format": gathering.readings[agent].format,
                "kind": _kind(source.knowledge),
                "variables": sorted(source.knowledge.variables),
                "weight": source.weight,
                "trust": trust[agent],
                "habit": habit and habit.value,
                "habit_inferred": habit is not None and source.habit is None,
                "agreement": round(agreement[agent], 4),
                "network": {"edges": _pairs(outlook.edges), "confounded": _pairs(outlook.confounded)},
                "differences": {
                    "added": _pairs(outlook.added),
                    "dropped": _pairs(outlook.dropped),
                    "reversed": _pairs(outlook.reversed),
                    "unmet": list(outlook.unmet),
                },
            }
        )
    return records


def _kind(knowledge: Knowledge) -> str:
    if isinstance(knowledge, Drawing):
        return knowledge.form.value
    return "data" if isinstance(knowledge, Measured) else "statements" if knowledge.variables else "constraints"


def _rival(best: Dag, rival: Dag, cost: int) -> Record:
    return {"cost": to_weight(cost), "edges": _pairs(rival.edges), **compare(best.edges, rival.edges)}
