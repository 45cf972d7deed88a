"""The codec of a colour model's file: an .npz archive of arrays, with JSON metadata under the key "about".

Stored models depend on `colour.COLOUR_WINDOW` and `svm.KERNELS`. If either changes, increment this kind's entry in
`model_archive.FORMAT_VERSIONS`.
"""

from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from aufeat.face.layout import PATCH_COUNT
from aufeat.facs.codes import MAX_INTENSITY, MIN_INTENSITY_CHOICES
from aufeat.features.colour import COLOUR_CURVE_NAMES
from aufeat.learn.model_archive import COLOUR_KIND, ArrayReader, are_valid_codes, open_model_archive, save_model_archive
from aufeat.papers.colour import (
    BASIS_COUNTS,
    CLASSIFIERS,
    SVM_KERNELS,
    ColourFeatureTransformer,
    ColourModel,
    needs_support_features,
)
from aufeat.papers.heads import ClassifierHead
from aufeat.papers.still_regression import PatchKernelRidge

_CHANNEL_COUNT = len(COLOUR_CURVE_NAMES)


def save_colour_model(model: ColourModel, path: Path) -> None:
    """Write `model` to exactly `path`, whatever its suffix."""
    metadata = {
        "classifier": model.classifier,
        "floor": model.min_intensity,
        "presence": _encode_head_metadata(model.presence_heads),
        "intensity": _encode_head_metadata(model.intensity_heads),
    }
    transformer = model.transformer
    arrays: dict[str, Any] = {"mean": transformer.mean_, "scale": transformer.scale_, "support": model.support_features}
    if transformer.regressor_:
        arrays |= _encode_regressor(transformer.regressor_)
    arrays |= _encode_head_arrays("presence", model.presence_heads)
    arrays |= _encode_head_arrays("intensity", model.intensity_heads)
    save_model_archive(path, COLOUR_KIND, metadata, arrays)


def read_colour_model_codes(path: Path) -> tuple[str, ...]:
    """Return the trained codes of the model at `path`. Only its header is read, as the arrays can take a gigabyte."""
    with open_model_archive(path) as (metadata, _):
        return tuple(metadata["presence"])


def load_colour_model(path: Path) -> ColourModel:
    """Read and validate the model at `path`. `open_model_archive` reports any ValueError as a damaged file."""
    with open_model_archive(path) as (metadata, read_array):
        classifier = metadata["classifier"]
        if classifier not in CLASSIFIERS:
            raise ValueError(f"classifier must be one of {CLASSIFIERS}, not {classifier!r}")
        min_intensity = metadata["floor"]
        if not isinstance(min_intensity, int) or min_intensity not in MIN_INTENSITY_CHOICES:
            raise ValueError(f"floor must be one of {MIN_INTENSITY_CHOICES}, not {min_intensity!r}")

        transformer = _decode_transformer(read_array)
        feature_count = transformer.mean_.size
        support_features = read_array("support", None, feature_count)
        if bool(len(support_features)) != needs_support_features(classifier):
            raise ValueError(f"{classifier} cannot have {len(support_features)} support rows")

        input_count = len(support_features) or feature_count
        presence_heads = _decode_heads("presence", metadata, read_array, input_count)
        intensity_heads = _decode_heads("intensity", metadata, read_array, input_count)
        if not presence_heads or not are_valid_codes(list(presence_heads)):
            raise ValueError(f"presence must list valid codes, not {list(presence_heads)!r}")
        if any(len(head.classes) != 2 for head in presence_heads.values()):
            raise ValueError("each presence head must have two classes")
        return ColourModel(classifier, min_intensity, transformer, support_features, presence_heads, intensity_heads)


def _encode_head_metadata(heads: dict[str, ClassifierHead]) -> dict[str, Any]:
    return {
        code: {"classes": head.classes.tolist(), "widths": [len(bias) for _, bias in head.layers]}
        for code, head in heads.items()
    }


def _encode_head_arrays(task: str, heads: dict[str, ClassifierHead]) -> dict[str, np.ndarray]:
    arrays = {}
    for head_index, head in enumerate(heads.values()):
        for layer_index, (weights, bias) in enumerate(head.layers):
            arrays[f"{task}_{head_index}_matrix_{layer_index}"] = weights
            arrays[f"{task}_{head_index}_bias_{layer_index}"] = bias
    return arrays


def _decode_heads(
    task: str, metadata: dict[str, Any], read_array: ArrayReader, input_count: int
) -> dict[str, ClassifierHead]:
    """Return the heads of `task`, which is "presence" or "intensity", by code."""
    heads = {}
    for head_index, (code, head_metadata) in enumerate(metadata[task].items()):
        classes = [intensity for intensity in range(MAX_INTENSITY + 1) if intensity in head_metadata["classes"]]
        if len(classes) < 2 or classes != head_metadata["classes"]:
            raise ValueError(f"the {task} classes of {code} must be two or more of 0 to 5, in ascending order")
        widths = head_metadata["widths"]
        layers = []
        for layer_index, (row_count, column_count) in enumerate(pairwise([input_count, *map(int, widths)])):
            weights = read_array(f"{task}_{head_index}_matrix_{layer_index}", row_count, column_count)
            bias = read_array(f"{task}_{head_index}_bias_{layer_index}", column_count)
            layers.append((weights, bias))
        head = ClassifierHead(layers, np.array(classes), is_one_vs_one=metadata["classifier"] in SVM_KERNELS)
        if widths[-1:] != [head.output_count]:
            raise ValueError(f"the {task} widths of {code} must end in {head.output_count}, not {widths!r}")
        heads[code] = head
    return heads


def _decode_transformer(read_array: ArrayReader) -> ColourFeatureTransformer:
    transformer = ColourFeatureTransformer()
    transformer.mean_ = read_array("mean", None, PATCH_COUNT * _CHANNEL_COUNT)
    transformer.scale_ = _read_positive_array(read_array, "scale", PATCH_COUNT * _CHANNEL_COUNT)
    transformer.basis_count_ = len(transformer.mean_)
    if transformer.basis_count_ not in BASIS_COUNTS:
        raise ValueError(f"the basis count must be in {BASIS_COUNTS}, not {transformer.basis_count_}")
    transformer.regressor_ = None
    if "stills_dual_" in read_array.arrays:
        transformer.regressor_ = _decode_regressor(read_array, transformer.basis_count_)
    return transformer


def _encode_regressor(regressor: PatchKernelRidge) -> dict[str, Any]:
    return {
        "stills_mean_": regressor.input_mean_,
        "stills_scale_": regressor.input_scale_,
        "stills_samples_": regressor.train_inputs_,
        "stills_dual_": regressor.dual_coef_,
        "stills_target_mean_": regressor.target_mean_,
        "stills_gamma_": regressor.gamma_,
    }


def _decode_regressor(read_array: ArrayReader, basis_count: int) -> PatchKernelRidge:
    regressor = PatchKernelRidge()
    regressor.input_mean_ = read_array("stills_mean_", PATCH_COUNT, _CHANNEL_COUNT)
    regressor.input_scale_ = _read_positive_array(read_array, "stills_scale_", PATCH_COUNT, _CHANNEL_COUNT)
    regressor.train_inputs_ = read_array("stills_samples_", None, PATCH_COUNT, _CHANNEL_COUNT)
    sample_count = len(regressor.train_inputs_)
    regressor.dual_coef_ = read_array("stills_dual_", PATCH_COUNT, sample_count, basis_count, _CHANNEL_COUNT)
    regressor.target_mean_ = read_array("stills_target_mean_", basis_count, PATCH_COUNT, _CHANNEL_COUNT)
    regressor.gamma_ = float(_read_positive_array(read_array, "stills_gamma_"))
    return regressor


def _read_positive_array(read_array: ArrayReader, name: str, *shape: int) -> np.ndarray:
    values = read_array(name, *shape)
    if (values <= 0).any():
        raise ValueError(f"{name} must be positive")
    return values
