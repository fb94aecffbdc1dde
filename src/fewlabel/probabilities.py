"""Turning scores into probabilities, quickly for many rows of few classes."""

import numpy as np


def normalised(votes: np.ndarray) -> np.ndarray:
    """Non-negative rows scaled to sum to 1. A row of zeros becomes uniform."""
    votes = votes + np.finfo(votes.dtype).tiny
    votes /= (votes @ np.ones(votes.shape[-1], votes.dtype))[..., None]
    return votes


def softmax(scores: np.ndarray) -> np.ndarray:
    """The probabilities whose logarithms are `scores`, up to a constant in each row."""
    tops = np.take_along_axis(scores, scores.argmax(axis=-1)[..., None], axis=-1)  # beats max()
    return normalised(np.exp(np.maximum(scores - tops, -60)))
