"""A best-of-n vote among candidate networks. The coordinator pairs the voters, and sees only their beliefs."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from agents.messages import Runtime
from agents.results import Record, Result
from agents.rules import find_rule
from agents.sources.origins import read
from agents.sources.stored import FORMAT
from agents.voting.evidence import dag_of
from agents.voting.voter import HEATS, Consider, Turn
from cis.compiled import Floats
from cis.errors import InputError
from cis.work import Watch
from coordinator.options import VoteOptions
from coordinator.reports.text import sections
from coordinator.reports.votes import vote_lines
from coordinator.steps.gathering import Sources, convene, name_agents, name_voters

_LOOK_EVERY = 4  # steps
_TIED = 0.045  # of the resampled heats: a candidate that wins this many cannot be told from the winner
_SAME = 1e-12


class Vote(Result):
    """`winner` is None if the voters did not agree. `tied` are too close to it to tell apart."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self.winner: str | None = record["winner"]
        self.tied: list[str] = record["tied"]

    def to_dict(self) -> Record:
        return self._record

    def __str__(self) -> str:
        return sections(vote_lines(self._record))


def vote(sources: Sources, *, progress: Callable[[str], None] | None = None, **options: Any) -> Vote:
    """The sources are the candidates, and `voter` gives those who choose among them."""
    chosen, watch, candidates = VoteOptions.read(options), Watch(tell=progress), {}
    for name, origin in sorted(name_agents(sources).items()):
        candidates[name], _ = read(origin)
        try:
            dag_of(candidates[name])
        except InputError as error:
            raise error.at(getattr(origin, "name", name)) from None
    if len(candidates) < 2 or not (voters := name_voters(chosen)):
        raise InputError("a vote needs two or more candidates, and a --voter")
    with convene(voters, chosen, watch) as runtime:
        ballots = dict.fromkeys(voters, Consider(list(candidates.values())))
        return Vote({"format": FORMAT} | hold_vote(runtime, list(candidates), ballots, chosen, watch))


def hold_vote(
    runtime: Runtime, names: Sequence[str], ballots: Mapping[str, Consider], options: VoteOptions, watch: Watch
) -> Record:
    """`names` are the candidates'."""
    voters = sorted(name for name, ballot in ballots.items() if ballot.weight)
    if not voters:
        raise InputError("a vote needs an agent whose weight is not 0")

    def phase() -> list[tuple[int, Floats]]:
        watch.tell("Voting")
        runtime.ask({v: replace(ballots[v], rule=options.rule, seed=(options.seed, n)) for n, v in enumerate(voters)})
        chance, looks = random.Random(options.seed), list[tuple[int, Floats]]()
        for step in range(options.vote_steps + 1):
            order = chance.sample(voters, len(voters))
            partners = {name: order[at ^ 1] for at, name in enumerate(order) if at ^ 1 < len(order)}
            is_look = step % _LOOK_EVERY == 0 or step == options.vote_steps
            replies = runtime.ask({name: Turn(step, partners.get(name), is_look) for name in voters})
            if is_look:
                beliefs = np.array(list(replies.values()))
                looks.append((step, beliefs[:, 0].copy()))
                if _is_over(beliefs, step):
                    break
        return [*looks, (step, beliefs)]

    return _record(names, runtime.together(phase), options.rule, voters)


def _favourites(beliefs: Floats) -> Any:
    return beliefs >= beliefs.max(axis=-1, keepdims=True) * (1 - _SAME)


def _agreed(beliefs: Floats) -> Any:
    """[heat, candidate]: those that every voter favours, if all favour the same."""
    favourites = _favourites(beliefs)
    return favourites[0] & (favourites == favourites[0]).all(axis=(0, 2))[:, None]


def _is_over(beliefs: Floats, step: int) -> bool:
    """They go on for a while once they agree, so that their beliefs show how sure they are."""
    is_agreed = _agreed(beliefs).any(axis=1)
    is_sure = np.sort(beliefs[:, 0], axis=1)[:, -2].max() < 0.01 or _agreed(beliefs)[0].sum() > 1 or len(beliefs) == 1
    return bool(step and is_agreed[0] and is_sure and is_agreed.mean() > 1 - _TIED)


def _record(names: Sequence[str], looks: list[tuple[int, Floats]], rule: str, voters: list[str]) -> Record:
    """Each look has the voters' beliefs in heat 0; after them come their last beliefs in all the heats."""
    (_, first), (steps, last) = looks[0], looks.pop()
    agreed, figures, each = _agreed(last), find_rule(rule, 20.0).figures, np.eye(len(names), dtype=np.bool_)
    shares = (agreed[1:] / np.maximum(agreed[1:].sum(axis=1, keepdims=True), 1)).sum(axis=0) / (HEATS - 1)
    winner = int(agreed[0].argmax()) if agreed[0].any() else None
    close = [] if winner is None else np.flatnonzero(agreed[0] | (shares >= _TIED)).tolist()
    firsts = _favourites(first)
    choices = (firsts / firsts.sum(axis=1, keepdims=True)).sum(axis=0)
    return {
        "rule": rule,
        "voters": voters,
        "steps": steps,
        "winner": None if winner is None else names[winner],
        "tied": [names[place] for place in close if place != winner],
        "plurality": [names[place] for place in np.flatnonzero(_favourites(choices)).tolist()],
        "candidates": [
            {"name": name, "resamples_won": round(float(shares[at]), 4), "first_choices": round(float(choices[at]), 2)}
            | {key: round(float(figure(last[:, 0], each[at]).mean()), 4) for key, figure in figures.items()}
            for at, name in enumerate(names)
        ],
        "trace": [{"step": step, "beliefs": seen.mean(axis=0).round(4).tolist()} for step, seen in looks],
    }
