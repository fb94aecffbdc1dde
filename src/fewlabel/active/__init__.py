"""Which rows to label next, and what the answers say about accuracy."""

from fewlabel.active.learner import ActiveLearner
from fewlabel.active.progress import Progress
from fewlabel.active.simulation import simulate
from fewlabel.active.strategies import (
    STRATEGIES,
    Strategy,
    disagreement,
    entropy,
    least_confidence,
    margin,
)

__all__ = [
    "STRATEGIES",
    "ActiveLearner",
    "Progress",
    "Strategy",
    "disagreement",
    "entropy",
    "least_confidence",
    "margin",
    "simulate",
]
