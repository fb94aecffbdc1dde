"""How labels go wrong, learnt together with how far to believe each witness.

A row's true class k has the probability p(k | x) = softmax(Σ_m w_m log witness_m(k) + b_k), and
its label is j with the probability T[k, j]. Both maximise the likelihood of the given labels.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

_FLOOR = 0.2  # shared among the classes, so that no witness can rule one out
_SHARPNESS, _SHARPNESS_PULL = 4.0, 1.0  # the prior's sum of weights, and its precision
_SHARP_START = 8.0
_PRIOR_WRONG, _PRIOR_RIGHT = 1.0, 8.0  # imaginary labels
_CONFUSION_SPREAD = 2.0
_OVERLAP_COST = 0.03
_CLASS_PULL = 1.0
_SMALL = 1e-12


@dataclass(frozen=True)
class NoiseModel:
    """The witnesses' weights, the classes' biases, and T."""

    weights: np.ndarray
    biases: np.ndarray
    transitions: np.ndarray

    def beliefs(self, evidence: np.ndarray) -> np.ndarray:
        """p(k | x), with one row for each class."""
        logits = np.tensordot(self.weights, evidence, 1) + self.biases[:, None]
        odds = np.exp(logits - logits.max(axis=0))
        return odds / odds.sum(axis=0)

    def posterior(self, evidence: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """p(k | x, label), with one row for each class."""
        joint = self.beliefs(evidence) * self.transitions[:, codes]
        return joint / joint.sum(axis=0)


def as_evidence(testimonies: list[np.ndarray]) -> np.ndarray:
    """Log probabilities of shape (n_witnesses, n_classes, n_rows). NaN favours no class."""
    proba = np.nan_to_num(np.array([testimony.T for testimony in testimonies], float, order="C"))
    return np.log(proba.clip(0, 1) + _FLOOR / proba.shape[1])


def fit_noise(
    evidence: np.ndarray, codes: np.ndarray, trusted: np.ndarray, row_weights: np.ndarray
) -> NoiseModel:
    """Fit even noise, and noise that depends on the class; keep what the labels support better."""
    fits = [
        _Fit(evidence, codes, trusted, row_weights, spread).solve()
        for spread in (0, _CONFUSION_SPREAD)
    ]
    return min(fits, key=lambda fit: fit[0])[1]


@dataclass
class _Fit:
    """The parameters are the weights, the biases, the log-odds of an error, and for each pair of
    classes how far it departs from those odds, in units of `spread`."""

    evidence: np.ndarray
    codes: np.ndarray
    trusted: np.ndarray
    row_weights: np.ndarray
    spread: float

    def __post_init__(self) -> None:
        self.n_witnesses, self.n_classes = self.evidence.shape[:2]
        self.off_diagonal = 1 - np.eye(self.n_classes)
        self.pairs = (np.arange(self.n_classes)[:, None] * self.n_classes + self.codes).ravel()
        self.given = self.codes == np.arange(self.n_classes)[:, None]

    def solve(self) -> tuple[float, NoiseModel]:
        """The model, after its cost: minus the log of its marginal likelihood, roughly."""
        start = self._start()
        bounds = [(0, None)] * self.n_witnesses + [(None, None)] * self.n_classes + [(None, 0.5)]
        bounds += [(None, None)] * (len(start) - len(bounds))
        options = {"ftol": 1e-5, "maxiter": 60}
        found = minimize(self._loss, start, jac=True, bounds=bounds, options=options)
        model = self._model(found.x)
        errors = self._errors(model.posterior(self.evidence, self.codes))
        return found.fun + np.log1p(self.spread**2 * errors * self.off_diagonal).sum() / 2, model

    def _start(self) -> np.ndarray:
        """Start sharp. Otherwise the fit settles where every confusion is a true overlap."""
        weights = np.full(self.n_witnesses, _SHARP_START / self.n_witnesses)
        even = NoiseModel(weights, np.zeros(self.n_classes), self.off_diagonal)
        counts = self._errors(even.beliefs(self.evidence)) + 0.5
        odds = np.minimum(counts / counts.diagonal()[:, None], 0.5) * (self.n_classes - 1)
        start = np.concatenate([weights, even.biases, [-2]])
        if not self.spread:
            return start
        return np.append(start, (np.log(odds) + 2) * self.off_diagonal / self.spread)

    def _split(self, flat: np.ndarray) -> list[np.ndarray]:
        return np.split(flat, np.cumsum([self.n_witnesses, self.n_classes, 1]))

    def _model(self, flat: np.ndarray) -> NoiseModel:
        weights, biases, log_odds, departures = self._split(flat)
        logits = log_odds - np.log(self.n_classes - 1)
        if self.spread:
            logits = logits + self.spread * departures.reshape(self.off_diagonal.shape)
        odds = np.exp(logits.clip(-25, 25) * self.off_diagonal)
        return NoiseModel(weights, biases, odds / odds.sum(axis=1, keepdims=True))

    def _errors(self, truth: np.ndarray) -> np.ndarray:
        """The expected number of untrusted rows of each true class that got each label."""
        weighted = (truth * (self.row_weights * ~self.trusted)).ravel()
        return np.bincount(self.pairs, weighted, self.n_classes**2).reshape(self.n_classes, -1)

    def _loss(self, flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights, biases, log_odds, departures = self._split(flat)
        model = self._model(flat)
        beliefs = model.beliefs(self.evidence) + _SMALL
        joint = beliefs * np.where(self.trusted, self.given, model.transitions[:, self.codes])
        likelihood = joint.sum(axis=0)
        truth = joint / likelihood
        # Wrong labels and overlapping classes explain much the same data. A small cost on
        # overlap settles the tie; without it the noise rate comes out too low.
        logs = np.log(beliefs)
        entropy = -(beliefs * logs).sum(axis=0)
        loss = self.row_weights @ (_OVERLAP_COST * entropy - np.log(likelihood))
        by_logit = (beliefs - truth - _OVERLAP_COST * beliefs * (logs + entropy)) * self.row_weights
        errors = self._errors(truth)
        by_odds = (errors.sum(axis=1)[:, None] * model.transitions - errors) * self.off_diagonal

        excess, rate = weights - _SHARPNESS / self.n_witnesses, expit(log_odds[0])
        loss += (_SHARPNESS_PULL * excess @ excess + _CLASS_PULL * biases @ biases) / 2
        loss += departures @ departures / 2
        loss -= _PRIOR_WRONG * np.log(rate + _SMALL) + _PRIOR_RIGHT * np.log1p(-rate)
        gradient = [
            np.tensordot(self.evidence, by_logit, 2) + _SHARPNESS_PULL * excess,
            by_logit.sum(axis=1) + _CLASS_PULL * biases,
            [by_odds.sum() - _PRIOR_WRONG * (1 - rate) + _PRIOR_RIGHT * rate],
            self.spread * by_odds.ravel() + departures if self.spread else [],
        ]
        return loss, np.concatenate(gradient)
