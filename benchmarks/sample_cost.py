"""What fitting on a sample costs in accuracy, against fitting on every row.

Each set gets 100 random labels. `fewlabel.cluster.fit` learns from those and a sample of the rows,
`fewlabel.cluster.predict` labels all rows, and the rows without a label are scored. Every sample
size sees the same labels.
"""

import dask.dataframe as dd
import numpy as np
import pandas as pd
from suite import DataSet, argument_parser, load

from fewlabel import cluster

SETS = ["mnist", "adult", "fashion_mnist", "shuttle"]
SHARES = [0.01, 0.1, 0.3, 1.0]
N_LABELS = 100


def accuracies(data: DataSet, seed: int) -> list[float]:
    labels = data.draw(N_LABELS, seed)
    table = dd.from_pandas(
        pd.DataFrame(data.X).rename(columns=str).join(pd.Series(labels, name="y")), 2
    )
    scores = []
    for share in SHARES:
        model = cluster.fit(table, "y", size=int(share * len(labels)), random_state=seed)
        predicted = cluster.predict(model, table).compute().to_numpy()
        scores.append(100 * np.mean((predicted == data.y)[labels < 0]))
    return scores


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--draws", type=int, default=3)
    arguments = parser.parse_args()
    print("| Set | Rows | All rows | " + " | ".join(f"{s:.0%} sample" for s in SHARES[:-1]) + " |")
    print("|---|" + "--:|" * (len(SHARES) + 1))
    for name in arguments.sets:
        data = load(arguments.data, name, max_rows=10**9)
        scores = np.array([accuracies(data, seed) for seed in range(arguments.draws)])
        changes = (scores[:, :-1] - scores[:, -1:]).T
        cells = [f"{c.mean():+.1f} ({c.min():+.1f} to {c.max():+.1f})" for c in changes]
        row = [name, f"{len(data.y):,}", f"{scores[:, -1].mean():.1f}", *cells]
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
