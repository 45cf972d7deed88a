"""The JSON form of events, coverage intervals and edits. `static/core/edit_codec.js` is the browser's half.

Browsers keep unsent edits in localStorage in this form across upgrades, so its keys must never change. Every field
therefore states its key as an alias, and a new field needs a default.

The schemas are dataclasses, not pydantic models, because a response may hold tens of thousands of them. FastAPI still
validates them in requests.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from aufeat.facs.events import CoverageInterval, Event, Label
from aufeat.study.annotations.edits import AnnotationChange


@dataclass(kw_only=True)
class EventJson:
    code: Annotated[str, Field(alias="code")]
    prefix: Annotated[str, Field(alias="prefix")] = ""
    intensity: Annotated[int | None, Field(alias="intensity")]
    onset: Annotated[int, Field(alias="onset")]
    apex_start: Annotated[int, Field(alias="apex_start")]
    apex_end: Annotated[int, Field(alias="apex_end")]
    offset: Annotated[int, Field(alias="offset")]


@dataclass(kw_only=True)
class LabelJson(EventJson):
    id: Annotated[str, Field(alias="id")]
    origin: Annotated[Literal["drawn", "accepted", "edited", "imported"], Field(alias="origin")]
    model_id: Annotated[int | None, Field(alias="model")] = None
    note: Annotated[str, Field(alias="note")] = ""
    is_unsure: Annotated[bool, Field(alias="unsure")] = False
    intensity_runs: Annotated[tuple[tuple[int, int, int], ...], Field(alias="levels")] = ()


@dataclass(kw_only=True)
class CoverageIntervalJson:
    id: Annotated[str, Field(alias="id")]
    kind: Annotated[Literal["reviewed", "rejected"], Field(alias="kind")]
    codes: Annotated[tuple[str, ...], Field(alias="codes")]
    first_frame: Annotated[int, Field(alias="first")]
    last_frame: Annotated[int, Field(alias="last")]
    min_intensity: Annotated[int | None, Field(alias="floor")] = None
    is_actively_sampled: Annotated[bool, Field(alias="picked")] = False


@dataclass(kw_only=True)
class LabelChangeJson:
    table: Annotated[Literal["labels"], Field(alias="table")]
    before: Annotated[LabelJson | None, Field(alias="before")]
    after: Annotated[LabelJson | None, Field(alias="after")]


@dataclass(kw_only=True)
class CoverageChangeJson:
    table: Annotated[Literal["stretches"], Field(alias="table")]
    before: Annotated[CoverageIntervalJson | None, Field(alias="before")]
    after: Annotated[CoverageIntervalJson | None, Field(alias="after")]


@dataclass(kw_only=True)
class EditJson:
    """An edit. Its other keys, `name` and `summary`, are only displayed by the browser."""

    id: Annotated[str, Field(alias="id")]
    media_id: Annotated[int, Field(alias="media")]
    face_index: Annotated[int, Field(alias="face")]
    face_revision: Annotated[int, Field(alias="layout")]
    coder_name: Annotated[str | None, Field(alias="coder")] = None
    """Who made the edit. It may have waited in the browser until another coder was using it."""
    is_consensus: Annotated[bool, Field(alias="consensus")] = False
    changes: Annotated[list[LabelChangeJson | CoverageChangeJson], Field(alias="changes")]


def encode_event(event: Event) -> EventJson:
    return EventJson(
        code=event.code,
        prefix=event.prefix,
        intensity=event.intensity,
        onset=event.onset,
        apex_start=event.apex_start,
        apex_end=event.apex_end,
        offset=event.offset,
    )


def encode_label(label: Label) -> LabelJson:
    return LabelJson(
        id=label.id,
        code=label.code,
        prefix=label.prefix,
        intensity=label.intensity,
        onset=label.onset,
        apex_start=label.apex_start,
        apex_end=label.apex_end,
        offset=label.offset,
        origin=label.origin,
        model_id=label.model_id,
        note=label.note,
        is_unsure=label.is_unsure,
        intensity_runs=label.intensity_runs,
    )


def decode_label(encoded: LabelJson) -> Label:
    return Label(
        id=encoded.id,
        code=encoded.code,
        prefix=encoded.prefix,
        intensity=encoded.intensity,
        onset=encoded.onset,
        apex_start=encoded.apex_start,
        apex_end=encoded.apex_end,
        offset=encoded.offset,
        origin=encoded.origin,
        model_id=encoded.model_id,
        note=encoded.note,
        is_unsure=encoded.is_unsure,
        intensity_runs=encoded.intensity_runs,
    )


def encode_coverage_interval(interval: CoverageInterval) -> CoverageIntervalJson:
    return CoverageIntervalJson(
        id=interval.id,
        kind=interval.kind,
        codes=interval.codes,
        first_frame=interval.first_frame,
        last_frame=interval.last_frame,
        min_intensity=interval.min_intensity,
        is_actively_sampled=interval.is_actively_sampled,
    )


def decode_coverage_interval(encoded: CoverageIntervalJson) -> CoverageInterval:
    return CoverageInterval(
        id=encoded.id,
        kind=encoded.kind,
        codes=encoded.codes,
        first_frame=encoded.first_frame,
        last_frame=encoded.last_frame,
        min_intensity=encoded.min_intensity,
        is_actively_sampled=encoded.is_actively_sampled,
    )


def decode_change(encoded: LabelChangeJson | CoverageChangeJson) -> AnnotationChange:
    return AnnotationChange(_decode_annotation(encoded.before), _decode_annotation(encoded.after))


def _decode_annotation(encoded: LabelJson | CoverageIntervalJson | None) -> Label | CoverageInterval | None:
    if encoded is None:
        return None
    if isinstance(encoded, LabelJson):
        return decode_label(encoded)
    return decode_coverage_interval(encoded)
