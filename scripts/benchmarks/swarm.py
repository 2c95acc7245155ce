"""Best-of-n simulation, beside the same model in NumPy and in Mesa."""

import json
import warnings

import numpy as np
import swarm_mesa
import swarm_numpy
from measure import best_of, main, run_accord, timed

import agents
import coordinator
from agents.rules import NAMES

MILLION = {"agents": 1_000_000, "runs": 1, "pairs": 10_000, "noise": 0.3}


def paper(seed):
    """the paper's experiment, 100 runs at noise 0.3; Mesa makes 10 runs, and its time is scaled up"""
    warnings.simplefilter("ignore", FutureWarning)
    for rate in (0.05, 1):
        model = 100, 5, rate, 0.3, 20, 1500
        ours = best_of(lambda rate=rate: agents.simulate(evidence_rate=rate, noise=0.3, seed=seed).to_dict(), 9)
        numpy = best_of(lambda model=model: swarm_numpy.run(*model, 100, seed), 3)
        mesa = 10 * timed(lambda model=model: swarm_mesa.run(*model, 10, seed))[1]
        print(f"rate {rate}: Accord {ours * 1e3:.1f} ms; NumPy {numpy:.2f} s, {numpy / ours:.1f} times; ", end="")
        print(f"Mesa {mesa:.1f} s, {mesa / ours:.0f} times")


def variants(seed):
    """time against the possibility rule on the complete graph, with 1 pair a step and with 20"""
    topologies = "lattice", "ring", "random", "regular", "small-world", "scale-free", "geometric"
    cases = [{"rule": rule} for rule in NAMES[1:]] + [{"topology": topology} for topology in topologies]
    cases += [{"message_loss": 0.2, "zealots": 0.05, "babblers": 0.05}, {"theta": float("inf")}, {"theta": -50}]

    def seconds(case):
        return np.array([best_of(lambda p=p: agents.simulate(noise=0.3, pairs=p, seed=seed, **case)) for p in (1, 20)])

    usual = seconds({})
    for case in cases:
        print(f"{case}: " + "{:.2f} and {:.2f}".format(*seconds(case) / usual))


def options(seed):
    """nanoseconds for each event and option, at rate 0.5"""
    for count in (5, 25, 100, 400):
        seconds = best_of(lambda n=count: agents.simulate(options=n, evidence_rate=0.5, noise=0.3, seed=seed), 2)
        print(f"{count} options: {seconds / (100 * 1500 * 52 * count) * 1e9:.2f}")


def million(seed):
    """a million agents, 1,500 steps and 10,000 pairs a step"""
    output, seconds, memory = run_accord(
        "simulate", "--json", f"--seed={seed}", *(f"--{k}={v}" for k, v in MILLION.items())
    )
    print(f"the whole command: {seconds:.1f} s, {memory:.0f} MB")
    inline = timed(lambda: agents.simulate(seed=seed, **MILLION))[1]
    with coordinator.embedded_ray():
        result, on_ray = timed(lambda: agents.simulate(seed=seed, runtime="ray", **MILLION))
    assert result.digest == json.loads(output)["digest"]
    print(f"inline {inline:.1f} s; on a running Ray {on_ray:.1f} s")


def rules(seed):
    """error at noise 0.3, with its 95% interval, over 20,000 runs"""
    for rule in NAMES[:3]:
        for rate in (0.01, 0.05, 0.2, 0.5, 1):
            error = agents.simulate(rule=rule, evidence_rate=rate, noise=0.3, runs=20_000, seed=seed).to_dict()[
                "statistics"
            ]["error"]
            print(f"{rule} at rate {rate}: {error['mean']:.4f} ({error['ci_low']:.4f} to {error['ci_high']:.4f})")


def conditions(seed):
    """error of every rule at rate 0.05, noise 0.3 and 5 pairs a step, over 1,000 runs"""
    cases = {
        "plain": {},
        "1 pair": {"pairs": 1},
        "50 pairs": {"pairs": 50},
        "10 options": {"options": 10},
        "qualities 0.7 to 0.9": {"qualities": [0.7, 0.75, 0.8, 0.85, 0.9]},
        "reversed at step 750": {"change": {750: [5 / 6, 4 / 6, 3 / 6, 2 / 6, 1 / 6]}},
        "5% zealots": {"zealots": 0.05},
        "10% babblers": {"babblers": 0.1},
        "30% silent": {"silent": 0.3},
        "half the messages lost": {"message_loss": 0.5},
        "ring": {"topology": "ring"},
    }
    print("| | " + " | ".join(NAMES) + " |")
    for name, case in cases.items():
        settings = {"noise": 0.3, "pairs": 5, "runs": 1000, "seed": seed} | case
        print(
            f"| {name} | "
            + " | ".join(f"{agents.simulate(rule=rule, **settings).final['error']:.3f}" for rule in NAMES)
            + " |"
        )


if __name__ == "__main__":
    main(paper, variants, options, million, rules, conditions)
