"""The error for an optional dependency that is not installed."""


def missing_extra(module: str, package: str, extra: str) -> ImportError:
    return ImportError(
        f"erm_fast.{module} needs {package}. Install it with 'pip install {package}', or with "
        f"'pip install \".[{extra}]\"' in a clone of erm_fast."
    )
