"""Drivers for a real server and a real browser, shared by the tests and the benchmarks."""

import http.client
import os
import secrets
import shutil
import socket
import subprocess
import sys
from contextlib import closing
from functools import partial

from playwright.sync_api import expect

from tests.support.media_factories import STAMP_BIT_COUNT, STAMP_BIT_PIXELS
from tests.support.waiting import wait_until

# Long enough for a machine whose cores are all busy. A test that passes never waits this long.
TIMEOUT_SECONDS = 120
TIMEOUT_MS = 1000 * TIMEOUT_SECONDS
CHROMIUM_EXECUTABLES = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM_ARGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--no-first-run"]
VIEWPORT = {"width": 1366, "height": 768}
LOCAL_URL_PREFIXES = ("http://127.0.0.1:", "blob:", "data:")
SERVER_COMMAND = (sys.executable, "-m", "aufeat", "--no-browser", "--port")
LAUNCH_TOKEN = secrets.token_urlsafe()
LAUNCH_TOKEN_HEADERS = {"Aufeat-Token": LAUNCH_TOKEN}
READ_STAMP_SCRIPT = """async (screen, { expectedFrame, bitCount, bitPixels, timeoutMs }) => {
  const { shadowRoot, editor } = screen;
  const video = shadowRoot.querySelector("video");
  const getReportedFrames = () => [
    Number(shadowRoot.querySelector(".frame-input").value),
    Number(shadowRoot.querySelector(".viewer").dataset.presentedFrame),
    editor.player.findFrameAtTime(video.currentTime),
  ];
  const isReady = () =>
    video.readyState >= video.HAVE_CURRENT_DATA && !video.seeking &&
    getReportedFrames().every((frame) => frame === (expectedFrame ?? editor.frame));
  const deadline = performance.now() + timeoutMs;
  do {
    await new Promise(requestAnimationFrame);
    if (performance.now() > deadline) throw new Error(`Expected frame ${expectedFrame}, got ${getReportedFrames()}.`);
  } while (!isReady());
  const context = new OffscreenCanvas(bitCount * bitPixels, bitPixels).getContext("2d");
  context.drawImage(video, 0, 0);
  let number = 0;
  for (let bit = 0; bit < bitCount; bit++) {
    const [, green] = context.getImageData((bit + 0.5) * bitPixels, bitPixels / 2, 1, 1).data;
    if (green > 127) number += 2 ** bit;
  }
  return number;
}"""

expect.set_options(timeout=TIMEOUT_MS)


def launch_browser(playwright):
    """Launch the system's Chromium if there is one, and otherwise Playwright's. Its pages send LAUNCH_TOKEN."""
    executable_path = next(filter(None, map(shutil.which, CHROMIUM_EXECUTABLES)), None)
    browser = playwright.chromium.launch(executable_path=executable_path, args=CHROMIUM_ARGS)
    browser.new_context = partial(browser.new_context, extra_http_headers=LAUNCH_TOKEN_HEADERS)
    browser.new_page = partial(browser.new_page, extra_http_headers=LAUNCH_TOKEN_HEADERS)
    return browser


def create_monitored_context(browser, errors):
    """Return a browser context that appends uncaught exceptions, remote requests and CSP violations to `errors`."""

    def record_remote_request(request):
        if not request.url.startswith(LOCAL_URL_PREFIXES):
            errors.append(request.url)

    def record_policy_violation(message):
        if "Content Security Policy" in message.text:
            errors.append(message.text)

    context = browser.new_context(viewport=VIEWPORT)
    context.set_default_timeout(TIMEOUT_MS)
    context.on("request", record_remote_request)
    context.on("weberror", lambda web_error: errors.append(web_error.error.stack))
    context.on("console", record_policy_violation)
    return context


def wait_for_script_run(page):
    """Wait for Streamlit's script run to end. Until then, elements of the previous run remain on the page."""
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def assert_no_logged_traceback(workspace):
    if workspace.log_path.exists():
        assert "Traceback" not in workspace.log_path.read_text(encoding="utf-8")


class AppServer:
    """The app in a subprocess, on a free loopback port.

    The port is appended to `command`, and also replaces `{port}` in its arguments. With an empty `launch_token`, the
    server generates one that the tests' requests do not have.
    """

    def __init__(self, workspace_directory, command=SERVER_COMMAND, cwd=None, launch_token=LAUNCH_TOKEN):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port = listener.getsockname()[1]
        self.workspace_directory = workspace_directory
        self.url = f"http://127.0.0.1:{self.port}"
        self._command = [*(str(argument).replace("{port}", str(self.port)) for argument in command), str(self.port)]
        self._cwd = cwd
        self._launch_token = launch_token

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self):
        environment = os.environ | {
            "AUFEAT_WORKSPACE": str(self.workspace_directory),
            "AUFEAT_TOKEN": self._launch_token,
            "STREAMLIT_SERVER_HEADLESS": "true",
        }
        self.process = subprocess.Popen(self._command, env=environment, cwd=self._cwd, stdout=subprocess.DEVNULL)
        wait_until(self._is_healthy, 2 * TIMEOUT_SECONDS)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _is_healthy(self):
        assert self.process.poll() is None, f"The server exited with code {self.process.returncode}."
        try:
            with closing(send_request(self, "/_stcore/health")) as response:
                return response.status == 200
        except (OSError, http.client.HTTPException):
            return False


def send_request(server, path, headers=None, method="GET", body=None):
    """Send one HTTP request without a browser, and return its `http.client.HTTPResponse`."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=TIMEOUT_SECONDS)
    connection.request(method, path, body, LAUNCH_TOKEN_HEADERS | (headers or {}))
    return connection.getresponse()


def log_in(page, server, name, password, path=""):
    """Open `path`, submit the log-in form, and return `page` once it has been redirected back."""
    page.goto(f"{server.url}/{path}")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Log in").click()
    page.wait_for_url(lambda url: url.startswith(f"{server.url}/{path}") and "/login" not in url)
    return page


class CodingScreen:
    """A page object for the Review or the Stills screen in one tab."""

    def __init__(self, page, server):
        self.page = page
        self.server = server
        self.message = page.locator(".message")
        self.save_status = page.locator(".save-status")
        self.own_score = page.locator(".own-score")
        self.model_score = page.locator(".model-score")
        self.frame_input = page.get_by_label("Frame", exact=True)

    def open_page(self, path="review", name="Coder A"):
        self.page.goto(f"{self.server.url}/{path}")
        return self.wait_until_ready(name)

    def wait_until_ready(self, name="Coder A"):
        """Wait until the screen is open, entering the coder's `name` if it is asked for."""
        name_input = self.page.get_by_label("Your name")
        name_input.or_(self.save_status).wait_for()
        if name_input.is_visible():
            name_input.fill(name)
            name_input.press("Enter")
        self.save_status.wait_for()
        self.wait_until_idle()
        return self

    def press_keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def type_score(self, text):
        self.page.keyboard.type(text + "\n")

    def go_to_frame(self, frame):
        self.frame_input.fill(str(frame))
        self.press_keys("Enter")
        self.wait_for_presented_frame(frame)

    def wait_for_presented_frame(self, frame):
        expect(self.page.locator(".viewer")).to_have_attribute("data-presented-frame", str(frame))

    def wait_until_idle(self):
        """Wait until every queued command has run and its result has been rendered."""
        self.page.locator("aufeat-review, aufeat-stills").evaluate(
            "async (screen) => { await screen.enqueueCommand(() => {}); await new Promise(requestAnimationFrame); }"
        )

    def wait_until_saved(self):
        self.wait_until_idle()
        expect(self.save_status).to_have_text("✓ All saved")

    @property
    def frame(self):
        self.wait_until_idle()
        return int(self.frame_input.input_value())

    @property
    def pending_suggestion_count(self):
        self.wait_until_idle()
        return int(self.page.locator(".pending-count").inner_text().split()[0].replace(",", ""))

    def read_stamped_frame_number(self, expected_frame=None):
        """Return the number that `media_factories.stamp_frame_number` drew on the image in the video element.

        First wait until the screen and the video both report `expected_frame`, by default the playhead's frame.
        """
        arguments = {
            "expectedFrame": expected_frame,
            "bitCount": STAMP_BIT_COUNT,
            "bitPixels": STAMP_BIT_PIXELS,
            "timeoutMs": TIMEOUT_MS,
        }
        return self.page.locator("aufeat-review").evaluate(READ_STAMP_SCRIPT, arguments)

    def get_lane_coordinates(self, code, frame, lane_fraction=0.5):
        """Return the page's x and y of `frame` in the lane of `code`, `lane_fraction` of its height from the top."""
        return self.page.locator("aufeat-review").evaluate(
            """({ layout: { timeline }, editor }, [code, frame, laneFraction]) => {
              const { left, top } = timeline.itemCanvas.getBoundingClientRect();
              const y = (editor.laneKeys.indexOf(code) + laneFraction) * timeline.laneHeight;
              return [left + timeline.getFrameCentreX(frame), top + y];
            }""",
            [code, frame, lane_fraction],
        )

    def drag_in_lane(self, code, start_frame, end_frame, lane_fraction=0.5):
        self.wait_until_idle()
        self.page.mouse.move(*self.get_lane_coordinates(code, start_frame, lane_fraction))
        self.page.mouse.down()
        self.page.mouse.move(*self.get_lane_coordinates(code, end_frame, lane_fraction), steps=4)
        self.page.mouse.up()
