"""Loading of model files as predictors, by the `kind` in their header."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from aufeat.errors import FileFormatError, InvalidInputError
from aufeat.facs.codes import format_intensity
from aufeat.inference.linear_predictor import LinearPredictor
from aufeat.inference.predictor import Predictor, StudyPredictor
from aufeat.inference.starters import get_default_starter_version, get_starter_files
from aufeat.learn.model_archive import COLOUR_KIND, LINEAR_KIND, get_model_kind, open_model_archive


def _load_colour_predictor(path: Path) -> Predictor:
    from aufeat.inference.colour_predictor import ColourPredictor  # Lazy, since scikit-learn is slow to import.

    return ColourPredictor.load_file(path)


PREDICTOR_LOADERS: dict[str, Callable[[Path], Predictor]] = {
    LINEAR_KIND: LinearPredictor.load_file,
    COLOUR_KIND: _load_colour_predictor,
}


def load_predictor_file(path: Path) -> Predictor:
    """Read a model file of any kind. Raise NotFoundError if it is missing, and FileFormatError if it is invalid."""
    with open_model_archive(path) as (header, _):
        kind = get_model_kind(header)
    if kind not in PREDICTOR_LOADERS:
        raise FileFormatError(
            f"{path.name} is a model of kind “{kind}”, but this aufeat reads only {', '.join(PREDICTOR_LOADERS)}. "
            "Upgrade aufeat to use it."
        )
    return PREDICTOR_LOADERS[kind](path)


def load_study_predictor_file(path: Path) -> StudyPredictor:
    """Read a model file as `load_predictor_file` does. Raise FileFormatError if it cannot be a study's active model."""
    predictor = load_predictor_file(path)
    if not isinstance(predictor, StudyPredictor):
        raise FileFormatError(f"{path.name} cannot be one of a study's models. Use it with `aufeat analyze --model`.")
    return predictor


def load_starter(version: int) -> StudyPredictor:
    """Return starter `version`, which is read once per process."""
    return _load_packaged_predictor(get_starter_files(version).model_path)


@cache
def _load_packaged_predictor(path: Path) -> StudyPredictor:
    return load_study_predictor_file(path)


def load_predictor(path: Path | None, min_intensity: int) -> Predictor:
    """Return the predictor in the file at `path`, or the default starter if `path` is None.

    Raise InvalidInputError if it does not support `min_intensity`.
    """
    predictor = load_predictor_file(path) if path else load_starter(get_default_starter_version())
    if min_intensity not in predictor.min_intensities:
        name = path.name if path else "The starter"
        supported = " or ".join(map(format_intensity, predictor.min_intensities))
        raise InvalidInputError(
            f"{name} counts an AU from intensity {supported} only, not from {format_intensity(min_intensity)}. "
            f"Give {supported} as the floor."
        )
    return predictor
