"""The request and response schemas that several routers share."""

from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from aufeat.study.annotations.queries import Annotations
from aufeat.study.storage.tables.team.assignment_table import Assignment
from aufeat.ui.routes.edit_codec import CoverageIntervalJson, LabelJson, encode_coverage_interval, encode_label


class ApiSchema(BaseModel):
    """Base class of the bodies that are never stored. A field's JSON key is its name in camelCase.

    The same holds for the dataclasses nested in one. Those are for items that a response may hold by the thousand,
    since a dataclass is several times as fast to construct.
    """

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)


class FaceReference(ApiSchema):
    media_id: int
    face_index: int


@dataclass(kw_only=True)
class AssignmentJson:
    is_blind: bool
    is_finished: bool


@dataclass(kw_only=True)
class AnnotationsJson:
    labels: list[LabelJson]
    coverage_intervals: list[CoverageIntervalJson]


def encode_assignment(assignment: Assignment | None) -> AssignmentJson | None:
    if assignment is None:
        return None
    return AssignmentJson(is_blind=assignment.is_blind, is_finished=assignment.is_finished)


def encode_annotations(annotations: Annotations) -> AnnotationsJson:
    return AnnotationsJson(
        labels=[encode_label(label) for label in annotations.labels],
        coverage_intervals=[encode_coverage_interval(interval) for interval in annotations.coverage_intervals],
    )
