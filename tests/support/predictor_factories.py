"""Small predictors, stored models and external tools' files, for tests of the predictor and source interfaces."""

from dataclasses import dataclass, replace

import numpy as np

from aufeat.facs.codes import MIN_INTENSITY_CHOICES
from aufeat.facs.intensity_bounds import IntensityBounds
from aufeat.inference.colour_predictor import iter_colour_frames
from aufeat.inference.results import FacePrediction
from aufeat.learn.hyperparameters import Hyperparameters
from aufeat.learn.linear_model_file import load_linear_starter
from aufeat.learn.model_archive import save_model_archive
from aufeat.learn.predictions import Predictions
from aufeat.papers import colour
from aufeat.study.predictors import model_registry
from aufeat.study.predictors.training_metadata import TrainingFace, TrainingMetadata
from aufeat.study.storage.tables.library import face_table

COLOUR_SAMPLE_COUNT = 30
TOOL_FRAME_COUNT = 50
TOOL_SMILE_FRAMES = range(10, 20)
TOOL_FIRST_FAILED_FRAME = 40


def add_score_offset(model, offset):
    """Return the linear `model` with `offset` added to the score of every code."""
    return replace(model, scorer=replace(model.scorer, bias=model.scorer.bias + np.float32(offset)))


def make_second_linear_starter():
    """Return a linear starter of version 2 that has different weights, thresholds and baseline estimator."""
    model = add_score_offset(load_linear_starter(), 0.7)
    neutral_face_model = replace(model.neutral_face_model, weights=0.5 * model.neutral_face_model.weights)
    return replace(model, neutral_face_model=neutral_face_model, thresholds=model.thresholds + 0.1, starter_version=2)


def add_offset_model(workspace, codes, fold_by_media_id):
    """Store the first starter with offset scores as a model for `codes`, and return its id.

    It counts as trained on face 0 of each file in `fold_by_media_id`. The model and each fold model differ.
    """
    faces = [
        TrainingFace(
            face.content_hash, face.encoded_face_reassignments, 0, face.person_id, fold_by_media_id[face.media_id]
        )
        for face in face_table.list_face_provenance(workspace)
        if face.media_id in fold_by_media_id and face.face_index == 0
    ]
    model = add_score_offset(load_linear_starter().add_codes(codes), 1)
    fold_models = [add_score_offset(model, 0.25 * (fold + 1)) for fold in sorted(set(fold_by_media_id.values()))]
    training = TrainingMetadata(
        list(codes), workspace.min_intensity, "test data", Hyperparameters(alpha=1, blocks={}), faces
    )
    return model_registry.add_model(workspace, model, fold_models, 0, training)


def read_colour_samples(track):
    """Return the colour model's inputs for COLOUR_SAMPLE_COUNT frames of the first chunk of `track`."""
    candidate_frames = track.frame_indices[:300]
    frames = candidate_frames[np.linspace(0, len(candidate_frames) - 1, COLOUR_SAMPLE_COUNT).astype(int)]
    [inputs] = iter_colour_frames(track, frames, basis_count=20)
    return inputs


def fit_small_colour_model(track, classifier="svm-linear", code="AU12"):
    """Fit a colour model for `code` on arbitrary labels. AU04 is requested too, but has no positive sample."""
    intensities = np.column_stack([np.arange(COLOUR_SAMPLE_COUNT) % 3 * 2, np.zeros(COLOUR_SAMPLE_COUNT)])
    bounds = IntensityBounds.from_intensities(intensities)
    inputs = read_colour_samples(track)
    return colour.fit_colour_model(inputs, bounds, [code, "AU04"], 2, classifier, should_support_stills=False)


@dataclass(frozen=True)
class ConstantPredictor:
    """A StudyPredictor of a new kind, which has no linear model and needs no neutral face."""

    threshold: float = 0.5

    KIND = "constant"
    PROBABILITY = 0.75
    codes = ("AU12", "AU16")
    required_features = frozenset()
    min_intensities = MIN_INTENSITY_CHOICES
    neutral_estimators = ()

    @classmethod
    def write_file(cls, path):
        save_model_archive(path, cls.KIND, {}, {})
        return path

    @classmethod
    def load_file(cls, path):
        return cls()

    @property
    def fingerprint(self):
        return f"constant {self.threshold}"

    def predict(self, track, context, min_intensity):
        shape = (len(track.frame_indices), len(self.codes))
        is_present = self.threshold < self.PROBABILITY
        predictions = Predictions(
            probability=np.full(shape, self.PROBABILITY),
            intensity=np.full(shape, 3.0 if is_present else 0.0),
            present=np.full(shape, is_present),
            side=np.zeros(shape, np.int8),
        )
        return FacePrediction(track.face_index, self.codes, track.frame_indices, predictions)

    def get_threshold(self, code, min_intensity):
        return self.threshold

    def replace_threshold(self, code, min_intensity, threshold):
        return ConstantPredictor(threshold)

    def compute_attributions(self, track, context, code, frame):
        return {}

    def compute_score_traces(self, track, context, frames):
        return np.zeros((len(frames), len(self.codes)), np.float32)


def make_tool_file_text(tool, media_name="clip.mp4", fps=25):
    """Return the output of `tool`, with AU12 on TOOL_SMILE_FRAMES and no scores from TOOL_FIRST_FAILED_FRAME on."""
    make_lines = {"OpenFace": _make_openface_lines, "py-feat": _make_pyfeat_lines, "FaceReader": _make_facereader_lines}
    return "".join(make_lines[tool](media_name, fps))


def _make_openface_lines(media_name, fps):
    yield "frame, face_id, timestamp, confidence, success, AU12_r, AU12_c, AU28_c\n"
    for frame in range(TOOL_FRAME_COUNT):
        success = int(frame < TOOL_FIRST_FAILED_FRAME)
        intensity, presence = (2.9, 1) if frame in TOOL_SMILE_FRAMES else (0.0, 0)
        yield f"{frame + 1}, 0, {frame / fps}, 0.9, {success}, {intensity}, {presence}, 0\n"


def _make_pyfeat_lines(media_name, fps):
    yield "frame,AU12,input\n"
    for frame in range(0, TOOL_FIRST_FAILED_FRAME, 2):
        yield f"{frame},{0.9 if frame in TOOL_SMILE_FRAMES else 0.1},/x/{media_name}\n"


def _make_facereader_lines(media_name, fps):
    yield f"Log\rFilename:\t\\{media_name}\rFrame rate:\t{fps}\rVideo Time\tHappy\tAction Unit 12 - Lip Corner Puller\r"
    for frame in range(TOOL_FRAME_COUNT):
        value = "C" if frame in TOOL_SMILE_FRAMES else "NotActive"
        if frame >= TOOL_FIRST_FAILED_FRAME:
            value = "FIT_FAILED"
        yield f"00:{frame / fps:04.1f}\t0.5\t{value}\r"


def assert_predictions_equal(actual, expected):
    for name in ("probability", "intensity", "present", "side"):
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name), err_msg=name)
