"""The accuracy of the graph methods with default settings, in percent of the unlabelled rows."""

import warnings

import numpy as np
import pandas as pd
import suite
from scipy import sparse
from timing import print_table

import fewlabel as fl
from fewlabel.graph import build_graph

METHODS = [fl.LabelPropagation, fl.LabelSpreading, fl.RandomWalk, fl.PoissonLearning]


def accuracy(model, graph, y, label_sets, tested=slice(None)):
    scores = [
        (model.fit(graph, given).transduction_ == y)[tested][given[tested] < 0].mean()
        for given in label_sets
    ]
    return 100 * np.mean(scores)


def all_methods(graph, y, label_sets, tested=slice(None)):
    return {Method.__name__: accuracy(Method(), graph, y, label_sets, tested) for Method in METHODS}


def published_mnist(folder):
    X, y = suite.read_whole(folder, "mnist")
    graph, shares = build_graph(X), np.bincount(y)
    for per_class in (1, 5):
        label_sets = suite.published_mnist_labels(folder, y, per_class)
        yield {
            "labels per class": per_class,
            "PoissonLearning": accuracy(fl.PoissonLearning(), graph, y, label_sets),
            "with class shares": accuracy(
                fl.PoissonLearning(class_prior=shares), graph, y, label_sets
            ),
        }


def other_data(folder):
    spirals = suite.DataSet("spirals", *fl.datasets.make_spirals(1210))
    draws = [spirals.draw(10, seed, even=True) for seed in range(15)]
    yield {"data": "spirals, 10 labels", **all_methods(build_graph(spirals.X), spirals.y, draws)}
    with np.load(folder / "cora.npz") as cora:
        y, ends = cora["y"].astype(int), cora["edges"].T
        links = sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(len(y), len(y)))
        given = np.where(np.isin(np.arange(len(y)), cora["train_idx"]), y, -1)
        graph = build_graph(links, kernel="precomputed")
        yield {
            "data": "Cora's links, standard split",
            **all_methods(graph, y, [given], cora["test_idx"]),
        }
    cases = []
    for data in suite.load_all(folder):
        kind = "tables" if isinstance(data.X, pd.DataFrame) else "other arrays"
        kind, graph = "embeddings" if "embeddings" in data.name else kind, build_graph(data.one_hot)
        for size, budget in zip(("few", "more"), data.budgets, strict=True):
            draws = [data.draw(budget, seed) for seed in range(suite.DRAWS)]
            cases.append(
                {"data": f"suite {kind}, {size} labels", **all_methods(graph, data.y, draws)}
            )
    yield from pd.DataFrame(cases).groupby("data").mean().reset_index().to_dict("records")


if __name__ == "__main__":
    warnings.simplefilter("ignore", fl.FewlabelWarning)
    data_folder = suite.argument_parser(__doc__).parse_args().data
    print_table(published_mnist(data_folder))
    print_table(other_data(data_folder))
