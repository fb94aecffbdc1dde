"""The graph engine against faiss, pynndescent and GraphLearning, side by side."""

import os
import subprocess
import sys
import tempfile

import graphlearning as gl
import numpy as np
import suite
from neighbor_race import faiss_search, race_neighbors
from scipy import sparse
from sklearn.decomposition import PCA
from timing import print_table, race

import fewlabel as fl

FIRST_CALL = """
import time, numpy as np, fewlabel as fl
X = np.random.default_rng(0).normal(size=(20_000, 8))
y = fl.datasets.hide_labels(X.argmax(axis=1), 50)
model, start = fl.PoissonLearning(), time.perf_counter()
model.fit(X, y)
print(time.perf_counter() - start)
"""


def assembled_pipeline(X, given):
    """scikit-learn's PCA, faiss IVF with 512 lists and 8 probes, and GraphLearning's Poisson."""
    points = np.ascontiguousarray(PCA(50).fit_transform(X.astype(np.float32)))
    squared, nearest = faiss_search(points, 512, 8)
    knn = nearest, np.sqrt(np.maximum(squared, 0))
    return peer_labels(gl.ssl.poisson(gl.weightmatrix.knn(None, 10, knn_data=knn)), given)


def peer_labels(model, given):
    return model.fit_predict(np.flatnonzero(given >= 0), given[given >= 0])


def raw_images_to_labels(name, X, y, given):
    times = race(
        {
            "fewlabel": lambda: fl.PoissonLearning().fit(X, given).transduction_,
            "assembled pipeline": lambda: assembled_pipeline(X, given),
        },
        repeats=4,
    )
    defaults = lambda: peer_labels(gl.ssl.poisson(gl.weightmatrix.knn(X.astype(float), 10)), given)  # noqa: E731
    times |= race({"GraphLearning's defaults": defaults}, repeats=1)
    for who, (seconds, labels) in times.items():
        ratio, accuracy = seconds / times["fewlabel"][0], np.mean(labels == y)
        yield {"data": name, "by": who, "seconds": seconds, "ratio": ratio, "accuracy": accuracy}


def solvers(name, X, given):
    """Both sides get the same weights, in the same node order, and solve the same equation."""
    graph = fl.graph.build_graph(X)
    on_nodes = np.full(graph.n_nodes, -1)
    on_nodes[graph.node_of_row[given >= 0]] = given[given >= 0]
    W = sparse.csr_matrix(graph.weights, dtype=float, copy=True)
    pairs = {
        "Poisson": (fl.PoissonLearning(refine=False), lambda: gl.ssl.poisson(W)),
        "random walk": (fl.RandomWalk(), lambda: gl.ssl.laplace(W)),
        "propagation (peer: Laplace)": (fl.LabelPropagation(mu=1e-3), lambda: gl.ssl.laplace(W)),
        "spreading": (fl.LabelSpreading(alpha=0.95), lambda: gl.ssl.randomwalk(W, alpha=0.95)),
    }
    for method, (ours, theirs) in pairs.items():
        contenders = {
            "ours": lambda ours=ours: ours.fit(graph, given).transduction_,
            "theirs": lambda theirs=theirs: peer_labels(theirs(), on_nodes)[graph.node_of_row],
        }
        contenders["ours"]()  # loads the kernels for this number of classes
        (seconds, labels), (peer, peers) = race(contenders, repeats=1).values()
        figures = {"seconds": seconds, "GraphLearning": peer, "ratio": peer / seconds}
        yield {"data": name, "solver": method, **figures, "same label": np.mean(labels == peers)}


def compile_seconds():
    with tempfile.TemporaryDirectory() as cache:
        command, env = [sys.executable, "-c", FIRST_CALL], os.environ | {"NUMBA_CACHE_DIR": cache}
        cold, warm = (float(subprocess.check_output(command, env=env)) for _ in range(2))
    return cold - warm


def main():
    parser = suite.argument_parser(__doc__)
    parts = ["images", "neighbors", "solvers", "compile"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    images = {name: suite.read_whole(arguments.data, name) for name in ("mnist", "fashion_mnist")}
    given = {
        name: suite.DataSet(name, X, y.astype(int)).draw(50, 0, even=True)
        for name, (X, y) in images.items()
    }
    if "images" in arguments.only:
        print_table(
            row for name in images for row in raw_images_to_labels(name, *images[name], given[name])
        )
    if "neighbors" in arguments.only:
        points = {
            name: PCA(50).fit_transform(X.astype(np.float32)) for name, (X, _) in images.items()
        }
        print_table(
            {"data": name, **race_neighbors(X, with_nndescent=True)} for name, X in points.items()
        )
    if "solvers" in arguments.only:
        plane = np.random.default_rng(0).random((100_000, 2))
        sides = suite.DataSet("plane", plane, (plane[:, 0] > 0.5).astype(int)).draw(
            20, 0, even=True
        )
        print_table(solvers("mnist", images["mnist"][0], given["mnist"]))
        print_table(solvers("100,000 in 2-D", plane, sides))
    if "compile" in arguments.only:
        print(f"Compiling adds {compile_seconds():.1f} s to the first large call.")


if __name__ == "__main__":
    main()
