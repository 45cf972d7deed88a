"""The command line as a whole: its start-up cost, and its agreement with the manual."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from aufeat.cli.commands import aufeat as root_command

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"
OPTION_PATTERN = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
COMMON_OPTIONS = {"--workspace", "--help"}
"""Documented once for all commands."""


def list_options(command):
    names = [name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)]
    return {name for name in names if name.startswith("--")}


@pytest.fixture(scope="module")
def manual_sections():
    """The text of the manual, split at each first-level and second-level heading."""
    pages = [path.read_text(encoding="utf-8") for path in DOCS_DIRECTORY.glob("*.md")]
    return [section for page in pages for section in re.split(r"^##? ", page, flags=re.MULTILINE)]


def test_help_imports_no_heavy_library():
    heavy_modules = {"numpy", "pandas", "streamlit", "cv2", "av", "joblib", "tqdm"}
    script = f"import sys, aufeat.cli.commands; print({heavy_modules} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_root_options_are_documented(manual_sections):
    assert list_options(root_command) <= set(OPTION_PATTERN.findall("".join(manual_sections)))


@pytest.mark.parametrize("command_name", root_command.commands)
def test_each_option_is_documented_in_a_section_about_its_command(manual_sections, command_name):
    sections = [section for section in manual_sections if re.search(rf"aufeat {command_name}(?![\w-])", section)]
    assert sections
    documented_options = set(OPTION_PATTERN.findall("".join(sections)))
    assert list_options(root_command.commands[command_name]) - COMMON_OPTIONS - documented_options == set()


@pytest.mark.parametrize("command_name", root_command.commands)
def test_examples_in_the_manual_use_only_existing_options(manual_sections, command_name):
    examples = re.findall(rf"aufeat {command_name} [^`\n]*", "".join(manual_sections))
    used_options = set(OPTION_PATTERN.findall(" ".join(examples)))
    assert used_options - COMMON_OPTIONS - list_options(root_command.commands[command_name]) == set()
