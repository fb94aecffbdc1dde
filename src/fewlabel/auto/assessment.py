"""How good a fit is, from held-out predictions of randomly chosen labels."""

import math
from dataclasses import dataclass, field, fields
from html import escape
from typing import Any

import numpy as np

from fewlabel.labels import UNLABELED
from fewlabel.probabilities import Z_95, wilson_interval

Interval = tuple[float, float]

_FEWEST_LABELS = 10
_LISTED_CLASSES = 12
_UNKNOWN = (math.nan, math.nan)


@dataclass(frozen=True, repr=False)
class Assessment:
    """Estimates for the rows without a label. Figures are shares; intervals are 95%.

    With too few labels to know, the figures are NaN and `is_known` is False.

    Attributes
    ----------
    accuracy, accuracy_interval
        The share of rows that get the right class.
    balanced_accuracy, balanced_accuracy_interval
        The mean of `recall` over the classes that could be tested.
    recall : dict
        For each class, the share of its rows that are found.
    majority_accuracy, supervised_accuracy
        The accuracy of always guessing the largest class, and of ignoring the unlabelled rows.
    gain, gain_interval
        `accuracy` minus `supervised_accuracy`, compared row by row.
    verdict : "helped", "hurt" or "cannot tell yet"
        Whether the gain's interval lies above or below zero.
    n_labels : int
        The number of held-out labels behind the figures.
    notes : tuple of str
        What the figures assume and leave out.
    """

    n_labels: int
    notes: tuple[str, ...]
    accuracy: float = math.nan
    accuracy_interval: Interval = _UNKNOWN
    balanced_accuracy: float = math.nan
    balanced_accuracy_interval: Interval = _UNKNOWN
    recall: dict[Any, float] = field(default_factory=dict)
    majority_accuracy: float = math.nan
    supervised_accuracy: float = math.nan
    gain: float = math.nan
    gain_interval: Interval = _UNKNOWN
    verdict: str = "cannot tell yet"

    @property
    def is_known(self) -> bool:
        """Whether there were enough labels for an estimate."""
        return not math.isnan(self.accuracy)

    def to_dict(self) -> dict[str, Any]:
        """Every field as plain JSON values, with None for what is unknown."""
        values = {item.name: _plain(getattr(self, item.name)) for item in fields(self)}
        return {"is_known": self.is_known, **values}

    def __repr__(self) -> str:
        lines = self._lines()
        width = max(len(name) for name, _ in lines)
        return "\n".join([*(f"{name:<{width}}  {text}" for name, text in lines), *self.notes])

    def _repr_html_(self) -> str:
        cell = 'style="text-align:left"'
        rows = "".join(
            f"<tr><th {cell}>{escape(name)}</th><td {cell}>{escape(text)}</td></tr>"
            for name, text in self._lines()
        )
        return f"<table>{rows}</table><p>{escape(' '.join(self.notes))}</p>"

    def _lines(self) -> list[tuple[str, str]]:
        if not self.is_known:
            return [("Accuracy", "not known yet")]
        lines = [
            ("Accuracy", _with_interval(self.accuracy, self.accuracy_interval)),
            (
                "Balanced accuracy",
                _with_interval(self.balanced_accuracy, self.balanced_accuracy_interval),
            ),
            ("Always the largest class", f"{self.majority_accuracy:.0%}"),
        ]
        if not math.isnan(self.gain):
            gain, low, high = (round(100 * value) for value in (self.gain, *self.gain_interval))
            lines += [
                ("Labelled rows alone", f"{self.supervised_accuracy:.0%}"),
                (
                    "Gain from unlabelled rows",
                    f"{gain:+} points ({low:+} to {high:+}): {self.verdict}",
                ),
            ]
        tested = sorted(
            (pair for pair in self.recall.items() if not math.isnan(pair[1])),
            key=lambda pair: pair[1],
        )
        listed = ", ".join(f"{name}: {share:.0%}" for name, share in tested[:_LISTED_CLASSES])
        return [*lines, ("Recall" if len(tested) <= _LISTED_CLASSES else "Lowest recall", listed)]


def assess(
    classes: np.ndarray,
    truth: np.ndarray,
    predicted: np.ndarray,
    supervised: np.ndarray | None = None,
    shares: np.ndarray | None = None,
) -> Assessment:
    """Assess any model from randomly chosen rows that it predicted without their labels.

    Parameters
    ----------
    classes : ndarray of shape (n_classes,)
    truth, predicted : ndarray of shape (n_labels,)
        Positions in `classes`. `predicted` is -1 for a row that could not be held out.
    supervised : ndarray of shape (n_labels,), optional
        The held-out predictions of a model that ignores unlabelled rows.
    shares : ndarray of shape (n_classes,), optional
        Known class shares. The rows then need only be random within each class.

    Examples
    --------
    >>> truth = np.array([0, 1] * 20)
    >>> assess(np.array(["a", "b"]), truth, np.where(np.arange(40) < 4, 1, truth)).accuracy
    0.95
    """
    n_classes, tested = len(classes), predicted != UNLABELED
    n_tested, counts = int(tested.sum()), np.bincount(truth, minlength=n_classes)
    if n_tested < _FEWEST_LABELS or 2 * n_tested < len(truth):
        note = (
            f"Too few labels to know: {n_tested} could be held out for testing. It takes at least "
            f"{_FEWEST_LABELS} randomly chosen ones, with two or more in most classes."
        )
        return Assessment(n_tested, (note,))
    notes = [_assumption(n_tested, counts, shares)]
    shares = counts / counts.sum() if shares is None else shares
    truth, right = truth[tested], predicted[tested] == truth[tested]
    tries = np.bincount(truth, minlength=n_classes)
    weights = shares[truth] / tries[truth]
    untested = max(1 - float(weights.sum()), 0)
    weights /= weights.sum()
    accuracy, (low, high) = _share_with_interval(right, weights)
    if n_blind := int(np.count_nonzero(tries == 0)):
        notes.append(f"Too few labels to test {n_blind} of the {n_classes} classes.")
    recall = np.bincount(truth, right, n_classes) / np.where(tries, tries, np.nan)
    balanced = _share_with_interval(right, 1 / tries[truth] / np.count_nonzero(tries))
    return Assessment(
        n_tested,
        tuple(notes),
        accuracy,
        (low * (1 - untested), high),  # rows of an untested class may all be wrong
        *balanced,
        recall=dict(zip(classes.tolist(), recall.tolist(), strict=True)),
        majority_accuracy=float(shares.max()),
        **({} if supervised is None else _gain(right, supervised[tested] == truth, weights)),
    )


def _assumption(n_tested: int, counts: np.ndarray, shares: np.ndarray | None) -> str:
    basis = f"Based on {n_tested:,} held-out labels, assumed to be right and chosen at random"
    if shares is not None:
        return f"{basis} within each class, and reweighted to the given class shares."
    if counts.min() == counts.max():
        return f"{basis}. Every class has equally many: if class sizes differ, give a class prior."
    return f"{basis}."


def _independent_rows(weights: np.ndarray) -> float:
    """How many independent, equally weighted rows these are worth.

    Held-out predictions share their training labels, so their errors go together. With a few
    dozen labels that makes the estimate's variance about 1.7 times the binomial one.
    """
    return 1 / float(weights @ weights) / (1 + 0.8 * 200 / (200 + len(weights)))


def _share_with_interval(right: np.ndarray, weights: np.ndarray) -> tuple[float, Interval]:
    """A weighted share, and Wilson's interval for the equivalent number of equal rows."""
    share = min(round(float(weights @ right), 12), 1.0)
    low, high = wilson_interval(share, _independent_rows(weights)).tolist()
    return share, (low, high)


def _gain(right: np.ndarray, baseline_right: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
    """The paired difference, with Bonett and Price's interval: one more win, one more loss."""
    n = _independent_rows(weights)
    wins, losses = weights @ (right & ~baseline_right), weights @ (baseline_right & ~right)
    up, down = (wins * n + 1) / (n + 2), (losses * n + 1) / (n + 2)
    half = Z_95 * math.sqrt((up + down - (up - down) ** 2) / (n + 2))
    low, high = max(float(up - down - half), -1), min(float(up - down + half), 1)
    return {
        "supervised_accuracy": float(weights @ baseline_right),
        "gain": float(wins - losses),
        "gain_interval": (low, high),
        "verdict": "helped" if low > 0 else "hurt" if high < 0 else "cannot tell yet",
    }


def _with_interval(share: float, interval: Interval) -> str:
    return f"{share:.0%} (95% interval {interval[0]:.0%} to {interval[1]:.0%})"


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and math.isnan(value) else value
