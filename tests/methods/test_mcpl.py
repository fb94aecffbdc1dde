import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize
from sklearn.datasets import load_iris, load_wine

from fewlabel import MCPLClassifier
from fewlabel.datasets import hide_labels
from fewlabel.methods.gaussians import MODELS
from fewlabel.methods.mcpl import project_on_simplex


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("load", [load_iris, load_wine])
@pytest.mark.parametrize("max_iter", [2, 100])
def test_the_certificate_holds_for_the_true_labels_and_is_tight(model, load, max_iter):
    X, truth = load(return_X_y=True)
    y = hide_labels(truth, 4, per_class=True)
    fit = MCPLClassifier(model=model, max_iter=max_iter).fit(X, y)
    assert fit.likelihood_gain(X, truth) >= fit.certified_gain_ >= 0
    assert fit.certified_gain_ > 0 or max_iter == 2
    points = fit.features_.transform(X)
    worst = (fit.gaussians_.log_joint(points) - fit.supervised_.log_joint(points)).argmin(axis=1)
    worst = [guess if label is None else label for guess, label in zip(worst, y, strict=True)]
    assert fit.likelihood_gain(X, worst) == pytest.approx(fit.certified_gain_)


def test_it_closes_the_gap_to_the_optimum():
    X, truth = load_iris(return_X_y=True)
    fit = MCPLClassifier().fit(X, hide_labels(truth, 10, per_class=True))
    assert fit.termination_condition_ == "converged"
    assert fit.gap_ <= 1e-4 * max(150, fit.certified_gain_)


def test_without_unlabelled_rows_it_is_the_supervised_model():
    X, truth = load_iris(return_X_y=True)
    fit = MCPLClassifier().fit(X, truth)
    assert (fit.kept_supervised_, fit.likelihood_gain(X, truth)) == (True, 0)


def test_wide_sparse_rows_are_projected():
    X = sparse.random(200, 20_000, density=0.002, format="csr", random_state=0)
    fit = MCPLClassifier().fit(X, hide_labels(np.arange(200) % 2, 10))
    assert fit.gaussians_.means.shape == (2, 50)


def test_the_simplex_projection_matches_a_general_solver():
    rows = np.random.default_rng(0).normal(size=(5, 4))
    for row, projected in zip(rows, project_on_simplex(rows), strict=True):
        nearest = minimize(
            lambda q, row=row: ((q - row) ** 2).sum(),
            np.full(4, 0.25),
            bounds=[(0, 1)] * 4,
            constraints={"type": "eq", "fun": lambda q: q.sum() - 1},
            tol=1e-12,
        )
        np.testing.assert_allclose(projected, nearest.x, atol=1e-4)
