import subprocess
import sys

import pytest

from aufeat.errors import format_error
from aufeat.utils.dependencies import format_import_error

DEFERRED_IMPORT_SCRIPT = """
import sys, aufeat.face.networks, aufeat.tracking.feature_extraction
assert not {"matplotlib", "scipy.signal", "mediapipe.tasks"} & set(sys.modules)
import mediapipe
assert mediapipe.solutions.face_mesh.FaceMesh and mediapipe.__version__
"""


@pytest.mark.slow
def test_tracking_imports_part_of_mediapipe_and_a_script_can_still_use_the_rest():
    subprocess.run([sys.executable, "-c", DEFERRED_IMPORT_SCRIPT], check=True)


def test_missing_system_library_is_explained_in_one_sentence():
    message = format_import_error(ImportError("libGL.so.1: cannot open shared object file: No such file or directory"))
    assert message.startswith("The system library libGL.so.1 is missing: install it with")
    assert ". " not in message


def test_mediapipe_dll_error_names_the_redistributable():
    error = ImportError("DLL load failed while importing _framework_bindings: A DLL initialization routine failed.")
    assert "Visual C++ Redistributable" in format_error(error)
