"""Fitting every member once per fold and once on all labels, and blending them."""

from dataclasses import dataclass

import numpy as np

from fewlabel.auto.blend import SUPERVISED, Blend, fit_weights, likely_shares, make_blend
from fewlabel.auto.graph_members import fit_graph_members
from fewlabel.auto.members import (
    Member,
    fit_linear_members,
    fit_mixture_members,
    fit_tree_members,
    linear_sample,
)
from fewlabel.auto.prepared import Prepared
from fewlabel.labels import UNLABELED, count_labels
from fewlabel.messages import report
from fewlabel.methods.share_bounds import tilt_to_bounds
from fewlabel.model_selection import assign_folds
from fewlabel.probabilities import softmax
from fewlabel.threads import map_threads

_FOLDS, _FOLDS_OF_MANY, _MANY_LABELS = 5, 3, 1000
_TREES, _TREES_PER_FOLD = 64, 24
_SAMPLE_ROWS, _SAMPLE_PER_CLASS = 1200, 30
_THREADED_WORK = 5000  # labels times classes; below it, threads only queue for the interpreter


@dataclass(frozen=True)
class Trained:
    """The blend on all labels, and what it would have said of each label without seeing it."""

    blend: Blend
    weights: dict[str, float]
    held_out: np.ndarray  # probabilities for each labelled row; NaN if it is never held out
    held_out_supervised: np.ndarray


class _Round:
    """One fit of all members, with the labels of the `hidden` rows out of sight."""

    def __init__(
        self, codes: np.ndarray, hidden: np.ndarray, sample: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.codes, self.hidden, self.rng = codes.copy(), hidden, rng
        self.codes[hidden] = UNLABELED
        self.n_sampled, self.watched = len(sample), np.concatenate([sample, hidden])
        self.members: dict[str, Member] = {}
        self.evidence: dict[str, np.ndarray] = {}

    def add(self, data: Prepared, members: dict[str, Member]) -> None:
        """Note the members' evidence. Only the round on all labels keeps the members too."""
        rows = data.rows(self.watched)
        self.evidence |= {name: member.evidence(rows) for name, member in members.items()}
        if not len(self.hidden):
            self.members |= members

    def scores(self, weights: dict[str, float]) -> tuple[np.ndarray, np.ndarray]:
        """The weighted evidence on the sample, and on the hidden rows."""
        total = np.sum([weight * self.evidence[name] for name, weight in weights.items()], axis=0)
        return total[: self.n_sampled], total[self.n_sampled :]


def train(
    data: Prepared,
    codes: np.ndarray,
    n_classes: int,
    shares: np.ndarray | None,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Trained:
    """Fit and blend the members. Known class `shares` are met on average.

    A fold's labels take no part in anything that predicts them: not in the members, the first
    guess that starts the mixtures, or the weights. So the held-out predictions are not flattered.
    """
    labeled = np.flatnonzero(codes != UNLABELED)
    folds = assign_folds(codes, _FOLDS if len(labeled) < _MANY_LABELS else _FOLDS_OF_MANY, rng)
    size = min(max(_SAMPLE_ROWS, _SAMPLE_PER_CLASS * n_classes), len(codes))
    drawn = rng.choice(len(codes), size, replace=False)
    sample = np.union1d(drawn, linear_sample(codes, rng))
    hidden = [labeled[:0], *(np.flatnonzero(folds == fold) for fold in range(folds.max() + 1))]
    rounds = [
        _Round(codes, rows, sample, np.random.default_rng(rng.integers(2**63))) for rows in hidden
    ]
    workers = n_jobs if len(labeled) * n_classes > _THREADED_WORK else 1
    offsets = np.log(likely_shares(count_labels(codes, n_classes))).astype(np.float32)

    def fit_on_features(one: _Round) -> None:
        n_trees = _TREES_PER_FOLD if len(one.hidden) else _TREES
        one.add(data, fit_linear_members(data, one.codes, n_classes, one.rng))
        one.add(data, fit_tree_members(data, one.codes, n_classes, n_trees, one.rng))

    def weights_of(one: _Round, names: tuple[str, ...] = ()) -> dict[str, float]:
        return _weigh(one, rounds, list(names or one.evidence), codes, offsets, data)

    report("Fitting the supervised members")
    map_threads(fit_on_features, rounds, workers)
    report("Spreading the labels over the graph")
    on_graph = fit_graph_members(data, [one.codes for one in rounds], n_classes, rng, n_jobs)
    for one, members in zip(rounds, on_graph, strict=True):
        one.add(data, members)
    report("Fitting mixtures and weighing the members")
    points, first_weights = data.rows(sample).points, [weights_of(one) for one in rounds]

    def fit_mixtures(at: int) -> None:
        guess = softmax(rounds[at].scores(first_weights[at])[0] + offsets)
        rounds[at].add(data, fit_mixture_members(points, guess, rounds[at].codes[sample]))

    map_threads(fit_mixtures, range(len(rounds)), workers)

    def offsets_of(one: _Round, weights: dict[str, float]) -> np.ndarray:
        if shares is None:
            return offsets
        return _meet_shares(one.scores(weights)[0][np.searchsorted(sample, drawn)], shares)

    held_out = np.full((2, len(labeled), n_classes), np.nan)
    for one in rounds[1:]:
        for proba, weights in zip(
            held_out, (weights_of(one), weights_of(one, SUPERVISED)), strict=True
        ):
            scores = one.scores(weights)[1] + offsets_of(one, weights)
            proba[np.searchsorted(labeled, one.hidden)] = softmax(scores)
    whole, weights = rounds[0], weights_of(rounds[0])
    members = [whole.members[name] for name in weights]
    blend = make_blend(members, np.array(list(weights.values())), offsets_of(whole, weights))
    return Trained(blend, weights, *held_out)


def _weigh(
    one: _Round,
    rounds: list[_Round],
    names: list[str],
    codes: np.ndarray,
    offsets: np.ndarray,
    data: Prepared,
) -> dict[str, float]:
    """The weights for one round, learnt from the rows hidden in the others."""
    others = [other for other in rounds if other is not one or not len(other.hidden)]
    evidence = [np.vstack([o.evidence[name][o.n_sampled :] for o in others]) for name in names]
    truth = codes[np.concatenate([other.hidden for other in others])]
    weights = fit_weights(names, np.array(evidence), truth, offsets, data.encoder.homogeneous_)
    return dict(zip(names, weights.tolist(), strict=True))


def _meet_shares(scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
    log_proba = np.log(softmax(scores.astype(np.float64)))
    return tilt_to_bounds(log_proba, np.array([shares, shares]))[0].astype(np.float32)
