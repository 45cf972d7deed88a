"""The package as users install it, outside the checkout. Its dependencies come from this environment."""

import os
import platform
import runpy
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.browser import AppServer, send_request

CHECKOUT_DIRECTORY = Path(__file__).parents[1]


def run_command(*arguments, cwd):
    process = subprocess.run([str(argument) for argument in arguments], cwd=cwd, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A new Git repository with a copy of the working tree."""
    directory = tmp_path_factory.mktemp("source") / "aufeat"
    shutil.copytree(
        CHECKOUT_DIRECTORY, directory, ignore=shutil.ignore_patterns(".*", "__pycache__", "build", "*.egg-info")
    )
    run_command("git", "init", cwd=directory)
    run_command("git", "add", ".", cwd=directory)
    identity_options = "-c", "user.name=test", "-c", "user.email=test@example.org"
    run_command("git", *identity_options, "commit", "-m", "test", cwd=directory)
    return directory


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_package_analyzes_and_serves(source, repository, smile_photo, tmp_path):
    if source == "wheel":
        run_command(sys.executable, "-m", "build", "--outdir", tmp_path, repository, cwd=tmp_path)
        [requirement] = tmp_path.glob("*.whl")
    else:
        requirement = f"git+{repository.as_uri()}"
    environment_directory = tmp_path / "environment"
    venv.create(environment_directory)
    install_paths = sysconfig.get_paths(vars={"base": environment_directory, "platbase": environment_directory})
    scripts_directory = Path(install_paths["scripts"])
    packages_directory = Path(install_paths["purelib"])
    pip_command = sys.executable, "-m", "pip", "--python", scripts_directory / "python"
    run_command(*pip_command, "install", "--no-deps", requirement, cwd=tmp_path)
    assert {path.name.split("-")[0] for path in packages_directory.iterdir()} == {"aufeat"}
    assert len(list(packages_directory.glob("aufeat/study/importing/demo_study/*.mp4"))) == 7

    dependency_directories = [entry for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]
    (packages_directory / "dependencies.pth").write_text("\n".join(dependency_directories))
    run_command(scripts_directory / "aufeat", "analyze", smile_photo, "--out", "out", cwd=tmp_path)
    assert (tmp_path / "out" / "photo.csv").read_text().startswith("frame,time,face,tracked,AU01_probability")
    server_command = [scripts_directory / "aufeat", "--no-browser", "--port"]
    with AppServer(tmp_path / "workspace", server_command, cwd=tmp_path) as server:
        assert b"customElements" in send_request(server, "/aufeat/static/review/review_screen.js").read()


@pytest.mark.slow
def test_failure_to_download_a_supported_python_is_reported_in_one_line(tmp_path):
    launcher_path = tmp_path / "run"
    launcher_path.write_text((CHECKOUT_DIRECTORY / "run").read_text().replace('("3.12", "3.11")', '("3.99",)'))
    for name in ("requirements.txt", "pyproject.toml"):
        shutil.copy(CHECKOUT_DIRECTORY / name, tmp_path)
    offline_environment = os.environ | {"PIP_NO_INDEX": "1"}
    process = subprocess.run([sys.executable, launcher_path], capture_output=True, text=True, env=offline_environment)
    assert (process.returncode, process.stderr.count("\n")) == (1, 1)
    assert process.stderr.startswith("aufeat needs Python 3.11 or 3.12")


@pytest.mark.parametrize(
    ("system", "machine", "macos_version", "expected_text"),
    [
        ("Linux", "aarch64", "", "Linux on Arm"),
        ("Windows", "ARM64", "", "Windows on Arm"),
        ("Darwin", "arm64", "13.6", "macOS 14"),
        ("Darwin", "arm64", "15.1", "internet connection"),
        ("Linux", "x86_64", "", "internet connection"),
    ],
)
def test_failed_installation_names_a_platform_without_wheels(
    system, machine, macos_version, expected_text, monkeypatch
):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(platform, "mac_ver", lambda: (macos_version,))
    launcher = runpy.run_path(str(CHECKOUT_DIRECTORY / "run"))
    assert expected_text in launcher["describe_install_failure"]()
