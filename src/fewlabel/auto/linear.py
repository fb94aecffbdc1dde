"""Logistic regression, kept as plain arrays."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from fewlabel.labels import one_hot


@dataclass(frozen=True)
class Linear:
    """Probabilities are the softmax of `points @ slopes + intercepts`."""

    slopes: np.ndarray
    intercepts: np.ndarray

    def proba(self, points: np.ndarray) -> np.ndarray:
        """The class probabilities of points."""
        return softmax(points @ self.slopes + self.intercepts, axis=1)


def fit_logistic(
    points: np.ndarray, codes: np.ndarray, n_classes: int, *, penalty: float
) -> Linear:
    """Minimise the summed log loss plus `penalty` / 2 times the squared slopes."""
    centre = points.mean(axis=0, dtype=np.float64)
    variances, axes = np.linalg.eigh((points - centre).T @ (points - centre))
    # On axes of about equal curvature, L-BFGS needs few steps.
    scales = 1 / np.sqrt(np.maximum(variances, 0) / (2 * n_classes) + penalty)
    unit = np.sqrt(2 * n_classes / len(points))
    design = np.column_stack([(points - centre) @ (axes * scales), np.full(len(points), unit)])
    ridge = np.append(penalty * scales**2, 1e-4)[:, None]
    targets = one_hot(codes, n_classes)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(-1, n_classes)
        logits = design @ weights
        logits -= logits.max(axis=1, keepdims=True)
        odds = np.exp(logits)
        totals = odds.sum(axis=1, keepdims=True)
        value = (
            np.log(totals).sum() - np.vdot(logits, targets) + np.vdot(ridge * weights, weights) / 2
        )
        return value, (design.T @ (odds / totals - targets) + ridge * weights).ravel()

    start = np.zeros(design.shape[1] * n_classes)
    found = minimize(
        loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-5, "maxiter": 60}
    )
    weights = found.x.reshape(-1, n_classes)
    slopes = (axes * scales) @ weights[:-1]
    return Linear(slopes, unit * weights[-1] - centre @ slopes)
