"""Random tables, written by the standard library in random dialects, read back as they were."""

import csv
import gzip
import io
import random
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from fewlabel.project.tables import read_chunks, read_features, read_label_column, read_table

WORDS = ["café", "a,b", "x;y", 'say "hi"', "two\nlines", "tab\there", "a|b", "it's", "=1+1", "5€"]
CLASSES = ["NA", "None", "007", "spam", "größe", ""]
DATE_FORMS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y/%m/%d"]


def random_column(rng, n_rows, marks, date_form):
    """True values, and their cells."""
    kind = rng.choice(["number", "date", "truth", "text"])
    if kind == "number":
        values = [round(rng.gauss(0, 10 ** rng.randint(0, 6)), 2) + 0.0 for _ in range(n_rows)]
        form = rng.choice(["{:.2f}", "{:,.2f}", "{:,.2f} €", "${:.2f}"])
        cells = [form.format(value).translate(str.maketrans(".,", marks)) for value in values]
    elif kind == "date":
        days = [date(2020, 1, 31) + timedelta(at and rng.randrange(999)) for at in range(n_rows)]
        values, cells = list(map(pd.Timestamp, days)), [day.strftime(date_form) for day in days]
    elif kind == "truth":
        values = [rng.randrange(2) for _ in range(n_rows)]
        words = rng.choice([("no", "yes"), ("FALSE", "TRUE")])
        cells = [words[value] for value in values]
    else:
        values = [" ".join(rng.choices(WORDS, k=rng.randint(1, 3))) for _ in range(n_rows)]
        cells = [value + rng.choice(["", " "]) for value in values]
    for at in rng.sample(range(1, n_rows), n_rows // 8):
        values[at], cells[at] = None, rng.choice(["", "?", "N/A"])
    return values, cells


def random_file(rng, header, rows):
    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter=rng.choice(",;\t|"),
        lineterminator=rng.choice(["\n", "\r\n"]),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    )
    for title in rng.sample(["Survey, 2024", "Made by us", ""], rng.randrange(3)):
        writer.writerow([title] + [""] * rng.choice([0, len(header) - 1]))
    writer.writerow(header)
    for row in rows:
        writer.writerows([row, rng.choice([[], [""] * len(row)])] if rng.random() < 0.05 else [row])
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
    content = text.getvalue().encode(encoding)
    return gzip.compress(content) if rng.random() < 0.2 else content


@pytest.mark.parametrize("seed", range(150))
def test_a_random_table_reads_back(seed, saved):
    rng = random.Random(seed)
    n_rows, marks, date_form = (
        rng.randint(3, 120),
        rng.choice([".,", ",.", ", "]),
        rng.choice(DATE_FORMS),
    )
    columns = {
        f"Col {at}": random_column(rng, n_rows, marks, date_form) for at in range(rng.randint(1, 5))
    }
    labels = rng.choices(CLASSES, k=n_rows)
    cells = {"id": [f"{at:04}" for at in range(n_rows)]}
    cells |= {name: column[1] for name, column in columns.items()} | {"kind": labels}
    path = saved(random_file(rng, list(cells), zip(*cells.values(), strict=True)))

    table = read_table(path)
    assert table.cells.to_dict("list") == cells
    assert read_label_column(table, "KIND").values.tolist() == [label or None for label in labels]
    features = read_features(table, exclude=["id", "kind"])
    chunks = [read_features(c, features.types).X for c in read_chunks(path, chunk_cells=60)]
    for X in (features.X, pd.concat(chunks)):
        for name, (values, _) in columns.items():
            assert np.where(X[name].isna(), None, X[name].astype(object)).tolist() == values
