import numpy as np
import pytest
from click.testing import CliRunner
from PIL import ExifTags, Image

import aufeat
from aufeat.cli.commands import aufeat as command
from aufeat.errors import MediaError
from aufeat.media.discovery import find_media_files
from aufeat.media.image import read_image
from aufeat.media.image_sequence import find_numbered_images, make_sequence_path
from aufeat.media.playback import read_playback_frame
from aufeat.media.source import open_frame_source
from aufeat.study.library import ingestion, media_files
from tests.support import workspace_helpers
from tests.support.media_factories import read_frame_number, read_smile_frame, write_image
from tests.support.video_encoding import make_numbered_frames

EXIF_ROTATE_90_CLOCKWISE = 6


def save_with_exif_rotation(image, path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = EXIF_ROTATE_90_CLOCKWISE
    image.rotate(90).save(path, exif=exif)


IMAGE_WRITERS = {
    "rotated.JPG": save_with_exif_rotation,
    "cmyk.jpg": lambda image, path: image.convert("CMYK").save(path),
    "alpha.png": lambda image, path: image.convert("RGBA").save(path),
    "palette.png": lambda image, path: image.quantize().save(path),
    "a.webp": lambda image, path: image.save(path),
    "a.heic": lambda image, path: image.save(path),
    "png-content.jpg": lambda image, path: image.save(path, "PNG"),
}


@pytest.mark.parametrize("filename", IMAGE_WRITERS)
def test_every_image_format_decodes_to_the_same_pixels(filename, tmp_path):
    rgb = read_smile_frame()
    IMAGE_WRITERS[filename](Image.fromarray(rgb), tmp_path / filename)
    assert np.abs(read_image(tmp_path / filename).astype(int) - rgb).mean() < 4


def test_16_bit_image_is_scaled_not_clipped(tmp_path):
    grey = read_smile_frame()[:, :, 1]
    path = write_image(tmp_path / "a.tif", grey.astype(np.uint16) * 257)
    assert (read_image(path)[:, :, 0] == grey).all()


def test_transparent_pixels_become_grey(tmp_path):
    path = write_image(tmp_path / "a.png", np.full((4, 4, 4), (255, 0, 0, 0), np.uint8))
    assert (read_image(path) == 128).all()


def test_truncated_image_is_reported_as_damaged(smile_photo, tmp_path):
    (tmp_path / "a.png").write_bytes(smile_photo.read_bytes()[:5000])
    with pytest.raises(MediaError, match=r"a\.png: The image is damaged or cut off"):
        aufeat.analyze(tmp_path / "a.png")


def test_discovery_skips_operating_system_files(tmp_path):
    for filename in [".DS_Store", "._clip.mp4", "Thumbs.db", "clip.MP4"]:
        (tmp_path / filename).touch()
    assert find_media_files(tmp_path) == [tmp_path / "clip.MP4"]


@pytest.fixture
def sequence_directory(tmp_path):
    """Images numbered 1 to 12, except 5."""
    directory = tmp_path / "P01" / "take"
    for number, rgb in enumerate(make_numbered_frames(13)):
        if number not in (0, 5):
            write_image(directory / f"{number}.png", rgb, compress_level=1)
    return directory


def test_image_sequence_is_ordered_and_keeps_its_timestamps_after_a_gap(sequence_directory):
    (sequence_directory / "7.png").write_text("damaged")
    with open_frame_source(make_sequence_path(sequence_directory, 12.5)) as source:
        frames = [(frame.time_seconds, read_frame_number(frame.to_rgb())) for frame in source.iter_frames()]
    assert frames == [((number - 1) / 12.5, number) for number in (1, 2, 3, 4, 6, 8, 9, 10, 11, 12)]
    assert "7.png" in source.decode_error


@pytest.mark.parametrize("extra_filename", ["other13.png", "03.png", "cover.png"])
def test_directory_with_another_prefix_or_a_duplicate_or_missing_number_is_not_a_sequence(extra_filename, tmp_path):
    for filename in ["2.png", "3.png"]:
        (tmp_path / filename).touch()
    assert list(find_numbered_images(tmp_path)) == [2, 3]
    (tmp_path / extra_filename).touch()
    assert find_numbered_images(tmp_path) == {}


@pytest.mark.slow
def test_image_sequence_is_one_video_for_the_command_and_the_library(sequence_directory, workspace, tmp_path):
    arguments = ["analyze", str(sequence_directory), "--fps", "10", "--out", str(tmp_path / "out")]
    assert CliRunner().invoke(command, arguments).exit_code == 0
    assert (tmp_path / "out" / "take.csv").read_text().splitlines()[-1].startswith("10,1.100000,0,1,")

    assert ingestion.add_directory(workspace, str(sequence_directory.parent), fps=10).added_count == 1
    workspace_helpers.run_queued_jobs(workspace)
    [media_file] = media_files.list_analyzed_media_files(workspace)
    assert (media_file.name, media_file.frame_count, media_file.face_indices) == ("take", 11, [0])
    assert read_frame_number(read_playback_frame(media_file.playback_path, media_file.tracks.times[8])) == 10
