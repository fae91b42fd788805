"""CPU seconds that `fit_priors` takes on files of ten million rows, reading included. The true prior is beta(6,4)."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from incentive_env import fit_priors

ROWS = 10_000_000
rng = np.random.default_rng(0)


def named(prefix, numbers):
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "-")


def events(items, groups, threshold=4):
    item = rng.integers(items, size=ROWS)
    liked = rng.random(ROWS) < rng.beta(6, 4, items)[item]
    rating = np.where(liked, rng.integers(8, 11, ROWS), rng.integers(2, 8, ROWS)) / 2
    table = {"group": named("group", item % groups), "item": named("item", item), "rating": rating}
    return table, {"outcome": "rating", "threshold": threshold}


def totals(groups):
    trials = np.ceil(rng.lognormal(4, 2, ROWS)).astype(int)
    successes = rng.binomial(trials, rng.beta(6, 4, ROWS))
    return {"group": named("group", rng.integers(groups, size=ROWS)), "successes": successes, "trials": trials}, {}


CASES = {
    "events of 10,000 items in 20 groups": lambda: events(10_000, 20),
    "events of 1,000,000 items in 1,000 groups": lambda: events(1_000_000, 1_000),
    "one row per item, in 20 groups": lambda: totals(20),
    "events of 10,000 items in 20 groups, with normal priors": lambda: events(10_000, 20, threshold=None),
    "events of 10,000 items in 20 groups, from Parquet": lambda: events(10_000, 20),
}
with tempfile.TemporaryDirectory() as folder:
    for case, make in CASES.items():
        table, options = make()
        write, name = (parquet.write_table, "log.parquet") if "Parquet" in case else (csv.write_csv, "log.csv")
        write(pa.table(table), path := Path(folder) / name)
        start = time.process_time()
        fitted = fit_priors(path, **options)
        seconds, first = time.process_time() - start, fitted.priors["group-0"]
        print(f"{case}: {seconds:.1f} s for {path.stat().st_size / 1e6:.0f} MB; fitted {first}")
