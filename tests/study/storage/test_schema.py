from aufeat.study.storage import administration

# It records files that have left the library, so its `media_id` refers to no row.
TABLES_OF_DELETED_MEDIA = {"removed_files"}


def list_cascading_parents(database, table_name):
    """Return the tables from which a deletion cascades to `table_name` through its `media_id` column."""
    foreign_keys = database.fetch_rows("SELECT * FROM pragma_foreign_key_list(?)", table_name)
    return {key["table"] for key in foreign_keys if key["from"] == "media_id" and key["on_delete"] == "CASCADE"}


def test_deleting_a_media_file_cascades_to_every_table_with_a_media_id(workspace):
    sql = "SELECT 1 FROM pragma_table_info(?) WHERE name = 'media_id'"
    table_names = {name for name in administration.list_table_names(workspace) if workspace.fetch_value(sql, name)}
    assert {"labels", "faces"} <= table_names
    assert {name for name in table_names if not list_cascading_parents(workspace, name)} == TABLES_OF_DELETED_MEDIA
