"""Frame-level agreement between a suggestion source and the coders."""

from collections import defaultdict

import numpy as np

from aufeat.facs.intensity_bounds import compute_coder_bounds, pool_bounds
from aufeat.learn.roc import OperatingPoint, count_confusion
from aufeat.study.annotations.queries import load_annotations_by_coder
from aufeat.study.library.media_files import get_media_file
from aufeat.study.predictors.source import SuggestionSource
from aufeat.study.storage.tables.library import face_table
from aufeat.study.storage.workspace import Workspace


def count_agreement_with_coders(workspace: Workspace, source: SuggestionSource) -> dict[str, OperatingPoint]:
    """Return confusion counts by code, over the frames that `source` scored and that coders reviewed and agree on.

    The held-out variant of `source` is used, so people whom it was trained on do not inflate the counts.
    """
    held_out_source = source.create_held_out_source()
    min_intensity = workspace.min_intensity
    counts_by_code: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(4, int))
    for face in face_table.list_annotated_faces(workspace):
        media_file = get_media_file(workspace, face.media_id)
        prediction = held_out_source.get_prediction(media_file, face.face_index)
        if prediction is None:
            continue
        frame_count = len(media_file.tracks.times)
        coder_bounds = [
            compute_coder_bounds(
                annotations.labels, annotations.coverage_intervals, frame_count, prediction.codes, min_intensity
            )
            for annotations in load_annotations_by_coder(workspace, face.media_id, face.face_index).values()
        ]
        bounds = pool_bounds(coder_bounds)
        predictions = prediction.expand_to_all_frames(frame_count)
        is_compared = bounds.get_measurable_mask(min_intensity) & predictions.is_scored
        is_present = bounds.get_present_mask(min_intensity)
        for column, code in enumerate(prediction.codes):
            rows = is_compared[:, column]
            counts_by_code[code] += count_confusion(is_present[rows, column], predictions.present[rows, column])
    return {code: OperatingPoint(*counts.tolist()) for code, counts in sorted(counts_by_code.items()) if counts.any()}
