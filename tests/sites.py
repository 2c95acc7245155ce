"""Made-up tables of data with a known structure."""

import numpy as np
import pandas as pd

EDGES = {("A", "C"), ("B", "C"), ("C", "D"), ("D", "E")}


def categorical(rows, seed, a=0.5, b=0.5):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"A": rng.random(rows) < a, "B": rng.random(rows) < b})
    table["C"] = rng.random(rows) < 0.1 + 0.4 * table.A + 0.4 * table.B
    table["D"] = rng.random(rows) < 0.15 + 0.7 * table.C
    table["E"] = rng.random(rows) < 0.8 - 0.6 * table.D
    return table.map({False: "no", True: "yes"}.get)


def continuous(rows, seed, shift=0.0):
    a, b, c, d, e = np.random.default_rng(seed).normal(size=(5, rows))
    table = pd.DataFrame({"A": a + shift, "B": b + shift})
    table["C"] = table.A - 2 * table.B + c
    table["D"] = 3 + 0.5 * table.C + d
    table["E"] = table.D + 2 * e
    return table.round(3)


def clinic(rows, seed):
    """Mixed columns with gaps, rare states, an identifier and free text."""
    rng, table = np.random.default_rng(seed), categorical(rows, seed)
    table["age"] = (rng.normal(55, 9, rows) + 12 * (table.D == "yes")).round()
    table["chol"] = np.where(rng.random(rows) < 0.2, np.nan, rng.normal(240, 40, rows).round())
    table["ward"] = [f"SECRET-{n}" if n < 3 else "general" if n % 2 else "acute" for n in range(rows)]
    table["patient_id"], table["notes"] = 7000 + 13 * np.arange(rows), [f"SECRET note {n}" for n in range(rows)]
    return table
