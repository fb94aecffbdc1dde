"""How time and memory grow with the rows, on usual data and on awkward shapes.

Every job runs in a process of its own, after a small warm-up, so that its peak memory is its own.
"""

import multiprocessing
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import suite
from scipy import sparse
from sklearn.decomposition import PCA
from timing import print_table

import fewlabel as fl


def shifted_images(folder, n_rows):
    """50 principal components of MNIST digits, each moved by up to four pixels."""
    X, y = suite.read_whole(folder, "mnist")
    pca = PCA(50, random_state=0).fit(X[:5000].astype(np.float32))
    axes = pca.components_.reshape(50, 28, 28)
    shifts = sorted(np.ndindex(9, 9), key=lambda shift: np.hypot(shift[0] - 4, shift[1] - 4))
    points = np.empty((n_rows, 50), np.float32)
    for start in range(0, n_rows, 10_000):
        down, right = shifts[start // len(X)]
        moved = np.roll(axes, (down - 4, right - 4), axis=(1, 2)).reshape(50, -1)
        points[start : start + 10_000] = (
            X[start % len(X) :][: min(10_000, n_rows - start)] @ moved.T
        )
    return points, np.resize(y.astype(int), n_rows)


def clusters(n_rows, n_columns=20, n_classes=5):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_rows)
    return rng.normal(size=(n_classes, n_columns))[y] + rng.normal(size=(n_rows, n_columns)), y


def sparse_words(n_rows):
    rng = np.random.default_rng(0)
    y = rng.integers(5, size=n_rows)
    words = (
        rng.zipf(1.2, (n_rows, 40)) + 50 * y[:, None] * (rng.random((n_rows, 40)) < 0.2)
    ) % 100_000
    cells = (np.ones(words.size, np.float32), (np.arange(words.size) // 40, words.ravel()))
    return sparse.csr_array(cells, shape=(n_rows, 100_000)).sqrt(), y


def mostly_identical(n_rows):
    X, y = clusters(n_rows)
    X[n_rows // 20 :], y[n_rows // 20 :] = X[0], y[0]
    return X, y


def huge_category(n_rows):
    X, y = clusters(n_rows, 8)
    customers = np.random.default_rng(0).integers(100_000, size=n_rows)
    return pd.DataFrame(X).assign(customer=np.char.add("c", customers.astype(str))), y


def noise(n_rows):
    rng = np.random.default_rng(0)
    return rng.standard_normal((n_rows, 200), np.float32), rng.integers(2, size=n_rows)


# Each shape's generator, its usual number of rows, and its labels (a number or a share).
SHAPES = {
    "150 classes": (lambda n: clusters(n, 30, 150), 20_000, 750),
    "a quarter labelled": (clusters, 20_000, 0.25),
    "100,000 sparse columns": (sparse_words, 20_000, 100),
    "2-D": (fl.datasets.make_half_circles, 50_000, 100),
    "95% identical rows": (mostly_identical, 50_000, 100),
    "a category of 100,000 values": (huge_category, 30_000, 100),
    "noise in 200 dimensions": (noise, 20_000, 100),
}


def query_round(X, given, y):
    learner = fl.ActiveLearner(X, given)
    rows = learner.query(20)
    return lambda: (learner.teach(rows, y[rows]), learner.query(20))


JOBS = {
    "PoissonLearning": lambda X, given, y: lambda: fl.PoissonLearning().fit(X, given),
    "AutoClassifier": lambda X, given, y: lambda: fl.AutoClassifier().fit(X, given),
    "query round": query_round,
    "find_label_errors": lambda X, given, y: lambda: fl.find_label_errors(X, y),
}


def measure(folder, shape, n_rows, job):
    warnings.simplefilter("ignore", fl.FewlabelWarning)
    generate, _, keep = SHAPES.get(shape, (lambda n: shifted_images(folder, n), 0, 100))
    for size in (13_000, n_rows):
        X, y = generate(size)
        given = np.where(pd.isna(fl.datasets.hide_labels(y, keep)), -1, y)
        run = JOBS[job](X, given, y)
        start = time.perf_counter()
        run()
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def in_own_process(*arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(measure, *arguments).result()


def growth(folder, shape, n_rows, job):
    small, _ = in_own_process(folder, shape, n_rows, job)
    large, peak = in_own_process(folder, shape, 10 * n_rows, job)
    figures = {"seconds": small, "at 10x": large, "ratio": large / small, "peak GiB": peak}
    return {"data": shape, "job": job, "rows": f"{n_rows:,}", **figures}


def main():
    parser = suite.argument_parser(__doc__)
    parts = ["million", "shapes", "neighbors", "five-million"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts[:3])
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    arguments = parser.parse_args()
    folder, fits = arguments.data, [job for job in arguments.jobs if job in list(JOBS)[:2]]
    if "million" in arguments.only:
        print_table(growth(folder, "shifted images", 100_000, job) for job in arguments.jobs)
    if "shapes" in arguments.only:
        jobs = [(shape, job) for shape in SHAPES for job in fits]
        takes_no_categories = ("a category of 100,000 values", "PoissonLearning")
        jobs = [pair for pair in jobs if pair != takes_no_categories]
        print_table(growth(folder, shape, SHAPES[shape][1], job) for shape, job in jobs)
    if "neighbors" in arguments.only:
        from neighbor_race import race_neighbors

        points = shifted_images(folder, 1_000_000)[0]
        print_table([race_neighbors(points, list_counts=(1024, 2048), repeats=1)])
    if "five-million" in arguments.only:
        for job in fits:
            seconds, peak = in_own_process(folder, "shifted images", 5_000_000, job)
            print(f"{job} on 5,000,000 rows: {seconds:.0f} s, peak {peak:.1f} GiB")


if __name__ == "__main__":
    main()
