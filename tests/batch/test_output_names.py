import hashlib
import json

import pytest

from aufeat.batch.output_names import assign_output_paths
from aufeat.errors import FileFormatError


def test_inputs_with_the_same_stem_never_share_a_csv_across_runs(tmp_path):
    input_paths = [tmp_path / name for name in ("a/clip.mp4", "b/clip.mp4", "b/Clip.mov", "other.mp4")]
    first_run = assign_output_paths(input_paths, tmp_path / "out")
    for csv_path in first_run.values():
        csv_path.touch()
    second_run = assign_output_paths([tmp_path / "c/other.mp4", input_paths[0]], tmp_path / "out")
    assert first_run[input_paths[3]].name == "other.csv"
    assert second_run[input_paths[0]] == first_run[input_paths[0]]
    assert len({csv_path.name.lower() for csv_path in [*first_run.values(), *second_run.values()]}) == 5


def test_names_stored_by_version_0_1_0_keep_their_inputs(tmp_path):
    owner_path = tmp_path / "a" / "clip.mp4"
    other_path = tmp_path / "b" / "clip.mp4"
    stored_names = {"clip.csv": hashlib.sha256(bytes(owner_path.resolve())).hexdigest()}
    (tmp_path / ".aufeat-outputs.json").write_text(json.dumps(stored_names))
    (tmp_path / "clip.csv").touch()
    assert assign_output_paths([other_path], tmp_path)[other_path].name == "clip.mp4.csv"
    assert assign_output_paths([owner_path], tmp_path)[owner_path].name == "clip.csv"


@pytest.mark.parametrize("content", ["", "[]", '{"clip.csv": 1}'])
def test_corrupt_names_file_is_reported_and_not_overwritten(tmp_path, content):
    names_path = tmp_path / ".aufeat-outputs.json"
    names_path.write_text(content)
    with pytest.raises(FileFormatError, match="is damaged"):
        assign_output_paths([tmp_path / "clip.mp4"], tmp_path)
    assert names_path.read_text() == content
