"""Import of heavy dependencies: installation advice on failure, and deferred package initialization."""

import re
import sys
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any

from aufeat.errors import WINDOWS_LIBRARY_MESSAGE, DependencyError


def check_system_libraries() -> None:
    """Import OpenCV. Raise DependencyError, with installation advice, if a system library that it needs is missing."""
    try:
        import cv2  # noqa: F401
    except ImportError as error:
        raise DependencyError(format_import_error(error)) from error


def format_import_error(error: ImportError) -> str:
    """Return one sentence that says what to install, given the `error` from importing OpenCV."""
    if library_match := re.search(r"lib[\w.+-]+\.so[.\d]*", str(error)):
        return (
            f"The system library {library_match[0]} is missing: install it with `sudo apt install libgl1 libglib2.0-0` "
            "(on Fedora, `sudo dnf install mesa-libGL glib2`) and start aufeat again."
        )
    if "DLL load failed" in str(error):
        return WINDOWS_LIBRARY_MESSAGE
    return f"OpenCV does not load ({error}): install aufeat again in a new virtual environment."


def defer_package_import(name: str) -> Path:
    """Make the submodules of the package `name` importable without running its `__init__`, and return its directory.

    `__init__` runs on the first access to an attribute of the package, so a script that also uses the package sees no
    difference. Raise DependencyError if the package is not installed.
    """
    spec = find_spec(name)
    if spec is None or spec.loader is None or spec.origin is None:
        raise DependencyError(f"The package {name} is missing: install aufeat again in a new virtual environment.")
    if name not in sys.modules:
        package = module_from_spec(spec)
        loader = spec.loader

        def initialize_and_get_attribute(attribute_name: str) -> Any:
            del package.__dict__["__getattr__"]
            loader.exec_module(package)
            return getattr(package, attribute_name)

        package.__dict__["__getattr__"] = initialize_and_get_attribute
        sys.modules[name] = package
    return Path(spec.origin).parent
