"""Reads the predictions of K hypotheses: a (K, n) matrix, a list of them, or a frame's columns."""

from erm_fast._inputs.containers import (
    Column,
    Table,
    as_masked,
    check_indexes,
    frame_columns,
    is_dask,
    is_nested,
    read_array,
    read_column,
    warn_of_repeats,
)
from erm_fast._inputs.opening import open_sample
from erm_fast._inputs.rows import read_labels
from erm_fast._inputs.sources import OpenSample
from erm_fast._utils.types import Array, Data


def open_predictions(
    predictions: Data, name: str, y: Data, weights: Data, n_threads: int | None
) -> OpenSample:
    """As `open_sample`, with blocks of hypotheses for columns."""
    if is_nested(predictions):
        check_indexes(y=y, **{f"{name}[{k}]": row for k, row in enumerate(predictions)})
    if _is_one_column(predictions, y):
        predictions = predictions[:, 0] if is_dask(predictions) else _flat(predictions, name)
    return open_sample(
        predictions, name, _read_hypotheses, y, read_labels, weights, n_threads, row_axis=-1
    )


def _is_one_column(predictions: Data, y: Data) -> bool:
    """Whether the shape is (n, 1), and not K hypotheses on one example."""
    if frame_columns(predictions) is not None or hasattr(predictions, "columns"):
        return False
    nested = is_nested(predictions)
    shape = (len(predictions), len(predictions[0])) if nested else getattr(predictions, "shape", ())
    if tuple(shape[1:]) != (1,):
        return False
    return (y.shape[0] if is_dask(y) else len(y) if hasattr(y, "__len__") else 1) != 1


def _flat(predictions: Data, name: str) -> Array:
    return as_masked(read_column(predictions, name, text=True))


def _read_hypotheses(data: Data, name: str) -> Table:
    """Blocks of hypotheses, each (k, n) in its own dtype; or one of shape (n,)."""
    parts, names = frame_columns(data) or (data if is_nested(data) else None, None)
    if parts is None:
        blocks = [read_array(data, name)]
        if blocks[0].values.ndim > 2:
            raise ValueError(
                f"{name} must have shape (n,) or (K, n); got {blocks[0].values.shape}."
            )
    else:
        columns = (read_column(part, name, text=True) for part in parts)
        blocks = [
            Column(c.values[None], None if c.masked is None else c.masked[None]) for c in columns
        ]
        warn_of_repeats(names or (), name)
    if not blocks or blocks[0].values.shape[:-1] == (0,):
        raise ValueError(f"{name} is empty. At least one hypothesis is needed.")
    return Table(blocks, names)
