"""The few best DAGs of a problem, no two of them equivalent."""

from collections.abc import Callable

from cis.dag import Dag, Edge
from cis.search.candidate import Arrows, Candidate, marked_arrows
from cis.search.problem import Problem
from cis.search.proof import Proof
from cis.search.tally import NEVER, Score
from cis.work import Watch

_SLICE = 5_000_000  # steps between looks at the clock


class Ranking:
    """Only DAGs that pass `competes` are ranked."""

    def __init__(self, problem: Problem, places: int, competes: Callable[[Dag], bool] | None = None) -> None:
        self._candidate, self._places, self._competes = Candidate(problem), places, competes
        self._by_class: dict[frozenset[Edge], tuple[Score, Arrows]] = {}
        self.entries: list[tuple[Score, Arrows]] = []

    @property
    def ceiling(self) -> int:
        """The cost that a DAG must beat to matter."""
        return self.entries[-1][0][0] if len(self.entries) == self._places else NEVER

    def offer(self, arrows: Arrows, trusted: bool = False) -> None:
        score = self._candidate.score_with(arrows ^ self._candidate.arrows)
        if score[0] >= NEVER or (len(self.entries) == self._places and score >= self.entries[-1][0]):
            return
        dag = self._candidate.to_dag(arrows)
        rival = self._by_class.get(dag.equivalence_class)
        if (rival is None or score < rival[0]) and (trusted or self._competes is None or self._competes(dag)):
            self._by_class[dag.equivalence_class] = score, arrows
            ranked = sorted(self._by_class.items(), key=lambda item: item[1][0])[: self._places]
            self._by_class, self.entries = dict(ranked), [entry for _, entry in ranked]

    def look_around(self, most_changes: float, watch: Watch) -> None:
        """Offer the DAGs one change away from each ranked one, best first, until there are none new."""
        candidate, seen = self._candidate, set[Arrows]()
        allowed = sorted(marked_arrows(candidate.problem.allowed))
        while unseen := [arrows for _, arrows in self.entries if arrows not in seen]:
            if seen and (len(seen) * len(allowed) > most_changes or watch.must_stop()):
                return
            seen.add(unseen[0])
            candidate.move_to(unseen[0])
            changes = [toggles for arrow in allowed for toggles in candidate.changes_at(arrow)]
            for score, toggles in sorted(
                zip(map(candidate.score_with, changes), changes, strict=True), key=lambda c: c[0]
            ):
                if score[0] >= self.ceiling:
                    break
                self.offer(unseen[0] ^ toggles)

    def exhaust(self, proof: Proof, steps: float, floor: int, watch: Watch) -> int:
        """Offer what the proof finds. Returns a cost that no DAG outside the ranking is below."""
        leaves = 0
        while not proof.is_finished and self.ceiling > floor:
            left = steps - proof.steps - 5_000 * leaves
            if left <= 0 or watch.must_stop():
                return max(proof.lower_bound(self.ceiling), floor)
            if (found := proof.advance(self.ceiling, int(min(left, _SLICE)))) is None:
                watch.tell(f"Proving: {proof.steps // 1_000_000:,} million steps")
            else:
                leaves += 1
                self.offer(found)
        return self.ceiling
