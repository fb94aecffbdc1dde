"""Does label propagation gain from unlabelled rows? On spirals and half circles.

Solved to convergence with a narrow kernel, it gains as much as the random walk. It seems not to
when the kernel is wide enough to leak between the spiral's arms, or when its step-by-step form is
cut off at 100 steps, which leaves the scores near zero. The half circles touch, so there more
unlabelled rows join the classes and do not help.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import fewlabel as fl
from fewlabel.datasets import hide_labels, make_half_circles, make_spirals

N_TEST, MU = 200, 0.5


def cut_off(graph, y):
    """The step-by-step form of label propagation, stopped after 100 steps."""
    given = np.array([y == 0, y == 1], float).T
    scale = given.sum(axis=1) + MU * graph.weights.sum(axis=1) + 1e-9
    scores = given
    for _ in range(100):
        scores = (given + MU * (graph.weights @ scores)) / scale[:, None]
    return scores


def solved(graph, y):
    mean_degree = graph.weights.sum() / graph.n_nodes  # fewlabel divides mu by it
    return fl.LabelPropagation(mu=MU * mean_degree).fit(graph, y).scores_


def walk(graph, y):
    return fl.RandomWalk().fit(graph, y).scores_


METHODS = {"propagation, 100 steps": cut_off, "propagation, solved": solved, "random walk": walk}
DATA = {"spirals": (make_spirals, (0.1, 0.15)), "half circles": (make_half_circles, (0.1, 0.15))}


def trials(sizes, n_draws):
    for name, (make, widths) in DATA.items():
        for size in sizes:
            for seed in range(n_draws):
                X, truth = make(N_TEST + 10 + size, random_state=seed)
                y = np.append([None] * N_TEST, hide_labels(truth[N_TEST:], 5, per_class=True))
                signs = 2 * truth[:N_TEST] - 1
                for width in widths:
                    graph = fl.graph.build_graph(X, n_neighbors=None, width=width)
                    for method, run in METHODS.items():
                        score = run(graph, y)[:N_TEST] @ [-1, 1]
                        accuracy, error = np.mean(score * signs > 0), np.abs(score - signs).mean()
                        yield name, method, width, size, accuracy, error


def draw(name, results):
    figure = Figure(figsize=(13, 5.6), layout="constrained")
    left, right = figure.subfigures(1, 2, width_ratios=[1, 2.6])
    X, truth = DATA[name][0](1210)
    scatter = left.subplots()
    scatter.scatter(*X.T, c=np.array(["#0072B2", "#E69F00"])[truth], s=6)
    scatter.set(title=f"{name.capitalize()}, 10 labels", aspect="equal", xticks=[], yticks=[])
    grid = right.subplots(2, len(METHODS), sharex=True, sharey="row")
    for column, method in zip(grid.T, METHODS, strict=True):
        for axes, measure in zip(column, ["accuracy", "mean absolute error"], strict=True):
            for (width, curve), colour in zip(
                results.loc[method].groupby("width"), ["#009E73", "#CC79A7"], strict=True
            ):
                axes.semilogx(
                    curve.droplevel("width")[measure], "o-", color=colour, label=f"width {width}"
                )
            axes.set_ylabel(measure)
            axes.label_outer()
        column[0].set_title(method)
        column[1].set_xlabel("unlabelled rows")
    grid[0, 0].legend()
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--out", type=Path, default=Path())
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", fl.FewlabelWarning)  # narrow kernels strand a few rows
    plan = ([10, 300], 1) if arguments.quick else ([10, 30, 50, 100, 500, 1000], 5)
    keys = ["data", "method", "width", "unlabelled"]
    table = pd.DataFrame(trials(*plan), columns=[*keys, "accuracy", "mean absolute error"])
    results = table.groupby(keys).mean()
    print(results.unstack().round(2).to_string())
    for name in DATA:
        draw(name, results.loc[name]).savefig(
            arguments.out / f"{name.replace(' ', '_')}.png", dpi=80
        )


if __name__ == "__main__":
    main()
