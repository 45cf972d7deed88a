import numpy as np
import pytest
from PIL import Image

import aufeat
from aufeat.face.crop import CropBox
from aufeat.media.source import open_frame_source
from tests.support.media_factories import (
    BACKGROUND_GREY_LEVEL,
    read_demo_frame,
    read_smile_clip,
    read_smile_frame,
    write_image,
)
from tests.support.video_encoding import encode_video


def resize_smile_frame(width, height):
    return np.asarray(Image.fromarray(read_smile_frame()).resize((width, height)))


def paste_face(image, side, left, top):
    image[top : top + side, left : left + side] = resize_smile_frame(side, side)


def test_photo_of_six_faces_has_six_rows(tmp_path):
    faces = [read_demo_frame(1, frame_index) for frame_index in range(0, 60, 10)]
    photo = np.vstack([np.hstack(faces[:3]), np.hstack(faces[3:])])
    assert aufeat.analyze(write_image(tmp_path / "six.jpg", photo)).face.tolist() == list(range(6))


@pytest.mark.parametrize(
    ("width", "height", "face_side"), [(1920, 1080, 100), pytest.param(3840, 2160, 150, marks=pytest.mark.slow)]
)
def test_small_face_in_a_large_image_is_detected(width, height, face_side, tmp_path):
    photo = np.full((height, width, 3), BACKGROUND_GREY_LEVEL, np.uint8)
    paste_face(photo, face_side, left=width // 4, top=height // 3)
    assert aufeat.analyze(write_image(tmp_path / "wide.jpg", photo)).tracked.tolist() == [1]


@pytest.mark.parametrize(("width", "height", "left", "top"), [(540, 352, 400, 120), (352, 540, 120, 400)])
def test_small_face_next_to_a_large_face_is_detected(width, height, left, top, tmp_path):
    photo = np.full((height, width, 3), BACKGROUND_GREY_LEVEL, np.uint8)
    photo[:352, :352] = read_demo_frame(1)
    paste_face(photo, 120, left, top)
    assert aufeat.analyze(write_image(tmp_path / "two.jpg", photo)).face.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("pixel_format", "rotation"), [("yuv420p", 0), ("yuvj420p", 90), ("yuv422p", 180), ("yuv420p10le", 270)]
)
def test_crop_from_a_converted_region_equals_crop_from_the_full_frame(pixel_format, rotation, tmp_path):
    frames = [resize_smile_frame(1280, 722)]
    options = {"preset": "ultrafast"}
    path = encode_video(tmp_path / "a.mov", frames, pixel_format=pixel_format, rotation=rotation, options=options)
    with open_frame_source(path) as source:
        frame = next(source.iter_frames())
    rgb = frame.to_rgb()
    assert frame.get_region((300, 300, 500, 500)).rgb.size < rgb.size / 4
    height, width = rgb.shape[:2]
    for box in [CropBox(400, 350, 330, 0.3), CropBox(20, 30, 100, 0), CropBox(width - 9, height - 40, 300, -1)]:
        assert np.abs(box.crop_frame(frame).astype(int) - box.crop_image(rgb)).mean() < 0.1


def test_frames_before_a_face_appears_have_a_row_without_scores(tmp_path):
    face = read_smile_frame()
    frames = [np.full_like(face, BACKGROUND_GREY_LEVEL)] * 5 + [face] * 5
    table = aufeat.analyze(encode_video(tmp_path / "late.mp4", frames))
    assert table.tracked.tolist() == [0] * 5 + [1] * 5
    assert table.AU12_probability.isna().tolist() == [True] * 5 + [False] * 5


@pytest.mark.slow
def test_greyscale_video_has_the_same_aus_as_its_colour_original(tmp_path):
    frames, apex_index = read_smile_clip()
    colour_table, grey_table = (
        aufeat.analyze(encode_video(tmp_path / f"{name}.mkv", frames[::2], "ffv1", fps=10, pixel_format=name))
        for name in ("yuv420p", "gray")
    )
    assert grey_table.AU12_present[apex_index // 2] == 1
    assert (grey_table.filter(like="_present") == colour_table.filter(like="_present")).to_numpy().mean() > 0.95
