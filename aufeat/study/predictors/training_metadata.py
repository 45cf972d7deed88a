"""What a stored model was trained on, and its codec for the `models.training` column."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from aufeat.features.vector import BlockProjection
from aufeat.learn.hyperparameters import Hyperparameters

NO_FOLD = -1
"""The fold of an imported model's training faces. It has no fold models, so it is never evaluated on them."""
_STORED_BLOCK_NAMES = {"edges": "lines"}


class TrainingFace(NamedTuple):
    content_hash: str | None
    encoded_face_reassignments: str
    """The media file's splits and merges at the time, as `media_table.encode_face_reassignments` returns them."""
    face_index: int
    person_id: int | None
    fold: int


@dataclass(frozen=True)
class ModelComparison:
    """A model and the active model on one code: by frame, on the same people, whom neither was trained on."""

    code: str
    active_model_id: int | None
    """None if no active model scores the code."""
    active_f1: float | None
    f1: float
    active_auc: float | None
    auc: float | None
    person_count: int
    event_count: int
    is_improvement: bool
    f1_after_selection: float
    """The F1 if each person is scored by whichever model is selected on the other people."""
    is_actively_sampled: bool
    """It uses intervals that the review queue selected, so it can rank models but does not estimate accuracy."""
    is_assisted: bool
    """Some of the labels were coded with suggestions in view."""


@dataclass(frozen=True)
class TrainingMetadata:
    """An imported model has only `codes` and the content hashes of `faces`."""

    codes: list[str]
    min_intensity: int
    data_description: str
    hyperparameters: Hyperparameters | None
    """None for an imported model."""
    faces: list[TrainingFace]
    seed: int | None = None
    labels_digest: str = ""
    """A digest of the intensity bounds that the labels gave for every frame."""
    learning_curves: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    """For each code, pairs of the number of training people and the held-out F1."""
    comparisons: list[ModelComparison] = field(default_factory=list)
    """With the models that were active when it was trained."""


def _encode_hyperparameters(hyperparameters: Hyperparameters) -> dict[str, Any]:
    blocks = {_STORED_BLOCK_NAMES.get(name, name): tuple(block) for name, block in hyperparameters.blocks.items()}
    return {"alpha": hyperparameters.alpha, "blocks": blocks, "seed": hyperparameters.seed}


def _decode_hyperparameters(encoded: dict[str, Any]) -> Hyperparameters:
    block_names = {stored_name: name for name, stored_name in _STORED_BLOCK_NAMES.items()}
    blocks = {block_names.get(name, name): BlockProjection(*block) for name, block in encoded["blocks"].items()}
    return Hyperparameters(encoded["alpha"], blocks, encoded.get("seed", 0))


def encode_training_metadata(training: TrainingMetadata) -> dict[str, Any]:
    return {
        "codes": training.codes,
        "floor": training.min_intensity,
        "data": training.data_description,
        "recipe": _encode_hyperparameters(training.hyperparameters) if training.hyperparameters else {},
        "faces": [_encode_face(face) for face in training.faces],
        "seed": training.seed,
        "labels": training.labels_digest,
        "curve": training.learning_curves,
        "scores": [_encode_comparison(comparison) for comparison in training.comparisons],
    }


def decode_training_metadata(encoded: dict[str, Any]) -> TrainingMetadata:
    return TrainingMetadata(
        codes=encoded["codes"],
        min_intensity=encoded["floor"],
        data_description=encoded["data"],
        hyperparameters=_decode_hyperparameters(encoded["recipe"]) if encoded["recipe"] else None,
        faces=[_decode_face(face) for face in encoded["faces"]],
        seed=encoded.get("seed"),
        labels_digest=encoded.get("labels", ""),
        learning_curves=encoded.get("curve", {}),
        comparisons=[_decode_comparison(comparison) for comparison in encoded.get("scores", [])],
    )


def _encode_face(face: TrainingFace) -> list[Any]:
    return [face.content_hash, face.encoded_face_reassignments, face.face_index, face.person_id, face.fold]


def _decode_face(encoded: list[Any]) -> TrainingFace:
    content_hash, reassignments, face_index, person_id, fold = encoded
    return TrainingFace(
        content_hash=content_hash,
        encoded_face_reassignments=reassignments,
        face_index=face_index,
        person_id=person_id,
        fold=fold,
    )


def _encode_comparison(comparison: ModelComparison) -> dict[str, Any]:
    return {
        "code": comparison.code,
        "current_model": comparison.active_model_id,
        "f1_in_use": comparison.active_f1,
        "f1": comparison.f1,
        "auc_in_use": comparison.active_auc,
        "auc": comparison.auc,
        "people": comparison.person_count,
        "events": comparison.event_count,
        "improves": comparison.is_improvement,
        "f1_chosen": comparison.f1_after_selection,
        "picked": comparison.is_actively_sampled,
        "assisted": comparison.is_assisted,
    }


def _decode_comparison(encoded: dict[str, Any]) -> ModelComparison:
    return ModelComparison(
        code=encoded["code"],
        active_model_id=encoded["current_model"],
        active_f1=encoded["f1_in_use"],
        f1=encoded["f1"],
        active_auc=encoded["auc_in_use"],
        auc=encoded["auc"],
        person_count=encoded["people"],
        event_count=encoded["events"],
        is_improvement=encoded["improves"],
        f1_after_selection=encoded["f1_chosen"],
        is_actively_sampled=encoded["picked"],
        is_assisted=encoded["assisted"],
    )
