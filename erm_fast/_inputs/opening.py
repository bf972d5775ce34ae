"""Opens a sample as a source of chunks, in memory or on Dask."""

import sys

from erm_fast._inputs.columns import ColumnReader
from erm_fast._inputs.containers import is_dask
from erm_fast._inputs.rows import read_rows
from erm_fast._inputs.sources import ArraySource, OpenSample, XReader
from erm_fast._utils.types import Data


def require_in_memory(option: str, remedy: str, **inputs: Data) -> None:
    """Refuse Dask input for an option that does not stream, in a function that otherwise does."""
    for name, data in inputs.items():
        if is_dask(data):
            raise TypeError(
                f"{name} is a Dask collection, and {option} does not stream. {remedy} "
                "Or, if the data fit in memory, call .compute() on them first."
            )


def open_sample(
    x: Data,
    x_name: str,
    read_x: XReader,
    y: Data,
    read_y: ColumnReader,
    weights: Data,
    n_threads: int | None,
    *,
    streams: bool = True,
    row_axis: int = 0,
) -> OpenSample:
    """`row_axis` is the axis of an array `x` along which the examples run."""
    if streams and "dask" in sys.modules and (is_dask(x) or is_dask(y) or is_dask(weights)):
        from erm_fast._inputs.dask_source import open_dask  # Dask is an extra

        return open_dask(x, x_name, read_x, y, read_y, weights, n_threads, row_axis)
    columns, names = read_x(x, x_name)
    rows = read_rows(columns, x, x_name, y, weights, read_y)
    return OpenSample(ArraySource(rows, n_threads), rows, names)
