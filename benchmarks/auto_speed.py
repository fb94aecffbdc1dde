"""The time of AutoClassifier, against PoissonLearning on large data and a forest on small data."""

import warnings

import numpy as np
import suite
from sklearn.ensemble import RandomForestClassifier
from timing import print_table, race

import fewlabel as fl


def against(title, data, n_labels, baseline):
    given = data.draw(n_labels, 0)
    known = given >= 0
    baselines = {
        "PoissonLearning": lambda: fl.PoissonLearning().fit(
            data.one_hot if data.X.shape[1] < 100 else data.X, given
        ),
        "a forest on the labelled rows": lambda: RandomForestClassifier().fit(
            data.one_hot[known], given[known]
        ),
    }
    times = race(
        {"auto": lambda: fl.AutoClassifier().fit(data.X, given), "base": baselines[baseline]}
    )
    seconds, base = times["auto"][0], times["base"][0]
    return {
        "data": title,
        "labels": n_labels,
        "seconds": seconds,
        "against": baseline,
        "its seconds": base,
        "ratio": seconds / base,
    }


def enlarged(data, n_rows):
    """Resampled rows whose numbers are jittered, so that they are not copies."""
    rng = np.random.default_rng(0)
    rows = rng.integers(len(data.y), size=n_rows)
    table = data.X.iloc[rows].reset_index(drop=True)
    numbers = table.select_dtypes("number")
    table[numbers.columns] = numbers * rng.normal(1, 0.02, numbers.shape)
    return suite.DataSet(data.name, table, data.y[rows])


def rows(folder):
    images = suite.load(folder, "mnist", max_rows=70_000)
    for n_labels in (20, 100):
        yield against("70,000 images", images, n_labels, "PoissonLearning")
    for name in ("adult", "dry_bean"):
        table = enlarged(suite.load(folder, name, max_rows=100_000), 100_000)
        yield against(f"100,000 rows like {name}", table, 20, "PoissonLearning")
    for name in ("german", "segment", "mnist"):
        for n_labels in (20, 100):
            small = suite.load(folder, name, max_rows=1000)
            yield against(f"1,000 rows of {name}", small, n_labels, "a forest on the labelled rows")


if __name__ == "__main__":
    warnings.simplefilter("ignore", fl.FewlabelWarning)
    print_table(rows(suite.argument_parser(__doc__).parse_args().data))
