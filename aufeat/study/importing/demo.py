"""The demo study: clips of rendered people, with the renderer's ground truth as labels."""

import csv
import shutil
import uuid
from pathlib import Path

from aufeat.facs.codes import STARTER_CODES, format_au_code
from aufeat.facs.events import CoverageInterval, Label
from aufeat.study.annotations.edits import AnnotationChange, save_edit
from aufeat.study.library import ingestion, media_files
from aufeat.study.library.coders import get_or_create_coder_id
from aufeat.study.predictors import activation, model_registry, thresholds
from aufeat.study.storage.tables.library import media_table
from aufeat.study.storage.workspace import Workspace

DEMO_DIRECTORY = Path(__file__).with_name("demo_study")
DEMO_CODER_NAME = "Renderer (demo)"
DEMO_FRAME_COUNT = 600
DEMO_FACE_INDEX = 0
# The renderer labels every action, including traces.
DEMO_MIN_INTENSITY = 1


def has_demo(workspace: Workspace) -> bool:
    return media_table.has_demo_media(workspace)


def add_demo(workspace: Workspace) -> None:
    """Add the demo clips and their labels, unless they are present. A clip with no table is for the user to code."""
    with workspace.transaction():
        if has_demo(workspace):
            return
        for clip_path in sorted(DEMO_DIRECTORY.glob("*.mp4")):
            media_id = _add_clip(workspace, clip_path)
            events_path = clip_path.with_suffix(".events.csv")
            if events_path.exists():
                _add_labels(workspace, media_id, events_path)


def _add_clip(workspace: Workspace, clip_path: Path) -> int:
    upload_path = ingestion.start_upload(workspace, clip_path.name, clip_path.stat().st_size)
    shutil.copyfile(clip_path, upload_path)
    person_name = f"Demo {clip_path.stem.replace('-', ' ')}"
    return ingestion.finish_upload(workspace, upload_path, clip_path.name, person_name, is_demo=True)


def _add_labels(workspace: Workspace, media_id: int, events_path: Path) -> None:
    """Save the events in `events_path`, and mark the whole clip as reviewed."""
    interval = CoverageInterval(
        id=uuid.uuid4().hex,
        kind="reviewed",
        codes=STARTER_CODES,
        first_frame=0,
        last_frame=DEMO_FRAME_COUNT - 1,
        min_intensity=DEMO_MIN_INTENSITY,
    )
    changes = [AnnotationChange(None, label) for label in _read_labels(events_path)]
    changes.append(AnnotationChange(None, interval))
    coder_id = get_or_create_coder_id(workspace, DEMO_CODER_NAME)
    save_edit(workspace, uuid.uuid4().hex, media_id, DEMO_FACE_INDEX, coder_id, changes)


def _read_labels(events_path: Path) -> list[Label]:
    with events_path.open(newline="", encoding="utf-8") as file:
        return [
            Label(
                id=uuid.uuid4().hex,
                origin="imported",
                code=format_au_code(int(row["au"])),
                prefix=row["side"],
                intensity=int(row["intensity"]),
                onset=int(row["onset"]),
                apex_start=int(row["apex_start"]),
                apex_end=int(row["apex_end"]),
                offset=int(row["offset"]),
            )
            for row in csv.DictReader(file)
        ]


def remove_demo(workspace: Workspace) -> None:
    """Remove the demo clips. Codes whose active model was trained on them revert to the starter."""
    thresholds.delete_demo_thresholds(workspace)
    demo_files = media_files.list_demo_media_files(workspace)
    demo_hashes = {media_file.content_hash for media_file in demo_files}
    demo_model_ids = {
        model_id
        for model_id, stored_model in model_registry.list_stored_models(workspace).items()
        if any(face.content_hash in demo_hashes for face in stored_model.training.faces)
    }
    affected_codes = [
        code for code, model_id in activation.get_active_models(workspace).items() if model_id in demo_model_ids
    ]
    activation.adopt_model(workspace, model_registry.get_starter_model_id(workspace), affected_codes)
    for media_file in demo_files:
        media_files.remove_media_file(workspace, media_file)
