"""FeatureRows, and the codec of the records in a chunk file. No other module uses the stored field names.

A record embeds the shape, colour, texture and frequency features. The output of any other extractor is a separate
feature: an array of its own, with one element per record.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from aufeat.errors import InvalidStateError
from aufeat.features.extractors import (
    COLOUR_FEATURE,
    FEATURE_EXTRACTORS,
    FREQUENCY_FEATURE,
    SHAPE_FEATURE,
    TEXTURE_FEATURE,
    FeatureExtractor,
    get_extractor,
)

# Track format 1. The shapes are literals, since the format must not follow changes to the extractors.
RECORD_DTYPE = np.dtype(
    [
        ("frame", "<i4"),
        ("track", "<i4"),
        ("landmarks", "<f4", (66, 2)),
        ("shape", "<f2", (478, 3)),
        ("colour", "<f2", (107, 6)),
        ("shading", "i1", (56, 48)),
        ("lines", "<f2", (14, 12, 4)),
        ("held", "u1", (56, 48)),
        ("cells", "<f2", (20, 20)),
        ("turn", "<f2", (2,)),
    ]
)
# The record field of each component of each embedded feature. The component is None if the feature is unstructured.
_EMBEDDED_FIELDS: dict[str, dict[str | None, str]] = {
    SHAPE_FEATURE: {"offsets": "shape", "head_pose": "turn"},
    COLOUR_FEATURE: {None: "colour"},
    TEXTURE_FEATURE: {"shading": "shading", "edges": "lines", "stabilized_face": "held"},
    FREQUENCY_FEATURE: {None: "cells"},
}


class MissingFeatureError(InvalidStateError):
    """A feature was read before `tracking.backfill.ensure_features` computed it for the file."""


def is_embedded(extractor: FeatureExtractor) -> bool:
    """Return whether the output of `extractor` is read from the records, as opposed to an array of its own."""
    return extractor.name in _EMBEDDED_FIELDS


def get_separate_extractors() -> list[FeatureExtractor]:
    return [extractor for extractor in FEATURE_EXTRACTORS.values() if not is_embedded(extractor)]


class FeatureRows:
    """A table with one row per face and frame. The first axis of every property is the row, and each is a view."""

    def __init__(self, records: np.ndarray, separate_features: Mapping[str, np.ndarray] | None = None) -> None:
        """`records` has RECORD_DTYPE. `separate_features` has the available separate features, by extractor name."""
        self.records = records
        self.separate_features = separate_features or {}

    @classmethod
    def from_features(
        cls, frame_indices: np.ndarray, track_ids: np.ndarray, landmarks: np.ndarray, features: Mapping[str, np.ndarray]
    ) -> "FeatureRows":
        """Build rows from `features`, which has the output of every registered extractor, by name."""
        records = np.empty(len(frame_indices), RECORD_DTYPE)
        records["frame"] = frame_indices
        records["track"] = track_ids
        records["landmarks"] = landmarks
        for name, fields in _EMBEDDED_FIELDS.items():
            for component, field in fields.items():
                records[field] = _select_component(features[name], component)
        return cls(records, {extractor.name: features[extractor.name] for extractor in get_separate_extractors()})

    @classmethod
    def create_zeros(cls, row_count: int) -> "FeatureRows":
        features = {extractor.name: np.zeros(row_count, extractor.dtype) for extractor in get_separate_extractors()}
        return cls(np.zeros(row_count, RECORD_DTYPE), features)

    @classmethod
    def concatenate(cls, tables: Sequence["FeatureRows"]) -> "FeatureRows":
        """Join `tables` in order. The result has the separate features that all of them have."""
        if not tables:
            return cls.create_zeros(0)
        separate_features = {
            name: np.concatenate([table.separate_features[name] for table in tables])
            for name in tables[0].separate_features
            if all(name in table.separate_features for table in tables)
        }
        return cls(np.concatenate([table.records for table in tables]), separate_features)

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, selection: np.ndarray | slice) -> "FeatureRows":
        """Select rows by a mask, an index array or a slice."""
        separate_features = {name: values[selection] for name, values in self.separate_features.items()}
        return FeatureRows(self.records[selection], separate_features)

    def get_feature(self, name: str) -> np.ndarray:
        """Return the output of the extractor called `name`. Raise MissingFeatureError if it has not been computed."""
        extractor = get_extractor(name)
        if extractor.dtype.names is None or not is_embedded(extractor):
            return self._get_component(name)
        features = np.empty(len(self), extractor.dtype)
        for component in extractor.dtype.names:
            features[component] = self._get_component(name, component)
        return features

    def _get_component(self, name: str, component: str | None = None) -> np.ndarray:
        if is_embedded(get_extractor(name)):
            return self.records[_EMBEDDED_FIELDS[name][component]]
        if name not in self.separate_features:
            raise MissingFeatureError(
                f"The feature {name!r} has not been computed for this file yet. Analyse the file again."
            )
        return _select_component(self.separate_features[name], component)

    @property
    def frame_indices(self) -> np.ndarray:
        return self.records["frame"]

    @property
    def track_ids(self) -> np.ndarray:
        return self.records["track"]

    @property
    def landmarks(self) -> np.ndarray:
        """Shape (rows, 66, 2), in image pixels."""
        return self.records["landmarks"]

    @property
    def shape_offsets(self) -> np.ndarray:
        """The aligned mesh minus the mean face, in eye spans, with shape (rows, 478, 3)."""
        return self._get_component(SHAPE_FEATURE, "offsets")

    @property
    def head_pose(self) -> np.ndarray:
        """Yaw and pitch relative to the camera, in degrees, with shape (rows, 2)."""
        return self._get_component(SHAPE_FEATURE, "head_pose")

    @property
    def patch_colours(self) -> np.ndarray:
        """Shape (rows, 107, 6): see `colour.compute_patch_colours`."""
        return self._get_component(COLOUR_FEATURE)

    @property
    def shading(self) -> np.ndarray:
        """See `texture.TextureFeatures`, as for `edges` and `stabilized_faces`."""
        return self._get_component(TEXTURE_FEATURE, "shading")

    @property
    def edges(self) -> np.ndarray:
        return self._get_component(TEXTURE_FEATURE, "edges")

    @property
    def stabilized_faces(self) -> np.ndarray:
        return self._get_component(TEXTURE_FEATURE, "stabilized_face")

    @property
    def cell_means(self) -> np.ndarray:
        """Shape (rows, 20, 20): see `frequency.compute_cell_means`."""
        return self._get_component(FREQUENCY_FEATURE)


def _select_component(features: np.ndarray, component: str | None) -> np.ndarray:
    return features if component is None else features[component]
