"""The HTTP behaviour that all routes share, and the status codes on which the browser's outbox relies."""

import json
import uuid

import pytest

from aufeat.ui.routes.base_route import MAX_JSON_BYTES
from tests.support import workspace_helpers
from tests.support.browser import AppServer, assert_no_logged_traceback, send_request
from tests.support.workspace_helpers import UNLABELLED_DEMO_MEDIA_ID

FACE_PATH = f"/aufeat/media/{UNLABELLED_DEMO_MEDIA_ID}/faces/0"


@pytest.fixture(scope="module")
def server(analyzed_demo, tmp_path_factory):
    workspace = workspace_helpers.copy_workspace(analyzed_demo, tmp_path_factory.mktemp("routes") / "demo")
    with AppServer(workspace.directory) as app_server:
        yield app_server
    assert_no_logged_traceback(workspace)


def make_edit(frame, label_overrides=None, **edit_overrides):
    """Return the JSON of an edit that adds a label on `frame`."""
    frames = dict.fromkeys(("onset", "apex_start", "apex_end", "offset"), frame)
    label = {"id": uuid.uuid4().hex, "code": "AU12", "intensity": 3, "origin": "drawn", **frames}
    change = {"table": "labels", "before": None, "after": label | (label_overrides or {})}
    target = {"media": UNLABELLED_DEMO_MEDIA_ID, "face": 0, "layout": 0, "coder": "Coder A"}
    return {"id": uuid.uuid4().hex, **target, "changes": [change], **edit_overrides}


def post_edit(server, edit, headers=None):
    return send_request(server, "/aufeat/edits", headers, "POST", json.dumps(edit))


def test_an_edit_sent_as_plain_text_by_a_tab_of_release_0_1_0_is_saved(server):
    assert post_edit(server, make_edit(10), {"Content-Type": "text/plain;charset=UTF-8"}).status == 200
    review_request = json.dumps({"mediaId": UNLABELLED_DEMO_MEDIA_ID})
    review = json.load(send_request(server, "/aufeat/review?coder=Coder+A", method="POST", body=review_request))
    assert 10 in [label["onset"] for label in review["annotations"]["labels"]]


def test_a_repeated_edit_succeeds_and_a_conflicting_one_gets_409(server):
    edit = make_edit(20)
    assert [post_edit(server, edit).status for _ in range(2)] == [200, 200]
    assert post_edit(server, make_edit(20)).status == 409
    assert post_edit(server, make_edit(30, layout=1)).status == 409


@pytest.mark.parametrize(
    "edit",
    [
        pytest.param(make_edit(40, {"intensity": 9}), id="intensity out of range"),
        pytest.param(make_edit(40, {"onset": "early"}), id="wrong type"),
        pytest.param(make_edit(40, {"note": "\ud800"}), id="lone surrogate"),
        pytest.param(make_edit(40, media=2**70), id="integer beyond 64 bits"),
        pytest.param(make_edit(40, media=999), id="unknown file"),
    ],
)
def test_an_invalid_edit_gets_400_and_a_message(server, edit):
    response = post_edit(server, edit)
    assert response.status == 400
    assert json.load(response)["error"].endswith(".")


def test_a_body_that_is_not_utf_8_gets_400(server):
    response = send_request(server, "/aufeat/edits", method="POST", body=b'{"id": "\xff"}')
    assert response.status == 400
    assert "not understood" in json.load(response)["error"]


def test_a_body_over_the_size_limit_is_refused(server):
    response = send_request(server, "/aufeat/edits", method="POST", body=b" " * (MAX_JSON_BYTES + 1))
    assert response.status == 400
    assert "limited to 5 MB" in json.load(response)["error"]


@pytest.mark.parametrize(
    ("path", "expected_status", "expected_cache_control"),
    [
        ("/aufeat/study", 200, "no-store"),
        (f"/aufeat/media/{UNLABELLED_DEMO_MEDIA_ID}/thumbnail", 200, "no-store"),
        (f"/aufeat/media/{UNLABELLED_DEMO_MEDIA_ID}/predictions.csv?coder=Coder+A", 200, "no-store"),
        (f"{FACE_PATH}/neutral/image", 200, "no-store"),
        (f"{FACE_PATH}/landmarks?firstFrame=0", 200, "no-store"),
        (f"{FACE_PATH}/landmarks", 400, "no-store"),
        ("/login", 200, "no-store"),
        ("/aufeat/static/mount.js", 200, "no-cache"),
    ],
)
def test_study_data_is_never_cached_and_scripts_are_revalidated(server, path, expected_status, expected_cache_control):
    response = send_request(server, path)
    response.read()
    assert response.status == expected_status
    assert response.headers["Cache-Control"] == expected_cache_control


@pytest.mark.parametrize("path", ["docs", "redoc", "openapi.json"])
def test_generated_api_documentation_is_not_served(server, path):
    assert send_request(server, f"/aufeat/{path}").status == 404
