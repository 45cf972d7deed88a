"""Fixtures for the tests that use a real server and a real browser."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

from tests.support.browser import (
    AppServer,
    CodingScreen,
    assert_no_logged_traceback,
    create_monitored_context,
    launch_browser,
)
from tests.support.workspace_helpers import UNLABELLED_DEMO_MEDIA_ID


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield launch_browser(playwright)


@pytest.fixture
def new_page(browser):
    """A function that opens a page with its own cookies and storage. Any browser error fails the test."""
    errors = []
    with ExitStack() as stack:
        yield lambda: stack.enter_context(create_monitored_context(browser, errors)).new_page()
    assert errors == []


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def server(demo_workspace):
    with AppServer(demo_workspace.directory) as app_server:
        yield app_server
    assert_no_logged_traceback(demo_workspace)


@pytest.fixture
def coder(page, server):
    """The Review screen, open on the demo's unlabelled clip."""
    return CodingScreen(page, server).open_page(f"review?media={UNLABELLED_DEMO_MEDIA_ID}")


def fetch_new_rows(workspace, table, order, columns):
    """Return `columns` of the rows of `table` for the demo's unlabelled clip and for files added after it."""
    sql = f"SELECT * FROM {table} WHERE media_id >= ? ORDER BY media_id, {order}"
    return [tuple(row[column] for column in columns) for row in workspace.fetch_rows(sql, UNLABELLED_DEMO_MEDIA_ID)]


@pytest.fixture
def fetch_labels(demo_workspace):
    """A function that returns the named columns of the labels that the test has saved."""
    return lambda *columns: fetch_new_rows(demo_workspace, "labels", "onset, code, prefix", columns)


@pytest.fixture
def fetch_intervals(demo_workspace):
    """A function that returns the named columns of the coverage intervals that the test has saved."""
    return lambda *columns: fetch_new_rows(demo_workspace, "stretches", "first", columns)
