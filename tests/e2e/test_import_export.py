import zipfile

import pytest
from playwright.sync_api import expect

from aufeat.formats.loading import load_document
from aufeat.study.annotations import queries
from aufeat.study.importing.imports import apply_import
from aufeat.study.importing.options import NameCategory
from aufeat.study.importing.planning import plan_import
from aufeat.study.library import media_files
from aufeat.study.maintenance.startup import open_workspace
from tests.support import media_factories
from tests.support.browser import AppServer, CodingScreen, assert_no_logged_traceback, wait_for_script_run
from tests.support.video_encoding import encode_video, make_numbered_frames
from tests.support.workspace_helpers import upload_and_analyze

# Has characters that need escaping in HTML, in URLs and in file names.
VIDEO_NAME = "<b>é 100%.avi"
VIDEO_FRAME_COUNT = 30


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A workspace, shared by this module's tests, with a video (media id 1) and photo.png."""
    directory = tmp_path_factory.mktemp("import-export")
    workspace = open_workspace(directory / "study")
    frames = make_numbered_frames(VIDEO_FRAME_COUNT)
    video_path = encode_video(directory / VIDEO_NAME, frames, options={"x264-params": "bframes=3:b-adapt=0"})
    photo_path = media_factories.write_image(directory / "photo.png", media_factories.read_smile_frame())
    upload_and_analyze(workspace, video_path)
    upload_and_analyze(workspace, photo_path)
    return workspace


@pytest.fixture(scope="module")
def server(study):
    with AppServer(study.directory) as app_server:
        yield app_server
    assert_no_logged_traceback(study)


@pytest.fixture
def imported_openface_scores(study, tmp_path):
    """Import OpenFace scores of the video, unless `study` has them: AU09 at intensity 3 on frames 5 to 14."""
    lines = ["frame,success,AU09_r,AU09_c"]
    for frame in range(VIDEO_FRAME_COUNT):
        lines.append(f"{frame + 1},1,3,1" if 5 <= frame < 15 else f"{frame + 1},1,0,0")
    path = tmp_path / "a.csv"
    path.write_text("\n".join(lines))
    apply_import(study, plan_import(study, load_document([path]), {(NameCategory.MEDIA, "a"): VIDEO_NAME}), path.name)


def submit_text(page, label, text):
    wait_for_script_run(page)
    page.get_by_label(label).fill(text)
    page.keyboard.press("Enter")


def download_export(page, filename):
    """Click Export, and return the path of the downloaded file."""
    wait_for_script_run(page)
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name=f"Download {filename}").click()
    return download.value.path()


def test_table_is_previewed_mapped_imported_and_undone(page, server, study, tmp_path):
    table_path = tmp_path / "a.csv"
    table_path.write_text(f"file;code;start;end\n{VIDEO_NAME};12C;3;9\n{VIDEO_NAME};**smirk**;11;20", "utf-8")
    preview = page.locator(".import-preview")
    import_button = page.get_by_role("button", name="Import", exact=True)
    page.goto(f"{server.url}/import")
    page.locator("input[type=file]").set_input_files(table_path)
    page.get_by_text("frames, counted from 1").click()
    expect(page.get_by_text("Which code is “**smirk**”?")).to_be_visible()
    expect(import_button).to_be_disabled()

    submit_text(page, "Meaning of coder", "Coder B")
    expect(preview).to_contain_text("Coder B")
    submit_text(page, "Meaning of code 2", "R14")
    expect(preview).to_contain_text("No frames")
    page.get_by_text("for the codes that the coder uses").click()
    expect(preview).to_contain_text(f"{VIDEO_NAME}, face 0, Coder B: frames 0 to 29 for AU12 AU14")
    assert queries.count_labels(study, 1) == 0

    import_button.click()
    expect(page.get_by_text("Imported 2 labels, 1 stretch from a.csv.")).to_be_visible()
    assert study.fetch_column("SELECT onset FROM labels WHERE media_id = 1 ORDER BY onset") == [2, 10]
    page.get_by_role("button", name="Undo").first.click()
    expect(page.get_by_text("undone")).to_be_visible()
    assert queries.count_labels(study, 1) == 0


def test_dataset_is_added_analyzed_and_imported_with_editable_labels(page, server, study, tmp_path):
    encode_video(tmp_path / "LeftVideoSN001_comp.avi", make_numbered_frames(4), "mpeg4")
    (tmp_path / "SN001_au4.txt").write_text("1,0\n2,1\n3,3\n4,0\n")
    page.goto(f"{server.url}/import")
    submit_text(page, "Or a file or folder", str(tmp_path))
    page.get_by_role("button", name="Add and analyse 1 file").click()
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("Imported 1 label, 1 stretch")).to_be_visible()
    [media_file] = media_files.search_media_files(study, "SN001")

    screen = CodingScreen(page, server).open_page(f"review?media={media_file.id}", "DISFA")
    screen.go_to_frame(1)
    page.mouse.click(*screen.get_lane_coordinates("AU04", 1))
    screen.go_to_frame(3)
    screen.press_keys("o")
    screen.wait_until_saved()
    [annotations] = queries.load_annotations_by_coder(study, media_file.id, 0).values()
    assert annotations.labels[0].frame_range == (1, 3)
    assert annotations.labels[0].intensity_runs == ((1, 1, 1), (2, 2, 3))


def test_export_of_several_files_is_downloaded_as_a_zip_archive(page, server):
    page.goto(f"{server.url}/export")
    page.get_by_text("OpenFace-style").click()
    archive = zipfile.ZipFile(download_export(page, "openface.zip"))
    assert archive.read("_b_é 100%.csv").decode().splitlines()[-1].startswith("30,0,1.160,1.00,1,")
    assert "photo.csv" in archive.namelist()


@pytest.mark.usefixtures("imported_openface_scores")
def test_export_page_offers_an_imported_tool_as_the_source(page, server):
    page.goto(f"{server.url}/export")
    page.get_by_text("py-feat-style").click()
    page.get_by_label("Scores from").click()
    page.get_by_role("option", name="OpenFace").click()
    lines = download_export(page, "_b_é 100%.csv").read_text("utf-8").splitlines()
    assert lines[0] == "AU09,input,frame,approx_time,Identity"
    assert [frame for frame, line in enumerate(lines[1:]) if line.startswith("1.0000")] == list(range(5, 15))


@pytest.mark.usefixtures("imported_openface_scores")
def test_suggestion_of_an_imported_tool_can_be_selected_accepted_and_compared(page, server, study):
    screen = CodingScreen(page, server).open_page("review?media=1")
    page.get_by_label("Whose suggestions").select_option("OpenFace")
    assert screen.pending_suggestion_count == 1
    screen.press_keys("Enter", "Enter")
    screen.wait_until_saved()
    assert study.fetch_tuples("SELECT code, onset, model FROM labels WHERE media_id = 1") == [("AU09", 5, -1)]

    screen.press_keys("Shift+V")
    expect(screen.message).to_contain_text("OpenFace did not score 1, 2, 4, 5, 6, 7, 10, 12")
    assert not study.fetch_rows("SELECT * FROM stretches WHERE media_id = 1")
    screen.press_keys("Shift+V")
    screen.wait_until_saved()
    page.goto(f"{server.url}/import")
    page.get_by_text("Compare OpenFace").click()
    expect(page.get_by_role("gridcell", name="AU09", include_hidden=True)).to_be_attached()


def test_encoding_and_columns_can_be_chosen(server, page, tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("image,Move,coder\nphoto.png,12,Michał", encoding="windows-1250")
    page.goto(f"{server.url}/import")
    submit_text(page, "Or a file or folder on this computer", str(path))
    for label, option in ("Text encoding", "Central European (Windows-1250)"), ("Field of column 2", "code"):
        expect(page.get_by_role("combobox", name=label)).to_be_visible()
        wait_for_script_run(page)
        page.get_by_role("combobox", name=label).click()
        page.get_by_role("option", name=option, exact=True).click()
    expect(page.locator(".import-preview")).to_contain_text("Michał")
