"""The rendering of an experiment's result, and its format in `results.content`."""

import json

from aufeat.reports.experiment_result import ExperimentResult, decode_experiment_result, encode_experiment_result


def test_counts_are_formatted_as_integers_beside_a_row_of_means():
    rows = [{"AU": "AU12", "F1": 0.5, "Frames": 309}, {"AU": "Mean", "F1": None}]
    result = ExperimentResult(["Description"], {"By AU": rows}, {})

    assert result.format_text().split()[-6:] == ["AU12", "0.50", "309", "Mean", "-", "-"]
    assert "<td>309</td>" in result.html()


def test_result_has_the_stored_format_of_release_0_1_0():
    stored_json = (
        '{"notes": ["Description"], "tables": {"By AU": [{"AU": "AU12", "F1": 0.5}]}, '
        '"curves": {"AU12": [[0.0, 1.0], [0.5, 1.0]]}, "plane": [[0.1, 0.2]], "signs": {"AU12": [1]}, '
        '"confusion": [[3, 1], [0, 2]]}'
    )

    result = decode_experiment_result(json.loads(stored_json))

    assert result == ExperimentResult(
        notes=["Description"],
        tables={"By AU": [{"AU": "AU12", "F1": 0.5}]},
        roc_curves={"AU12": ([0.0, 1.0], [0.5, 1.0])},
        feature_projection=[[0.1, 0.2]],
        presence_signs={"AU12": [1]},
        confusion_matrix=[[3, 1], [0, 2]],
    )
    assert json.dumps(encode_experiment_result(result)) == stored_json
