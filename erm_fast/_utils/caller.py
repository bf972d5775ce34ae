"""Warnings that point at the caller's own line."""

import inspect
import warnings


def warn(message: str) -> None:
    """A UserWarning, from the first frame outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("erm_fast."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, UserWarning, stacklevel=level)
