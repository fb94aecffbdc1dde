"""Putting numbers of any unit on one scale, with skew and outliers tamed."""

from dataclasses import dataclass

import numpy as np

_LINEAR_SPREADS = 2.0  # further from the median than this, values grow like a logarithm
_LIMIT = 6.0


@dataclass(frozen=True)
class NumberScale:
    """Per column, `asinh((x - median) / spread)`, standardised and clipped."""

    median: np.ndarray
    spread: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray

    def transform(self, values: np.ndarray) -> np.ndarray:
        """Scale a float64 matrix. NaN stays NaN."""
        with np.errstate(over="ignore"):
            tamed = np.arcsinh((values - self.median) / self.spread)
        return np.clip((tamed - self.mean) / self.deviation, -_LIMIT, _LIMIT)


def fit_number_scale(samples: list[np.ndarray]) -> NumberScale:
    """Learn the scale from a float64 sample of each column's values, without gaps."""
    return NumberScale(*np.array([_fit_column(sample) for sample in samples]).T.copy())


def _fit_column(sample: np.ndarray) -> tuple[float, float, float, float]:
    median = np.median(sample)
    distances = np.abs(sample[sample != median] - median)  # most values may be one and the same
    spread = _LINEAR_SPREADS * np.median(distances) if len(distances) else 1.0
    tamed = np.arcsinh((sample - median) / spread)
    return median, spread, tamed.mean(), tamed.std() or 1.0
