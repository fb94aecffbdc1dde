"""How labels go wrong, learnt together with how far to believe each witness.

A row's true class k has the probability p(k | x) = softmax(Σ_m w_m log witness_m(k) + b_k), and
its label is j with the probability T[k, j]. Both maximise the likelihood of the given labels.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

_FLOOR = 0.2  # shared among the classes, so that no witness can rule one out
_SHARPNESS = (1.5, 5.0)  # the prior sum of the weights, for very uneven and for even classes
_SHARPNESS_PULL = 2.0
_SHARP_START = 8.0
_PRIOR_WRONG, _PRIOR_RIGHT = 1.0, 8.0  # imaginary labels
# Which classes errors fall on, and how far one pair's log-odds may depart from that.
_PATTERNS = (("any", 0), ("common", 0.5), ("common", 1), ("common", 2))
_LABELS_PER_PAIR = 2
_TWIN_SHARE = 0.9
_TWIN_COST = 0.15  # of the information in naming each twin; nearness supplies the rest
_START_LOG_ODDS = -2.0
_OVERLAP_COST = 0.045
_CLASS_PULL = 0.3
_SIZE_PULL = 10.0  # towards true classes of the sizes that the labels give them
_OCCAM = 0.3  # Laplace's 0.5 would be right if the errors were seen, not inferred
_LEAST_GAIN, _LEAST_GAIN_PER_ROW = 3.0, 0.1  # in log-likelihood
_TRUSTED_SLIP = 0.01  # so that one misplaced trust cannot blunt every other score
_SPARE_ROW = 0.5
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
    """Fit each pattern of errors, and keep the one that the labels support best."""
    # With many classes no pair has the labels to show its errors, but all pairs together do.
    has_many_classes = len(codes) < _LABELS_PER_PAIR * evidence.shape[1] ** 2
    patterns = [*_PATTERNS, ("twin", 0)] if has_many_classes else _PATTERNS
    fits = [_Fit(evidence, codes, trusted, row_weights, *pattern) for pattern in patterns]
    model = min((fit.solve() for fit in fits), key=lambda solved: solved[0])[1]
    shares = fits[0].counts / fits[0].counts.sum()
    likelihood = (model.beliefs(evidence) * model.transitions[:, codes]).sum(axis=0)
    gain = row_weights @ np.log(likelihood / shares[codes])
    if gain > min(_LEAST_GAIN, _LEAST_GAIN_PER_ROW * len(codes)):
        return model
    # Witnesses that do no better than the class shares would accuse rows at random.
    rate = _PRIOR_WRONG / (_PRIOR_WRONG + _PRIOR_RIGHT)
    transitions = (1 - rate) * np.eye(len(shares)) + rate * shares
    return NoiseModel(0 * model.weights, np.log(shares), transitions)


@dataclass
class _Fit:
    """One pattern of errors, fitted by L-BFGS.

    The parameters are the weights, the biases, the log-odds of an error, and for each pair of
    classes how far it departs from those odds, in units of `spread`.
    """

    evidence: np.ndarray
    codes: np.ndarray
    trusted: np.ndarray
    row_weights: np.ndarray
    falls_on: str
    spread: float

    def __post_init__(self) -> None:
        self.n_witnesses, self.n_classes = self.evidence.shape[:2]
        self.off_diagonal = 1 - np.eye(self.n_classes)
        self.pairs = (np.arange(self.n_classes)[:, None] * self.n_classes + self.codes).ravel()
        self.if_trusted = (self.codes == np.arange(self.n_classes)[:, None]) + _TRUSTED_SLIP
        self.counts = np.bincount(self.codes, self.row_weights, self.n_classes) + _SPARE_ROW
        # Errors even out the classes, so very uneven labels are less likely to hide many.
        evenness = (1 - np.square(self.counts / self.counts.sum()).sum()) / (1 - 1 / self.n_classes)
        self.overlap_cost = _OVERLAP_COST * evenness
        self.sharpness = np.interp(evenness, (0, 1), _SHARPNESS)
        weights = np.full(self.n_witnesses, _SHARP_START / self.n_witnesses)
        self.sharp = NoiseModel(weights, np.zeros(self.n_classes), self.off_diagonal)
        self.confusions = self._errors(self.sharp.beliefs(self.evidence)) + 0.5
        pull = self.counts if self.falls_on == "common" else np.ones(self.n_classes)
        shares, self.pattern_cost = pull / (pull.sum() - pull[:, None]), 0.0
        if self.falls_on == "twin":  # the class that it is most often confused with
            twins = np.eye(self.n_classes)[(self.confusions * self.off_diagonal).argmax(axis=1)]
            shares = _TWIN_SHARE * twins + (1 - _TWIN_SHARE) * shares
            self.pattern_cost = _TWIN_COST * self.n_classes * np.log(self.n_classes - 1)
        self.destinations = np.log(shares)

    def solve(self) -> tuple[float, NoiseModel]:
        """The model, after its cost: minus the log of its marginal likelihood, roughly."""
        start = self._start()
        bounds = [(0, None)] * self.n_witnesses + [(None, None)] * self.n_classes + [(None, 2)]
        bounds += [(None, None)] * (len(start) - len(bounds))
        options = {"ftol": 1e-5, "maxiter": 60}
        found = minimize(self._loss, start, jac=True, bounds=bounds, options=options)
        model = self._model(found.x)
        errors = self._errors(model.posterior(self.evidence, self.codes))
        freedom = np.log1p(self.spread**2 * errors * self.off_diagonal).sum()
        return found.fun + _OCCAM * freedom + self.pattern_cost, model

    def _start(self) -> np.ndarray:
        """Start sharp. Otherwise the fit settles where every confusion is a true overlap."""
        start = np.concatenate([self.sharp.weights, self.sharp.biases, [_START_LOG_ODDS]])
        if not self.spread:
            return start
        seen = logit(np.minimum(self.confusions / self.confusions.diagonal()[:, None], 0.5))
        departures = (seen - self.destinations - _START_LOG_ODDS) * self.off_diagonal
        return np.append(start, departures / self.spread)

    def _split(self, flat: np.ndarray) -> list[np.ndarray]:
        return np.split(flat, np.cumsum([self.n_witnesses, self.n_classes, 1]))

    def _model(self, flat: np.ndarray) -> NoiseModel:
        weights, biases, log_odds, departures = self._split(flat)
        logits = log_odds + self.destinations
        if self.spread:
            logits = logits + self.spread * departures.reshape(self.off_diagonal.shape)
        odds = np.where(self.off_diagonal, expit(logits) + _SMALL, 1)  # right stays the likeliest
        return NoiseModel(weights, biases, odds / odds.sum(axis=1, keepdims=True))

    def _errors(self, truth: np.ndarray) -> np.ndarray:
        """The expected number of untrusted rows of each true class that got each label."""
        weighted = (truth * (self.row_weights * ~self.trusted)).ravel()
        return np.bincount(self.pairs, weighted, self.n_classes**2).reshape(self.n_classes, -1)

    def _loss(self, flat: np.ndarray) -> tuple[float, np.ndarray]:
        model = self._model(flat)
        beliefs = model.beliefs(self.evidence) + _SMALL
        joint = beliefs * np.where(self.trusted, self.if_trusted, model.transitions[:, self.codes])
        likelihood = joint.sum(axis=0)
        truth = joint / likelihood
        shape_loss, by_logit = self._belief_prior(beliefs)
        by_logit += (beliefs - truth) * self.row_weights
        errors = self._errors(truth)
        by_odds = (errors.sum(axis=1)[:, None] * model.transitions - errors) * self.off_diagonal
        by_odds *= 1 - model.transitions / model.transitions.diagonal()[:, None]
        gradient = [np.tensordot(self.evidence, by_logit, 2), by_logit.sum(axis=1), [by_odds.sum()]]
        if self.spread:
            gradient.append(self.spread * by_odds.ravel())
        prior_loss, prior_gradient = self._parameter_prior(flat)
        loss = shape_loss + prior_loss - self.row_weights @ np.log(likelihood)
        return loss, np.concatenate(gradient) + prior_gradient

    def _belief_prior(self, beliefs: np.ndarray) -> tuple[float, np.ndarray]:
        """A cost on overlap and on resizing classes, with its gradient by logit.

        Wrong labels and overlapping classes explain much the same data. Without the first cost
        the noise rate comes out too low; without the second, a rare class is taken for slips
        in a common one.
        """
        logs = np.log(beliefs)
        entropy = -(beliefs * logs).sum(axis=0)
        growth = (beliefs @ self.row_weights + _SPARE_ROW) / self.counts
        lift = beliefs * ((1 / growth - 1) / self.counts)[:, None]
        loss = self.overlap_cost * self.row_weights @ entropy
        loss += _SIZE_PULL * (growth - np.log(growth)).sum()
        overlap = self.overlap_cost * beliefs * (logs + entropy)
        resizing = _SIZE_PULL * (lift - beliefs * lift.sum(axis=0))
        return loss, -(overlap + resizing) * self.row_weights

    def _parameter_prior(self, flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights, biases, log_odds, departures = self._split(flat)
        excess, rate = weights - self.sharpness / self.n_witnesses, expit(log_odds[0])
        loss = (_SHARPNESS_PULL * excess @ excess + _CLASS_PULL * biases @ biases) / 2
        loss += departures @ departures / 2
        loss -= _PRIOR_WRONG * np.log(rate + _SMALL) + _PRIOR_RIGHT * np.log1p(-rate)
        by_odds = _PRIOR_RIGHT * rate - _PRIOR_WRONG * (1 - rate)
        gradient = [_SHARPNESS_PULL * excess, _CLASS_PULL * biases, [by_odds], departures]
        return loss, np.concatenate(gradient)
