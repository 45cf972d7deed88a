"""Every format that release 0.1.0 stored still opens, with the same labels and scores."""

import hashlib
import json
import shutil

import pandas as pd
import pytest
from click.testing import CliRunner

import aufeat
from aufeat.cli import commands
from aufeat.reports.experiment_result import decode_experiment_result
from aufeat.study.library import media_files, people
from aufeat.study.maintenance import audit_log
from aufeat.study.maintenance.startup import open_workspace
from aufeat.study.predictors import model_registry, source_registry
from aufeat.study.storage.tables import job_table
from aufeat.study.storage.tables.job_table import JobKind, JobState
from aufeat.study.team import accounts
from tests.support import workspace_helpers

pytestmark = pytest.mark.slow

# The CSVs have three decimals of intensity, and the last one may differ between processors.
STORED_TRACK_TOLERANCE = 0.002
# MediaPipe's landmarks differ slightly between processors too.
NEW_TRACK_TOLERANCE = 0.02
CHANGED_OUTPUT_MESSAGE = (
    "The scores have changed. If that is intended, invalidate users' caches and CSV files: increment "
    "LINEAR_SCORING_VERSION or COLOUR_SCORING_VERSION for a change in scoring, TRACK_FORMAT_VERSION for one in the "
    "stored tracks, and otherwise ANALYSIS_VERSION."
)


def run_command(*arguments):
    result = CliRunner().invoke(commands.aufeat, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def assert_tables_match(actual_directory, expected_directory, tolerance, patterns=("*.csv",)):
    expected_paths = sorted(path for pattern in patterns for path in expected_directory.glob(pattern))
    assert expected_paths
    for expected_path in expected_paths:
        actual_path = actual_directory / expected_path.name
        if not expected_path.read_text(encoding="utf-8-sig").strip():
            assert actual_path.read_bytes() == expected_path.read_bytes()
            continue
        actual, expected = pd.read_csv(actual_path), pd.read_csv(expected_path)
        try:
            pd.testing.assert_frame_equal(actual, expected, atol=tolerance, rtol=0, obj=expected_path.name)
        except AssertionError as error:
            error.add_note(CHANGED_OUTPUT_MESSAGE)
            raise


def assert_labels_match(workspace_directory, release_directory, output_directory):
    run_command("export", "events-csv", "--workspace", workspace_directory, "--out", output_directory)
    expected = (release_directory / "expected" / "events.csv").read_bytes()
    assert (output_directory / "events.csv").read_bytes() == expected


def assert_probabilities_match(actual, expected_path):
    expected = pd.read_csv(expected_path)
    assert list(actual.columns) == list(expected.columns)
    actual_probabilities = actual.filter(like="_probability")
    expected_probabilities = expected.filter(like="_probability")
    assert actual_probabilities.isna().equals(expected_probabilities.isna()), CHANGED_OUTPUT_MESSAGE
    mean_differences = (actual_probabilities - expected_probabilities).abs().mean()
    assert mean_differences.max() < NEW_TRACK_TOLERANCE, CHANGED_OUTPUT_MESSAGE


def read_expected_values(release_directory):
    return json.loads((release_directory / "expected" / "facts.json").read_text())


def test_workspace_exports_the_same_labels(release_directory, tmp_path):
    assert_labels_match(release_directory / "workspace", release_directory, tmp_path / "labels")


def test_adopted_model_gives_the_same_scores_on_the_stored_tracks(release_directory, tmp_path):
    shutil.rmtree(release_directory / "workspace" / "media")  # Nothing may be tracked again.
    run_command("export", "predictions-csv", "--workspace", release_directory / "workspace", "--out", tmp_path / "csv")
    assert_tables_match(tmp_path / "csv", release_directory / "expected" / "predictions", STORED_TRACK_TOLERANCE)


def test_report_has_the_same_tables(release_directory, tmp_path):
    workspace_directory = release_directory / "workspace"
    expected_directory = release_directory / "expected" / "report"
    output = run_command("report", "--workspace", workspace_directory, "--out", tmp_path / "report")
    assert "Left out, having no name: 1 face, in clip-4.mp4 (face 1)." in output
    agreement_patterns = "reliability.csv", "trust.csv", "automation-bias.csv"
    assert_tables_match(tmp_path / "report", expected_directory, STORED_TRACK_TOLERANCE, agreement_patterns)

    # Release 0.1.0 counted the unnamed face as a person. Its results are right once the face has that name.
    workspace = open_workspace(workspace_directory)
    media_id = media_files.get_media_files_by_unique_name(workspace)["clip-4.mp4"].id
    people.set_person_name(workspace, media_id, 1, "clip-4.mp4, face 1 (unnamed)")
    run_command("report", "--workspace", workspace_directory, "--out", tmp_path / "named")
    assert_tables_match(tmp_path / "named", expected_directory, STORED_TRACK_TOLERANCE, ("actions*.csv", "pain*.csv"))


@pytest.mark.parametrize("source_name", ["", "the colour model", "OpenFace"])
def test_source_gives_the_same_suggestions(source_name, release_directory):
    workspace = open_workspace(release_directory / "workspace")
    media_file = media_files.get_media_file(workspace, 1)
    source = source_registry.get_source(workspace, source_name)
    suggestions = source.get_prediction(media_file, 0).extract_suggestions(media_file.tracks.times)
    expected = read_expected_values(release_directory)["suggestions"][source_name or "active"]
    assert [[event.code, event.onset, event.offset, event.intensity] for event in suggestions] == expected["events"]
    assert source.model_ids["AU12"] == expected["model_id"]


def test_training_metadata_and_account_are_readable(release_directory):
    workspace = open_workspace(release_directory / "workspace")
    training = model_registry.get_stored_model(workspace, 1).training
    assert [comparison.code for comparison in training.comparisons] == training.codes == ["AU12", "grin"]
    assert len(training.faces) == 4
    assert accounts.verify_password(workspace, "Lead", "a long password").is_lead


def test_experiment_result_opens_and_queued_experiment_runs(release_directory):
    workspace = open_workspace(release_directory / "workspace")
    expected = read_expected_values(release_directory)["experiment_result"]
    [job_id] = job_table.get_result_titles(workspace, JobKind.EXPERIMENT)
    result = decode_experiment_result(job_table.get_job_result(workspace, job_id))
    assert result.notes == expected["notes"]
    pd.testing.assert_frame_equal(result.table("By AU"), pd.DataFrame(expected["tables"]["By AU"]))
    assert "AU12" in result.html()

    workspace_helpers.run_queued_jobs(workspace)
    job = job_table.get_latest_job(workspace, JobKind.EXPERIMENT)
    assert (job.state, job.error) == (JobState.DONE, None)
    assert "starter" in job_table.get_result_titles(workspace, JobKind.EXPERIMENT)[job.id]


def test_audit_log_keeps_every_entry(release_directory):
    workspace_directory = release_directory / "workspace"
    stored_lines = (workspace_directory / "ledger.jsonl").read_text().splitlines()
    entries = audit_log.read_entries(workspace_directory)
    assert [entry.kind for entry in entries] == ["erasure", "backup"]
    assert [audit_log.encode_entry(entry) for entry in entries] == [json.loads(line) for line in stored_lines]


def test_backup_restores_the_same_labels_and_scores(release_directory, tmp_path):
    workspace_directory = tmp_path / "restored"
    run_command("restore", release_directory / "backup.zip", "--workspace", workspace_directory)
    workspace_helpers.run_queued_jobs(open_workspace(workspace_directory))
    assert_labels_match(workspace_directory, release_directory, tmp_path / "labels")
    run_command("export", "predictions-csv", "--workspace", workspace_directory, "--out", tmp_path / "csv")
    for expected_path in (release_directory / "expected" / "predictions").iterdir():
        assert_probabilities_match(pd.read_csv(tmp_path / "csv" / expected_path.name), expected_path)
    assert len(source_registry.list_sources(open_workspace(workspace_directory))) == 3


def test_integrity_check_finds_nothing_to_repair(release_directory):
    output = run_command("check", "--workspace", release_directory / "workspace")
    assert len(output.strip().splitlines()) == 1


def test_import_can_still_be_undone(release_directory, tmp_path):
    workspace_directory = release_directory / "workspace"
    run_command("imports", "--undo", 2, "--workspace", workspace_directory)
    run_command("export", "events-csv", "--workspace", workspace_directory, "--out", tmp_path / "labels")
    assert "Coder C" in set(pd.read_csv(release_directory / "expected" / "events.csv")["coder"])
    assert "Coder C" not in set(pd.read_csv(tmp_path / "labels" / "events.csv")["coder"])


def test_exported_model_has_the_same_scores_as_the_one_exported_then(release_directory, tmp_path):
    run_command("export-model", tmp_path / "model.npz", "--workspace", release_directory / "workspace")
    table = aufeat.analyze(release_directory / "inputs" / "clip-1.mp4", model=tmp_path / "model.npz")
    assert_probabilities_match(table, release_directory / "expected" / "model.csv")


@pytest.mark.parametrize("model_name", ["model", "colour"])
def test_model_file_gives_the_same_scores(model_name, release_directory):
    table = aufeat.analyze(release_directory / "inputs" / "clip-1.mp4", model=release_directory / f"{model_name}.npz")
    assert_probabilities_match(table, release_directory / "expected" / f"{model_name}.csv")


def test_model_file_can_be_imported_and_adopted(release_directory, tmp_path):
    run_command("import-model", release_directory / "model.npz", "--workspace", tmp_path / "study")
    run_command("adopt", 1, "--aus", "12,grin", "--workspace", tmp_path / "study")
    assert "AU12, grin" in run_command("models", "--workspace", tmp_path / "study")


def test_output_directory_keeps_the_owner_of_each_csv(release_directory):
    output_directory = release_directory / "output"
    original_csv = (output_directory / "clip-1.csv").read_bytes()
    input_path = release_directory / "inputs" / "clip-1.mp4"

    # At its new path the clip is another input, which must not overwrite the CSV.
    run_command("analyze", input_path, "--out", output_directory)
    assert (output_directory / "clip-1.csv").read_bytes() == original_csv
    assert_probabilities_match(pd.read_csv(output_directory / "clip-1.mp4.csv"), output_directory / "clip-1.csv")

    (output_directory / "clip-1.mp4.csv").unlink()
    owners = {"clip-1.csv": hashlib.sha256(bytes(input_path.resolve())).hexdigest()}
    (output_directory / ".aufeat-outputs.json").write_text(json.dumps(owners))
    run_command("analyze", input_path, "--out", output_directory)
    assert [path.name for path in output_directory.glob("*.csv")] == ["clip-1.csv"]
