"""The class of a whole video, such as "pain": the one that the lab assigns, and the one that is predicted."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath

from aufeat.errors import FileFormatError, InvalidInputError, InvalidStateError
from aufeat.formats.datasets.clip_classes import read_clip_classes
from aufeat.study.library import media_files
from aufeat.study.library.media_files import MediaFile
from aufeat.study.library.media_finder import MediaFileFinder
from aufeat.study.library.names import fold_name, normalize_name
from aufeat.study.storage.tables.library import clip_class_table, face_table
from aufeat.study.storage.tables.library.clip_class_table import ClipClassRecord
from aufeat.study.storage.workspace import Workspace

CLIP_TABLE_COLUMNS = ["file", "class", "predicted", "remark"]
MAX_CLASS_NAME_LENGTH = 60
MAX_CLASS_COUNT = 100


@dataclass(frozen=True)
class ClassifiedClip:
    """An analyzed video with its assigned and predicted class."""

    media_file: MediaFile
    person_id: int | None
    """The person of the video's first face that is not ignored."""
    assigned_class: str | None
    predicted_class: str | None
    prediction_remark: str | None
    is_accepted_prediction: bool
    """`assigned_class` is a prediction that a user accepted."""

    @property
    def table_row(self) -> list[str]:
        """The values of CLIP_TABLE_COLUMNS."""
        return [
            self.media_file.name,
            self.assigned_class or "",
            self.predicted_class or "",
            self.prediction_remark or "",
        ]


def list_clips(workspace: Workspace) -> list[ClassifiedClip]:
    """Return every analyzed video, whether or not it has a class, in order of name."""
    person_id_by_face = {
        (face.media_id, face.face_index): face.person_id for face in face_table.list_all_faces(workspace)
    }
    record_by_media_id = clip_class_table.get_clip_classes(workspace)
    clips = []
    for media_file in media_files.list_analyzed_media_files(workspace):
        if media_file.is_still:
            continue
        person_id = None
        if media_file.face_indices:
            person_id = person_id_by_face.get((media_file.id, media_file.face_indices[0]))
        record = record_by_media_id.get(media_file.id, ClipClassRecord())
        clips.append(
            ClassifiedClip(
                media_file=media_file,
                person_id=person_id,
                assigned_class=record.assigned_class,
                predicted_class=record.predicted_class,
                prediction_remark=record.prediction_remark,
                is_accepted_prediction=record.is_accepted_prediction,
            )
        )
    return clips


def compute_training_digest(clips: Iterable[ClassifiedClip]) -> str:
    """Return a digest that changes when a clip with a class is added, removed, or gets another class or person."""
    rows = sorted((clip.media_file.id, clip.assigned_class, clip.person_id) for clip in clips if clip.assigned_class)
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()


def assign_classes(
    workspace: Workspace, class_by_media_id: Mapping[int, str], is_accepted_prediction: bool = False
) -> int:
    """Assign the classes atomically, and return their number. An empty class name removes a video's class.

    Names that differ only in case or spacing are one class, with the existing spelling. The exception is a change to
    the spelling of a single video's class, which renames that class for all videos.
    """
    with workspace.transaction():
        spelling_by_key = {fold_name(name): name for name in clip_class_table.list_assigned_classes(workspace)}
        previous_class_count = len(spelling_by_key)
        for media_id, typed_name in class_by_media_id.items():
            class_name = normalize_name(typed_name)
            _check_name_length(class_name)
            key = fold_name(class_name)
            previous_name = clip_class_table.find_assigned_class(workspace, media_id) or ""
            if len(class_by_media_id) == 1 and class_name != previous_name and key == fold_name(previous_name):
                clip_class_table.rename_assigned_class(workspace, previous_name, class_name)
                spelling_by_key[key] = class_name
            spelling = spelling_by_key.setdefault(key, class_name)
            clip_class_table.set_assigned_class(workspace, media_id, spelling or None, is_accepted_prediction)
        class_count = len({fold_name(name) for name in clip_class_table.list_assigned_classes(workspace)})
        # A study that already exceeds the limit must be able to merge its classes.
        if class_count > max(MAX_CLASS_COUNT, previous_class_count):
            raise InvalidInputError(
                f"A study has at most {MAX_CLASS_COUNT} classes, but this would make {class_count:,}. Merge some first."
            )
    return len(class_by_media_id)


def assign_classes_from_directories(workspace: Workspace) -> int:
    """Assign each video without a class the name of its directory, and return the number assigned."""
    class_by_media_id = {}
    for clip in list_clips(workspace):
        directory_name = PurePosixPath(clip.media_file.name).parent.name
        if directory_name and not clip.assigned_class:
            class_by_media_id[clip.media_file.id] = directory_name
    if not class_by_media_id:
        raise InvalidStateError(
            "No video without a class lies in a subfolder. Add a folder that has one subfolder for each class."
        )
    return assign_classes(workspace, class_by_media_id)


def assign_classes_from_file(workspace: Workspace, path: Path) -> int:
    """Assign the classes in the table or data set at `path`, and return their number.

    Raise FileFormatError, and assign none, if a row matches no single video or contradicts another row.
    """
    finder = MediaFileFinder(workspace)
    class_by_media_id: dict[int, str] = {}
    directory_by_media_id: dict[int, PureWindowsPath] = {}
    for location, media_name, class_name in read_clip_classes(path):
        media_file = finder.find_media_file(media_name)
        if media_file is None:
            raise FileFormatError(f"{location}: “{media_name}” is not the name of exactly one file in the library.")
        directory = PureWindowsPath(media_name).parent
        if directory_by_media_id.setdefault(media_file.id, directory) != directory:
            raise FileFormatError(
                f"{location}: “{media_name}” and an earlier row's file cannot both be {media_file.name}."
            )
        first_class_name = class_by_media_id.setdefault(media_file.id, class_name)
        if fold_name(first_class_name) != fold_name(class_name):
            raise FileFormatError(
                f"{location}: {media_file.name} has two classes, “{first_class_name}” and “{class_name}”."
            )
    return assign_classes(workspace, class_by_media_id)


def save_predicted_classes(workspace: Workspace, predictions_by_media_id: Mapping[int, tuple[str | None, str]]) -> None:
    """Replace all predictions. Each value is a predicted class, or None if the video got none, and a remark."""
    clip_class_table.replace_predicted_classes(workspace, predictions_by_media_id)


def _check_name_length(class_name: str) -> None:
    if len(class_name) > MAX_CLASS_NAME_LENGTH:
        raise InvalidInputError(
            f"A class name has at most {MAX_CLASS_NAME_LENGTH} characters, but this one has {len(class_name):,}."
        )
