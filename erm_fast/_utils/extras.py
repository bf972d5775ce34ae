"""The error for an optional dependency that is not installed."""

import importlib


def require_extra(needed_by: str, *, module: str, package: str, extra: str) -> None:
    try:
        importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"erm_fast.{needed_by} needs {package}. Install it with 'pip install {package}', or "
            f"with 'pip install \".[{extra}]\"' in a clone of erm_fast."
        ) from error
