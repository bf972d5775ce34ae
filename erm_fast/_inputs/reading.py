"""Reads an argument as one column or a table, and gives each column its role in the call."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy import ndarray

from erm_fast._inputs.adapters.dispatch import read, reader_of
from erm_fast._inputs.adapters.numpy import equal_rows, is_nested, read_list, read_numpy
from erm_fast._inputs.column import Column, Frame, Name, Role, Table, as_masked
from erm_fast._inputs.levels import (
    as_numpy_strings,
    cells,
    check_spelling,
    first_non_number,
    require_same_spelling,
)
from erm_fast._utils.caller import warn
from erm_fast._utils.types import NUMBERS, ORDERED, Array, Data
from erm_fast._values.exact import show
from erm_fast._values.scales import NAIVE, Scale, find_ranks, levels_of, list_levels, rank_dtype

MAX_COLUMNS = 10**6

#: Reads one column, or x, given what messages call it.
ColumnReader = Callable[[Data, str], Column]
XReader = Callable[[Data, str], Table]


def as_given(column: Column, name: str) -> Column:
    return column


def as_values(column: Column, name: str) -> Column:
    """Numbers or times that mean their values, whatever order is declared for them."""
    levels = levels_of(column.scale)
    if (column.values if levels is None else levels).dtype.kind not in ORDERED:
        found = first_non_number(cells(column), column.masked)
        raise TypeError(
            f"{name} holds strings{f': {found}' if found else ''}. Convert them to numbers or "
            "times first. A cut or a box can also follow the order of an ordered categorical."
        )
    return column.by_value()


def as_query(column: Column, name: str) -> Column:
    """Levels in a declared order become ranks, and times get a scale. Other strings stay codes."""
    if (scale := column.scale) is None:
        return column.holding(column.values, NAIVE) if column.values.dtype.kind == "M" else column
    if (levels := scale.levels) is None:
        return column
    # Rising numbers need no ranks, and so values between and beyond them keep their meaning.
    if levels.dtype.kind in ORDERED and (not scale.ordered or (levels[1:] > levels[:-1]).all()):
        return column.by_value()
    if not scale.ordered:
        return column
    if scale.zone:
        raise TypeError(f"{name}'s levels are zoned times out of order. Use its codes instead.")
    codes = column.values if column.masked is None else np.where(column.masked, 0, column.values)
    return as_numpy_strings(column.holding(codes.astype(rank_dtype(levels)), Scale(levels.copy())))


def as_feature(column: Column, name: str) -> Column:
    """Values that a rule can order: as `as_query`, but strings with no order are refused."""
    column = as_query(column, name)
    return column if column.scale is None or column.scale.ordered else as_values(column, name)


def read_column(data: Data, name: str, role: Role = as_values) -> Column:
    """One value a row."""
    if type(data) is ndarray and data.ndim == 1 and data.dtype in NUMBERS:
        return Column(data)  # plain numbers suit every role
    found = reader_of(type(data))(data, name)
    if not isinstance(found, Column):
        if found.width != 1:
            raise ValueError(
                f"{name} must be one column; got a frame of {found.width}. Select one."
            )
        found = found[0]
    elif len(shape := found.values.shape) > 1:
        if shape[1:] != (1,):
            raise ValueError(f"{name} must have shape (n,) or (n, 1); got {shape}.")
        found = found.reshape(shape[:1])
    is_plain = found.scale is None and found.values.dtype.kind != "M"
    return found if is_plain else role(found, name)


def read_labels(data: Data, name: str) -> Column:
    return read_column(data, name, check_spelling)


def read_feature(data: Data, name: str) -> Column:
    return read_column(data, name, as_feature)


def read_query(data: Data, name: str) -> Column:
    """Values for `on_scale`. They may be strings, which only a fitted scale can order."""
    return read_column(data, name, as_query)


def read_array(data: Data, name: str) -> Column:
    """Values of any shape. A frame becomes one (n, d) array, in a dtype that holds it exactly."""
    if isinstance(found := read(data, name), Column):
        return found
    parts = [as_masked(column) for column in found]
    if len({part.dtype for part in parts}) > 1:
        parts = [
            np.ma.array(np.fromiter(np.asarray(p), object), mask=np.ma.getmask(p)) for p in parts
        ]
    whole = read_numpy(np.ma.stack(parts, axis=1), name)
    whole.row_index = found.row_index
    return whole


def open_table(data: Data, name: str) -> Column | Frame:
    """A frame for anything of two dimensions, each column in its own dtype; or else one column."""
    if is_nested(data):
        parts = list(zip(*equal_rows(data, name), strict=True))
        return _frame_of(parts, len(data), name, read_list)
    if isinstance(data, ndarray) and data.ndim == 2 and data.dtype.kind not in ORDERED:
        return _split_matrix(data, name)
    found = read(data, name)
    if not isinstance(found, Column) or found.values.ndim == 1:
        return found
    if found.values.ndim > 2:
        raise _not_a_table(found, name)
    if found.masked is not None or found.scale is not None or found.values.dtype.kind == "M":
        return _split_matrix(as_masked(found), name, found.by_value().scale)
    block = Column(found.values.T)
    return Frame(len(block.values), block.n_rows, None, lambda _: [block])


def _split_matrix(matrix: Array, name: str, scale: Scale | None = None) -> Frame:
    def read_part(part: Array, title: str) -> Column:
        column = read_numpy(part, title)
        return column.holding(column.values, scale or column.scale)

    return _frame_of(matrix.T, len(matrix), name, read_part)


def _frame_of(parts: Sequence[Data] | Array, n_rows: int, name: str, read: ColumnReader) -> Frame:
    def columns(_: int) -> Iterator[Column]:
        for j, part in enumerate(parts):
            column = read(part, title := f"{name}[{j}]")
            yield column if column.values.ndim == 1 else read_column(column, title, as_given)

    return Frame(len(parts), n_rows, None, columns)


def _not_a_table(column: Column, name: str) -> ValueError:
    return ValueError(
        f"{name} must have shape (n, d); got {column.values.shape}. "
        f"For one feature, use {name}.reshape(-1, 1)."
    )


def read_table(data: Data, name: str, role: Role = as_values) -> Table:
    """The columns of an (n, d) matrix or a frame."""
    if isinstance(found := open_table(data, name), Column):
        raise _not_a_table(found, name)
    return _as_table(found, name, role)


def column_or_table(data: Data, name: str, role: Role = as_values) -> Table:
    if type(data) is ndarray and data.ndim == 1:
        return Table([read_column(data, name, role)], None)
    if isinstance(found := open_table(data, name), Column):
        return Table([role(found, name)], None)
    return _as_table(found, name, role)


def _as_table(frame: Frame, name: str, role: Role) -> Table:
    if not frame.width:
        raise ValueError(f"{name} has no columns.")
    if frame.width > MAX_COLUMNS:
        raise ValueError(
            f"{name} is limited to {MAX_COLUMNS:,} columns; got shape "
            f"{frame.n_rows, frame.width}. Each row must be an example."
        )
    warn_of_repeats(frame.names, name)
    return Table(frame.with_role(role, name), frame.names)


def warn_of_repeats(names: tuple[Name, ...] | None, name: str) -> None:
    if names and len(set(names)) < len(names):
        repeated = [label for label, count in Counter(names).items() if count > 1]
        warn(
            f"{name} has duplicate column names: {', '.join(map(repr, repeated))}. Such a name "
            "does not say which column a rule reads. Give each column its own name."
        )


def one_feature(x: Data, name: str) -> Table:
    return Table([read_column(x, name, as_feature)], None)


def feature_table(X: Data, name: str) -> Table:
    return read_table(X, name, as_feature)


def feature_or_table(x: Data, name: str) -> Table:
    return column_or_table(x, name, as_feature)


def on_scale(column: Column, scale: Scale | None, name: str) -> Column:
    """A column from `read_query`, as ranks among these levels or else as values."""
    if scale is not None and scale.levels is not None:
        return _among_levels(column, scale.levels, name)
    if column.scale is None:
        return column
    column = as_values(column, name)
    if scale and column.scale and bool(scale.zone) != bool(column.scale.zone):
        if scale.zone:
            raise TypeError(
                f"{name} holds naive times, but the sample's have the time zone {scale.zone}. "
                "Say which zone they are in, as with .tz_localize(). NumPy's copies of zoned "
                "times, such as a fit's threshold, are in UTC."
            )
        raise TypeError(
            f"{name} holds times with the time zone {column.scale.zone}, but the sample's are "
            "naive. Convert them to the sample's clock and drop the zone, as with "
            ".tz_convert(zone).tz_localize(None)."
        )
    return column


def _among_levels(column: Column, levels: Array, name: str) -> Column:
    missing, own = column.missing(), levels_of(column.scale)
    if column.scale and column.scale.zone:
        raise TypeError(f"{name} holds times with a time zone, but the sample's levels have none.")
    if own is None:
        present = slice(None) if missing is None else ~missing
        ranks = np.zeros(len(column.values), rank_dtype(levels))
        ranks[present] = find_ranks(column.values[present], levels)
    else:
        ranks = find_ranks(own, levels)[column.values]
        if missing is not None:
            ranks[missing] = 0
    if len(ranks) and ranks.max() == len(levels):
        require_same_spelling(column, name, levels, "the sample")
        stranger = column.part(np.array([ranks.argmax()])).by_value().values[0]
        raise ValueError(
            f"{name} holds {show(stranger)}, which is not one of the sample's levels: "
            f"{list_levels(levels)}. Replace it, or declare it as a level and fit again."
        )
    return Column(ranks, missing, Scale(levels), column.name, column.row_index)
