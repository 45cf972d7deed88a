"""The manual's links resolve, and its Python reference matches the API."""

import inspect
import re
from pathlib import Path

import pytest

import aufeat

REPOSITORY_DIRECTORY = Path(__file__).parents[1]
API_REFERENCE_PATH = REPOSITORY_DIRECTORY / "docs" / "api.md"
PAGE_PATHS = sorted(
    path for pattern in ("*.md", "docs/*.md", "models/*.md") for path in REPOSITORY_DIRECTORY.glob(pattern)
)


def list_anchors(page_path):
    """Return the anchors that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)", page_path.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def is_valid_link(page_path, link):
    relative_path, _, anchor = link.partition("#")
    target_path = page_path.parent / relative_path if relative_path else page_path
    return target_path.exists() and (not anchor or anchor in list_anchors(target_path))


@pytest.mark.parametrize("page_path", PAGE_PATHS, ids=lambda path: str(path.relative_to(REPOSITORY_DIRECTORY)))
def test_local_links_resolve(page_path):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", page_path.read_text(encoding="utf-8"))
    assert [link for link in links if not is_valid_link(page_path, link)] == []


@pytest.mark.parametrize("function_name", sorted(set(aufeat.__all__) - {"AufeatError"}))
def test_reference_gives_the_actual_signature(function_name):
    signature = inspect.signature(getattr(aufeat, function_name))
    parameters = [parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()]
    signature_text = str(inspect.Signature(parameters)).replace("'", '"')
    assert f"`{function_name}{signature_text}`" in API_REFERENCE_PATH.read_text(encoding="utf-8")


@pytest.mark.slow
def test_reference_examples_run(demo_workspace, smile_video, tmp_path, monkeypatch):
    work_directory = tmp_path / "examples"
    work_directory.mkdir()
    monkeypatch.chdir(work_directory)
    Path("my-workspace").symlink_to(demo_workspace.directory)
    for filename in "interview.mp4", "p01_rest.mp4", "p01_pain.mp4":
        Path(filename).symlink_to(smile_video)
    class_rows = [f"avatar-{number}.mp4,class {number % 2}\n" for number in range(1, 7)]
    Path("classes.csv").write_text("file,class\n" + "".join(class_rows))

    variables = {}
    for example in re.findall(r"```python\n(.*?)```", API_REFERENCE_PATH.read_text(encoding="utf-8"), re.DOTALL):
        exec(example, variables)

    assert len(variables["smiling"]) > 0
    assert len(variables["predictions"]) == 7
    assert Path("report", "report.html").is_file()
    assert Path("colour.npz").is_file()
