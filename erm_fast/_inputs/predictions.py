"""Reads what K hypotheses gave: a (K, n) matrix, a list or dict of its rows, or a frame."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from erm_fast._inputs.columns import Column, Frame, Name, Table, as_masked
from erm_fast._inputs.containers import (
    as_names,
    check_indexes,
    frame_columns,
    is_dask,
    is_nested,
    read_array,
    read_column,
    warn_of_repeats,
)
from erm_fast._inputs.opening import open_sample
from erm_fast._inputs.rows import Rows, read_labels, read_weights
from erm_fast._inputs.sources import ArraySource, Source
from erm_fast._inputs.words import code_words
from erm_fast._utils.types import Array, Data


class Hypotheses(NamedTuple):
    """A source whose columns are blocks of hypotheses."""

    source: Source[Rows]
    names: tuple[Name, ...] | None
    single: bool  #: they were one-dimensional
    is_coded: bool = False  #: y and the predictions are codes that stand for other values


def open_predictions(
    predictions: Data, name: str, y: Data, weights: Data, n_threads: int | None, *, as_labels: bool
) -> Hypotheses:
    """With `as_labels`, all that matters of a prediction is whether it equals its label."""
    _check_part_indexes(predictions, name, y=y, sample_weight=weights)
    in_memory = not any(map(is_dask, (predictions, y, weights)))
    if as_labels and in_memory and (coded := _open_words(predictions, name, y, weights, n_threads)):
        return coded
    if _is_one_column(predictions, y):
        predictions = predictions[:, 0] if is_dask(predictions) else _flat(predictions, name)
    source, like, names = open_sample(
        predictions, name, _read_hypotheses, y, read_labels, weights, n_threads, row_axis=-1
    )
    return Hypotheses(source, names, like.columns[0].values.ndim == 1)


def open_losses(losses: Data, weights: Data, n_threads: int | None) -> Hypotheses:
    """Losses, as predictions of a label that is always 0."""
    _check_part_indexes(losses, "losses", sample_weight=weights)
    if is_dask(losses):
        # Dask pairs the rows with a stand-in for y: those of the first hypothesis.
        is_frame = hasattr(losses, "columns")
        first = losses.iloc[:, 0] if is_frame else losses[0] if losses.ndim > 1 else losses
        source, like, names = open_sample(
            losses, "losses", _read_losses, first, read_labels, weights, n_threads, row_axis=-1
        )
        return Hypotheses(source.map(_with_zeros), names, like.columns[0].values.ndim == 1, True)
    if is_dask(weights):
        raise TypeError("sample_weight is a Dask collection but losses is not. Call .compute().")
    check_indexes(losses=losses, sample_weight=weights)
    blocks, names = _read_losses(losses, "losses")
    if len(lengths := {block.values.shape[-1] for block in blocks}) > 1:
        raise ValueError("losses has rows of different lengths. Make it rectangular.")
    if not (n := lengths.pop()):
        raise ValueError("losses is empty. At least one row is needed.")
    if weights is not None and (given := len(read_column(weights, "sample_weight").values)) != n:
        raise ValueError(
            f"sample_weight has length {given}, but losses has {n} for each hypothesis."
        )
    rows = Rows(blocks, Column(np.zeros(n, bool)), read_weights(weights, n))
    return Hypotheses(ArraySource(rows, n_threads), names, blocks[0].values.ndim == 1, True)


def _with_zeros(rows: Rows) -> Rows:
    return rows._replace(y=Column(np.zeros(rows.size(), bool)))


def _read_losses(data: Data, name: str) -> Table:
    table = _read_hypotheses(data, name)
    for block in table.columns:
        if block.values.size and block.values.dtype.kind not in "biuf":
            raise TypeError(f"{name} must hold numbers; got {block.values.dtype}.")
    return table


def _check_part_indexes(data: Data, name: str, **others: Data) -> None:
    if isinstance(data, Mapping) or is_nested(data):
        parts = data.items() if isinstance(data, Mapping) else enumerate(data)
        check_indexes(**others, **{f"{name}[{key!r}]": part for key, part in parts})


def _parts(data: Data) -> Frame | None:
    """The hypotheses one by one, unless they are an array. A list's have no names."""
    if isinstance(data, Mapping):
        return Frame(list(data.values()), as_names(data))
    return frame_columns(data) or (Frame(list(data), ()) if is_nested(data) else None)


def _open_words(
    predictions: Data, name: str, y: Data, weights: Data, n_threads: int | None
) -> Hypotheses | None:
    frame = _parts(predictions)
    parts, names = frame or ([predictions], ())
    if (coded := code_words(parts, y, n_threads)) is None:
        return None
    check_indexes(**{name: predictions, "y": y, "sample_weight": weights})
    warn_of_repeats(names, name)
    blocks = [_as_block(column) for column in coded.predictions]
    rows = Rows(blocks, coded.y, read_weights(weights, len(coded.y.values)))
    return Hypotheses(ArraySource(rows, n_threads), names or None, frame is None, True)


def _as_block(column: Column) -> Column:
    return Column(column.values[None], None if column.masked is None else column.masked[None])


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
    parts, names = _parts(data) or (None, ())
    if parts is None:
        blocks = [read_array(data, name)]
        if blocks[0].values.ndim > 2:
            raise ValueError(
                f"{name} must have shape (n,) or (K, n); got {blocks[0].values.shape}."
            )
    else:
        blocks = [_as_block(read_column(part, name, text=True)) for part in parts]
        warn_of_repeats(names, name)
    if not blocks or blocks[0].values.shape[:-1] == (0,):
        raise ValueError(f"{name} is empty. At least one hypothesis is needed.")
    return Table(blocks, names or None)
