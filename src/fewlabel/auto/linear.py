"""Logistic regression on few or many rows of few or many columns, kept as plain arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from fewlabel.labels import one_hot
from fewlabel.probabilities import softmax

_LARGEST_FACTORISED = 400


@dataclass(frozen=True)
class Linear:
    """Scores of the form `X @ slopes + intercepts`."""

    slopes: np.ndarray
    intercepts: np.ndarray

    def scores(self, X: Any) -> np.ndarray:
        """The log-probabilities of dense or sparse rows, up to a constant in each row."""
        return X @ self.slopes + self.intercepts

    def proba(self, X: Any) -> np.ndarray:
        """The class probabilities of rows."""
        return softmax(self.scores(X))


def fit_logistic(
    X: Any, codes: np.ndarray, n_classes: int, *, penalty: float, units: np.ndarray | None = None
) -> Linear:
    """Minimise the summed log loss plus `penalty` / 2 times the squared slopes.

    Slopes are measured per `units` of each column, as if the columns were divided by them.
    """
    factors = np.ones(X.shape[1], np.float32) if units is None else (1 / units).astype(np.float32)
    centre = np.zeros(X.shape[1], np.float32)
    if sparse.issparse(X):
        design = (X @ sparse.diags_array(factors)).tocsr()
    else:
        centre = X.mean(axis=0)
        design = (X - centre) * factors
    if min(X.shape) > _LARGEST_FACTORISED:
        slopes, intercepts = _descend(design, codes, n_classes, np.full(X.shape[1], penalty))
    else:
        # On the data's own axes, scaled to equal curvature, L-BFGS needs only a few steps.
        is_wide = X.shape[1] > X.shape[0]
        gram = design @ design.T if is_wide else design.T @ design
        gram = gram.toarray() if sparse.issparse(gram) else gram
        variances, axes = np.linalg.eigh(gram.astype(np.float64))
        kept = variances > 1e-6 * variances[-1]
        variances, axes = variances[kept], axes[:, kept]
        scales = 1 / np.sqrt(variances / (2 * n_classes) + penalty)
        turned = axes * np.sqrt(variances) if is_wide else design @ axes
        weights, intercepts = _descend(turned * scales, codes, n_classes, penalty * scales**2)
        slopes = (axes * (scales / np.sqrt(variances) if is_wide else scales)) @ weights
        slopes = design.T @ slopes.astype(np.float32) if is_wide else slopes
    slopes = slopes * factors[:, None]
    return Linear(slopes.astype(np.float32), (intercepts - centre @ slopes).astype(np.float32))


def _descend(
    design: Any, codes: np.ndarray, n_classes: int, penalties: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    design, targets = design.astype(np.float32), one_hot(codes, n_classes, np.float32)
    unit = np.sqrt(2 * n_classes / len(codes))  # gives the intercepts the same curvature
    ridge, rows = np.append(penalties, 1e-4)[:, None], np.arange(len(codes))

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(-1, n_classes)
        scores = design @ weights[:-1].astype(np.float32) + (unit * weights[-1]).astype(np.float32)
        proba = softmax(scores)
        value = np.vdot(ridge * weights, weights) / 2 - np.log(proba[rows, codes]).sum(dtype=float)
        proba -= targets
        gradient = np.vstack([design.T @ proba, unit * proba.sum(axis=0)]) + ridge * weights
        return value, gradient.ravel()

    start, options = np.zeros(ridge.size * n_classes), {"ftol": 1e-4, "maxiter": 40, "maxcor": 5}
    weights = minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
    return weights[:-n_classes].reshape(-1, n_classes), unit * weights[-n_classes:]
