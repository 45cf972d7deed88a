"""Save a small workspace of the newest schema, which the tests of all later versions open.

After adding a migration, run: python -m tests.support.schema_fixtures
"""

import shutil
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from aufeat.inference.starters import get_starter_files
from aufeat.study.importing import demo
from aufeat.study.library import clip_classes, coding_scheme, conditions, media_files
from aufeat.study.maintenance.startup import open_workspace
from aufeat.study.predictors import activation, model_registry, thresholds
from aufeat.study.storage import administration, paths, schema
from aufeat.study.storage.tables import job_table
from aufeat.study.team import accounts, assignments
from tests.support import media_factories, workspace_helpers
from tests.support.annotation_factories import make_coverage_interval, make_label
from tests.support.maintenance_helpers import run_command

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "study" / "maintenance" / "schemas"
PERSON_NAME = "Zoë"
LABEL_FIELDS = {"code": "AU12", "onset": 1, "offset": 4, "intensity": 3, "note": "été"}
FRAME_COUNT = 6
CUSTOM_THRESHOLD = 0.4
MAX_PRESERVED_ARRAY_SIZE = 500


def add_retrained_model(workspace):
    """Train a model on the demo, adopt it for AU12 with a custom threshold, and remove the demo's files."""
    demo.add_demo(workspace)
    workspace_helpers.run_queued_jobs(workspace)
    job_table.enqueue_job(workspace, job_table.JobKind.TRAINING)
    workspace_helpers.run_queued_jobs(workspace)
    activation.adopt_model(workspace, max(model_registry.list_stored_models(workspace)), ["AU12"])
    thresholds.set_threshold(workspace, "AU12", CUSTOM_THRESHOLD)
    for media_file in media_files.search_media_files(workspace):
        media_files.remove_media_file(workspace, media_file)


def add_coded_video(workspace, temp_directory):
    """Add a short video with drawn and imported labels, a class, a condition and an assignment."""
    frames = media_factories.read_demo_frames(1, 0, FRAME_COUNT)
    video_path = media_factories.write_video(temp_directory / "clip.mp4", frames)
    media_id = workspace_helpers.upload_and_analyze(workspace, video_path, PERSON_NAME).id
    workspace_helpers.add_annotations(
        workspace, media_id, make_label(**LABEL_FIELDS), make_coverage_interval(0, FRAME_COUNT - 1)
    )
    table_path = temp_directory / "b.csv"
    table_path.write_text("file,coder,code,onset_frame,offset_frame\nclip.mp4,Coder B,AU04,2,3\n")
    exit_code, output = run_command(workspace.directory, "import", table_path, "--time-unit", "frames0", "--yes")
    assert exit_code == 0, output
    clip_classes.assign_classes(workspace, {media_id: "pain"})
    coding_scheme.add_custom_code(workspace, "hand on face")
    conditions.set_condition(workspace, [media_id], "cold water")
    lead = accounts.save_account(workspace, "Lead", "a long password", True)
    assignments.assign_media_files(workspace, [media_id], lead.coder_id, "blind")


def zero_large_arrays(path):
    """Fill the large arrays of an .npz file with zeros, so that it compresses to a few kilobytes."""
    with np.load(path) as stored:
        arrays = {
            name: np.zeros_like(array) if array.size > MAX_PRESERVED_ARRAY_SIZE else array
            for name, array in stored.items()
        }
    np.savez(path, **arrays)


def fill_zeroed_arrays(path):
    """Make a model file from a fixture usable, by giving it the first starter's arrays in place of the zeroed ones.

    Its biases, calibration and thresholds are still its own, so its scores differ from the starter's.
    """
    starter_path = get_starter_files(1).model_path
    with np.load(path) as stored, np.load(starter_path) as starter:
        arrays = {
            name: starter[name] if array.size > MAX_PRESERVED_ARRAY_SIZE else array for name, array in stored.items()
        }
    np.savez(path, **arrays)


def write_fixture(output_path):
    with tempfile.TemporaryDirectory() as temp_directory:
        workspace = open_workspace(Path(temp_directory, "study"))
        add_retrained_model(workspace)
        add_coded_video(workspace, Path(temp_directory))
        administration.vacuum_database(workspace)
        assert administration.truncate_write_ahead_log(workspace, timeout_seconds=10)
        workspace.close()
        for arrays_directory in paths.list_arrays_directories(workspace.directory):
            shutil.rmtree(arrays_directory)
        for model_path in paths.get_models_directory(workspace.directory).glob("*/*.npz"):
            zero_large_arrays(model_path)
        with zipfile.ZipFile(output_path, "w", zipfile.ZIP_LZMA) as archive:
            for path in sorted(workspace.directory.rglob("*")):
                member_name = path.relative_to(workspace.directory).as_posix()
                if path.is_file() and paths.is_backup_member(member_name):
                    archive.write(path, member_name)


def main():
    output_path = FIXTURE_DIRECTORY / f"{schema.list_migration_scripts()[-1].stem}.zip"
    if output_path.exists():
        raise SystemExit(f"{output_path} exists. A released schema's fixture is never regenerated.")
    write_fixture(output_path)
    print(f"{output_path}: {output_path.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main()
