"""Collect a media file's labels and suggestions in the form that the writers take."""

from dataclasses import replace

from aufeat.facs.events import CoverageInterval, Label, Suggestion
from aufeat.formats.core.export_data import ExportedAnnotations, ExportedMedia
from aufeat.formats.core.records import SUGGESTIONS_CODER_NAME
from aufeat.study.annotations.queries import Annotations, load_annotations_by_coder
from aufeat.study.library.coders import get_coder_names
from aufeat.study.library.media_files import MediaFile
from aufeat.study.library.people import get_person_names_by_face
from aufeat.study.predictors.source import SourceKind, SuggestionSource
from aufeat.study.storage.workspace import Workspace

# ELAN and BORIS play these on every operating system. Other videos are linked by their playback copy.
PORTABLE_VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov")


def collect_annotation_sets(
    workspace: Workspace,
    media_name: str,
    media_file: MediaFile,
    source: SuggestionSource | None = None,
    coder_id: int | None = None,
) -> list[ExportedAnnotations]:
    """Return one set for each face and coder of `media_file`, ordered by face and then by coder name.

    If `source` is given, its suggestions are included as one more coder. If `coder_id` is given, other coders are not.
    """
    media = create_exported_media(media_name, media_file)
    coder_names = get_coder_names(workspace)
    person_names = get_person_names_by_face(workspace, media_file.id)
    annotation_sets = []
    for face_index in media_file.face_indices:
        annotations_by_name = {
            coder_names[author_id]: annotations
            for author_id, annotations in load_annotations_by_coder(workspace, media_file.id, face_index).items()
            if coder_id in (None, author_id)
        }
        prediction = source.get_prediction(media_file, face_index) if source else None
        if source and prediction:
            labels = [_convert_to_label(suggestion) for suggestion in prediction.extract_suggestions(media.times)]
            annotations_by_name[_format_suggestions_coder_name(source)] = Annotations(labels)
        for coder_name, annotations in sorted(annotations_by_name.items()):
            intervals = [_mark_biased_interval(interval) for interval in annotations.coverage_intervals]
            annotation_sets.append(
                ExportedAnnotations(
                    media=media,
                    face_index=face_index,
                    person_name=person_names.get(face_index, ""),
                    coder_name=coder_name,
                    labels=sorted(annotations.labels, key=lambda label: (label.onset, label.code, label.prefix)),
                    coverage_intervals=sorted(intervals, key=lambda interval: interval.frame_range),
                )
            )
    return annotation_sets


def create_exported_media(media_name: str, media_file: MediaFile) -> ExportedMedia:
    """Describe `media_file` for the writers. `media_name` is its unique name in the library."""
    is_portable = media_file.source_path.suffix.lower() in PORTABLE_VIDEO_SUFFIXES
    links_original = is_portable or not media_file.playback_path.exists()
    return ExportedMedia(
        name=media_name,
        times=media_file.frame_times,
        is_still=media_file.is_still,
        linked_path=media_file.source_path if links_original else media_file.playback_path,
        first_frame_seconds=media_file.first_frame_seconds if links_original else 0.0,
        playback_path=media_file.playback_path,
        get_face_track=media_file.get_face_track,
    )


def _format_suggestions_coder_name(source: SuggestionSource) -> str:
    if source.kind is SourceKind.ACTIVE_MODEL:
        return SUGGESTIONS_CODER_NAME
    return f"{SUGGESTIONS_CODER_NAME} ({source.title})"


def _mark_biased_interval(interval: CoverageInterval) -> CoverageInterval:
    """Export an actively sampled interval as rejected. Neither is a random sample, and the file must show that."""
    if interval.is_actively_sampled:
        return replace(interval, kind="rejected", is_actively_sampled=False)
    return interval


def _convert_to_label(suggestion: Suggestion) -> Label:
    """Return `suggestion` as a label whose empty id marks it as a suggestion."""
    return Label(
        id="",
        origin="imported",
        code=suggestion.code,
        onset=suggestion.onset,
        apex_start=suggestion.apex_start,
        apex_end=suggestion.apex_end,
        offset=suggestion.offset,
        intensity=suggestion.intensity,
        prefix=suggestion.prefix,
    )
