"""The RANSAC methods on moons, circles and a linear problem, with 30% of the labels flipped.

A fifth of 300 rows have a label. The base is an RBF SVM with C=100, flexible enough to follow the
wrong labels. With only 60 labels no method gets back to the accuracy of clean ones. Pruned growth
helps on two of the shapes, and on the moons all three lose. Each title has the accuracy of the
draw shown, and the mean of five.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import fewlabel as fl
from fewlabel.datasets import hide_labels

SHAPES = {
    "Moons": lambda seed: make_moons(300, noise=0.1, random_state=seed),
    "Circles": lambda seed: make_circles(300, noise=0.1, factor=0.5, random_state=seed),
    "Linear": lambda seed: make_blobs(300, centers=[[0, 0], [3, 2]], random_state=seed),
}


def flip(y, share, rng):
    """A copy of `y` in which that share of each class's labels is wrong."""
    noisy = y.copy()
    for label in (0, 1):
        rows = np.flatnonzero(y == label)
        noisy[rng.choice(rows, round(share * len(rows)), replace=False)] = 1 - label
    return noisy


def fit_all(X, clean, noisy, bag):
    """Each model, with the labels that it was given."""
    known = pd.notna(clean)
    methods = {
        "RANSAC self-training": fl.RansacSelfTrainingClassifier(
            SVC(C=100), n_trials=bag, sample_rate=0.5
        ),
        "Consensus growth, pruned": fl.ConsensusGrowthClassifier(
            SVC(C=100), n_estimators=bag // 2, sample_rate=0.5, prune=True
        ),
        "Consensus denoiser": fl.ConsensusDenoiser(SVC(C=100), n_estimators=bag),
    }
    return {
        "SVM, clean labels": (SVC(C=100).fit(X[known], clean[known].astype(int)), clean),
        "SVM, noisy labels": (SVC(C=100).fit(X[known], noisy[known].astype(int)), noisy),
    } | {name: (method.fit(X, noisy), noisy) for name, method in methods.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one draw, and small ensembles")
    parser.add_argument("--out", type=Path, default=Path(), help="the folder to write to")
    options = parser.parse_args()
    n_draws, bag = (1, 4) if options.quick else (5, 20)

    figure, axes = plt.subplots(3, 5, figsize=(13, 8.2), layout="constrained")
    for row, (title, generate) in zip(axes, SHAPES.items(), strict=True):
        scores = []
        for seed in reversed(range(n_draws)):  # the models of draw 0 remain, for the picture
            X, truth = generate(seed)
            X, clean = scale(X), hide_labels(truth, 0.2, per_class=True, random_state=seed)
            fits = fit_all(X, clean, flip(clean, 0.3, np.random.default_rng(seed)), bag)
            rest = pd.isna(clean)
            scores.append(
                {name: fit.score(X[rest], truth[rest]) for name, (fit, _) in fits.items()}
            )
        means = pd.DataFrame(scores).mean()
        print(title, means.round(3).to_dict())
        for ax, (name, (model, y)) in zip(row, fits.items(), strict=True):
            fl.plot.decision_regions(model, X, y, ax=ax)
            ax.set_title(f"{name}\n{scores[-1][name]:.0%} (mean {means[name]:.0%})", fontsize=10)
            ax.set(xticks=[], yticks=[], xlabel="", ylabel=title if ax is row[0] else "")
            ax.get_legend().remove()
    options.out.mkdir(parents=True, exist_ok=True)
    figure.savefig(options.out / "noisy_labels.png", dpi=65)


if __name__ == "__main__":
    main()
