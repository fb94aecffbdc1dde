"""Weighing the members' evidence by how well it predicts held-out labels."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import gammaln

from fewlabel.auto.graph_members import NodeMember
from fewlabel.auto.members import Member
from fewlabel.auto.prepared import Rows
from fewlabel.probabilities import softmax

# What each member's weight is expected to be before any label is held out: on a table, on columns
# of one unit (pixels, embeddings), and how far labels may move it.
EXPECTED_WEIGHTS = {
    "logistic regression": (0.04, 0.03, 0.15),
    "standardised logistic regression": (0.04, 0.07, 0.2),
    "kernel ridge": (0.02, 0.09, 0.2),
    "extra trees": (0.2, 0.08, 0.3),
    "logistic regression on components": (0.12, 0.11, 0.25),
    "extra trees on components": (0.18, 0.09, 0.25),
    "logistic regression on the graph": (0.12, 0.08, 0.2),
    "Poisson learning": (0.09, 0.41, 0.45),
    "refined Poisson learning": (0.04, 0.23, 0.3),
    "label spreading": (0.02, 0.13, 0.2),
    "Gaussian mixture": (0.1, 0.08, 0.2),
    "round Gaussian mixture": (0.09, 0.19, 0.3),
    "curved Gaussian mixture": (0.03, 0.05, 0.2),
}
SUPERVISED = tuple(EXPECTED_WEIGHTS)[:4]
"""The members that make no use of unlabelled rows."""

_WRONG_LABELS = 0.02
_MOST_ROWS = 1500
_CONCENTRATIONS = np.array([0.5, 1, 2, 4, 16, 100])


@dataclass(frozen=True)
class Blend:
    """Probabilities are the softmax of `offsets` plus the members' weighted evidence."""

    members: list[Member]
    weights: np.ndarray
    offsets: np.ndarray

    def proba(self, rows: Rows) -> np.ndarray:
        """The class probabilities of rows."""
        pairs = zip(self.weights.tolist(), self.members, strict=True)
        return softmax(sum((w * member.evidence(rows) for w, member in pairs), self.offsets))


def make_blend(members: list[Member], weights: np.ndarray, offsets: np.ndarray) -> Blend:
    """Leave out members without weight, and add the graph members' tables into one."""
    pairs = list(zip(weights.tolist(), members, strict=True))
    table = sum(w * member.table for w, member in pairs if isinstance(member, NodeMember))
    kept = [(w, member) for w, member in pairs if w > 0 and not isinstance(member, NodeMember)]
    return Blend(
        [NodeMember(np.asarray(table, np.float32)), *(member for _, member in kept)],
        np.array([1, *(w for w, _ in kept)]),
        offsets,
    )


def fit_weights(
    names: list[str], evidence: np.ndarray, truth: np.ndarray, offsets: np.ndarray, one_unit: bool
) -> np.ndarray:
    """The most probable non-negative weights, given held-out `evidence[member, row, class]`.

    With no held-out rows they are the expected weights; with many, the labels alone decide.
    """
    table = np.array(list(EXPECTED_WEIGHTS.values()))
    own = table[[list(EXPECTED_WEIGHTS).index(name) for name in names]]
    expected = own[:, int(one_unit)] * table[:, int(one_unit)].sum() / own[:, int(one_unit)].sum()
    leeway, step = own[:, 2], len(truth) // _MOST_ROWS + 1
    evidence, truth = np.ascontiguousarray(evidence[:, ::step]), truth[::step]
    flat, rows = evidence.reshape(len(names), -1), np.arange(len(truth))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        proba = softmax((weights.astype(np.float32) @ flat).reshape(evidence.shape[1:]) + offsets)
        # Allowing for wrong labels keeps a few of them from flattening every weight.
        right = proba[rows, truth]
        chance = right + _WRONG_LABELS / len(offsets)
        proba[rows, truth] -= 1
        gradient = flat @ (proba * (right / chance)[:, None]).ravel()
        moved = (weights - expected) / leeway
        return moved @ moved / 2 - np.log(chance).sum(dtype=float), gradient + moved / leeway

    bounds = [(0, None)] * len(names)
    return minimize(loss, expected, jac=True, bounds=bounds, options={"ftol": 1e-4}).x


def likely_shares(counts: np.ndarray) -> np.ndarray:
    """The labels' class shares, evened out as far as chance could explain their differences."""
    strengths, total = _CONCENTRATIONS[:, None], counts.sum() + len(counts) * _CONCENTRATIONS
    fits = gammaln(len(counts) * _CONCENTRATIONS) - gammaln(total)
    fits += (gammaln(counts + strengths) - gammaln(strengths)).sum(axis=1)
    return softmax(fits) @ ((counts + strengths) / total[:, None])
