"""Between prices and the values that a network reads and writes."""

from typing import NamedTuple

import numpy as np

from replicate.models.scaling import Scale
from replicate.studies.esn.blocks import CLOSE, INDICATORS, Blocks


class Coding(NamedTuple):
    scale: Scale
    """One origin and unit for each indicator."""
    as_returns: bool

    @classmethod
    def fit(cls, blocks: Blocks, as_returns: bool) -> "Coding":
        """Prices go to [-1, 1]. Returns keep their zero, which a ridge readout shrinks towards."""
        days = (blocks.as_returns() if as_returns else blocks).days.reshape(-1, len(INDICATORS))
        if as_returns:
            return cls(Scale(np.zeros(len(INDICATORS)), Scale.standard(days).unit), True)
        extremes = np.stack([days.min(axis=0), days.max(axis=0)])
        closes = np.append(extremes[:, CLOSE], blocks.target)
        extremes[:, CLOSE] = np.nanmin(closes), np.nanmax(closes)
        return cls(Scale.to_range(extremes, -1, 1), False)

    @property
    def close(self) -> Scale:
        return Scale(self.scale.origin[CLOSE], self.scale.unit[CLOSE])

    def encode(self, blocks: Blocks) -> Blocks:
        origins, days, target = blocks.as_returns() if self.as_returns else blocks
        return Blocks(origins, self.scale.apply(days), self.close.apply(target))

    def decode(self, outputs: np.ndarray, blocks: Blocks) -> np.ndarray:
        values = self.close.undo(outputs)
        return (1 + values) * blocks.last if self.as_returns else values

    def volatility(self, blocks: Blocks) -> np.ndarray:
        """All in the close's scale: a high less a low, each in its own, would measure the level."""
        blocks = blocks.as_returns() if self.as_returns else blocks
        return blocks._replace(days=self.close.apply(blocks.days)).volatility
