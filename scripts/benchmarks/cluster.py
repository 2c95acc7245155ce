"""Many agents on Ray: time, memory, and the messages that a large cluster would carry."""

import pickle
import tempfile
import threading
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
from measure import main, run_accord
from pooled_rows import load, sample_rows
from workloads import as_dagitty, partial_view, read_structure

import coordinator
from agents import Text
from coordinator.runtimes.inline import Inline


def views(seed, count):
    truth, rng = read_structure("alarm"), np.random.default_rng(seed)
    return [Text(f"a{n}.dagitty", as_dagitty(partial_view(truth, "causal", 0.3, 0.1, rng))) for n in range(count)]


def thousand(seed):
    """1,000 files, each a noisy view of 30% of ALARM, through the command; memory is that of all its processes"""
    with tempfile.TemporaryDirectory() as folder:
        for view in views(seed, 1000):
            Path(folder, view.name).write_text(view.text)
        for runtime in ("inline", "ray"):
            peak, done = [0], threading.Event()

            def watch():
                while not done.wait(0.5):
                    try:
                        peak.append(sum(p.memory_full_info().pss for p in psutil.Process().children(recursive=True)))
                    except psutil.Error:
                        continue

            threading.Thread(target=watch).start()
            seconds = run_accord("resolve", *Path(folder).iterdir(), "--json", "--runtime", runtime)[1]
            done.set()
            print(f"{runtime}: {seconds:.1f} s, {max(peak) / 2**20:,.0f} MB")


def traffic(seed):
    """for each agent: requests, and pickled kilobytes to it, from it and from it to its peers"""
    table = sample_rows(load("alarm"), 10_000, seed)
    sites = {n: table[n::10] for n in range(10)}
    jobs = {
        "graphs": (views(seed, 100), {}),
        "graphs, with a vote": (views(seed, 100), {"policy": "vote"}),
        "sites that share scores": (sites, {}),
        "sites that share counts": (sites, {"share": "counts"}),
    }
    for name, (sources, options) in jobs.items():
        sent = Counter()

        def exchange(self, parcels, real=Inline.exchange):
            receipts = real(self, parcels)
            requests = [parcel.request for parcel in parcels if type(parcel.request).__name__ != "Meet"]
            sent.update(requests=len(parcels), to=size(requests), back=size(receipts))
            return receipts

        def send(self, letters, real=Inline.send):
            sent.update(letters=len(letters), across=size(letters))
            real(self, letters)

        with patch.object(Inline, "exchange", exchange), patch.object(Inline, "send", send):
            coordinator.resolve(sources, **options)
        print(f"{name}: " + ", ".join(f"{key} {count / len(sources):,.1f}" for key, count in sent.items()))


def size(messages):
    return sum(len(pickle.dumps(message)) for message in messages) / 1000


if __name__ == "__main__":
    main(thousand, traffic)
