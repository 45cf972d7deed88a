"""Write the library's labels, suggestions and predictions to files."""

import re
import shutil
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from aufeat.errors import InvalidInputError, InvalidStateError, NotFoundError
from aufeat.formats import registry
from aufeat.formats.core.export_data import AnnotationExport, PredictionExport
from aufeat.media.discovery import MEDIA_SUFFIXES
from aufeat.study.annotations.queries import count_labels
from aufeat.study.exporting.annotation_sets import collect_annotation_sets
from aufeat.study.library import ingestion, media_files
from aufeat.study.library.media_files import MediaFile
from aufeat.study.predictors import source_registry
from aufeat.study.predictors.source import SourceKind, SuggestionSource
from aufeat.study.storage.tables.annotations import annotation_table
from aufeat.study.storage.workspace import Workspace
from aufeat.study.team import blinding
from aufeat.study.team.sessions import CurrentUser
from aufeat.utils.files import find_unique_path, write_atomically
from aufeat.utils.progress import ProgressCallback, ignore_progress, scale_progress
from aufeat.utils.text import join_truncated

INVALID_FILENAME_CHARACTER_PATTERN = re.compile(r'[\x00-\x1f<>:"/\\|?*]')
# File systems allow 255 bytes, which must also hold a counter, a suffix and the temporary file's prefix.
MAX_STEM_BYTES = 180


class IncompleteExportError(InvalidStateError):
    """The export was written without the data that the message names."""


class _OutputFile(NamedTuple):
    stem: str
    suffix: str
    content: AnnotationExport | PredictionExport


def export_files(
    workspace: Workspace,
    format_name: str,
    output_directory: Path,
    media_names: Sequence[str] = (),
    should_include_suggestions: bool = False,
    on_progress: ProgressCallback = ignore_progress,
    *,
    source_name: str | None = None,
) -> list[Path]:
    """Export the media files called `media_names`, or all of them, and return the paths written.

    `source_name` selects the SuggestionSource of predictions or suggestions, by default the active model. No file in
    `output_directory` is overwritten. Blinding is not checked: pages must use `export_for_download`. If anything
    had to be omitted, write the rest and then raise IncompleteExportError.
    """
    exporter = _Exporter(workspace, format_name, should_include_suggestions, source_name)
    selection = exporter.select_media_files(media_names)
    paths = exporter.write_files(selection, output_directory, on_progress)
    if exporter.omissions:
        written_names = join_truncated([path.name for path in paths])
        raise IncompleteExportError(f"Wrote {written_names} to {output_directory}. {exporter.describe_omissions()}")
    return paths


def export_for_download(
    workspace: Workspace,
    user: CurrentUser,
    format_name: str,
    media_names: Sequence[str],
    should_include_suggestions: bool,
    on_progress: ProgressCallback,
    *,
    should_exclude_other_coders: bool = False,
    source_name: str | None = None,
    on_omissions: Callable[[str], object] | None = None,
) -> Path:
    """Export as `export_files` does, and return one file, zipped if necessary, in a new temporary directory.

    An empty `media_names` means all files that `user` may see. Raise BlindingError if `user` codes one of
    `media_names` blind. Otherwise record their exposure to the source's models and to other coders' labels.
    If anything was omitted, call `on_omissions` with a message that names it.
    """
    exporter = _Exporter(workspace, format_name, should_include_suggestions, source_name)
    selection = exporter.select_media_files(media_names, blinding.get_hidden_media_ids(workspace, user))
    media_ids = [media_file.id for media_file in selection.values()]
    blinding.check_not_blinded(workspace, user, media_ids)

    download_directory = ingestion.get_temp_directory(workspace, uuid.uuid4().hex)
    staging_directory = download_directory / "files"
    coder_id = user.coder_id if should_exclude_other_coders else None
    paths = exporter.write_files(selection, staging_directory, on_progress, coder_id)

    has_other_coders = exporter.export_format.has_labels and not should_exclude_other_coders
    blinding.authorize_and_record_exposure(workspace, user, media_ids, set(), includes_other_coders=has_other_coders)
    if source := exporter.source:
        scored_ids = [media_file.id for media_file in selection.values() if _has_scores(source, media_file)]
        model_ids = set(source.model_ids.values())
        blinding.authorize_and_record_exposure(workspace, user, scored_ids, model_ids, includes_other_coders=False)

    if len(paths) == 1:
        download_path = paths[0].rename(download_directory / paths[0].name)
    else:
        download_path = Path(shutil.make_archive(str(download_directory / format_name), "zip", staging_directory))
    shutil.rmtree(staging_directory)
    if exporter.omissions and on_omissions:
        on_omissions(exporter.describe_omissions())
    return download_path


def list_exportable_names(workspace: Workspace, user: CurrentUser) -> list[str]:
    """Return the unique names of the media files that have ever been analysed, and that `user` does not code blind."""
    visible_files = _get_visible_media_files(workspace, blinding.get_hidden_media_ids(workspace, user))
    return [name for name, media_file in visible_files.items() if media_file.frame_count]


def _get_visible_media_files(workspace: Workspace, hidden_media_ids: Collection[int]) -> dict[str, MediaFile]:
    return {
        name: media_file
        for name, media_file in media_files.get_media_files_by_unique_name(workspace).items()
        if media_file.id not in hidden_media_ids
    }


def _has_current_tracks(media_file: MediaFile) -> bool:
    return media_file.is_analyzed and media_file.has_tracks


def _get_named_media_files(workspace: Workspace, media_names: Sequence[str]) -> dict[str, MediaFile]:
    media_file_by_name = media_files.get_media_files_by_unique_name(workspace)
    for name in media_names:
        if name not in media_file_by_name:
            raise NotFoundError(f"The library has no file called “{name}”. Write its name as the Library page does.")
    return {name: media_file_by_name[name] for name in media_names}


def _has_scores(source: SuggestionSource, media_file: MediaFile) -> bool:
    """Return whether `source` covers `media_file`. The active model covers every file, even one with no face."""
    if not _has_current_tracks(media_file):
        return False
    if source.kind is SourceKind.ACTIVE_MODEL:
        return True
    return any(source.has_prediction(media_file, face_index) for face_index in media_file.face_indices)


class _Exporter:
    """One export: a format, and the source of its predictions or suggestions if it has any."""

    def __init__(
        self, workspace: Workspace, format_name: str, should_include_suggestions: bool, source_name: str | None
    ) -> None:
        self._workspace = workspace
        self.export_format = registry.get_export_format(format_name)
        self.omissions: list[str] = []
        """What the export lacks, each followed by the reason in parentheses."""
        self.source: SuggestionSource | None = None
        if should_include_suggestions or not self.export_format.has_labels:
            self.source = source_registry.get_source(workspace, source_name)
        elif source_name:
            raise InvalidInputError(
                f"The source “{source_name}” would have no effect, because {format_name} holds only labels. "
                "Include suggestions (--suggestions), or choose a format of predictions."
            )

    def select_media_files(
        self, media_names: Sequence[str], hidden_media_ids: Collection[int] = ()
    ) -> dict[str, MediaFile]:
        """Return the exportable files among `media_names`, or else all except `hidden_media_ids`, by name.

        Add the others to `omissions`. Raise NotFoundError if the source has scored none of the analysed files, or if
        a format of predictions is asked for a file in `media_names` that it has not scored.
        """
        if media_names:
            candidates = _get_named_media_files(self._workspace, media_names)
        else:
            candidates = _get_visible_media_files(self._workspace, hidden_media_ids)
        selection = {name: file for name, file in candidates.items() if self._check_media_file(name, file)}
        if not selection:
            raise InvalidStateError(
                f"No analysed file can be exported yet. {self.describe_omissions() or 'See the Library page.'}"
            )
        if self.source is None:
            return selection

        tracked_names = [name for name, media_file in selection.items() if _has_current_tracks(media_file)]
        unscored_names = [name for name in tracked_names if not _has_scores(self.source, selection[name])]
        has_labels = self.export_format.has_labels
        if unscored_names and (unscored_names == tracked_names or (media_names and not has_labels)):
            raise NotFoundError(
                f"There are no scores from {self.source.title} for {join_truncated(unscored_names)}. "
                "Choose other files or another source."
            )
        if has_labels:
            return selection
        self.omissions += [f"{name} ({self.source.title} has not scored it.)" for name in unscored_names]
        return {name: media_file for name, media_file in selection.items() if name not in unscored_names}

    def describe_omissions(self) -> str:
        """Return a message with one line for each of `omissions`, or "" if there are none."""
        return "\n- ".join(["Left out:", *self.omissions]) if self.omissions else ""

    def _check_media_file(self, name: str, media_file: MediaFile) -> bool:
        """Return whether `media_file` can be exported, and add whatever part of it cannot to `omissions`."""
        reason = media_file.analysis_error or "Its analysis has not finished: see the Library page."
        if not self.export_format.has_labels:
            is_exportable = _has_current_tracks(media_file)
        elif self.export_format.requires_pictures:
            is_exportable = media_file.is_analyzed and media_file.has_derived_files
        else:
            is_exportable = bool(media_file.frame_count)
        if not is_exportable:
            if self.source or count_labels(self._workspace, media_file.id):
                self.omissions.append(f"{name} ({reason})")
            return False
        if self.export_format.has_labels:
            if self.source and not _has_current_tracks(media_file):
                self.omissions.append(f"The suggestions for {name} ({reason})")
            for face_index, count in annotation_table.count_labels_by_face(self._workspace, media_file.id).items():
                if face_index not in media_file.face_indices:
                    self.omissions.append(f"{count:,} labels of face {face_index} in {name} (The face is ignored.)")
        return True

    def write_files(
        self,
        selection: Mapping[str, MediaFile],
        output_directory: Path,
        on_progress: ProgressCallback,
        coder_id: int | None = None,
    ) -> list[Path]:
        """Write `selection` to new files in `output_directory`. `coder_id` restricts the labels to one coder's."""
        writer = registry.load_writer(self.export_format)
        paths = []
        for output_file in self._generate_files(selection, on_progress, coder_id):
            path = find_unique_path(output_directory / f"{output_file.stem}{output_file.suffix}")
            with write_atomically(path) as temp_path:
                writer.write_file(temp_path, output_file.content)
            paths.append(path)
        if not paths:
            message = "These files have no labels yet. Code some, or include suggestions."
            raise InvalidStateError(self.describe_omissions() or message)
        return paths

    def _generate_files(
        self, selection: Mapping[str, MediaFile], on_progress: ProgressCallback, coder_id: int | None
    ) -> Iterator[_OutputFile]:
        """Yield the files one at a time, so that only one media file's predictions are in memory."""
        export_format = self.export_format
        combined_sets = []
        for index, (name, media_file) in enumerate(selection.items()):
            on_file_progress = scale_progress(on_progress, index / len(selection), (index + 1) / len(selection))
            on_file_progress(0)
            stem = _derive_stem(name)
            suffix = export_format.get_suffix(media_file.is_still)
            if not export_format.has_labels:
                analysis = source_registry.get_file_analysis(self._workspace, media_file, self.source)
                yield _OutputFile(stem, suffix, PredictionExport(name, analysis))
                continue
            source = self.source if _has_current_tracks(media_file) else None
            annotation_sets = collect_annotation_sets(self._workspace, name, media_file, source, coder_id)
            if export_format.combined_stem:
                combined_sets += annotation_sets
            elif annotation_sets:
                yield _OutputFile(stem, suffix, AnnotationExport(annotation_sets, on_file_progress))
        if export_format.combined_stem and combined_sets:
            yield _OutputFile(export_format.combined_stem, export_format.suffix, AnnotationExport(combined_sets))


def _derive_stem(media_name: str) -> str:
    """Return `media_name` without its media suffix, as a file name that is valid on every operating system."""
    has_media_suffix = Path(media_name).suffix.lower() in MEDIA_SUFFIXES
    stem = media_name[: media_name.rfind(".")] if has_media_suffix else media_name
    stem = INVALID_FILENAME_CHARACTER_PATTERN.sub("_", stem).lstrip(".")
    return stem.encode()[:MAX_STEM_BYTES].decode(errors="ignore") or "file"
