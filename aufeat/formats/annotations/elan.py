"""Read an ELAN file that has one tier per code, tiers of scores, or the layout that `elan_writer` produces."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree

from pympi import Eaf

from aufeat.errors import FileFormatError
from aufeat.facs.notation import CUSTOM_TERM_PATTERN
from aufeat.formats.core import cell_parsing, cell_values
from aufeat.formats.core.cell_parsing import try_parse_score
from aufeat.formats.core.cell_values import CellValue
from aufeat.formats.core.records import (
    AnnotationRecord,
    AnnotationRecordKind,
    ImportDocument,
    RecordIntensityRun,
    TimeRange,
)
from aufeat.formats.core.run_length import find_peak_run
from aufeat.formats.core.tables import add_error_location, check_file_size

MAX_EAF_BYTES = 200 * 10**6
SCHEMA_LOCATION_ATTRIBUTE = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"
# The header property that holds the media file's name in the library.
MEDIA_PROPERTY = "aufeat.media"
# The header property that holds the time of frame 0 in milliseconds, in a file that aufeat wrote.
FIRST_FRAME_PROPERTY = "aufeat.firstFrame"
SCORE_TYPE = "FACS score"
KIND_BY_COVERAGE_TYPE = {"FACS reviewed": AnnotationRecordKind.REVIEWED, "FACS rejected": AnnotationRecordKind.REJECTED}


class TierAttribute(StrEnum):
    """What a dependent tier adds to its parent's events, by a word in its linguistic type or name."""

    APEX = "apex"
    LEVEL = "level"
    INTENSITY = "intensity"
    SIDE = "side"
    NOTE = "note"
    COMMENT = "comment"


ATTRIBUTE_PATTERN = re.compile(rf"(?<![a-z])({'|'.join(TierAttribute)})s?(?![a-z])", re.IGNORECASE)
SCORE_TIER_NAME_PATTERN = re.compile(r"facs|score|\baus?\b|action unit", re.IGNORECASE)
# Matches any text. The side is optional, and is either a separate word (`left C`) or a letter (`LC`).
SIDE_AND_VALUE_PATTERN = re.compile(
    r"(?:(l|r|left|right)\b[^\w?]*|([LR])(?=[A-E0-5]$))?(.*)", re.IGNORECASE | re.DOTALL
)


class PympiTier(NamedTuple):
    """Names for the tuple that pympi stores in `Eaf.tiers`."""

    aligned_annotations: dict[str, tuple[str, str, str, str | None]]
    """By id: start slot, end slot, text and SVG reference."""
    reference_annotations: dict[str, tuple[str, str, str | None, str | None]]
    """By id: parent id, text, previous id and SVG reference."""
    attributes: dict[str, str]
    ordinal: int


@dataclass(frozen=True)
class _TierAnnotation:
    start: float
    end: float
    text: str

    @property
    def time_range(self) -> TimeRange:
        return self.start, self.end


class _Interruption(NamedTuple):
    """A part of an event that a dependent tier marks as absent, not coded or unsure."""

    annotation: _TierAnnotation
    value: int


@dataclass
class _EventTier:
    """The records of a tier, to which its dependent tiers are then applied."""

    records: list[AnnotationRecord] = field(default_factory=list)
    value_texts: set[str] = field(default_factory=set)
    """The texts that were read as cell values."""
    interruptions: dict[int, list[_Interruption]] = field(default_factory=lambda: defaultdict(list))
    """By index in `records`."""


def read_file(path: Path) -> ImportDocument:
    """Read the ELAN file at `path`. Raise FileFormatError if it is malformed."""
    eaf = _load_eaf(path)
    media_name, origin_ms = _read_media_link(eaf, path)
    tiers = {name: PympiTier(*tier) for name, tier in eaf.tiers.items()}
    event_tiers: dict[str, _EventTier] = {}
    dependent_tiers = []
    for name, tier in tiers.items():
        location = f"{path.name}, tier {name}"
        with add_error_location(location):
            annotations = _read_annotations(eaf, tiers, tier, origin_ms)
        linguistic_type = tier.attributes.get("LINGUISTIC_TYPE_REF", "")
        parent_name = tier.attributes.get("PARENT_REF", "")
        attribute_match = ATTRIBUTE_PATTERN.search(linguistic_type) or ATTRIBUTE_PATTERN.search(name)
        if parent_name and attribute_match:
            dependent_tiers.append((parent_name, attribute_match[1].lower(), annotations))
            continue
        attributes = tiers[parent_name].attributes | tier.attributes if parent_name in tiers else tier.attributes
        template = AnnotationRecord(
            location=location,
            media_name=media_name,
            subject=attributes.get("PARTICIPANT", ""),
            coder_name=attributes.get("ANNOTATOR", ""),
            score=name,
            time_range=None,
            uses_file_clock=MEDIA_PROPERTY not in dict(eaf.properties),
        )
        event_tiers[name] = _EventTierReader(template, linguistic_type, annotations).read_tier()
    for parent_name, attribute, annotations in dependent_tiers:
        if parent_name in event_tiers:
            _apply_dependent_tier(event_tiers[parent_name], attribute, annotations)
    return _create_document(event_tiers)


def read_flat_tiers(
    annotations_by_template: Mapping[AnnotationRecord, Sequence[tuple[float, float, str]]],
) -> ImportDocument:
    """Read tiers whose types and parents are unknown. Each key is a record whose `score` is a tier's name.

    An annotation is its start and end in seconds, and its text. A tier such as `AU12 intensity` depends on `AU12`.
    """
    event_tiers: dict[str, _EventTier] = {}
    dependent_tiers = []
    key_by_identity: dict[tuple[str, str], str] = {}
    for template, rows in sorted(annotations_by_template.items(), key=lambda item: len(item[0].score)):
        annotations = [_TierAnnotation(*row) for row in sorted(rows)]
        match = ATTRIBUTE_PATTERN.search(template.score)
        parent_name = ATTRIBUTE_PATTERN.sub("", template.score).strip(" :-_.")
        if match and (template.media_name, parent_name) in key_by_identity:
            dependent_tiers.append((key_by_identity[template.media_name, parent_name], match[1].lower(), annotations))
            continue
        key = template.score if template.score not in event_tiers else f"{template.score} of {template.media_name}"
        key_by_identity[template.media_name, template.score] = key
        event_tiers[key] = _EventTierReader(template, "", annotations).read_tier()
    for key, attribute, annotations in dependent_tiers:
        _apply_dependent_tier(event_tiers[key], attribute, annotations)
    return _create_document(event_tiers)


def _load_eaf(path: Path) -> Eaf:
    check_file_size(path, MAX_EAF_BYTES)
    try:
        eaf = _parse_eaf(path)
    except OSError:
        raise
    except Exception as error:  # pympi raises plain Exception for malformed XML.
        raise FileFormatError(
            f"{path.name}: The file is not an ELAN file, or it is cut off. Save it again in ELAN."
        ) from error
    time_unit = eaf.header.get("TIME_UNITS", "milliseconds")
    if time_unit != "milliseconds":
        raise FileFormatError(
            f"{path.name}: The times are in {time_unit}, not in milliseconds. Save the file again in a recent ELAN."
        )
    return eaf


def _parse_eaf(path: Path) -> Eaf:
    """Parse a copy of `path` that has the optional attributes which pympi requires."""
    tree = ElementTree.parse(path)
    tree.getroot().set(SCHEMA_LOCATION_ATTRIBUTE, "")
    for element in tree.findall("LICENSE"):
        element.attrib.setdefault("LICENSE_URL", "")
    for element in tree.findall("HEADER/PROPERTY"):
        element.attrib.setdefault("NAME", "")
    with TemporaryDirectory() as directory:
        copy_path = Path(directory, "copy.eaf")
        tree.write(copy_path, "utf-8")
        return Eaf(copy_path, suppress_version_warning=True)


def _read_media_link(eaf: Eaf, path: Path) -> tuple[str, float]:
    """Return the media name and its time origin in milliseconds. A video link takes precedence over an audio link."""
    link: dict[str, str] = min(
        eaf.media_descriptors, key=lambda link: link.get("MIME_TYPE", "").startswith("audio"), default={}
    )
    media_name = dict(eaf.properties).get(MEDIA_PROPERTY) or unquote(link.get("MEDIA_URL", "")) or path.stem
    with add_error_location(path.name):
        first_frame_ms = cell_parsing.parse_float(dict(eaf.properties).get(FIRST_FRAME_PROPERTY) or "0")
        return media_name, cell_parsing.parse_float(link.get("TIME_ORIGIN", "0")) - first_frame_ms


@dataclass
class _UnalignedAnnotation:
    start_ms: int | None
    end_ms: int | None
    text: str


def _read_annotations(
    eaf: Eaf, tiers: dict[str, PympiTier], tier: PympiTier, origin_ms: float
) -> list[_TierAnnotation]:
    """Return the annotations of `tier` in time order, in seconds."""
    text_by_id = {annotation_id: text for annotation_id, (_, _, text, _) in tier.aligned_annotations.items()}
    text_by_id |= {annotation_id: text for annotation_id, (_, text, _, _) in tier.reference_annotations.items()}
    try:
        unaligned = [
            _UnalignedAnnotation(*_resolve_times(eaf, tiers, annotation_id), text)
            for annotation_id, text in text_by_id.items()
        ]
    except KeyError as error:
        raise FileFormatError("An annotation refers to one that is missing. Save the file again in ELAN.") from error

    # The unaligned subdivisions of an annotation all take the times of the whole.
    neighbours = list(pairwise(unaligned))
    for previous, following in neighbours:
        if following.start_ms is None:
            following.start_ms = previous.start_ms
    for previous, following in reversed(neighbours):
        if previous.end_ms is None:
            previous.end_ms = following.end_ms

    annotations = []
    for annotation in unaligned:
        if annotation.start_ms is None or annotation.end_ms is None or annotation.text is None:
            raise FileFormatError("An annotation has no time. Align it in ELAN.")
        start = (annotation.start_ms + origin_ms) / 1000
        end = (annotation.end_ms + origin_ms) / 1000
        annotations.append(_TierAnnotation(start, end, annotation.text))
    return sorted(annotations, key=lambda annotation: (annotation.start, annotation.end, annotation.text))


def _resolve_times(eaf: Eaf, tiers: dict[str, PympiTier], annotation_id: str) -> tuple[int | None, int | None]:
    """Return the start and end in milliseconds of the aligned annotation that `annotation_id` is or refers to.

    Raise KeyError for a dangling or cyclic reference.
    """
    for _ in tiers:  # A valid chain of references is no longer than the number of tiers.
        references = tiers[eaf.annotations[annotation_id]].reference_annotations
        if annotation_id not in references:
            break
        annotation_id, *_ = references[annotation_id]
    start_slot, end_slot, *_ = tiers[eaf.annotations[annotation_id]].aligned_annotations[annotation_id]
    return eaf.timeslots[start_slot], eaf.timeslots[end_slot]


class _EventTierReader:
    """Interprets each annotation of a tier as a score, a cell value for the tier's code, or a note.

    `template.score` is the tier's name.
    """

    def __init__(
        self, template: AnnotationRecord, linguistic_type: str, annotations: Sequence[_TierAnnotation]
    ) -> None:
        self._template = template
        self._linguistic_type = linguistic_type
        self._annotations = annotations
        self._tier = _EventTier()
        self._tier_terms = try_parse_score(template.score)
        texts = [annotation.text.strip() for annotation in annotations]
        # Plain numbers may count trials, so they are scores only if the tier's name suggests it.
        has_score_name = bool(SCORE_TIER_NAME_PATTERN.search(template.score))
        self._has_scores = any(try_parse_score(text) and (has_score_name or not text.isdigit()) for text in texts)
        self._is_name_repeated = all(try_parse_score(text) == self._tier_terms for text in texts)

    def read_tier(self) -> _EventTier:
        for annotation in self._annotations:
            location = f"{self._template.location} at {annotation.start:.3f} s"
            record = replace(self._template, location=location, time_range=annotation.time_range)
            with add_error_location(location):
                self._tier.records.append(self._apply_text(record, annotation.text))
        return self._tier

    def _apply_text(self, record: AnnotationRecord, unstripped_text: str) -> AnnotationRecord:
        text = unstripped_text.strip()
        if self._linguistic_type in KIND_BY_COVERAGE_TYPE:
            record = replace(record, kind=KIND_BY_COVERAGE_TYPE[self._linguistic_type])
            return cell_values.apply_coverage_fields(record, text)
        if self._linguistic_type == SCORE_TYPE and text:
            return _apply_native_score(record, text)

        side_word, side_letter, value_text = SIDE_AND_VALUE_PATTERN.findall(text)[0]
        value = self._try_parse_value(value_text)
        if value is not None:
            self._tier.value_texts.add(value_text)
            record = replace(record, prefix=cell_parsing.parse_side(side_word or side_letter))
            return cell_values.apply_value(record, value)
        is_score = bool(try_parse_score(text)) if self._tier_terms else self._has_scores
        return replace(record, score=text) if is_score else replace(record, note=unstripped_text)

    def _try_parse_value(self, text: str) -> int | None:
        """Return the cell value of `text`, or None if on this tier it is a score or a note. Empty means present."""
        if self._linguistic_type == SCORE_TYPE:
            return None
        if self._tier_terms:
            # On the tier AU12, 12 is the code. On the tier AU4, 4 may be an intensity.
            is_tier_code = try_parse_score(text) == try_parse_score(self._tier_terms[0].code)
            if self._is_name_repeated or (is_tier_code and cell_values.try_parse_value(text, is_strict=False) is None):
                return None
        elif self._has_scores:
            return None
        return cell_values.try_parse_value(text, is_strict=bool(self._tier_terms)) if text else CellValue.PRESENT


def _apply_native_score(record: AnnotationRecord, text: str) -> AnnotationRecord:
    """Apply a score that aufeat wrote, which may have a custom code, and ends in `?` if it is unsure."""
    score = text.removesuffix("?").strip()
    record = replace(record, score=score, is_unsure=text.endswith("?"))
    custom_match = re.match(CUSTOM_TERM_PATTERN, score)
    if try_parse_score(score) is not None or not custom_match:
        return record
    prefix, code, intensity_letter = custom_match.groups(default="")
    return replace(record, score=code, prefix=prefix, intensity=cell_parsing.parse_intensity(intensity_letter))


def _apply_dependent_tier(tier: _EventTier, attribute: str, annotations: Sequence[_TierAnnotation]) -> None:
    """Apply each of `annotations` to the last record of `tier` that starts no later than it does."""
    if not tier.records:
        return
    starts = [record.time_range[0] for record in tier.records if record.time_range]
    for annotation in annotations:
        index = max(0, bisect_right(starts, annotation.start) - 1)
        record = tier.records[index]
        with add_error_location(record.location):
            if attribute == TierAttribute.APEX:
                tier.records[index] = replace(record, apex_range=annotation.time_range)
            elif attribute == TierAttribute.SIDE:
                tier.records[index] = replace(record, prefix=cell_parsing.parse_side(annotation.text.strip()))
            elif attribute in (TierAttribute.NOTE, TierAttribute.COMMENT):
                tier.records[index] = replace(record, note=annotation.text)
            else:
                _apply_intensity_annotation(tier, index, attribute, annotation)


def _apply_intensity_annotation(tier: _EventTier, index: int, attribute: str, annotation: _TierAnnotation) -> None:
    """Apply an annotation of a level or intensity tier to `tier.records[index]`. Only the latter sets its peak."""
    text = annotation.text.strip()
    if cell_parsing.is_missing(text):
        return
    value = cell_values.parse_value(text)
    if value == CellValue.PRESENT:
        return
    if not cell_values.is_intensity(value):
        tier.interruptions[index].append(_Interruption(annotation, value))
        return

    tier.value_texts.add(text)
    record = tier.records[index]
    if attribute == TierAttribute.LEVEL or annotation.time_range != record.time_range:
        run = RecordIntensityRun(annotation.start, annotation.end, value)
        record = replace(record, intensity_runs=(*record.intensity_runs, run))
    if attribute == TierAttribute.INTENSITY and value > (record.intensity or 0):
        record = replace(record, intensity=value)
        if record.apex_range is None and record.intensity_runs:
            record = replace(record, apex_range=annotation.time_range)
    tier.records[index] = record


def _create_document(event_tiers: dict[str, _EventTier]) -> ImportDocument:
    texts_by_tier = {name: tier.value_texts for name, tier in event_tiers.items()}
    graded_tiers = cell_values.find_graded_columns(texts_by_tier)
    document = ImportDocument(["ELAN"], ["milliseconds"], notes=cell_values.describe_ambiguous_columns(texts_by_tier))
    for name, tier in event_tiers.items():
        records: list[AnnotationRecord] = []
        for index, record in enumerate(tier.records):
            records += _split_at_interruptions(record, tier.interruptions.get(index, []))
        if tier.value_texts and name not in graded_tiers:
            records = [cell_values.convert_one_to_present(record) for record in records]
        document.records += records
    return document


def _split_at_interruptions(event: AnnotationRecord, interruptions: list[_Interruption]) -> Iterator[AnnotationRecord]:
    """Yield a record for each interruption, and then the remaining segments of `event`."""
    if not interruptions or not event.time_range:
        yield event
        return
    for annotation, value in interruptions:
        record = replace(event, time_range=annotation.time_range, apex_range=None, intensity=None, intensity_runs=())
        yield cell_values.apply_value(record, value)
    event_start, event_end = event.time_range
    segment_starts = [event_start, *(interruption.annotation.end for interruption in interruptions)]
    segment_ends = [*(interruption.annotation.start for interruption in interruptions), event_end]
    for start, end in zip(segment_starts, segment_ends, strict=True):
        if start < end:
            yield _slice_event(event, start, end)


def _slice_event(event: AnnotationRecord, start: float, end: float) -> AnnotationRecord:
    intensity_runs = tuple(run for run in event.intensity_runs if start <= run.start < end)
    segment = replace(event, time_range=(start, end), intensity_runs=intensity_runs)
    peak = find_peak_run(intensity_runs)
    has_apex_inside = event.apex_range is not None and all(start <= time <= end for time in event.apex_range)
    if not has_apex_inside:
        segment = replace(segment, apex_range=(peak.start, peak.end) if peak else None)
    if event.intensity_runs:
        segment = replace(segment, intensity=peak.intensity if peak else None)
    return segment
