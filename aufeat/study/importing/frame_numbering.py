"""Detect videos with lost frames, in which another program's frame numbers or times differ from aufeat's."""

from aufeat.errors import MediaError
from aufeat.formats.core.records import ImportDocument
from aufeat.formats.core.timebase import Timebase
from aufeat.media.source import open_frame_source
from aufeat.study.importing.diagnostics import DamagedStartNotice, FrameGapNotice, ImportNotice, ShiftedFrameNumbers
from aufeat.study.library.media_files import MediaFile


def find_max_frame_numbers(document: ImportDocument) -> dict[str, float]:
    """Return, by media name, the last frame that another program refers to by number. Names with none are omitted."""
    max_frames: dict[str, float] = {}
    for record in document.records:
        if record.time_range and record.is_in_frames and not record.has_native_frame_numbers:
            _, last_frame = record.time_range
            max_frames[record.media_name] = max(max_frames.get(record.media_name, 0), last_frame)
    for score_table in document.score_tables:
        if score_table.is_in_frames:
            last_frame = score_table.timestamps.max()
            max_frames[score_table.media_name] = max(max_frames.get(score_table.media_name, 0), last_frame)
    return max_frames


def check_frame_numbering(
    media_file: MediaFile, timebase: Timebase, max_frame_number: float | None
) -> ShiftedFrameNumbers | ImportNotice | None:
    """Return why `media_file` must be skipped, or a notice, or None if its frame numbers and times are reliable.

    `max_frame_number` is from `find_max_frame_numbers`, or None if no frame is referred to by number.
    """
    if media_file.decode_error and _is_start_possibly_damaged(media_file):
        if max_frame_number is None:
            return DamagedStartNotice(media_file.name)
        return ShiftedFrameNumbers(media_file.name, first_shifted_frame=0)
    frame_after_gap = timebase.find_first_gap()
    if frame_after_gap is None or max_frame_number is None or max_frame_number < frame_after_gap:
        return None
    if media_file.decode_error:
        return ShiftedFrameNumbers(media_file.name, frame_after_gap)
    # Without a decode error, a lost frame cannot be distinguished from one that the camera dropped. Few programs count
    # dropped frames, so this is only a notice.
    return FrameGapNotice(media_file.name, frame_after_gap) if timebase.has_constant_rate else None


def _is_start_possibly_damaged(media_file: MediaFile) -> bool:
    """Decode the first frame, because frames that are lost before it leave no gap in the stored times."""
    try:
        with open_frame_source(media_file.source_path) as source:
            next(source.iter_frames())
            return bool(source.decode_error)
    except (MediaError, OSError):
        return True
