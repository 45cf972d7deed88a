"""The codec of a linear model's file. The header keys and array names here are a stored format."""

from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from aufeat.errors import FileFormatError
from aufeat.facs.codes import LATERALIZED_CODES, MIN_INTENSITY_CHOICES
from aufeat.features.cosine_window import CosineWindow
from aufeat.features.vector import FEATURE_COUNT
from aufeat.learn.linear_model import FIRST_STARTER_VERSION, LinearModel
from aufeat.learn.linear_scorer import LinearScorer
from aufeat.learn.model_archive import (
    LINEAR_KIND,
    ArrayReader,
    are_valid_codes,
    get_model_kind,
    open_model_archive,
    save_model_archive,
)
from aufeat.learn.neutral_face import NeutralFaceModel
from aufeat.learn.occlusion import OCCLUSION_REGIONS, TEXTURE_SLICE, OcclusionDetector
from aufeat.utils.files import get_resource_directory

FIRST_STARTER_PATH = get_resource_directory("models") / "starter.npz"


def save_linear_model(model: LinearModel, file: Path | BinaryIO) -> None:
    arrays = {
        "judge_weights": model.neutral_face_model.weights,
        "judge_bias": model.neutral_face_model.bias,
        "movements": model.neutral_face_model.au_directions,
        "resting": model.neutral_face_model.resting_intensities,
        "margins": model.neutral_face_model.margins,
        "average_face": model.scorer.average_face,
        "weights": model.scorer.weights,
        "bias": model.scorer.bias,
        "ignores_speech": model.ignores_speech,
        "side_weights": model.asymmetry_scorer.weights,
        "hidden_weights": model.occlusion_detector.weights,
        "hidden_bias": model.occlusion_detector.bias,
        "calibration": model.calibration,
        "thresholds": model.thresholds,
    }
    save_model_archive(file, LINEAR_KIND, _encode_header(model), arrays)


def load_linear_model(file: Path | BinaryIO) -> LinearModel:
    """Read a linear model. Raise NotFoundError or FileFormatError if `file` is missing, invalid or of another kind."""
    with open_model_archive(file) as (header, read_array):
        kind = get_model_kind(header)
        if kind != LINEAR_KIND:
            raise FileFormatError(f"A {kind} model cannot join a study's models. Use it with `aufeat analyze --model`.")
        return _decode_model(header, read_array)


@cache
def load_linear_starter() -> LinearModel:
    """Return starter version 1, whichever starter is the default. Its parameters never change."""
    return load_linear_model(FIRST_STARTER_PATH)


def _encode_header(model: LinearModel) -> dict[str, Any]:
    header: dict[str, Any] = {
        "name": model.name,
        "codes": model.codes,
        "window": [model.scorer.window.duration_seconds, model.scorer.window.basis_count],
        "learnt_from": model.training_content_hashes,
    }
    if model.starter_version != FIRST_STARTER_VERSION:
        header["starter_version"] = model.starter_version
    return header


def _decode_model(header: dict[str, Any], read_array: ArrayReader) -> LinearModel:
    codes = tuple(header["codes"])
    if not (set(LATERALIZED_CODES) <= set(codes) and are_valid_codes(codes)):
        raise ValueError(f"Invalid codes: {codes}.")
    duration_seconds, basis_count = header["window"]
    if duration_seconds <= 0:
        raise ValueError(f"The window's duration must be positive, not {duration_seconds}.")
    window = CosineWindow(duration_seconds, basis_count)
    average_face = read_array("average_face", FEATURE_COUNT)
    input_shape = (basis_count + 1, FEATURE_COUNT)
    texture_feature_count = TEXTURE_SLICE.stop - TEXTURE_SLICE.start
    return LinearModel(
        name=header["name"],
        codes=codes,
        neutral_face_model=_decode_neutral_face_model(read_array),
        occlusion_detector=OcclusionDetector(
            weights=read_array("hidden_weights", texture_feature_count, len(OCCLUSION_REGIONS)),
            bias=read_array("hidden_bias", len(OCCLUSION_REGIONS)),
        ),
        asymmetry_scorer=LinearScorer(
            window,
            average_face,
            weights=read_array("side_weights", len(LATERALIZED_CODES), *input_shape),
            bias=np.zeros((len(LATERALIZED_CODES), 2), np.float32),
        ),
        scorer=LinearScorer(
            window,
            average_face,
            weights=read_array("weights", len(codes), *input_shape),
            bias=read_array("bias", len(codes), 2),
        ),
        ignores_speech=read_array("ignores_speech", len(codes)).astype(bool),
        calibration=read_array("calibration", len(codes), len(MIN_INTENSITY_CHOICES), 4),
        thresholds=read_array("thresholds", len(codes), len(MIN_INTENSITY_CHOICES)),
        training_content_hashes=tuple(map(str, header.get("learnt_from", ()))),
        starter_version=int(header.get("starter_version", FIRST_STARTER_VERSION)),
    )


def _decode_neutral_face_model(read_array: ArrayReader) -> NeutralFaceModel:
    bias = read_array("judge_bias", None)
    au_count = len(bias)
    return NeutralFaceModel(
        weights=read_array("judge_weights", FEATURE_COUNT, au_count),
        bias=bias,
        au_directions=read_array("movements", au_count, FEATURE_COUNT),
        resting_intensities=read_array("resting", au_count),
        margins=read_array("margins", au_count),
    )
