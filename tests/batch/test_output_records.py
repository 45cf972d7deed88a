import hashlib

from aufeat.batch.output_records import OutputLog, OutputRecord, decode_output_record, encode_output_record


def test_codec_keeps_the_format_of_version_0_1_0():
    line = '{"name": "a.csv", "recipe": "digest", "content": "hash", "faces": 2, "damage": null}'
    record = OutputRecord(csv_name="a.csv", input_digest="digest", content_hash="hash", face_count=2, decode_error=None)
    assert decode_output_record(line) == record
    assert encode_output_record(record) == line


def test_record_after_a_truncated_line_is_read(tmp_path):
    csv_path = tmp_path / "a.csv"
    csv_path.write_bytes(b"frame")
    (tmp_path / ".aufeat-finished.jsonl").write_text('{}\n[1]\n{"name": "a.c')
    record = OutputRecord("a.csv", "digest", hashlib.sha256(b"frame").hexdigest(), 1, None)
    OutputLog(tmp_path).append_record(record)
    assert OutputLog(tmp_path).find_up_to_date_record(csv_path, "digest") == record
    assert OutputLog(tmp_path).find_up_to_date_record(csv_path, "another digest") is None
