"""20 labels and 100,000 measured parts from a production line, from file to report.

The parts are generated. Worn tools and cold moulds each make a group of their own in the
measurements, and the groups curve as the hall warms up. The unlabelled parts show where each group
runs, and 20 parts inspected at random name them.

It also shows where that does not help. A hairline crack leaves no trace in these measurements, so
the label of a cracked part spreads to the good parts around it. And 20 labels are too few to
measure accuracy closely.

It writes parts.csv, the project folder parts/ with its report.html, and production_line.png. The
same job on the command line is `fewlabel fit parts.csv --label state --id serial -o parts`.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import fewlabel as fl

STATES = {"good": 0.53, "worn tool": 0.25, "cold mould": 0.2, "hairline crack": 0.02}


def measure_parts(n_parts, rng):
    """Each part's measurements, and its true state."""
    state = rng.choice(list(STATES), n_parts, p=list(STATES.values()))
    is_worn, is_cold = state == "worn tool", state == "cold mould"
    warmth = rng.uniform(-1, 1, n_parts)  # of the hall: it moves every measurement

    def gauge(nominal, unit, signal):
        return (nominal + unit * (signal + rng.normal(0, 0.05, n_parts))).round(4)

    parts = {
        "serial": [f"P{number:06}" for number in range(n_parts)],
        "length mm": gauge(120, 0.05, 2 * warmth),
        "bore mm": gauge(18, 0.01, np.sin(2.5 * warmth) + 0.9 * is_worn),
        "mass g": gauge(64, 0.2, np.cos(3 * warmth) - 0.9 * is_cold),
        "roughness um": gauge(1.6, 0.2, warmth**2 + 0.4 * is_worn + 0.4 * is_cold),
    }
    return pd.DataFrame(parts), state


def draw(parts, guesses, truth, given, path):
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    for ax, (name, guess) in zip(figure.subplots(1, 2, sharey=True), guesses.items(), strict=True):
        shown = np.where(given, truth, guess)
        fl.plot.label_map(parts[["bore mm", "mass g"]], shown, given=given, ax=ax)
        ax.set_title(f"{name}: {np.mean((guess == truth)[~given]):.1%} right", loc="left")
    figure.savefig(path, dpi=80)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="2,000 parts")
    parser.add_argument("--out", type=Path, default=Path(), help="the folder to write to")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)

    rng = np.random.default_rng(0)
    parts, truth = measure_parts(2_000 if options.quick else 100_000, rng)
    given = rng.permutation(len(parts)) < 20
    parts["state"] = np.where(given, truth, "")
    parts.to_csv(options.out / "parts.csv", index=False)

    project = fl.Project.create(
        options.out / "parts", options.out / "parts.csv", label="state", id="serial"
    )
    print(*project.summary()["findings"], sep="\n")

    X = parts.drop(columns=["serial", "state"])
    alone = make_pipeline(fl.features.TableEncoder(), LogisticRegression())
    guesses = {
        "Logistic regression": alone.fit(X[given], truth[given]).predict(X),
        "fewlabel": pd.read_csv(project.folder / "labels.csv")["predicted_label"].to_numpy(),
    }
    right = pd.DataFrame({name: guess == truth for name, guess in guesses.items()})[~given]
    recall = right.groupby(truth[~given]).mean()
    recall.loc["all parts"] = right.mean()
    print(f"\nThe true share that is right:\n{recall.to_string(float_format='{:.1%}'.format)}")
    draw(parts, guesses, truth, given, options.out / "production_line.png")


if __name__ == "__main__":
    main()
