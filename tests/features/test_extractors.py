"""The contract of FeatureExtractor, checked for every registered extractor."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.lib.recfunctions import structured_to_unstructured

from aufeat.errors import NotFoundError
from aufeat.face.tracker import FaceTracker
from aufeat.features.extractors import FEATURE_EXTRACTORS, get_extractor
from aufeat.features.rows import FeatureRows
from aufeat.inference.predictor_registry import load_starter
from aufeat.inference.starters import STARTERS
from aufeat.tracking.feature_extraction import extract_rows
from tests.support.media_factories import read_demo_frame, read_smile_frame


@pytest.fixture(params=FEATURE_EXTRACTORS)
def extractor(request):
    return get_extractor(request.param)


@pytest.fixture(scope="module")
def images():
    return [read_demo_frame(1), read_demo_frame(3), read_smile_frame()]


@pytest.fixture(scope="module")
def observations(images):
    return [FaceTracker().track_frame(rgb, 0)[0] for rgb in images]


def flatten_features(features):
    """Return `features` as floats, with shape (observations, values)."""
    if features.dtype.names:
        features = structured_to_unstructured(features, dtype=float)
    return features.reshape(len(features), -1).astype(float)


def test_name_and_version_can_be_part_of_a_filename(extractor):
    assert extractor.name.isidentifier()
    assert extractor.name.islower()
    assert isinstance(extractor.version, int)
    assert extractor.version >= 1


def test_output_is_finite_and_has_the_declared_type(extractor, observations):
    features = extractor.extract_features(observations)
    template = np.empty(len(observations), extractor.dtype)
    assert (features.shape, features.dtype) == (template.shape, template.dtype)
    assert np.isfinite(flatten_features(features)).all()


def test_output_is_independent_of_the_batch(extractor, observations):
    batched = extractor.extract_features(observations)
    individual = np.concatenate([extractor.extract_features([observation]) for observation in observations])
    np.testing.assert_allclose(flatten_features(batched), flatten_features(individual), rtol=1e-3, atol=1e-5)


def test_observations_are_not_modified(extractor, observations):
    copies = [replace(original, mesh=original.mesh.copy(), crop=original.crop.copy()) for original in observations]
    extractor.extract_features(copies)
    for copy, original in zip(copies, observations, strict=True):
        np.testing.assert_array_equal(copy.mesh, original.mesh)
        np.testing.assert_array_equal(copy.crop, original.crop)


def test_output_depends_on_the_face_far_more_than_on_its_position_in_the_crop(extractor, observations, images):
    shifted_box = observations[0].crop_box.translate_by(np.array([7.3, -5.6]))
    shifted = replace(observations[0], crop=shifted_box.crop_image(images[0]), crop_box=shifted_box)
    features = flatten_features(extractor.extract_features([observations[0], shifted, observations[1]]))
    shift_difference, face_difference = np.abs(features[1:] - features[0]).mean(1)
    assert shift_difference < 0.2 * face_difference


def test_output_can_be_read_by_name_from_feature_rows(extractor, observations):
    features = extract_rows(enumerate(observations)).get_feature(extractor.name)
    expected_features = extractor.extract_features(observations)
    assert features.dtype == expected_features.dtype
    assert features.tobytes() == expected_features.tobytes()
    assert FeatureRows.concatenate([]).get_feature(extractor.name).shape == (0, *features.shape[1:])


def test_unknown_name_raises_an_error_that_lists_the_extractors():
    with pytest.raises(NotFoundError, match=r"'gaze' is unknown.*shape, colour"):
        get_extractor("gaze")


@pytest.mark.parametrize("starter_version", STARTERS)
def test_extractors_that_a_released_starter_requires_keep_their_version(starter_version):
    released_versions = {"shape": 1, "colour": 1, "texture": 1, "frequency": 1}
    for name in load_starter(starter_version).required_features:
        assert get_extractor(name).version == released_versions[name], f"register the changed {name} under a new name"
