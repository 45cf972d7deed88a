"""Long media files and large libraries, made by repeating stored tracks instead of tracking again."""

import os
import shutil
from dataclasses import replace

import numpy as np

from aufeat.features.rows import FeatureRows
from aufeat.study.library import media_files
from aufeat.study.library.media_files import MediaFile
from aufeat.study.library.people import set_person_name
from aufeat.study.storage.database import get_utc_timestamp
from aufeat.study.storage.workspace import Workspace
from aufeat.tracking.track_index import decode_track_index, encode_track_index
from aufeat.tracking.tracks import FRAMES_PER_CHUNK, INDEX_FILENAME, get_chunk_path
from bench.support.large_videos import repeat_video
from tests.support import workspace_helpers


def add_repeated_media_file(
    workspace: Workspace, media_file: MediaFile, repeat_count: int, person_name: str = ""
) -> MediaFile:
    """Add an analyzed video that is `media_file` played `repeat_count` times. Its length must be whole chunks."""
    frame_count = len(media_file.tracks.times)
    chunk_count, remainder = divmod(frame_count, FRAMES_PER_CHUNK)
    assert remainder == 0

    video_path = workspace.directory / f"{repeat_count}-times.mp4"
    repeat_video(media_file.playback_path, video_path, repeat_count)
    media_id = workspace_helpers.upload_media_file(workspace, video_path, person_name)
    long_file = media_files.get_media_file(workspace, media_id)
    long_file.arrays_directory.mkdir(parents=True)
    video_path.rename(long_file.playback_path)

    for chunk_index in range(chunk_count * repeat_count):
        rows = FeatureRows(np.load(get_chunk_path(media_file.arrays_directory, chunk_index % chunk_count)))
        rows.frame_indices[:] += chunk_index // chunk_count * frame_count
        np.save(get_chunk_path(long_file.arrays_directory, chunk_index), rows.records)
    with np.load(media_file.arrays_directory / INDEX_FILENAME) as stored_arrays:
        index = decode_track_index(stored_arrays)
    segments = [
        replace(
            segment,
            chunk_index=segment.chunk_index + repetition * chunk_count,
            first_frame=segment.first_frame + repetition * frame_count,
            last_frame=segment.last_frame + repetition * frame_count,
        )
        for repetition in range(repeat_count)
        for segment in index.segments
    ]
    long_index = replace(index, times=np.arange(frame_count * repeat_count) * index.times[1], segments=segments)
    np.savez(long_file.arrays_directory / INDEX_FILENAME, **encode_track_index(long_index))

    workspace_helpers.run_queued_jobs(workspace)
    return media_files.get_analyzed_media_file(workspace, media_id)


def add_media_copies(workspace: Workspace, media_file: MediaFile, copy_count: int, person_count: int) -> None:
    """Add `copy_count` analyzed files, spread over `person_count` people, with hard links to `media_file`'s arrays."""
    insert_media = """
    INSERT INTO media (name, path, content_hash, frames, seconds, added_at) VALUES (?, ?, ?, ?, ?, ?) RETURNING id
    """
    with workspace.transaction():
        for copy_index in range(copy_count):
            name = f"{media_file.id}-{copy_index:05}{media_file.source_path.suffix}"
            values = (name, f"media/{name}", name, media_file.frame_count, media_file.duration_seconds)
            media_id = workspace.fetch_value(insert_media, *values, get_utc_timestamp())
            workspace.execute("INSERT INTO jobs (kind, media_id, state) VALUES ('analyse', ?, 'done')", media_id)
            workspace.execute("INSERT INTO faces (media_id, face) VALUES (?, 0)", media_id)
            set_person_name(workspace, media_id, 0, f"P{copy_index % person_count}")
            arrays_directory = media_files.get_media_file(workspace, media_id).arrays_directory
            shutil.copytree(media_file.arrays_directory, arrays_directory, copy_function=os.link)
