import pytest

from aufeat.study.library import faces
from aufeat.study.predictors import source_registry
from tests.support.media_factories import read_smile_clip
from tests.support.workspace_helpers import upload_and_analyze


@pytest.mark.slow
def test_a_marked_neutral_frame_applies_to_the_persons_other_files_without_decoding(
    workspace, smile_video, smile_photo
):
    video = upload_and_analyze(workspace, smile_video, "P01")
    photo = upload_and_analyze(workspace, smile_photo, "P01")
    video.source_path.unlink()
    _, apex_frame = read_smile_clip()

    def predict_smile_intensity():
        prediction = source_registry.get_source(workspace).get_prediction(video, 0)
        return prediction.predictions.intensity[apex_frame, prediction.codes.index("AU12")]

    unmarked_intensity = predict_smile_intensity()
    faces.set_neutral_frame(workspace, photo, 0, frame=0)
    assert predict_smile_intensity() < 2 < unmarked_intensity
    faces.set_neutral_frame(workspace, video, 0, frame=None)
    assert predict_smile_intensity() == unmarked_intensity
