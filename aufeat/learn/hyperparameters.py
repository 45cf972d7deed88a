"""The hyperparameters of a linear model's fit. Unlike `fitting`, this module does not import scikit-learn."""

from dataclasses import dataclass

from aufeat.features.vector import BlockProjection


@dataclass(frozen=True)
class Hyperparameters:
    alpha: float
    """The ridge penalty."""
    blocks: dict[str, BlockProjection]
    """For each of FEATURE_BLOCKS, the number of principal components and their scale relative to the other blocks.
    A smaller scale regularizes the block more strongly."""
    seed: int = 0
