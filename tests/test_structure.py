"""Rules of the source tree that import-linter and ruff do not check."""

import ast
import tomllib
from collections import Counter
from pathlib import Path

REPOSITORY_DIRECTORY = Path(__file__).parents[1]
MAX_MODULES_PER_DIRECTORY = 20


def list_modules(*directory_names, suffixes=(".py",)):
    paths = (path for name in directory_names for path in (REPOSITORY_DIRECTORY / name).rglob("*"))
    return [path for path in paths if path.suffix in suffixes and path.name != "__init__.py"]


def test_no_directory_has_too_many_modules():
    modules = list_modules("aufeat", "bench", "models", "tests", suffixes=(".py", ".js"))
    module_counts = Counter(path.parent for path in modules)
    assert {path: count for path, count in module_counts.items() if count > MAX_MODULES_PER_DIRECTORY} == {}


def test_class_names_are_unique():
    trees = [ast.parse(path.read_text(encoding="utf-8")) for path in list_modules("aufeat", "bench", "models", "tests")]
    names = Counter(node.name.lstrip("_") for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_every_package_is_listed_for_installation():
    configuration = tomllib.loads((REPOSITORY_DIRECTORY / "pyproject.toml").read_text(encoding="utf-8"))
    directories = {path.parent.relative_to(REPOSITORY_DIRECTORY) for path in list_modules("aufeat")}
    packages = {".".join(directory.parts) for directory in directories}
    assert packages - set(configuration["tool"]["setuptools"]["packages"]) == set()
