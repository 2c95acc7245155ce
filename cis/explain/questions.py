"""The questions whose answers would best tell apart the answer and its alternatives."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from cis.dag import Dag, Edge
from cis.statements import arrow_text, listed, quoted


class Question(NamedTuple):
    """`yes` and `no` are ranks: 0 is the answer, and 1 its first alternative."""

    text: str
    variables: Edge
    yes: list[int]
    no: list[int]


def best_questions(dags: Sequence[Dag], most: int = 5) -> list[Question]:
    """Each next question is the one that most evenly splits the DAGs that the earlier ones leave together."""
    classes = [dag.equivalence_class for dag in dags]
    disputed = frozenset.union(*classes) - frozenset.intersection(*classes)
    questions = [q for pair in sorted({(min(edge), max(edge)) for edge in disputed}) for q in _about(pair, dags)]

    def doubt(groups: list[set[int]]) -> float:
        """The entropy that is left, with nearer ranks counting for more."""
        masses = [[1 / (1 + rank) for rank in sorted(group)] for group in groups]
        return round(sum(mass * math.log(sum(group) / mass) for group in masses for mass in group), 9)

    def split(groups: list[set[int]], question: Question) -> list[set[int]]:
        return [part for group in groups for part in (group & set(question.yes), group - set(question.yes)) if part]

    chosen: list[Question] = []
    groups = [set(range(len(dags)))]
    while questions and len(chosen) < most:
        best = min(questions, key=lambda question: doubt(split(groups, question)))
        if len(finer := split(groups, best)) == len(groups):
            break
        chosen.append(best)
        groups = finer
    return chosen


def _about(pair: Edge, dags: Sequence[Dag]) -> list[Question]:
    def ask(text: str, answers: list[bool]) -> Question:
        ranks = range(len(dags))
        return Question(
            text, pair, [rank for rank in ranks if answers[rank]], [rank for rank in ranks if not answers[rank]]
        )

    x, y = pair
    linked = [bool({pair, (y, x)} & dag.equivalence_class) for dag in dags]
    text = f"Are {quoted(x)} and {quoted(y)} directly linked?"
    if not all(linked):
        apart = dags[linked.index(False)]
        given = apart.parents(x if y in apart.ancestors(x) else y)
        if [not dag.separates(x, y, given) for dag in dags] == linked:
            text += f" That is, are they dependent{f' given {listed(given)}' if given else ''}?"
    directions = (ask(f"Is there an arrow {arrow_text(e)}?", [e in dag.edges for dag in dags]) for e in (pair, (y, x)))
    return [ask(text, linked), *directions]
