"""Recognises the containers of other libraries, without importing one that is not in use."""

import re
import sys

import numpy as np

from erm_fast._utils.caller import warn
from erm_fast._utils.types import Array, Data

#: The oldest releases that work, which scripts/release-check tests.
OLDEST = {"pandas": "2.0.3", "polars": "1.4.1", "pyarrow": "18.0.0"}
#: Those not yet seen to be new enough.
_in_doubt = set(OLDEST)
#: NumPy's letters for the numbers that kernels read.
NUMBER_CODES = "?bBhHiIlLqQefd"
ARROW_TEXT = ("string", "large_string", "string_view")
_POLARS_NUMBERS = {"Boolean", "Float32", "Float64"} | {
    f"{kind}{bits}" for kind in ("Int", "UInt") for bits in (8, 16, 32, 64)
}
#: Attributes of a container whose columns have types of their own.
_FRAME_MARKS = (
    "columns",
    "column_names",
    "dtypes",
    "schema",
    "__dataframe__",
    "__arrow_c_array__",
    "__arrow_c_stream__",
)


def is_a(data: Data, library: str, *names: str) -> bool:
    if (module := sys.modules.get(library)) is not None:
        for name in names:
            # The class is missing while another thread is still importing its library.
            if isinstance(data, getattr(module, name, ())):
                if library in _in_doubt:
                    _check_version(library, module.__version__)
                return True
    return False


def _check_version(library: str, version: str) -> None:
    """Only warns, since an older release can still hand over plain numbers."""
    found, oldest = ([*map(int, re.findall(r"\d+", v))] for v in (version, OLDEST[library]))
    if found >= oldest:
        _in_doubt.discard(library)
    else:
        warn(
            f"erm_fast needs {library} {OLDEST[library]} or later, and may fail on data from "
            f"{library} {version}. Upgrade it with 'pip install --upgrade {library}'."
        )


def plain_numbers(data: Data) -> Array | None:
    """The values of a pandas or polars series of numbers or bools, in which only NaN is missing."""
    if is_a(data, "pandas", "Series"):
        is_plain = isinstance(dtype := data.dtype, np.dtype) and dtype.char in NUMBER_CODES
        return data.values if is_plain else None
    if is_a(data, "polars", "Series") and type(data.dtype).__name__ in _POLARS_NUMBERS:
        return None if data.null_count() else data.to_numpy()
    return None


def unwrap(data: Data) -> Data:
    """The container inside a narwhals or in-memory xarray wrapper; anything else as it is."""
    if type(data) is np.ndarray:
        return data
    if is_a(data, "narwhals", "DataFrame", "Series"):
        return data.to_native()
    if is_a(data, "xarray", "DataArray", "Variable") and data.chunks is None:
        return data.data
    return data


def pandas_array(data: Data) -> Data:
    """The array that holds a pandas series or index; anything else as it is."""
    if not is_a(data, "pandas", "Series", "Index"):
        return data
    return data.to_numpy() if isinstance(data.dtype, np.dtype) else data.array


def bare_column(data: Data) -> Data:
    """As `pandas_array`, and pandas' own wrappers of NumPy's objects and Arrow come off too."""
    data = pandas_array(unwrap(data))
    if is_a(data, "pandas.arrays", "StringArray"):
        return np.asarray(data)
    return data.__arrow_array__() if is_a(data, "pandas.arrays", "ArrowExtensionArray") else data


def is_frame_like(data: Data) -> bool:
    """Whether an unknown container may change its columns' values to make one array of them."""
    own = getattr(data, "__dict__", ())
    return not isinstance(data, np.ndarray) and any(
        hasattr(type(data), mark) or mark in own for mark in _FRAME_MARKS
    )


def may_be_rounded(values: Array) -> bool:
    """Whether any of these floats is so large that several integers round to it."""
    if values.dtype.kind != "f":
        return False
    sizes = abs(values[np.isfinite(values)])
    return bool((sizes >= 2.0 ** (np.finfo(values.dtype).nmant + 1)).any())


def factorize(column: Data) -> tuple[Array, Data]:
    """As `pandas.factorize`, which before 3.1 ends each of Python's strings at its first NUL."""
    pandas = sys.modules["pandas"]
    if not isinstance(column, np.ndarray | pandas.arrays.StringArray):
        return pandas.factorize(column)
    # Beside anything that is not a string, they are compared whole.
    codes, words = pandas.factorize(np.append(np.asarray(column), np.array([None])))
    return codes[:-1], words


def plain_arrow(data: Data) -> Data:
    """An Arrow column without runs or views, which few of Arrow's functions take."""
    pa = sys.modules["pyarrow"]
    if pa.types.is_run_end_encoded(data.type):
        runs = data.combine_chunks() if isinstance(data, pa.ChunkedArray) else data
        rows = np.arange(runs.offset, runs.offset + len(runs))
        return plain_arrow(runs.values).take(runs.run_ends.to_numpy().searchsorted(rows, "right"))
    is_coded = pa.types.is_dictionary(data.type)
    views = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}
    if (kind := views.get(str(data.type.value_type if is_coded else data.type))) is None:
        return data
    if is_coded:
        kind = pa.dictionary(data.type.index_type, kind, data.type.ordered)
    return data.cast(kind)
