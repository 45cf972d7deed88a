"""Polling, in place of fixed waits."""

import time

POLL_INTERVAL_SECONDS = 0.05


def wait_until(condition, timeout_seconds=120):
    """Call `condition` until its result is truthy, and return that result. Fail after `timeout_seconds`."""
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"{condition} was still {result!r} after {timeout_seconds} s"
        time.sleep(POLL_INTERVAL_SECONDS)
    return result
