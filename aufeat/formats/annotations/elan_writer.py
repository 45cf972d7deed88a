"""Write an ELAN file with one tier per coder, face and code, and dependent tiers for apex, levels and notes."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from mimetypes import guess_type
from pathlib import Path, PurePath, PurePosixPath
from typing import TypeVar

from pympi import Eaf

from aufeat.facs.codes import format_intensity
from aufeat.facs.events import CoverageInterval, Label
from aufeat.facs.notation import ScoreTerm, format_score
from aufeat.formats.annotations.elan import (
    FIRST_FRAME_PROPERTY,
    KIND_BY_COVERAGE_TYPE,
    MEDIA_PROPERTY,
    SCORE_TYPE,
    PympiTier,
    TierAttribute,
)
from aufeat.formats.core.cell_values import format_coverage_fields
from aufeat.formats.core.export_data import AnnotationExport, ExportedAnnotations
from aufeat.formats.core.timebase import Timebase

INVALID_XML_CHARACTER_PATTERN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
CONSTRAINT_BY_ATTRIBUTE = {
    TierAttribute.APEX: "Included_In",
    TierAttribute.LEVEL: "Included_In",
    TierAttribute.NOTE: "Symbolic_Association",
}
ItemT = TypeVar("ItemT", Label, CoverageInterval)


def write_file(path: Path, export: AnnotationExport) -> None:
    """Write the annotations of one media file, linked to its video by an absolute and a relative URL."""
    video_path = export.media.linked_path
    eaf = Eaf(author="aufeat")
    eaf.remove_tier("default")
    eaf.adocument["DATE"] = datetime.now(UTC).isoformat(timespec="seconds")
    relative_url = f"./{PurePosixPath(export.media.name).stem}{video_path.suffix}"
    mime_type, _ = guess_type(video_path)
    eaf.add_linked_file(_format_media_url(video_path), _sanitize_text(relative_url), mime_type or "video/mp4")
    for linguistic_type in SCORE_TYPE, *KIND_BY_COVERAGE_TYPE:
        eaf.add_linguistic_type(linguistic_type)
    for attribute, constraint in CONSTRAINT_BY_ATTRIBUTE.items():
        eaf.add_linguistic_type(f"FACS {attribute}", constraint, timealignable=constraint == "Included_In")
    for annotations in export.annotation_sets:
        tier_builder = _TierBuilder(eaf, annotations)
        tier_builder.add_label_tiers()
        tier_builder.add_coverage_tiers()
    eaf.properties = [(MEDIA_PROPERTY, _sanitize_text(export.media.name)), ("lastUsedAnnotationId", eaf.maxaid)]
    if export.media.first_frame_seconds:
        eaf.properties.append((FIRST_FRAME_PROPERTY, str(1000 * export.media.first_frame_seconds)))
    eaf.to_file(path)


def _format_media_url(path: PurePath) -> str:
    """Return the file URL of the absolute `path` without percent-encoding, which ELAN does not decode."""
    posix_path = _sanitize_text(path.as_posix())
    return f"file:{posix_path}" if posix_path.startswith("//") else f"file:///{posix_path.removeprefix('/')}"


def _sanitize_text(text: str) -> str:
    return INVALID_XML_CHARACTER_PATTERN.sub(" ", text)


def _partition_without_overlap(items: Iterable[ItemT]) -> list[list[ItemT]]:
    """Partition `items` into groups in which no two overlap, since ELAN allows no overlap on a tier."""
    groups: list[list[ItemT]] = []
    for item in sorted(items, key=lambda item: item.frame_range):
        first_frame, _ = item.frame_range
        for group in groups:
            _, group_last_frame = group[-1].frame_range
            if group_last_frame < first_frame:
                group.append(item)
                break
        else:
            groups.append([item])
    return groups


class _TierBuilder:
    """Adds the tiers for one coder and face to `eaf`."""

    def __init__(self, eaf: Eaf, annotations: ExportedAnnotations) -> None:
        self._eaf = eaf
        self._annotations = annotations
        self._timebase = Timebase(annotations.media.player_times)

    def add_label_tiers(self) -> None:
        labels_by_code = defaultdict(list)
        for label in self._annotations.labels:
            labels_by_code[label.code].append(label)
        for code, labels in sorted(labels_by_code.items()):
            for group_index, group in enumerate(_partition_without_overlap(labels)):
                tier_name = self._ensure_tier(self._format_tier_name(code, group_index), SCORE_TYPE)
                for label in group:
                    self._add_label(tier_name, label)

    def add_coverage_tiers(self) -> None:
        for linguistic_type, kind in KIND_BY_COVERAGE_TYPE.items():
            intervals = [interval for interval in self._annotations.coverage_intervals if interval.kind == kind]
            for group_index, group in enumerate(_partition_without_overlap(intervals)):
                tier_name = self._ensure_tier(self._format_tier_name(f"({kind})", group_index), linguistic_type)
                for interval in group:
                    self._add_annotation(tier_name, interval.frame_range, "; ".join(format_coverage_fields(interval)))

    def _format_tier_name(self, title: str, group_index: int) -> str:
        if group_index:
            title = f"{title} #{group_index + 1}"
        return _sanitize_text(f"{title}, face {self._annotations.face_index}, {self._annotations.coder_name}")

    def _ensure_tier(self, name: str, linguistic_type: str, parent_name: str | None = None) -> str:
        """Add the tier unless it exists, and return `name`."""
        if name not in self._eaf.tiers:
            participant = _sanitize_text(self._annotations.subject)
            annotator = _sanitize_text(self._annotations.coder_name)
            self._eaf.add_tier(name, linguistic_type, parent_name, part=participant, ann=annotator)
        return name

    def _ensure_dependent_tier(self, parent_name: str, attribute: TierAttribute) -> str:
        return self._ensure_tier(f"{parent_name}: {attribute}", f"FACS {attribute}", parent_name)

    def _add_annotation(self, tier_name: str, frame_range: tuple[int, int], text: str) -> None:
        start_ms, end_ms = (round(1000 * seconds) for seconds in self._timebase.convert_to_seconds(*frame_range))
        self._eaf.add_annotation(tier_name, start_ms, max(end_ms, start_ms + 1), _sanitize_text(text))

    def _add_label(self, tier_name: str, label: Label) -> None:
        score = format_score([ScoreTerm(label.code, label.prefix, label.intensity)])
        self._add_annotation(tier_name, label.frame_range, f"{score}?" if label.is_unsure else score)
        if label.note:
            self._add_note(tier_name, label.note)
        apex_tier_name = self._ensure_dependent_tier(tier_name, TierAttribute.APEX)
        self._add_annotation(apex_tier_name, (label.apex_start, label.apex_end), "apex")
        for first_frame, last_frame, intensity in label.valid_intensity_runs:
            level_tier_name = self._ensure_dependent_tier(tier_name, TierAttribute.LEVEL)
            self._add_annotation(level_tier_name, (first_frame, last_frame), format_intensity(intensity))

    def _add_note(self, parent_tier_name: str, note: str) -> None:
        """Attach `note` to the annotation that was added last.

        `Eaf.add_ref_annotation` is not used, because it searches the whole parent tier for each note.
        """
        parent_id = f"a{self._eaf.maxaid}"
        note_id = self._eaf.generate_annotation_id()
        note_tier_name = self._ensure_dependent_tier(parent_tier_name, TierAttribute.NOTE)
        note_tier = PympiTier(*self._eaf.tiers[note_tier_name])
        note_tier.reference_annotations[note_id] = parent_id, _sanitize_text(note), None, None
