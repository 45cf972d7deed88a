"""A starter that lacks some AUs, for measuring how aufeat handles codes that its model does not know."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from aufeat.facs.codes import LATERALIZED_CODES
from aufeat.learn.linear_model import LinearModel

REMOVED_CODES = ("AU14", "AU18", "AU24")


def remove_codes(model: LinearModel, codes: Collection[str]) -> LinearModel:
    """Return `model` as if it had been built without labels of `codes`.

    Each AU's weights are fitted independently, so dropping them is equivalent to refitting without them.
    """
    retained_mask = ~np.isin(model.codes, list(codes))
    retained_sides_mask = ~np.isin(LATERALIZED_CODES, list(codes))
    asymmetry_scorer = replace(
        model.asymmetry_scorer, weights=model.asymmetry_scorer.weights * retained_sides_mask[:, None, None]
    )
    estimator = model.neutral_face_model
    neutral_face_model = replace(
        estimator,
        weights=estimator.weights[:, retained_mask],
        bias=estimator.bias[retained_mask],
        au_directions=estimator.au_directions[retained_mask],
        resting_intensities=estimator.resting_intensities[retained_mask],
        margins=estimator.margins[retained_mask],
    )
    return replace(model.remove_codes(codes), asymmetry_scorer=asymmetry_scorer, neutral_face_model=neutral_face_model)
