"""What a worker process does. Jobs call the same coordinator as the command line, on texts and never on paths."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from agents.settings import suggestion
from agents.sources.content import Text
from agents.sources.origins import may_hold_data
from agents.venue import Venue
from cis.errors import InputError
from cis.work import Watch
from coordinator.jobs import deduction, querying
from coordinator.jobs.resolving import settle
from coordinator.options import PORTABLE_OPTIONS, ResolveOptions, ServeOptions
from coordinator.results.resolution import Resolution
from coordinator.service.workers import LIGHT_JOBS, Job
from coordinator.steps.answering import make_pool
from coordinator.steps.briefing import brief_agents, without_agents
from coordinator.steps.gathering import Gathering, gather, name_agents


def do(job: Job, limits: ServeOptions) -> bytes:
    if job.result is not None:
        return _from_result(job, Resolution(json.loads(job.result)))
    origins = name_agents([Text(name, content) for name, content in job.sources])
    options, watch = _options(job, list(origins), limits), Watch()
    for agent, brief in brief_agents(origins, options).items():
        if isinstance(text := origins[agent], Text) and may_hold_data(text, brief):
            raise InputError("a table of data is not uploaded; `accord submit` sends only its claims", text.name)
    if job.kind in LIGHT_JOBS and not origins:
        return b""
    if job.kind == "query" and (found := querying.ask_alone(origins, **job.details, options=options)):
        return found.to_json().encode()
    with gather(origins, options, watch) as gathering:
        _check_size(gathering, limits)
        match job.kind:
            case "read":
                return b""
            case "check":
                gathering.agree(options.tables)
                make_pool(gathering, options)
                return b""
            case "reduce":
                return deduction.reduce_pool(gathering, options, watch).to_json().encode()
            case "implies":
                return deduction.deduce(gathering, job.details["statement"], options, watch).to_json().encode()
            case "query":
                return querying.ask_all(gathering, **job.details, options=options, watch=watch).to_json().encode()
        return settle(gathering, options, watch).to_json().encode()


def _options(job: Job, agents: Sequence[str], limits: ServeOptions) -> ResolveOptions:
    given = {key.replace("-", "_"): value for key, value in job.options.items()}
    for key in sorted(given.keys() - PORTABLE_OPTIONS.keys()):
        raise InputError(f"there is no option {key[:60]!r}{suggestion(key[:60], PORTABLE_OPTIONS)}")
    options = ResolveOptions.read(given)
    if job.is_of_a_pool:
        options = without_agents(options, lambda agent: agent not in agents)
    venue = Venue() if job.kind in LIGHT_JOBS else Venue(limits.runtime, limits.ray_address, limits.deadline)
    most = limits.job_time / 2
    return replace(
        options, time_limit=most if options.time_limit is None else min(options.time_limit, most), **vars(venue)
    )


def _check_size(gathering: Gathering, limits: ServeOptions) -> None:
    if (count := len(set(gathering.naming.common.values()))) > limits.most_variables:
        raise InputError(f"there are {count:,} variables, and this service's limit is {limits.most_variables:,}")


def _from_result(job: Job, resolution: Resolution) -> bytes:
    if job.kind == "query":
        return resolution.query(**job.details).to_json().encode()
    if job.kind == "view":
        from coordinator.reports.page import view

        return view(resolution.to_dict()).encode()
    network = resolution.for_agent(job.details["agent"]) if job.details["agent"] else resolution
    if (suffix := f".{job.details['format']}") not in network.writers:
        raise InputError(f"the format must be one of {', '.join(each[1:] for each in network.writers)}")
    with tempfile.TemporaryDirectory() as folder:
        network.writers[suffix](network, path := Path(folder, f"network{suffix}"))
        return path.read_bytes()


def warm_up(limits: ServeOptions) -> None:
    """Import and compile what jobs need, so that none of that counts against their time."""
    square = "A _||_ C | B, D\nB _||_ D | A, C\n"
    for text, options in (
        (square, {}),
        (square + "not A _||_ C", {}),
        ("A -> B -> C -> A; C -> D", {"policy": "vote"}),
    ):
        do(Job("resolve", (("a.txt", text),), options), replace(limits, job_time=1e6, most_variables=4))
