import os
import subprocess
import sys

import numba
import pytest

from fewlabel.jit import kernel

SETUP = """
import sys, numpy as np, fewlabel as fl
def fit(n_rows=13_000, estimator=fl.PoissonLearning):
    X = np.random.default_rng(0).normal(size=(n_rows, 8))
    return estimator().fit(X, fl.datasets.hide_labels(X[:, 0] > 0, 20)).transduction_.tolist()
"""


def run(code):
    subprocess.run([sys.executable, "-c", SETUP + code], check=True, timeout=300)


def test_small_inputs_do_not_load_numba():
    run("fit(3000); fit(3000, fl.AutoClassifier); assert 'numba' not in sys.modules")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_large_fits_agree_under_threads_and_after_a_fork():
    run("""
import multiprocessing, concurrent.futures
with concurrent.futures.ThreadPoolExecutor(3) as threads:
    results = list(threads.map(fit, [13_000] * 3))
with multiprocessing.get_context("fork").Pool(1) as child:
    assert results == [child.apply(fit)] * 3
""")


def test_kernels_compile_where_no_cache_can_be_written():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)  # it has no folder to cache in
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(cache=True)(namespace["double"])
    assert kernel(namespace["double"])(21) == 42
