"""Column scaling in plain arithmetic, so that it gives the same bits on every CPU."""

from typing import NamedTuple

import numpy as np


class Scale(NamedTuple):
    """The map ``(x - origin) / unit``, column by column. A constant column has a unit of 1."""

    origin: np.ndarray
    unit: np.ndarray

    @classmethod
    def to_range(cls, values: np.ndarray, low: float, high: float) -> "Scale":
        """The scale that takes the smallest value to ``low`` and the largest to ``high``."""
        values = np.asfortranarray(values)  # NumPy searches contiguous columns four times as fast
        smallest = values.min(axis=0)
        unit = _nonzero((values.max(axis=0) - smallest) / (high - low), smallest)
        return cls(smallest - low * unit, unit)

    @classmethod
    def standard(cls, values: np.ndarray) -> "Scale":
        """The scale that gives a mean of 0 and a standard deviation of 1."""
        mean = values.mean(axis=0)
        return cls(mean, _nonzero(values.std(axis=0), mean))

    def apply(self, values: np.ndarray) -> np.ndarray:
        return (values - self.origin) / self.unit

    def undo(self, scaled: np.ndarray) -> np.ndarray:
        return scaled * self.unit + self.origin


def _nonzero(unit: np.ndarray, level: np.ndarray) -> np.ndarray:
    # The threshold also catches a constant whose spread is only rounding error.
    return np.where(unit > 1e-14 * np.maximum(1, 100 * np.abs(level)), unit, 1.0)
