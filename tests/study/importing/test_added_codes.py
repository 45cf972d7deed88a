from aufeat.study.importing import imports
from aufeat.study.importing.options import NameCategory
from aufeat.study.library import coding_scheme


def test_undo_removes_the_code_that_the_import_added(import_workspace, plan_file_import):
    table = "file,code,start (s),end (s)\nclip,yawn,0,1"
    plan = plan_file_import(table, name_mapping={(NameCategory.CODE, "yawn"): "yawn"})
    import_id = imports.apply_import(import_workspace, plan, "labels.csv")
    assert "yawn" in coding_scheme.get_active_codes(import_workspace)
    imports.undo_import(import_workspace, import_id)
    assert "yawn" not in coding_scheme.get_known_codes(import_workspace)
    assert "hand on face" in coding_scheme.get_active_codes(import_workspace)
