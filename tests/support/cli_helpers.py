"""Run the `aufeat` command, in this process or in another."""

import subprocess
import sys

import psutil
from click.testing import CliRunner

from aufeat.cli.commands import aufeat


def invoke_command(*arguments):
    """Run `aufeat ARGUMENTS` in this process, and return click's result. Exceptions propagate."""
    return CliRunner().invoke(aufeat, [str(argument) for argument in arguments], catch_exceptions=False)


def start_module(module_name, *arguments, **popen_options):
    """Start `python -m MODULE_NAME ARGUMENTS`, with standard output and standard error in one pipe."""
    command_line = [sys.executable, "-m", module_name, *map(str, arguments)]
    return psutil.Popen(command_line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **popen_options)


def read_csv_files(directory):
    """Return the bytes of each CSV file in `directory`, by name."""
    return {path.name: path.read_bytes() for path in directory.glob("*.csv")}
