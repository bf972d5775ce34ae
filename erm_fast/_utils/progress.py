"""Shows how far long work has got, on request."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from erm_fast._utils.arguments import check_flag


@contextmanager
def progress_line(
    enabled: bool, what: str, total: int, **options: object
) -> Iterator[Callable[..., object]]:
    """Yields `advance(amount=1)`. The line goes to standard error. `options` are tqdm's."""
    check_flag("progress", enabled)
    if not enabled:
        yield lambda amount=1: None
        return
    from tqdm import tqdm  # slow to import

    with tqdm(desc=what, total=total, unit="", **options) as line:
        yield line.update
