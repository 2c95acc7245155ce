"""Resolving noisy independence tests, beside an answer-set solver."""

import tempfile
from pathlib import Path

from answer_set import least_violation
from measure import main, resolve_files, timed
from workloads import as_ci, noisy_tests, violated_weight

import coordinator


def prove(tests):
    """From the file to the whole result, explained and validated, in a warm process."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tests.ci")
        path.write_text(as_ci(tests))
        return timed(lambda: coordinator.resolve([path], prove=True).to_dict())


def seven(seed):
    """twenty pools of every test on 7 variables; the peer is capped at 25 s"""
    prove(noisy_tests(7, seed - 1)[1])
    ours = theirs = proved = 0
    for case in range(seed, seed + 20):
        tests = noisy_tests(7, case)[1]
        result, seconds = prove(tests)
        cost, is_proved, peer_seconds = least_violation(7, tests, 25)
        assert result["optimal"]
        assert result["cost"] == cost if is_proved else result["cost"] <= cost
        ours, theirs, proved = ours + seconds, theirs + peer_seconds, proved + is_proved
    print(f"Accord proves 20 in {ours:.2f} s; the peer proves {proved} in {theirs:.1f} s: {theirs / ours:.0f} times")


def eight(seed):
    """twenty pools of every test on 8 variables"""
    runs = [prove(noisy_tests(8, case)[1]) for case in range(seed, seed + 20)]
    seconds = sorted(seconds for _, seconds in runs)
    print(
        f"{sum(result['optimal'] for result, _ in runs)} proved; "
        f"median {seconds[10]:.2f} s, slowest {seconds[-1]:.1f} s"
    )


def large(seed):
    """every test given at most one variable; the whole command at the default effort, five seeds"""
    for size in (20, 40):
        shares, slowest = [], 0
        for case in range(seed, seed + 5):
            truth, tests = noisy_tests(size, case, max_given=1)
            result, seconds, _ = resolve_files([as_ci(tests)], ".ci")
            shares.append(result["cost"] / violated_weight(truth, tests))
            slowest = max(slowest, seconds)
        print(
            f"{size} variables: cost {min(shares):.2f} to {max(shares):.2f} of the generating DAG's; "
            f"slowest {slowest:.1f} s"
        )


if __name__ == "__main__":
    main(seven, eight, large)
