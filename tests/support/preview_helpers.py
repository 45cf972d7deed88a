"""A video whose analysis can be interrupted at each preview. Its chunks are shortened, to save time."""

import numpy as np
import pytest

from aufeat.study.library import media_files
from aufeat.study.workers import media_analysis, previews
from aufeat.tracking import pipeline
from tests.support import media_factories

SHORT_CHUNK_FRAMES = 10
VIDEO_FRAME_COUNT = 90
FRAME_WIDTH = 704
RIGHT_HALF_X = FRAME_WIDTH // 2


class SimulatedCrashError(Exception):
    """Stands for the death of a worker process."""


def shorten_chunks(monkeypatch):
    """Make tracking and previews use chunks of SHORT_CHUNK_FRAMES, and check for a due preview on every frame."""
    for module in pipeline, previews:
        monkeypatch.setattr(module, "FRAMES_PER_CHUNK", SHORT_CHUNK_FRAMES)
    monkeypatch.setattr(previews, "MIN_VIDEO_FRAME_COUNT", 4 * SHORT_CHUNK_FRAMES)
    monkeypatch.setattr(previews, "CALLS_PER_CHECK", 1)


def write_two_person_video(path):
    """Write a video with one person on the right in frames 0 to 29, and another on the left from frame 20 on."""
    right_face = (media_factories.read_demo_frames(3, 0, 1)[0], RIGHT_HALF_X)
    left_face = (media_factories.read_smile_frame(), 0)
    faces_by_frame = [[right_face]] * 20 + [[right_face, left_face]] * 10 + [[left_face]] * (VIDEO_FRAME_COUNT - 30)
    frames = [
        media_factories.stamp_frame_number(media_factories.compose_frame(*faces, width=FRAME_WIDTH), frame_index)
        for frame_index, faces in enumerate(faces_by_frame)
    ]
    return media_factories.write_video(path, frames, times=np.arange(VIDEO_FRAME_COUNT) / 10)


def analyze_until_preview(workspace, media_id, preview_frame_count):
    """Run the analysis job, and simulate a crash once it has published a preview of `preview_frame_count` frames."""

    def raise_after_preview(fraction):
        media_file = media_files.get_media_file(workspace, media_id)
        if media_file.preview_frame_count >= preview_frame_count and fraction > 0.05:
            raise SimulatedCrashError

    with pytest.raises(SimulatedCrashError):
        media_analysis.analyze_media_file(workspace, media_id, raise_after_preview)
