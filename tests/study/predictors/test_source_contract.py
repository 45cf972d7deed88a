"""The behaviour that every SuggestionSource must have. Add a new implementation to `study_with_all_sources`."""

import numpy as np
import pytest

from aufeat.errors import NotFoundError
from aufeat.formats.loading import load_document
from aufeat.study.importing.imports import apply_import, undo_import
from aufeat.study.importing.planning import plan_import
from aufeat.study.library.coders import get_or_create_coder_id
from aufeat.study.library.media_files import get_media_file
from aufeat.study.library.people import set_person_name
from aufeat.study.predictors import activation, colour_model, source_registry, thresholds
from aufeat.study.predictors.held_out import count_excluded_faces
from aufeat.study.predictors.messages import describe_excluded_faces
from aufeat.study.predictors.source import ExclusionReason, SourceKind
from aufeat.study.predictors.source_evaluation import count_agreement_with_coders
from aufeat.study.predictors.source_registry import SOURCE_TITLES, get_source
from tests.support import predictor_factories, workspace_helpers
from tests.support.annotation_factories import make_coverage_interval, make_label
from tests.support.media_factories import DEMO_FPS
from tests.support.predictor_factories import assert_predictions_equal

TRAINING_MEDIA_ID = 1
UNSEEN_MEDIA_ID = workspace_helpers.UNLABELLED_DEMO_MEDIA_ID


def import_tool_scores(workspace, tool, media_id, directory):
    media_name = get_media_file(workspace, media_id).name
    path = (directory / media_name).with_suffix(".txt")
    path.write_bytes(predictor_factories.make_tool_file_text(tool, media_name, DEMO_FPS).encode())
    return apply_import(workspace, plan_import(workspace, load_document([path], None), {}, None), tool)


@pytest.fixture(scope="module")
def study_with_all_sources(analyzed_demo, tmp_path_factory):
    """The directory of the demo study with every source. Those that are trained have seen TRAINING_MEDIA_ID."""
    directory = tmp_path_factory.mktemp("sources")
    workspace = workspace_helpers.copy_workspace(analyzed_demo, directory / "study")
    model_id = predictor_factories.add_offset_model(workspace, ["AU12"], {TRAINING_MEDIA_ID: 0, 2: 1})
    activation.adopt_model(workspace, model_id, ["AU12"])
    model = predictor_factories.fit_small_colour_model(get_media_file(workspace, TRAINING_MEDIA_ID).get_face_track(0))
    colour_model.store_colour_model(workspace, model, "", [TRAINING_MEDIA_ID])
    for tool in ("OpenFace", "py-feat", "FaceReader"):
        for media_id in (TRAINING_MEDIA_ID, UNSEEN_MEDIA_ID):
            import_tool_scores(workspace, tool, media_id, directory)
    workspace.fetch_value("PRAGMA wal_checkpoint(TRUNCATE)")
    return workspace.directory


@pytest.fixture
def study(study_with_all_sources, tmp_path):
    return workspace_helpers.copy_workspace(study_with_all_sources, tmp_path / "study")


@pytest.fixture(params=SOURCE_TITLES)
def source(request, study):
    return get_source(study, request.param)


def test_registry_lists_every_source_with_the_active_models_first(study):
    keys = [source.key for source in source_registry.list_sources(study)]
    assert keys == ["model", "colour", "facereader", "openface", "py-feat"]
    assert set(keys) == set(SOURCE_TITLES)
    face_sources = [
        source for source in source_registry.list_sources(study) if source.has_prediction(get_media_file(study, 2), 0)
    ]
    assert [source.key for source in face_sources] == ["model", "colour"]


def test_unknown_or_unavailable_name_is_rejected_with_the_available_keys(workspace):
    assert get_source(workspace).key == get_source(workspace, "").key == "model"
    for name in ("openface", "nonsense"):
        with pytest.raises(NotFoundError, match=f"called “{name}”. Its sources are: model."):
            get_source(workspace, name)
    with pytest.raises(NotFoundError, match="nonsense"):
        source_registry.set_preferred_source(workspace, 1, "nonsense")


def test_source_is_resolved_by_name_and_can_be_preferred(source, study):
    assert source.title == SOURCE_TITLES[source.key]
    for name in (source.key.upper(), source.title):
        assert get_source(study, name).fingerprint == source.fingerprint
    coder_id = get_or_create_coder_id(study, "Coder A")
    source_registry.set_preferred_source(study, coder_id, source.key)
    assert source_registry.get_preferred_source_key(study, coder_id) == source.key
    other_sources = [other for other in source_registry.list_sources(study) if other.key != source.key]
    for other in other_sources:
        assert other.fingerprint != source.fingerprint
        assert set(other.model_ids.values()).isdisjoint(source.model_ids.values())


def test_prediction_is_well_formed_and_suggestions_can_be_saved(source, study):
    media_file = get_media_file(study, UNSEEN_MEDIA_ID)
    prediction = source.get_prediction(media_file, 0)
    assert tuple(source.model_ids) == source.codes
    assert {code: source.get_model_id(code) for code in source.codes} == source.model_ids
    assert set(prediction.codes) <= set(source.codes)
    assert set(media_file.get_face_track(0).frame_indices) <= set(prediction.frames)
    assert (np.diff(prediction.frames) > 0).all()
    values = prediction.predictions
    assert values.probability.shape == values.intensity.shape == (len(prediction.frames), len(prediction.codes))
    assert not values.present[~values.is_scored].any()
    assert np.nanmin(values.probability) >= 0 and np.nanmax(values.probability) <= 1
    assert_predictions_equal(get_source(study, source.key).get_prediction(media_file, 0).predictions, values)
    analysis = source_registry.get_file_analysis(study, media_file, source)
    assert [face.codes for face in analysis.faces] == [analysis.codes]

    event = next(event for event in prediction.extract_suggestions(media_file.tracks.times) if event.code == "AU12")
    label = make_label("AU12", event.onset, event.offset, origin="accepted", model_id=source.model_ids["AU12"])
    workspace_helpers.add_annotations(study, UNSEEN_MEDIA_ID, label, make_coverage_interval(0, 599, ["AU12"]))
    assert count_agreement_with_coders(study, source)["AU12"].true_positives > 0


def test_has_prediction_agrees_with_get_prediction(source, study):
    for variant in (source, source.create_held_out_source()):
        for media_id in (TRAINING_MEDIA_ID, 2):
            media_file = get_media_file(study, media_id)
            assert variant.has_prediction(media_file, 0) == (variant.get_prediction(media_file, 0) is not None)


def test_held_out_prediction_is_unchanged_for_an_unseen_person(source, study):
    media_file = get_media_file(study, UNSEEN_MEDIA_ID)
    held_out_source = source.create_held_out_source()
    assert (held_out_source.key, held_out_source.model_ids) == (source.key, source.model_ids)
    assert held_out_source.get_exclusion_reason(UNSEEN_MEDIA_ID, 0) is None
    expected = source.get_prediction(media_file, 0).predictions
    assert_predictions_equal(held_out_source.get_prediction(media_file, 0).predictions, expected)


@pytest.mark.parametrize("key", ["model", "colour"])
def test_trained_source_is_never_evaluated_on_training_people(key, study):
    set_person_name(study, UNSEEN_MEDIA_ID, 0, "Demo avatar 1")
    set_person_name(study, 3, 0, "")
    source = get_source(study, key)
    held_out_source = source.create_held_out_source()
    for media_id in (TRAINING_MEDIA_ID, UNSEEN_MEDIA_ID):
        media_file = get_media_file(study, media_id)
        held_out_prediction = held_out_source.get_prediction(media_file, 0)
        if source.kind is SourceKind.COLOUR_MODEL:
            assert held_out_prediction is None
            assert held_out_source.get_exclusion_reason(media_id, 0) is ExclusionReason.TRAINED_ON_PERSON
        else:
            full_values = source.get_prediction(media_file, 0).select_codes(("AU12",)).predictions
            fold_values = held_out_prediction.select_codes(("AU12",)).predictions
            assert np.nanmean(fold_values.intensity) > np.nanmean(full_values.intensity) + 0.1
    unnamed_prediction = held_out_source.get_prediction(get_media_file(study, 3), 0)
    if source.kind is SourceKind.COLOUR_MODEL:
        assert unnamed_prediction is None
    else:
        scored_codes = np.array(unnamed_prediction.codes)[unnamed_prediction.predictions.is_scored.any(0)]
        assert set(source.codes) - set(scored_codes) == {"AU12"}
    counts = count_excluded_faces(study, held_out_source, [(3, 0), (4, 0)])
    assert counts == {ExclusionReason.UNNAMED_FACE: 1}
    assert "1 coded face without a name" in describe_excluded_faces(counts, source)


def test_fingerprint_changes_with_thresholds_models_and_imports(study, tmp_path):
    def get_fingerprints(key):
        source = get_source(study, key)
        return {source.fingerprint, source.create_held_out_source().fingerprint}

    initial = {key: get_fingerprints(key) for key in SOURCE_TITLES}
    thresholds.set_threshold(study, "AU12", 0.9)
    import_id = import_tool_scores(study, "OpenFace", 2, tmp_path)
    model = predictor_factories.fit_small_colour_model(get_media_file(study, 2).get_face_track(0))
    colour_model.store_colour_model(study, model, "", [2])
    changed_keys = {key for key in SOURCE_TITLES if get_fingerprints(key).isdisjoint(initial[key])}
    assert changed_keys == {"model", "colour", "openface"}
    undo_import(study, import_id)
    assert get_fingerprints("openface") == initial["openface"]


def test_snapshot_source_preserves_thresholds_until_a_model_is_deleted(study):
    media_file = get_media_file(study, UNSEEN_MEDIA_ID)
    snapshot = activation.get_model_snapshot(study)
    expected = get_source(study).get_prediction(media_file, 0).predictions
    thresholds.set_threshold(study, "AU12", 0.9999)
    activation.adopt_model(study, 0, ["AU12"])
    snapshot_source = source_registry.load_snapshot_source(study, snapshot)
    assert_predictions_equal(snapshot_source.get_prediction(media_file, 0).predictions, expected)
    activation.delete_model(study, 1)
    assert source_registry.load_snapshot_source(study, snapshot) is None
