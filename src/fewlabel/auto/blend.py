"""Weighing the members' evidence by how well it predicts held-out labels."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import gammaln

from fewlabel.auto.graph_members import NodeMember
from fewlabel.auto.members import AnyMember
from fewlabel.auto.prepared import Prepared, Rows
from fewlabel.probabilities import softmax

# Each member's expected weight before any label is held out: in general, where classes are likely
# to be clusters (see `expects_clusters`), and how far labels may move it.
_WEIGHT_TABLE = {
    "logistic regression": (0.04, 0.03, 0.2),
    "standardised logistic regression": (0.05, 0.04, 0.2),
    "kernel ridge": (0.05, 0.08, 0.2),
    "extra trees": (0.12, 0.08, 0.25),
    "logistic regression on components": (0.1, 0.03, 0.25),
    "extra trees on components": (0.15, 0.06, 0.25),
    "logistic regression on the graph": (0.1, 0.14, 0.25),
    "Poisson learning": (0.1, 0.6, 0.5),
    "refined Poisson learning": (0.06, 0.2, 0.25),
    "label spreading": (0.03, 0.1, 0.2),
    "Gaussian mixture": (0.14, 0.1, 0.25),
    "round Gaussian mixture": (0.08, 0.1, 0.25),
    "curved Gaussian mixture": (0.1, 0.15, 0.25),
}
SUPERVISED = tuple(_WEIGHT_TABLE)[:4]
"""The members that make no use of unlabelled rows."""

_USUAL_NODES_PER_LABEL = 200
_WRONG_LABELS = 0.02
_MOST_ROWS = 1500
_CONCENTRATIONS = np.array([0.5, 1, 2, 4, 16, 100])


@dataclass(frozen=True)
class Blend:
    """Probabilities are the softmax of `offsets` plus the members' weighted evidence."""

    members: list[AnyMember]
    weights: np.ndarray
    offsets: np.ndarray

    def proba(self, rows: Rows) -> np.ndarray:
        """The class probabilities of rows."""
        pairs = zip(self.weights.tolist(), self.members, strict=True)
        return softmax(sum((w * member.evidence(rows) for w, member in pairs), self.offsets))


def make_blend(members: list[AnyMember], weights: np.ndarray, offsets: np.ndarray) -> Blend:
    """Leave out members without weight, and add the graph members' tables into one."""
    pairs = list(zip(weights.tolist(), members, strict=True))
    table = sum(w * member.table for w, member in pairs if isinstance(member, NodeMember))
    kept = [(w, member) for w, member in pairs if w > 0 and not isinstance(member, NodeMember)]
    return Blend(
        [NodeMember(np.asarray(table, np.float32)), *(member for _, member in kept)],
        np.array([1, *(w for w, _ in kept)]),
        offsets,
    )


def expects_clusters(data: Prepared, n_classes: int) -> bool:
    """Three or more kinds of image, signal or text tend to lie apart. Other classes need not."""
    return n_classes > 2 and data.encoder.homogeneous_


def expected_weights(clusters: bool, nodes_per_label: float) -> dict[str, float]:
    """The weights to start from. A graph of clusters grows more telling with every row."""
    if not clusters:
        return {name: row[0] for name, row in _WEIGHT_TABLE.items()}
    fading = min(np.sqrt(_USUAL_NODES_PER_LABEL / nodes_per_label), 1)
    return {
        name: row[1] * (2.6 - 1.6 * fading if "Poisson" in name else fading)
        for name, row in _WEIGHT_TABLE.items()
    }


def fit_weights(
    start: dict[str, float],
    evidence: np.ndarray,
    truth: np.ndarray,
    offsets: np.ndarray,
    freedom: float = 1.0,
) -> np.ndarray:
    """The most probable non-negative weights, given held-out `evidence[member, row, class]`.

    With no held-out rows they stay at `start`; with many, the labels alone decide.
    `freedom` below 1 holds them closer to `start`.
    """
    expected = np.array(list(start.values()))
    leeway = freedom * np.array([_WEIGHT_TABLE[name][2] for name in start])
    step = len(truth) // _MOST_ROWS + 1
    evidence, truth = np.ascontiguousarray(evidence[:, ::step]), truth[::step]
    flat, rows = evidence.reshape(len(start), -1), np.arange(len(truth))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        proba = softmax((weights.astype(np.float32) @ flat).reshape(evidence.shape[1:]) + offsets)
        # Allowing for wrong labels keeps a few of them from flattening every weight.
        right = proba[rows, truth]
        chance = right + _WRONG_LABELS / len(offsets)
        proba[rows, truth] -= 1
        gradient = flat @ (proba * (right / chance)[:, None]).ravel()
        moved = (weights - expected) / leeway
        return moved @ moved / 2 - np.log(chance).sum(dtype=float), gradient + moved / leeway

    bounds = [(0, None)] * len(start)
    return minimize(loss, expected, jac=True, bounds=bounds, options={"ftol": 1e-4}).x


def likely_shares(counts: np.ndarray) -> np.ndarray:
    """The labels' class shares, evened out as far as chance could explain their differences."""
    strengths, total = _CONCENTRATIONS[:, None], counts.sum() + len(counts) * _CONCENTRATIONS
    fits = gammaln(len(counts) * _CONCENTRATIONS) - gammaln(total)
    fits += (gammaln(counts + strengths) - gammaln(strengths)).sum(axis=1)
    return softmax(fits) @ ((counts + strengths) / total[:, None])
