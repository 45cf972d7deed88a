"""Progress bars on standard error."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from aufeat.utils.progress import ProgressCallback

if TYPE_CHECKING:
    from aufeat.batch.progress_records import ProgressAggregator

TERMINAL_REFRESH_SECONDS = 0.2
LOG_REFRESH_SECONDS = 5
BAR_FORMAT = "{desc} {percentage:3.0f}%|{bar}| {elapsed} so far, {remaining} to go"


@contextmanager
def show_progress_bar(title: str) -> Iterator[ProgressCallback]:
    """Yield a callback that draws a bar labelled `title`. The bar appears only if the work takes over a second."""
    from tqdm import tqdm

    interval = _get_refresh_seconds()
    with tqdm(total=1.0, desc=title, bar_format=BAR_FORMAT, mininterval=interval, delay=1, miniters=0) as bar:
        yield lambda fraction: bar.update(min(fraction, 1) - bar.n)


@contextmanager
def show_batch_progress_bar(progress: "ProgressAggregator") -> Iterator[None]:
    """Draw `progress` from a background thread while the block runs."""
    from tqdm import tqdm

    stop_event = threading.Event()

    def format_title() -> str:
        return f"{progress.finished_count} of {progress.task_count} files"

    def draw_bar() -> None:
        bar.n = progress.compute_fraction()
        bar.set_description_str(format_title())

    def draw_until_stopped() -> None:
        while not stop_event.wait(_get_refresh_seconds()):
            draw_bar()

    with tqdm(total=1.0, bar_format=BAR_FORMAT, desc=format_title()) as bar:
        thread = threading.Thread(target=draw_until_stopped, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop_event.set()
            thread.join()
            draw_bar()


def _get_refresh_seconds() -> float:
    return TERMINAL_REFRESH_SECONDS if sys.stderr.isatty() else LOG_REFRESH_SECONDS
