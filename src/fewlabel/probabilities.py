"""Probabilities from scores, quickly for many rows of few classes, and intervals for shares."""

from typing import Any

import numpy as np

Z_95 = 1.96


def normalised(votes: np.ndarray) -> np.ndarray:
    """Non-negative rows scaled to sum to 1. A row of zeros becomes uniform."""
    votes = votes + np.finfo(votes.dtype).tiny
    votes /= (votes @ np.ones(votes.shape[-1], votes.dtype))[..., None]
    return votes


def softmax(scores: np.ndarray) -> np.ndarray:
    """The probabilities whose logarithms are `scores`, up to a constant in each row."""
    tops = np.take_along_axis(scores, scores.argmax(axis=-1)[..., None], axis=-1)  # beats max()
    return normalised(np.exp(np.maximum(scores - tops, -60)))


def wilson_interval(share: Any, n_rows: Any) -> np.ndarray:
    """The lower and the upper ends of the 95% intervals of shares seen in so many rows."""
    centre = (share * n_rows + Z_95**2 / 2) / (n_rows + Z_95**2)
    half = Z_95 * np.sqrt(n_rows * share * (1 - share) + Z_95**2 / 4) / (n_rows + Z_95**2)
    return np.array([np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)])
