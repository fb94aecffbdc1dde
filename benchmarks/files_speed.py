"""Reading plus writing a large table, against pandas' own read_csv and to_csv.

fewlabel reads the exact text, types the features, reads the labels and writes the text back
with an fsync. The target is at most twice pandas' time.

    python benchmarks/files_speed.py [--rows 1000000] [--without-pyarrow]
"""

import argparse
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from timing import race


def make_tables(n_rows):
    """Each table's columns, and the dialect in which it is saved."""
    rng = np.random.default_rng(0)
    kind = np.where(rng.random(n_rows) < 0.01, rng.choice(["spam", "ham"], n_rows), "")
    words = np.array([f"word{n}" for n in range(2000)], dtype=object)
    numbers = {f"x{n}": rng.normal(size=n_rows).round(5) for n in range(5)}
    small = {f"n{n}": rng.integers(0, 100, n_rows) for n in range(4)}
    small |= {f"c{n}": rng.choice(words[:20], n_rows) for n in range(4)}
    mixed = {
        "id": np.arange(n_rows),
        "day": (np.datetime64("2020-01-01") + rng.integers(0, 1500, n_rows)).astype(str),
        "amount": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(0, 999, n_rows).round(2)),
        "city": rng.choice(words[:200], n_rows),
        "note": rng.choice(words, n_rows) + ", " + rng.choice(words, n_rows),
    }
    return {
        "decimals": (numbers | {"kind": kind}, {}),
        "small numbers and categories": (small | {"kind": kind}, {}),
        "ids, dates, gaps and text": (mixed | {"kind": kind}, {}),
        "the same with decimal commas": (mixed | {"kind": kind}, {"sep": ";", "decimal": ","}),
    }


def with_pandas(source, target, dialect):
    import pandas as pd

    pd.read_csv(source, low_memory=False, **dialect).to_csv(target, index=False)


def whole(source, target):
    from fewlabel.project import tables

    table = tables.read_table(source)
    tables.read_label_column(table, "kind")
    features = tables.read_features(table, exclude=["kind"])
    tables.write_csv(target, table.cells)
    return features.types


def in_chunks(source, target, types):
    from fewlabel.project import tables

    def typed_chunks():
        for chunk in tables.read_chunks(source):
            tables.read_features(chunk, types)
            yield chunk.cells

    tables.write_csv(target, typed_chunks())


def peak_mebibytes(run):
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--without-pyarrow", action="store_true", help="as if not installed")
    args = parser.parse_args()
    if args.without_pyarrow:
        sys.modules["pyarrow"] = None
    import pandas as pd

    from fewlabel.project import tables

    print(f"| {args.rows:,} rows of | pandas | fewlabel, whole | fewlabel, in chunks |")
    print("|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.csv"), Path(folder, "out.csv")
        for name, (columns, dialect) in make_tables(args.rows).items():
            frame = pd.DataFrame(columns)
            frame.to_csv(source, index=False, **dialect)
            types = tables.read_features(next(tables.read_chunks(source)), exclude=["kind"]).types
            contenders = {
                "pandas": partial(with_pandas, source, target, dialect),
                "whole": partial(whole, source, target),
                "chunks": partial(in_chunks, source, target, types),
            }
            base, *ours = (seconds for seconds, _ in race(contenders, args.repeats).values())
            cells = " | ".join(f"{seconds:.2f} s ({seconds / base:.2f}x)" for seconds in ours)
            print(f"| {name} | {base:.2f} s | {cells} |")

        print("\n| Rows in chunks | Peak allocation |\n|---|---|")
        for n_rows in (args.rows // 4, args.rows // 2):
            frame[:n_rows].to_csv(source, index=False, **dialect)
            print(f"| {n_rows:,} | {peak_mebibytes(contenders['chunks']):.0f} MiB |")


if __name__ == "__main__":
    main()
