"""Compute what an import would add and what blocks it, without modifying the workspace."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from aufeat.errors import AlreadyExistsError, AufeatError, FileFormatError
from aufeat.facs.codes import FACS_CODES
from aufeat.facs.events import CoverageInterval, Label, find_first_overlap
from aufeat.facs.notation import ScoreTerm
from aufeat.formats.core.alignment import RecordAligner
from aufeat.formats.core.cell_parsing import try_parse_score
from aufeat.formats.core.records import (
    AnnotationRecord,
    AnnotationRecordKind,
    DatasetRecording,
    ExternalScoreTable,
    ImportDocument,
    Playlist,
)
from aufeat.formats.core.timebase import Timebase
from aufeat.study.importing import diagnostics, frame_numbering
from aufeat.study.importing.annotation_batch import AnnotationBatch, FrameRanges
from aufeat.study.importing.diagnostics import BlockingProblem, ImportNotice, SkippedData
from aufeat.study.importing.name_resolution import ImportedName, NameResolver
from aufeat.study.importing.options import NameCategory, NameMapping, ReviewedPolicy
from aufeat.study.library import coding_scheme
from aufeat.study.library.media_files import MediaFile
from aufeat.study.predictors import external_scores
from aufeat.study.predictors.external_scores import AlignedScores
from aufeat.study.predictors.stored_scores import decode_scores
from aufeat.study.storage.tables.job_table import ACTIVE_JOB_STATES
from aufeat.study.storage.workspace import Workspace

# A playlist's stated duration may differ from the library's by this much for each of its media files.
PLAYLIST_TOLERANCE_SECONDS = 1.0


@dataclass
class ImportPlan:
    """The result of resolving an ImportDocument against a study."""

    document: ImportDocument
    reviewed_policy: ReviewedPolicy
    names: list[ImportedName] = field(default_factory=list)
    new_codes: list[str] = field(default_factory=list)
    annotation_batches: list[AnnotationBatch] = field(default_factory=list)
    """Only the items that the study does not have yet."""
    external_scores: list[AlignedScores] = field(default_factory=list)
    duplicate_count: int = 0
    """The number of labels, intervals and faces' scores that the study already has."""
    new_recordings: dict[str, DatasetRecording] = field(default_factory=dict)
    """The media files that are supplied with the labels, and are not in the library yet."""
    pending_media_ids: set[int] = field(default_factory=set)
    """The media files whose analysis has not finished."""
    skipped: list[SkippedData] = field(default_factory=list)
    notices: list[ImportNotice] = field(default_factory=list)
    problems: list[BlockingProblem] = field(default_factory=list)

    @property
    def unknown_names(self) -> list[ImportedName]:
        return [name for name in self.names if name.target is None]

    @property
    def is_ready(self) -> bool:
        """Whether the plan can be applied."""
        return not (self.problems or self.unknown_names or self.new_recordings or self.pending_media_ids)

    @property
    def has_additions(self) -> bool:
        return bool(self.annotation_batches or self.external_scores)


def plan_import(
    workspace: Workspace,
    document: ImportDocument,
    name_mapping: NameMapping,
    reviewed_policy: ReviewedPolicy | None = None,
) -> ImportPlan:
    """Plan the import of `document`. Invalid records are collected in the plan's `problems`, not raised.

    `reviewed_policy` defaults to USED for a table of image and score, and otherwise to STATED.
    """
    plan = ImportPlan(document, reviewed_policy or _get_default_policy(document))
    _ImportPlanner(workspace, plan, name_mapping).populate_plan()
    return plan


def _get_default_policy(document: ImportDocument) -> ReviewedPolicy:
    # An image's score describes it completely, whereas a list of events may cover only part of a video.
    is_image_scores = all(record.time_range is None and not record.is_frame_based for record in document.records)
    return ReviewedPolicy.USED if document.records and is_image_scores else ReviewedPolicy.STATED


class _ImportPlanner:
    def __init__(self, workspace: Workspace, plan: ImportPlan, name_mapping: NameMapping) -> None:
        self._workspace = workspace
        self._plan = plan
        self._resolver = NameResolver(workspace, plan.document, name_mapping)
        self._max_frame_numbers = frame_numbering.find_max_frame_numbers(plan.document)
        self._batches: dict[tuple[int, int, str], AnnotationBatch] = {}
        self._score_keys: set[tuple[int, int, str]] = set()
        self._timebases: dict[int, Timebase] = {}
        self._playlist_offsets: dict[tuple[Playlist, str], float] = {}
        self._usability_by_media_name: dict[str, bool] = {}

    def populate_plan(self) -> None:
        plan = self._plan
        for record in plan.document.records:
            with self._collect_errors(record.location):
                self._add_record(record)
        for score_table in plan.document.score_tables:
            with self._collect_errors(f"{score_table.tool_name}, {score_table.media_name}"):
                self._add_score_table(score_table)
        self._add_reviewed_intervals()
        for batch in self._batches.values():
            self._add_new_items(batch)
        plan.names = list(self._resolver.names.values())
        plan.new_codes = self._resolver.new_codes
        plan.skipped = list(dict.fromkeys(plan.skipped))

    @contextmanager
    def _collect_errors(self, location: str) -> Iterator[None]:
        try:
            yield
        except AufeatError as error:
            self._plan.problems.append(diagnostics.InvalidRecord(location, error))

    def _resolve_usable_media_file(self, media_name: str) -> MediaFile | None:
        """Return the media file for `media_name`, or else record in the plan why nothing can be imported for it."""
        media_file = self._resolver.resolve_media_file(media_name)
        if media_file is None:
            recording = self._plan.document.recordings.get(media_name)
            if recording and self._resolver.names[NameCategory.MEDIA, media_name].target:
                self._plan.new_recordings[media_name] = recording
            return None
        if media_name not in self._usability_by_media_name:
            self._usability_by_media_name[media_name] = self._check_media_file(media_file, media_name)
        return media_file if self._usability_by_media_name[media_name] else None

    def _check_media_file(self, media_file: MediaFile, media_name: str) -> bool:
        """Return whether `media_file` is usable. An unusable one is skipped, so that it does not block the others."""
        plan = self._plan
        if media_file.analysis_state in ACTIVE_JOB_STATES:
            plan.pending_media_ids.add(media_file.id)
            return False
        if media_file.analysis_error or not media_file.face_indices:
            plan.skipped.append(diagnostics.UnusableMediaFile(media_file.name, media_file.analysis_error))
            return False
        recording = plan.document.recordings.get(media_name)
        if recording and recording.image_count not in (None, media_file.frame_count):
            plan.skipped.append(diagnostics.ImageCountMismatch(media_file.name, media_file.decode_error))
            return False
        diagnostic = frame_numbering.check_frame_numbering(
            media_file, self._get_timebase(media_file), self._max_frame_numbers.get(media_name)
        )
        if isinstance(diagnostic, diagnostics.ShiftedFrameNumbers):
            # Skip the entire file. Skipping only the later events would make them absent on reviewed frames.
            plan.skipped.append(diagnostic)
            return False
        if diagnostic:
            plan.notices.append(diagnostic)
        return True

    def _get_timebase(self, media_file: MediaFile) -> Timebase:
        if media_file.id not in self._timebases:
            self._timebases[media_file.id] = Timebase(media_file.tracks.times)
        return self._timebases[media_file.id]

    def _add_record(self, record: AnnotationRecord) -> None:
        # All three are resolved before any is checked, so that every unknown name is reported at once.
        media_file = self._resolve_usable_media_file(record.media_name)
        coder_name = self._resolver.resolve_coder(record.coder_name)
        terms = self._resolver.resolve_terms(record.score)
        if media_file is None:
            return
        face_index = self._resolver.resolve_face(media_file, record.media_name, record.subject)
        if face_index is None or coder_name is None:
            return
        # A skipped code does not show that this face was coded, so it creates no batch. A neutral score does.
        is_neutral = not terms and bool(record.score) and try_parse_score(record.score) == []
        if not terms and not is_neutral:
            return

        aligner = self._create_aligner(record, media_file)
        record = aligner.resolve_timecodes(record)
        batch_key = media_file.id, face_index, coder_name
        if batch_key not in self._batches:
            self._batches[batch_key] = AnnotationBatch(media_file, face_index, coder_name)
        batch = self._batches[batch_key]
        if recording := self._plan.document.recordings.get(record.media_name):
            batch.person_name = recording.person_name
        batch.has_explicit_coverage |= record.has_explicit_coverage
        if is_neutral:
            self._add_neutral_record(batch, record, aligner)
        else:
            self._add_coded_record(batch, record, terms, aligner)

    def _create_aligner(self, record: AnnotationRecord, media_file: MediaFile) -> RecordAligner:
        timebase = self._get_timebase(media_file)
        offset_seconds = self._get_playlist_offset(record.playlist, record.media_name) if record.playlist else 0
        if media_file.decode_error and record.time_range:
            _, end = record.time_range
            if end >= (timebase.frame_count if record.is_in_frames else timebase.duration_seconds):
                self._plan.skipped.append(diagnostics.TruncatedMediaFile(media_file.name, media_file.decode_error))
        lead_in_seconds = media_file.first_frame_seconds if record.uses_file_clock and not record.is_in_frames else 0
        return RecordAligner(
            timebase,
            offset_seconds + lead_in_seconds,
            is_truncated=bool(media_file.decode_error),
            lead_in_seconds=lead_in_seconds,
        )

    def _add_neutral_record(self, batch: AnnotationBatch, record: AnnotationRecord, aligner: RecordAligner) -> None:
        """Store only the frames, because the codes that are absent there depend on the coder's other records."""
        is_observed = record.kind not in (AnnotationRecordKind.REJECTED, AnnotationRecordKind.UNCODED)
        if is_observed and not record.is_unsure:
            absence = replace(record, kind=AnnotationRecordKind.ABSENT)
            batch.neutral_ranges += self._align_frame_ranges(batch, absence, ScoreTerm(""), aligner)

    def _add_coded_record(
        self, batch: AnnotationBatch, record: AnnotationRecord, terms: list[ScoreTerm], aligner: RecordAligner
    ) -> None:
        item_terms = []
        for term in terms:
            prefix = term.prefix or record.prefix
            if record.kind is AnnotationRecordKind.UNCODED:
                batch.uncoded_ranges[term.code] += self._align_frame_ranges(batch, record, term, aligner)
            elif record.kind is not AnnotationRecordKind.EVENT and prefix:
                batch.one_sided_absences[term.code, prefix] += self._align_frame_ranges(batch, record, term, aligner)
            else:
                item_terms.append(term)
        if item_terms:
            for item in self._align_record(batch, record, item_terms, aligner):
                batch.record_by_item_id[item.id] = record
                batch.items.append(item)

    def _align_frame_ranges(
        self, batch: AnnotationBatch, record: AnnotationRecord, term: ScoreTerm, aligner: RecordAligner
    ) -> FrameRanges:
        return [item.frame_range for item in self._align_record(batch, record, [term], aligner)]

    def _align_record(
        self, batch: AnnotationBatch, record: AnnotationRecord, terms: list[ScoreTerm], aligner: RecordAligner
    ) -> list[Label | CoverageInterval]:
        """Align `record`, and report it if it reaches past the end of an intact media file."""
        items = aligner.align_record(record, terms)
        if aligner.is_truncated:
            return items
        if not items:
            self._plan.skipped.append(diagnostics.RecordAfterEnd(record.location, batch.media_file.name))
        elif record.kind is AnnotationRecordKind.EVENT and aligner.is_past_end(record):
            self._plan.skipped.append(diagnostics.ClippedEvent(record.location, batch.media_file.name))
        return items

    def _get_playlist_offset(self, playlist: Playlist, media_name: str) -> float:
        if (playlist, media_name) not in self._playlist_offsets:
            self._playlist_offsets[playlist, media_name] = self._compute_playlist_offset(playlist, media_name)
        return self._playlist_offsets[playlist, media_name]

    def _compute_playlist_offset(self, playlist: Playlist, media_name: str) -> float:
        """Return the start of `media_name` in `playlist`, in seconds. Raise FileFormatError if the durations differ."""
        media_files = [self._resolver.find_playlist_file(name) for name in playlist.media_names]
        if len(media_files) == 1 and media_files[0] and media_files[0].decode_error:
            return 0  # A truncated video is expected to be shorter than its observation.
        durations = [
            self._get_timebase(media_file).duration_seconds if media_file and media_file.frame_count else 0
            for media_file in media_files
        ]
        if abs(sum(durations) - playlist.duration_seconds) > PLAYLIST_TOLERANCE_SECONDS * len(durations):
            raise FileFormatError(
                f"The observation lasts {playlist.duration_seconds:.1f} s, but its files last {sum(durations):.1f} s "
                "in the library. Check that they are the same videos, or export one observation for each video."
            )
        return sum(durations[: playlist.media_names.index(media_name)])

    def _add_score_table(self, score_table: ExternalScoreTable) -> None:
        media_file = self._resolve_usable_media_file(score_table.media_name)
        if media_file is None:
            return
        timebase = self._get_timebase(media_file)
        resolve_face = partial(
            self._resolver.resolve_face, media_file, score_table.media_name, subject=score_table.subject
        )
        for scores in external_scores.align_scores(score_table, media_file, timebase, resolve_face):
            if scores.key in self._score_keys:
                raise AlreadyExistsError(
                    f"Another file in this import also has {score_table.tool_name}'s scores of {media_file.name}. "
                    "Import only one of them."
                )
            if external_scores.are_scores_new(self._workspace, scores, media_file.name):
                self._plan.external_scores.append(scores)
            else:
                self._plan.duplicate_count += 1
            self._score_keys.add(scores.key)
            self._report_unscored_frames(media_file, scores)

    def _report_unscored_frames(self, media_file: MediaFile, scores: AlignedScores) -> None:
        tracked_frames = media_file.get_face_track(scores.face_index).frame_indices
        present = decode_scores(scores.encoded_scores).present[tracked_frames]
        if unscored_count := int(np.isnan(present).all(axis=1).sum()):
            self._plan.notices.append(
                diagnostics.UnscoredFramesNotice(
                    scores.tool, media_file.name, scores.face_index, unscored_count, len(tracked_frames)
                )
            )

    def _add_reviewed_intervals(self) -> None:
        """Add the coverage that follows from the reviewed policy, neutral scores and absences on both sides."""
        used_codes_by_coder: dict[str, set[str]] = defaultdict(set)
        for batch in self._batches.values():
            used_codes_by_coder[batch.coder_name].update(label.code for label in batch.labels)
        for batch in self._batches.values():
            if self._plan.reviewed_policy == ReviewedPolicy.SCHEME:
                codes = list(coding_scheme.get_active_codes(self._workspace))
            else:
                codes = sorted(used_codes_by_coder[batch.coder_name])
            reviewed_masks = self._compute_reviewed_masks(batch, codes)
            self._merge_one_sided_absences(batch, reviewed_masks)
            batch.add_reviewed_intervals(reviewed_masks)

    def _compute_reviewed_masks(self, batch: AnnotationBatch, codes: list[str]) -> dict[str, np.ndarray]:
        """Return, by code, the frames that the reviewed policy or a neutral score marks as reviewed."""
        neutral_mask = batch.create_mask(batch.neutral_ranges)
        if self._plan.reviewed_policy != ReviewedPolicy.STATED and not batch.has_explicit_coverage:
            reviewed_masks = dict.fromkeys(codes, np.ones_like(neutral_mask))
        else:
            # A neutral face implies nothing about custom codes.
            reviewed_masks = {code: neutral_mask for code in codes if code in FACS_CODES}
        if neutral_mask.any() and not reviewed_masks:
            self._plan.skipped.append(
                diagnostics.UnusedNeutralScores(batch.media_file.name, batch.face_index, batch.coder_name)
            )
        return reviewed_masks

    def _merge_one_sided_absences(self, batch: AnnotationBatch, reviewed_masks: dict[str, np.ndarray]) -> None:
        """Add to `reviewed_masks` the frames on which a code is absent on both the left and the right."""
        for (code, prefix), frame_ranges in batch.one_sided_absences.items():
            left_mask = batch.create_mask(batch.one_sided_absences.get((code, "L"), []))
            right_mask = batch.create_mask(batch.one_sided_absences.get((code, "R"), []))
            reviewed_masks[code] = reviewed_masks.get(code, False) | (left_mask & right_mask)
            if (batch.create_mask(frame_ranges) & ~reviewed_masks[code]).any():
                self._plan.skipped.append(
                    diagnostics.OneSidedAbsence(batch.media_file.name, batch.face_index, batch.coder_name, code, prefix)
                )

    def _add_new_items(self, batch: AnnotationBatch) -> None:
        """Add the items of `batch` that are not saved yet to the plan, and report duplicates and overlaps."""
        plan = self._plan
        saved = batch.load_saved_annotations(self._workspace)
        new_batch = batch.remove_duplicates(saved)
        if new_batch.items:
            plan.annotation_batches.append(new_batch)
        retained_labels = [*saved.labels, *new_batch.labels]
        conflicts = list(batch.find_conflicting_duplicates(retained_labels))
        plan.skipped += [diagnostics.ConflictingDuplicate(record.location, record.score) for record in conflicts]
        plan.duplicate_count += len(batch.items) - len(new_batch.items) - len(conflicts)
        if overlap := find_first_overlap(retained_labels):
            plan.problems.append(_describe_overlap(batch, *overlap))


def _describe_overlap(batch: AnnotationBatch, earlier: Label, later: Label) -> diagnostics.OverlappingLabels:
    """Attribute the overlap to the later label if it is imported, and otherwise to the earlier one."""
    label, other_label = (later, earlier) if later.id in batch.record_by_item_id else (earlier, later)
    other_record = batch.record_by_item_id.get(other_label.id)
    return diagnostics.OverlappingLabels(
        location=batch.record_by_item_id[label.id].location,
        code=label.code,
        coder_name=batch.coder_name,
        other_onset=other_label.onset,
        other_location=other_record.location if other_record else None,
    )
