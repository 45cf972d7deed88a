"""Helpers for tests of backup, migration and erasure: small studies, and complete dumps of their content."""

import random
import resource
import subprocess
import sys
from contextlib import contextmanager

from click.testing import CliRunner

from aufeat.cli.commands import aufeat
from aufeat.errors import format_error
from aufeat.learn.linear_model_file import load_linear_starter
from aufeat.study.library import media_files
from aufeat.study.predictors import model_registry
from aufeat.study.predictors.training_metadata import TrainingFace, TrainingMetadata
from aufeat.study.storage.tables.library import face_table
from tests.support import workspace_helpers
from tests.support.annotation_factories import make_coverage_interval, make_label

_SEARCH_SCRIPT = """
import contextlib, pathlib, sys
directory, *terms = sys.argv[1:]
for path in pathlib.Path(directory).rglob("*"):
    content = b""
    with contextlib.suppress(FileNotFoundError, IsADirectoryError):
        content = path.read_bytes()
    haystack = (bytes(path.relative_to(directory)) + content).lower()
    for term in terms:
        if term.encode().lower() in haystack or term.encode("unicode_escape").lower() in haystack:
            print(path.relative_to(directory), term)
"""


def write_dummy_file(path, size_bytes=20_000):
    """Write random bytes, seeded by the file name, for a test that stores a file but never decodes it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(random.Random(path.name).randbytes(size_bytes))
    return path


def create_annotated_upload(workspace, path, person_name):
    """Upload a dummy file with one label and one coverage interval, and return its MediaFile."""
    media_id = workspace_helpers.upload_media_file(workspace, write_dummy_file(path), person_name)
    workspace_helpers.add_annotations(workspace, media_id, make_label(), make_coverage_interval(0, 99))
    return media_files.get_media_file(workspace, media_id)


def register_dummy_model(workspace, *training_files):
    """Store a copy of the starter as if it had been trained on face 0 of `training_files`, and return its id."""
    training_faces = [
        TrainingFace(
            media_file.content_hash,
            media_file.encoded_face_reassignments,
            face_index=0,
            person_id=face_table.find_face(workspace, media_file.id, 0).person_id,
            fold=0,
        )
        for media_file in training_files
    ]
    metadata = TrainingMetadata(["AU12"], workspace.min_intensity, "your lab's labels", None, training_faces)
    return model_registry.add_model(workspace, load_linear_starter(), [load_linear_starter()], 0, metadata)


def run_command(workspace_directory, *arguments):
    """Run an aufeat command in this process. Return its exit code, and its output followed by any error message."""
    result = CliRunner().invoke(aufeat, ["--workspace", str(workspace_directory), *map(str, arguments)])
    error_message = format_error(result.exception) if isinstance(result.exception, Exception) else ""
    return result.exit_code, result.output + error_message


def dump_tables(workspace):
    """Return the sorted rows of every table, except those that a restore changes by design."""
    table_names = set(workspace.db.table_names()) - {"sqlite_sequence", "settings", "jobs"}
    return {name: sorted(map(repr, workspace.fetch_rows(f"SELECT * FROM {name}"))) for name in table_names}


def read_all_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def find_text_in_files(directory, *terms):
    """Return a line "PATH TERM" for each of `terms` in any file's content or path under `directory`, in any case.

    A subprocess reads the files, since closing a database's file would release this process's POSIX locks on it.
    """
    return subprocess.check_output([sys.executable, "-c", _SEARCH_SCRIPT, directory, *terms], text=True).splitlines()


@contextmanager
def simulate_full_disk(max_file_bytes):
    """Prevent this process from growing any file beyond `max_file_bytes` during the block."""
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, hard_limit))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft_limit, hard_limit))
