"""Processor time to read large tables: tsbm told nothing, beside pandas told everything.

python benchmarks/tables.py [ROWS]
"""

import logging
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from tsbm import datasets


def seconds(read):
    times = []
    for _ in range(2):
        start = time.process_time()
        read()
        times.append(time.process_time() - start)
    return min(times)


def main(rows, folder):
    values = np.random.default_rng(0).normal(size=(rows, 8)).round(4)
    frame = pd.DataFrame(values, pd.date_range("2020", periods=rows, freq="min", name="time"), list("abcdefgh"))
    german = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M"}
    frame.to_csv(folder / "iso.csv")
    frame.to_csv(folder / "german.csv", **german)
    frame.to_csv(folder / "numbers.csv", index=False)
    frame.to_parquet(folder / "table.parquet")
    datasets.write(frame[: rows // 50], folder / "book.xlsx")
    peers = {
        "iso.csv": partial(pd.read_csv, parse_dates=["time"]),
        "german.csv": partial(pd.read_csv, parse_dates=["time"], **german),
        "numbers.csv": pd.read_csv,
        "table.parquet": pd.read_parquet,
        "book.xlsx": partial(pd.read_excel, engine="openpyxl"),
    }
    print(f"{'file':14} {'MB':>6} {'tsbm s':>7} {'pandas s':>9}")
    for name, peer in peers.items():
        path = folder / name
        table = datasets.read(path)
        assert np.array_equal(table.values, values[: len(table)])
        ours, theirs = seconds(partial(datasets.read, path)), seconds(partial(peer, path))
        print(f"{name:14} {path.stat().st_size / 1e6:6.1f} {ours:7.2f} {theirs:9.2f}")


if __name__ == "__main__":
    logging.disable()
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 500_000, Path(scratch))
