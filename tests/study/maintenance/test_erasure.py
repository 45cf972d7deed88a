import signal
import sqlite3
import subprocess
import sys
import uuid
from contextlib import closing

import pytest

from aufeat.errors import InvalidStateError, NotFoundError
from aufeat.reports.experiment_result import ExperimentResult, encode_experiment_result
from aufeat.study.experiments.request import ExperimentRequest, encode_experiment_request
from aufeat.study.library import coders, coding_scheme, ingestion, media_files, people
from aufeat.study.maintenance import backups, erasure, integrity, purge
from aufeat.study.maintenance.erasure import AffectedModel
from aufeat.study.maintenance.integrity import FindingKind
from aufeat.study.maintenance.redaction import NameRedactor, TextKind
from aufeat.study.maintenance.startup import open_workspace
from aufeat.study.predictors import activation, model_ids, predictions
from aufeat.study.storage.tables import job_table
from aufeat.study.storage.tables.job_table import JobKind, JobState
from aufeat.study.storage.tables.library import clip_class_table, face_table
from tests.support.annotation_factories import make_label
from tests.support.maintenance_helpers import (
    create_annotated_upload,
    dump_tables,
    find_text_in_files,
    register_dummy_model,
    run_command,
    write_dummy_file,
)
from tests.support.workspace_helpers import add_annotations

PERSON_NAME = "Zoë Quill"
KILLED_ERASURE_SCRIPT = """
import os, pathlib, signal, sys
from aufeat.study.maintenance import erasure, startup

workspace = startup.open_workspace(pathlib.Path(sys.argv[1]))
plan = erasure.plan_erasure(workspace, "Ada Lorimer")
erasure.erase_person(workspace, plan, lambda fraction: os.kill(os.getpid(), signal.SIGKILL))
"""


def erase_by_name(workspace, name):
    return erasure.erase_person(workspace, erasure.plan_erasure(workspace, name))


def add_personal_data(workspace, temp_directory):
    """Name the person of demo file 1, and put their name or their file's into every store that erasure must reach."""
    people.set_person_name(workspace, 1, 0, PERSON_NAME)
    add_annotations(workspace, 1, make_label("AU38", note="bruised cheekbone"))
    add_annotations(workspace, 7, make_label(note=f"Unlike {PERSON_NAME}, slow"))
    for table_name, media_name in ("first-rater.csv", "avatar-1.mp4"), ("zoë_quill.csv", "avatar-7.mp4"):
        table_path = temp_directory / table_name
        table_path.write_text(f"file,code,start,end\n{media_name},AU39,1,2\n")
        options = "--coder", "B", "--time-unit", "seconds", "--yes"
        exit_code, output = run_command(workspace.directory, "import", table_path, *options)
        assert exit_code == 0, output
    job_table.enqueue_job(workspace, JobKind.EXPERIMENT, {"test": PERSON_NAME})
    job = job_table.claim_next_job(workspace)
    result = encode_experiment_result(
        ExperimentResult(
            notes=[f"Tested on “{PERSON_NAME}”"],
            tables={"By class": [{"Class": PERSON_NAME}]},
            roc_curves={PERSON_NAME: ([], [])},
            confusion_matrix=[[1]],
        )
    )
    job_table.save_job_result(workspace, job.id, f"Tested on {PERSON_NAME}", result)
    job_table.finish_job(workspace, job.id, "avatar-1.mp4 has no face 3")
    workspace.log_path.write_text(f"Traceback: {media_files.get_media_file(workspace, 1).source_path}, {PERSON_NAME}")
    write_dummy_file(ingestion.get_temp_directory(workspace, uuid.uuid4().hex) / "avatar-1.eaf")
    write_dummy_file(workspace.directory / "models" / ".half-saved" / "avatar-1.npz")
    # Leave free pages as an SQLite without secure_delete does.
    with closing(sqlite3.connect(workspace.database_path)) as connection:
        connection.executescript(
            f"PRAGMA secure_delete = OFF; CREATE TABLE t AS SELECT '{PERSON_NAME * 9000}'; DROP TABLE t"
        )


def test_erasure_removes_every_trace_of_the_person_and_nothing_else(demo_workspace, tmp_path):
    workspace = demo_workspace
    other_labels = workspace.fetch_rows("SELECT * FROM labels WHERE media_id != 1 ORDER BY id")
    add_personal_data(workspace, tmp_path)
    terms = [
        *("Quill", "Demo avatar 1", "Zoë", "avatar-1", "cheekbone", "first-rater"),
        media_files.get_media_file(workspace, 1).content_hash,
        *workspace.fetch_column("SELECT id FROM labels WHERE media_id = 1 LIMIT 5"),
    ]
    assert {line.split(maxsplit=1)[1] for line in find_text_in_files(workspace.directory, *terms)} == set(terms)

    exit_code, output = run_command(workspace.directory, "erase", "zoë  quill", "--yes")
    assert exit_code == 0 and "has been erased" in output
    assert find_text_in_files(workspace.directory, *terms) == []
    assert workspace.fetch_rows("SELECT * FROM labels WHERE media_id < 7 ORDER BY id") == other_labels
    assert workspace.fetch_value("SELECT note FROM labels WHERE note != ''") == "Unlike [erased], slow"
    assert integrity.check_integrity(workspace) == integrity.IntegrityReport(media_count=6)


def test_erasure_empties_the_memory_cache_of_every_workspace_object(demo_workspace):
    media_file = media_files.get_media_file(demo_workspace, 1)
    predictions.predict_face(demo_workspace, media_file, 0, activation.load_active_predictor(demo_workspace))
    assert demo_workspace.cache.count_entries() > 0

    erase_by_name(open_workspace(demo_workspace.directory), "Demo avatar 1")
    assert demo_workspace.cache.count_entries() == 0
    with pytest.raises(FileNotFoundError):
        media_file.get_face_track(0)


@pytest.mark.slow
def test_erase_command_requires_confirmation_and_reports_what_it_cannot_delete(study, tmp_path):
    earlier_backup_path = backups.create_backup(study.directory).path
    dyad_file = create_annotated_upload(study, tmp_path / "dyad.mp4", "Ben")
    face_table.insert_faces(study, dyad_file.id, [1])
    people.set_person_name(study, dyad_file.id, 1, "Cleo")
    in_place_path = write_dummy_file(tmp_path / "share" / "Cleo" / "rest.mp4")
    write_dummy_file(tmp_path / "share" / "cleo_2.mp4")
    ingestion.add_directory(study, str(tmp_path / "share"), should_name_people_by_subdirectory=True)
    coders.get_or_create_coder_id(study, "Cleo")
    activation.adopt_model(study, register_dummy_model(study, dyad_file), ["AU12"])
    unreachable_backup_path = backups.create_backup(study.directory, tmp_path / "usb").path
    unreachable_backup_path.unlink()

    expected_tables = dump_tables(study)
    exit_code, unconfirmed_output = run_command(study.directory, "erase", "Cleo")
    assert exit_code == 1 and "Add --yes" in unconfirmed_output and dump_tables(study) == expected_tables
    exit_code, confirmed_output = run_command(study.directory, "erase", "Cleo", "--yes")
    for output in unconfirmed_output, confirmed_output:
        assert "Model 2, in use for AU12" in output and "Model 1" not in output
        assert str(unreachable_backup_path) in output and "not there now" in output
        assert str(earlier_backup_path) not in output
        assert str(in_place_path) in output and "Ben in dyad.mp4 (labels: 1)" in output and "cleo_2.mp4" in output
    assert exit_code == 0 and "a coder's name" in confirmed_output
    assert in_place_path.exists() and not dyad_file.source_path.exists()
    assert media_files.get_media_file(study, 2).source_path.exists()
    assert erasure.list_models_trained_on_erased_people(study) == [AffectedModel(2, ["AU12"])]
    assert "Its people: Ada Lorimer, Ben." in run_command(study.directory, "erase", "Cleo", "--yes")[1]


def test_name_that_is_also_a_word_is_kept_in_codes_and_in_lower_case_notes(study):
    coding_scheme.add_custom_code(study, "pain face")
    add_annotations(study, 1, make_label("AU38", note="more pain than Pain"))
    people.set_person_name(study, 2, 0, "Pain")
    erase_by_name(study, "pain")
    assert coding_scheme.get_active_codes(study)[-1] == "pain face"
    assert study.fetch_value("SELECT note FROM labels WHERE code = 'AU38'") == "more pain than [erased]"


def test_former_name_is_not_erasable(study):
    people.set_person_name(study, 2, 0, "P02")
    with pytest.raises(NotFoundError, match="Its people: Ada Lorimer, P02"):
        erasure.plan_erasure(study, "Ben")


@pytest.mark.slow
def test_models_and_backups_of_a_removed_file_are_reported_and_the_models_can_be_deleted(study):
    media_file = media_files.get_media_file(study, 2)
    model_id = register_dummy_model(study, media_file)
    activation.adopt_model(study, model_id, ["AU12"])
    backup_path = backups.create_backup(study.directory).path
    media_files.remove_media_file(study, media_file)

    final_output = run_command(study.directory, "erase", "Ben", "--yes")[1].partition("has been erased")[2]
    assert f"Model {model_id}, in use for AU12" in final_output and str(backup_path) in final_output
    assert run_command(study.directory, "delete-model", model_id, "--yes")[0] == 0
    assert activation.get_active_models(study)["AU12"] == model_ids.FIRST_STARTER_MODEL_ID
    assert erasure.list_models_trained_on_erased_people(study) == [AffectedModel(1, [])]
    assert not backups.create_backup(study.directory).missing_items
    assert not (study.directory / "models" / str(model_id)).exists()
    assert "has been deleted" in run_command(study.directory, "roll-back")[1]


def test_erasure_is_refused_if_the_files_changed_after_the_plan(study):
    confirmed_plan = erasure.plan_erasure(study, "Ben")
    people.set_person_name(study, 1, 0, "Ben")
    with pytest.raises(InvalidStateError, match="Nothing was erased"):
        erasure.erase_person(study, confirmed_plan)
    assert len(media_files.search_media_files(study)) == 2


def test_erasure_restarts_a_running_training_job(study):
    job_table.enqueue_job(study, JobKind.TRAINING)
    running_job = job_table.claim_next_job(study)
    erase_by_name(study, "Ben")
    with pytest.raises(job_table.JobCancelledError):
        job_table.update_job_progress(study, running_job.id, 0.5)
    assert job_table.get_latest_job(study, JobKind.TRAINING).state == JobState.QUEUED


@pytest.mark.slow
def test_killed_erasure_is_finished_when_the_workspace_is_next_opened(study):
    upload_path = media_files.get_media_file(study, 1).source_path
    process = subprocess.run([sys.executable, "-c", KILLED_ERASURE_SCRIPT, study.directory])
    assert process.returncode == -signal.SIGKILL
    assert upload_path.exists() and find_text_in_files(study.directory, "Lorimer")
    open_workspace(study.directory)
    assert not upload_path.exists() and find_text_in_files(study.directory, "Lorimer", "visit-0417") == []


@pytest.mark.slow
def test_reader_that_blocks_the_checkpoint_is_reported_until_it_closes(study, monkeypatch):
    monkeypatch.setattr(purge, "CHECKPOINT_TIMEOUT_SECONDS", 0)
    with closing(sqlite3.connect(study.database_path)) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM people").fetchall()
        exit_code, output = run_command(study.directory, "erase", "Ada Lorimer", "--yes")
        assert exit_code == 1 and "another program" in output
        assert [error.kind for error in integrity.check_integrity(study).errors] == [FindingKind.UNFINISHED_ERASURE]
    assert [repair.kind for repair in integrity.check_integrity(study).repairs] == [FindingKind.FINISHED_ERASURE]
    assert find_text_in_files(study.directory, "Lorimer") == []


@pytest.mark.slow
def test_restore_warns_of_people_who_were_erased_after_the_backup(study):
    backup_path = backups.create_backup(study.directory).path
    erase_by_name(study, "Ben")
    people.set_person_name(study, 1, 0, "P01")
    erase_by_name(study, "P01")
    output = run_command(study.directory, "restore", backup_path)[1]
    assert "Ben was erased after this backup was made" in output and "The person in visit-0417" in output


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("P1", "P1, P10 and p1_a.csv", "[erased], P10 and [erased]_a.csv"),
        ("Jo Ng", "jo-ng.eaf, Jo, Ng Jo", "[erased].eaf, [erased] Jo"),
        ("1", "AUC 0.1 in fold 1", "AUC 0.1 in fold 1"),
        ("A", "A trace", "A trace"),
        ("李明", "像 李明", "像 [erased]"),
    ],
)
def test_names_are_redacted_as_whole_words(name, text, expected):
    assert NameRedactor([name]).redact_text(text) == expected


@pytest.mark.parametrize("name", ["F1", "Test", "Mean", "Default", "AU12"])
def test_erasure_changes_neither_keys_nor_other_people(demo_workspace, name):
    workspace = demo_workspace
    people.set_person_name(workspace, 1, 0, name)
    people.set_person_name(workspace, 2, 0, f"{name} 2")
    add_annotations(workspace, 7, make_label(note=f"Like {name} 2, unlike {name}"))
    clip_class_table.set_assigned_class(workspace, 3, name, is_accepted_prediction=False)
    clip_class_table.replace_predicted_classes(workspace, {4: (name, "")})
    request = encode_experiment_request(ExperimentRequest(codes=["AU12"], test_query=f"{name} 2"))
    result = ExperimentResult(
        notes=[f"The default recipe; tested on “{name} 2”.", "F1 of AU12 differs (Welch's t-test)."],
        tables={"By AU": [{"AU": "AU12", "F1": 0.5}, {"AU": "Mean", "F1": 0.5}]},
        roc_curves={"AU12": ([0, 1], [0, 1])},
    )
    job_table.enqueue_job(workspace, JobKind.EXPERIMENT, request)
    job = job_table.claim_next_job(workspace)
    job_table.save_job_result(workspace, job.id, result.notes[0], encode_experiment_result(result))
    job_table.finish_job(workspace, job.id)
    job_table.enqueue_job(workspace, JobKind.EXPERIMENT, request)
    queries = ["SELECT * FROM results", "SELECT * FROM jobs WHERE media_id IS NULL", "SELECT * FROM clip_classes"]
    expected_rows = list(map(workspace.fetch_rows, queries))

    erase_by_name(workspace, name)
    assert list(map(workspace.fetch_rows, queries)) == expected_rows
    assert workspace.fetch_value("SELECT note FROM labels WHERE note != ''") == f"Like {name} 2, unlike [erased]"


def test_one_word_name_is_redacted_in_a_message_only_where_it_is_quoted():
    redactor = NameRedactor(["F1"], TextKind.MESSAGE)
    assert redactor.redact_text("Tested on “f1”. F1 is 0.5.") == "Tested on “[erased]”. F1 is 0.5."
