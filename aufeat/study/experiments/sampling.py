"""Draw a bounded, reproducible sample of a study's reviewed frames."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from aufeat.facs.intensity_bounds import IntensityBounds
from aufeat.inference.colour_predictor import iter_colour_frames
from aufeat.papers.colour import ColourFrames
from aufeat.study.training.labelled_dataset import LabelledFace


class SampledFrames(NamedTuple):
    """Some frames of one face, in ascending order."""

    face: LabelledFace
    frame_indices: np.ndarray


def sample_reviewed_frames(
    faces: Sequence[LabelledFace], code_indices: list[int], test_media_ids: Collection[int], max_frame_count: int
) -> list[SampledFrames]:
    """Sample at most `max_frame_count` tracked frames that were reviewed for one of `code_indices`.

    Actively sampled frames are excluded, since they would bias every metric. The sample is stratified by photo or
    video and by membership of `test_media_ids`, so that an hour of video does not displace the other strata.
    """
    strata: dict[tuple[bool, bool], list[SampledFrames]] = defaultdict(list)
    for face in faces:
        tracked_frames = face.media_file.get_face_track(face.face_index).frame_indices
        reviewed_mask = face.evaluation_bounds.reviewed_mask[tracked_frames][:, code_indices].any(1)
        stratum_key = face.media_file.id in test_media_ids, face.media_file.is_still
        strata[stratum_key].append(SampledFrames(face, tracked_frames[reviewed_mask]))

    sample = []
    remaining_frame_count = max_frame_count
    # The smallest stratum comes first, so that its unused quota passes to the others.
    for index, stratum in enumerate(sorted(strata.values(), key=_count_frames)):
        stratum_sample = _sample_stratum(stratum, remaining_frame_count // (len(strata) - index))
        remaining_frame_count -= _count_frames(stratum_sample)
        sample += stratum_sample
    return sample


def _count_frames(sample: Sequence[SampledFrames]) -> int:
    return sum(len(frame_indices) for _, frame_indices in sample)


def _sample_stratum(stratum: Sequence[SampledFrames], max_frame_count: int) -> list[SampledFrames]:
    """Sample uniformly from the concatenated frames of `stratum`. Faces with no sampled frame are omitted."""
    selected_indices = select_random_indices(_count_frames(stratum), max_frame_count)
    sample = []
    start = 0
    for face, frame_indices in stratum:
        stop = start + len(frame_indices)
        local_indices = selected_indices[(selected_indices >= start) & (selected_indices < stop)] - start
        if len(local_indices):
            sample.append(SampledFrames(face, frame_indices[local_indices]))
        start = stop
    return sample


def select_random_indices(population_size: int, max_count: int) -> np.ndarray:
    """Return at most `max_count` distinct indices in ascending order, the same on every call.

    They are random, since a fixed stride could select only the neutral photo of each pair.
    """
    rng = np.random.default_rng(0)
    return np.sort(rng.choice(population_size, min(population_size, max_count), replace=False))


def concatenate_bounds(sample: Sequence[SampledFrames]) -> IntensityBounds:
    """Return the evaluation bounds of the frames in `sample`, with a column for every code of the data set."""
    return IntensityBounds.concatenate([face.evaluation_bounds[frame_indices] for face, frame_indices in sample])


def read_colour_frames(sample: Sequence[SampledFrames], basis_count: int) -> ColourFrames:
    """Read the patch colours of the frames in `sample`, with `basis_count` window coefficients, which may be 0."""
    parts: list[ColourFrames] = []
    for face, frame_indices in sample:
        track = face.media_file.get_face_track(face.face_index)
        parts += iter_colour_frames(track, frame_indices, basis_count, face.person_id)
    return ColourFrames.concatenate(parts)
