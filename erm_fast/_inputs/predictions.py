"""Reads what K hypotheses gave: a (K, n) matrix, a list or dict of its rows, or a frame."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy import ndarray

from erm_fast._inputs.adapters.dispatch import adapter, is_lazy, read
from erm_fast._inputs.adapters.numpy import is_nested, read_numpy
from erm_fast._inputs.column import BLOCK_VALUES, Column, Name, Table, as_names
from erm_fast._inputs.levels import holds_strings, require_same_spelling, share_levels
from erm_fast._inputs.reading import as_given, read_column, read_labels, warn_of_repeats
from erm_fast._inputs.rows import Rows, read_weights, require_same_rows
from erm_fast._inputs.sample import Sample
from erm_fast._utils import threads
from erm_fast._utils.sources import ArraySource
from erm_fast._utils.types import NUMBERS, Data, make
from erm_fast._values.exact import require_comparable

T = TypeVar("T")
#: A hypothesis of at most this many rows takes less time to copy than a job does to start.
_SHORT = 1 << 14


class Hypotheses(Sample):
    """A sample whose columns are blocks of hypotheses, each of shape (k, n)."""

    #: Whether the predictions were one-dimensional.
    single = False
    #: Whether the user gave y, which losses that are already worked out do not need.
    has_labels = True
    #: For a matrix of NumPy's own strings, whose codes would be a K × n temporary.
    _convert_parts: Callable[[Rows], Rows] | None = None

    def total(self, task: Callable[[Rows], T], merge: Callable[[Sequence[T]], T]) -> T:
        """One pass. In memory the task threads its own tiles, as a matrix may be tall or wide."""
        if (convert := self._convert_parts) is not None:
            cost = 16 * len(self.rows.columns[0].values)
            return ArraySource(self.rows, 1).reduce(lambda r: task(convert(r)), merge, cost=cost)
        if self.lazy is None and self.rows.y.n_rows <= threads.MAX_JOB:
            return task(self.rows)
        return (self.lazy or ArraySource(self.rows, 1)).reduce(task, merge)

    def whole(self) -> Rows:
        """All the rows of a sample in memory, as a task gets them."""
        convert = self._convert_parts
        return self.rows if convert is None else convert(self.rows.part(slice(None)))

    def title(self, index: int) -> str:
        """What a message calls one hypothesis."""
        label = self.names[index] if self.names else index
        return self.x_name if self.single else f"{self.x_name}[{label!r}]"

    def _column_name(self, j: int) -> Name | None:
        return self.names[j] if self.names else None

    def _convert(self, convert: Callable[[Rows], Rows]) -> "Hypotheses":
        values = self.rows.columns[0].values
        self.single = values.ndim == 1 and not self.names
        if self.lazy is not None:
            self.lazy, self.n_threads = self.lazy.map(convert), 1
        elif values.dtype.kind in "US":
            self._convert_parts = convert
        else:
            self.rows = convert(self.rows)
        return self


def open_predictions(
    predictions: Data,
    name: str,
    y: Data,
    weights: Data,
    nan_policy: str,
    n_threads: int | None,
    as_labels: bool,
) -> Hypotheses:
    """With `as_labels`, all that matters of a prediction is whether it equals its label."""
    if _is_one_column(predictions, y):
        lazy = is_lazy(predictions)
        predictions = predictions[:, 0] if lazy else read_column(predictions, name, as_given)
    read_x = _read if n_threads is None else partial(_read, n_threads=n_threads)
    sample = Hypotheses(
        predictions, y, weights, nan_policy, n_threads, name, read_x, read_labels, True, True, -1
    )
    blocks, y = sample.rows.columns, sample.rows.y
    block = blocks[0]
    if (
        len(blocks) == 1
        and block.values.ndim == 2
        and sample.lazy is y.scale is block.scale is None
        and block.values.dtype is y.values.dtype
    ):
        return sample  # there is nothing to convert
    return sample._convert(partial(_as_labels, name) if as_labels else _as_values)


def open_losses(losses: Data, weights: Data, nan_policy: str, n_threads: int | None) -> Hypotheses:
    """Losses, as predictions of a label that is always 0."""
    if is_lazy(losses):
        # Dask pairs the rows with a stand-in for y.
        y = adapter("dask").first_hypothesis(losses)
    elif is_lazy(weights):
        raise TypeError("sample_weight is a Dask collection but losses is not. Call .compute().")
    else:
        losses = _read(losses, "losses", 1)
        parts = [("losses", block) for block in losses.columns]
        if weights is not None:
            parts.append(("sample_weight", weights := read_weights(weights)))
        require_same_rows(parts)
        if not len(y := np.zeros(losses.columns[0].n_rows, bool)):
            raise ValueError("losses is empty. At least one row is needed.")
    sample = Hypotheses(
        losses, y, weights, nan_policy, n_threads, "losses", _read, streams=True, row_axis=-1
    )
    sample.has_labels = False
    return sample._convert(_as_losses)


def _is_one_column(predictions: Data, y: Data) -> bool:
    """Whether the shape is (n, 1), and not K hypotheses on one example."""
    shape: Any = getattr(predictions, "shape", None)
    if shape is None:
        shape = (len(predictions), len(predictions[0])) if is_nested(predictions) else ()
    if len(shape) != 2 or shape[1] != 1 or hasattr(predictions, "columns"):
        return False
    return (y.shape[0] if is_lazy(y) else len(y) if hasattr(y, "__len__") else 1) != 1


def _read(data: Data, name: str, n_threads: int | None = None) -> Table:
    """Blocks of hypotheses, each (k, n) in its own dtype; or one of shape (n,)."""
    names: Any = None
    if type(data) is ndarray and data.ndim == 2 and data.dtype in NUMBERS and len(data):
        return make(Table, ([Column(data)], None))
    if type(data) is Table:
        return data
    if type(data) is not ndarray and (isinstance(data, Mapping) or is_nested(data)):
        names = as_names(data) if isinstance(data, Mapping) else None
        if any(map(is_lazy, data if names is None else data.values())):
            raise TypeError(f"{name} holds Dask collections. Stack them as one array or dataframe.")
        parts = zip(names, data.values(), strict=True) if names is not None else enumerate(data)
        blocks = [_as_block(read_column(p, f"{name}[{key!r}]", as_given)) for key, p in parts]
    elif type(data) is ndarray and data.dtype.kind in "US" and data.ndim == 2 and len(data):
        blocks = [Column(data)]
    elif not isinstance(found := read(data, name), Column):
        names, size = found.names, found.width * found.n_rows
        if (one := found.read_one) and found.n_rows >= threads.MIN_JOB // 4:
            # Strings take longer to read than to compare.
            workers = threads.thread_count(n_threads, size)
            blocks = threads.run([partial(one, j) for j in range(found.width)], workers)
        else:
            blocks = list(found.blocks() if size <= BLOCK_VALUES else found.read(0))
        for block in blocks:
            block.row_index = found.row_index
    elif found.values.ndim > 2:
        raise ValueError(f"{name} must have shape (n,) or (K, n); got {found.values.shape}.")
    else:
        blocks = [found] if len(found.values) or found.values.ndim == 1 else []
    if not blocks:
        raise ValueError(f"{name} is empty. At least one hypothesis is needed.")
    if names:
        warn_of_repeats(names, name)
    return Table(_joined(blocks), names)


def _as_block(column: Column) -> Column:
    return column if column.values.ndim > 1 else column.reshape((1, column.n_rows))


def _as_values(rows: Rows) -> Rows:
    return Rows([_as_block(c.by_value()) for c in rows.columns], rows.y.by_value(), rows.weights)


def _as_losses(rows: Rows) -> Rows:
    rows = _as_values(rows._replace(y=Column(np.zeros(rows.size(), bool))))
    for block in rows.columns:
        if block.values.size and block.values.dtype.kind not in "biuf":
            raise TypeError(f"losses must hold numbers; got {block.values.dtype}.")
    return rows


def _as_labels(name: str, rows: Rows) -> Rows:
    """Strings become codes that y and the predictions share, so that they compare as integers."""
    blocks: Any
    blocks, y, _ = rows
    y = y if holds_strings(y) else y.by_value()
    kind = y.part(slice(1)).by_value().values
    for j, block in enumerate(blocks):
        block = read_numpy(block.values, name) if block.values.dtype.kind in "US" else block
        block = _as_block(block if holds_strings(block) else block.by_value())
        try:
            require_comparable(kind, "y", block.part(slice(1)).by_value().values, name)
        except TypeError:
            if not (block.is_blank() or y.is_blank()):  # which shows no kind of value
                raise
            block = Column(np.zeros(block.values.shape, y.values.dtype), block.missing(), y.scale)
        if y.scale is not None and y.scale.levels is not None:
            require_same_spelling(block, name, y, "y")
        blocks[j] = block
    # The list is changed in place, so that each block's own codes are freed as it gets new ones.
    blocks.insert(0, y)
    share_levels(blocks, name)
    y = blocks.pop(0)
    return Rows(_joined(blocks), y, rows.weights)


def _joined(blocks: list[Column]) -> list[Column]:
    """Short blocks of one form are quicker to copy together than to take one by one."""
    first, arrays = blocks[0], [block.values for block in blocks]
    forms = {(b.values.dtype, b.n_rows, id(b.scale), id(b.row_index), id(b.masked)) for b in blocks}
    is_short = first.n_rows <= _SHORT and sum(values.size for values in arrays) <= BLOCK_VALUES
    if len(forms) == 1 < len(blocks) and is_short and first.masked is None:
        return [Column(np.vstack(arrays), None, first.scale, None, first.row_index)]
    return blocks
