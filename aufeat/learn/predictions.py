"""The per-frame output that all predictors share."""

from dataclasses import dataclass

import numpy as np

# Values are rounded before they are compared with a threshold, so that a written table is consistent with itself.
PROBABILITY_DECIMALS = 4
INTENSITY_DECIMALS = 3
SIDE_PREFIXES = {1: "L", -1: "R", 0: ""}


@dataclass(frozen=True)
class Predictions:
    """Arrays of shape (frames, codes). Where a code is not scored, `probability` is NaN and `present` is False."""

    probability: np.ndarray
    intensity: np.ndarray
    """NaN where a code is not scored, or is scored for presence only."""
    present: np.ndarray
    side: np.ndarray
    """Keys of SIDE_PREFIXES."""

    @classmethod
    def create_unscored(cls, frame_count: int, code_count: int) -> "Predictions":
        shape = (frame_count, code_count)
        return cls(np.full(shape, np.nan), np.full(shape, np.nan), np.zeros(shape, bool), np.zeros(shape, np.int8))

    @property
    def is_scored(self) -> np.ndarray:
        return ~np.isnan(self.probability)

    def __getitem__(self, index: np.ndarray | slice | tuple[np.ndarray | slice | list[int], ...]) -> "Predictions":
        return Predictions(self.probability[index], self.intensity[index], self.present[index], self.side[index])

    def __setitem__(
        self, index: np.ndarray | slice | tuple[np.ndarray | slice | list[int], ...], values: "Predictions"
    ) -> None:
        self.probability[index] = values.probability
        self.intensity[index] = values.intensity
        self.present[index] = values.present
        self.side[index] = values.side
