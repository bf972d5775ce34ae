"""A sample as the caller gave it, and the count of what is wrong with it."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from erm_fast._inputs.column import Column, Frame, Name, describe_missing
from erm_fast._inputs.reading import read_column
from erm_fast._utils.kernel_types import RowCounts
from erm_fast._utils.types import Array, Data, make


class Rows(NamedTuple):
    columns: Sequence[Column]
    y: Column
    weights: Column | None

    def size(self) -> int:
        return self.y.values.shape[-1]

    def part(self, rows: slice | Array) -> "Rows":
        weights = None if self.weights is None else self.weights.part(rows)
        return Rows([column.part(rows) for column in self.columns], self.y.part(rows), weights)

    def parts(self, x_name: str) -> list[tuple[str, Column | Frame]]:
        """Each with what messages call it. y comes first."""
        columns, y, weights = self
        parts: list[tuple[str, Column | Frame]] = [("y", y)]
        for part in (columns,) if type(columns) is Frame else columns:
            parts.append((x_name, part))
        return parts if weights is None else [*parts, ("sample_weight", weights)]


def read_rows(columns: Sequence[Column], x_name: str, y: Column, weights: Data) -> Rows:
    rows: Rows = make(Rows, (columns, y, weights if weights is None else read_weights(weights)))
    if weights is None and type(columns) is list and len(columns) == 1:
        x = columns[0]
        if x.row_index is y.row_index and x.values.shape[-1] == y.values.shape[-1]:
            return rows
    require_same_rows(rows.parts(x_name))
    return rows


def read_weights(weights: Data) -> Column:
    column = read_column(weights, "sample_weight")
    if column.values.dtype.kind not in "biuf":
        raise TypeError(f"sample_weight must hold numbers; got {column.values.dtype}.")
    return column


def require_same_rows(parts: Sequence[tuple[str, Column | Frame]]) -> None:
    """All of a call's columns must have one length and, where they have an index, one index."""
    first_name, n = parts[0][0], parts[0][1].n_rows
    indexed_name, index = "", None
    for name, part in parts:
        if part.n_rows != n:
            if name == first_name:
                raise ValueError(f"{name} has rows of different lengths. Make it rectangular.")
            raise unequal_lengths(name, part.n_rows, n, first_name)
        if part.row_index is None or part.row_index is index:
            continue
        if index is None:
            indexed_name, index = name, part.row_index
        elif not index.equals(part.row_index):
            both = f"{name} and {indexed_name}" if name != indexed_name else f"Two parts of {name}"
            raise ValueError(
                f"{both} have different pandas indexes, so their rows may not correspond. Align "
                "them, or pass .to_numpy() to pair rows by position."
            )


def plain_weights(weights: Column | None) -> Array | None:
    """With NaN for each that is missing."""
    if weights is None or weights.masked is None:
        return None if weights is None else weights.values
    return np.where(weights.masked, np.nan, weights.values.astype(np.float64))


def unequal_lengths(name: str, length: int, n: int, other: str = "y") -> ValueError:
    return ValueError(
        f"{name} has length {length} but {other} has length {n}. Give one value a row."
    )


class SampleSize(NamedTuple):
    """How much of the sample a fit used."""

    n: int
    n_dropped: int
    total_weight: float | None  #: None without weights
    whole_weights: bool

    @property
    def mass(self) -> float:
        return self.n if self.total_weight is None else self.total_weight


def accept_sample(
    counts: RowCounts,
    x_name: str,
    omit: bool,
    weighted: bool,
    lacking: Sequence[Name | None] = (),
    weight: float | None = None,
) -> SampleSize:
    """Refuse a sample that cannot be used. `lacking` names the columns of x that lack values."""
    weight = counts.weight if weight is None else weight
    if not counts.rows:
        raise ValueError(f"{x_name} and y are empty. At least one row is needed.")
    if counts.incomplete and not omit:
        missing = {x_name: counts.missing_x, "y": counts.missing_y}
        missing["sample_weight"] = counts.missing_weights
        found = [
            f"{name} has {describe_missing(n, lacking if name == x_name else ())}"
            for name, n in missing.items()
            if n
        ]
        raise ValueError(
            f'{"; ".join(found)}. Fill them in, or pass nan_policy="omit" to drop those rows.'
        )
    if counts.invalid:
        raise ValueError(
            f"sample_weight has {counts.invalid} negative or infinite value(s). "
            "Weights must be finite and at least 0."
        )
    if counts.incomplete == counts.rows:
        where = f" {x_name} has {describe_missing(counts.missing_x, lacking)}." * bool(lacking)
        raise ValueError(
            f"All {counts.rows} rows have a missing value, so the sample is empty.{where}"
        )
    n = counts.rows - counts.incomplete - counts.weightless
    if not n:
        raise ValueError("sample_weight is zero on every row. At least one must be positive.")
    if not math.isfinite(weight):
        raise ValueError("The sum of sample_weight overflows. Scale the weights down.")
    return SampleSize(n, counts.incomplete, weight if weighted else None, not counts.fractional)


class Missing(NamedTuple):
    rows: Array | None  #: the mask of the rows in which any column has a missing value
    n_values: int


def find_missing(columns: Iterable[Column], n: int) -> Missing:
    rows, count = None, 0
    for column in columns:
        values, masked = column.values, column.masked
        # A few hypotheses at a time, so that no mask is as large as a matrix of predictions.
        step = max((1 << 20) // max(n, 1), 1) if values.ndim > 1 else max(n, 1)
        for start in range(0, len(values), step):
            tile = slice(start, start + step)
            found = Column(values[tile], None if masked is None else masked[tile]).missing()
            if found is not None:
                count += int(np.count_nonzero(found))
                found = np.logical_or.reduce(found.reshape(-1, n))
                rows = found if rows is None else rows | found
    return Missing(rows, count)


def hypothesis(rows: Rows, index: int) -> Column:
    """One row, of shape (1, n), of columns that are blocks."""
    for block in rows.columns:
        if index < len(block.values):
            break
        index -= len(block.values)
    own = slice(index, index + 1)
    return Column(
        block.values[own], None if block.masked is None else block.masked[own], block.scale
    )


def incomplete_columns(rows: Rows) -> set[int]:
    """The positions of the columns of x that lack a value. A block counts for each of its own."""
    found, first = set[int](), 0
    for column in rows.columns:
        width = len(column.values) if column.values.ndim > 1 else 1
        if (missing := column.missing()) is not None:
            found.update((first + np.flatnonzero(missing.reshape(width, -1).any(1))).tolist())
        first += width
    return found


class CheckedRows(NamedTuple):
    counts: RowCounts
    used: Array | None  #: the mask of the rows to use, or None for all


def check_rows(rows: Rows, with_x: bool = True) -> CheckedRows:
    n, columns = rows.size(), rows.columns if with_x else []
    if rows.weights is None and not any(map(Column.may_lack_values, (*columns, rows.y))):
        return make(CheckedRows, (RowCounts(n), None))
    groups = columns, [rows.y], [] if rows.weights is None else [rows.weights]
    masks, missing = zip(*(find_missing(group, n) for group in groups), strict=True)
    found = [mask for mask in masks if mask is not None]
    used = ~np.logical_or.reduce(found) if found else None
    counts = RowCounts(
        rows=n,
        incomplete=0 if used is None else n - int(np.count_nonzero(used)),
        missing_x=missing[0],
        missing_y=missing[1],
        missing_weights=missing[2],
    )
    if rows.weights is None:
        return CheckedRows(counts, used)
    weights = rows.weights.values.astype(np.float64, copy=False)
    if masks[2] is not None:
        weights = np.where(masks[2], 0.0, weights)
    bad = (weights < 0) | (weights == np.inf)
    used = (weights > 0) & ~bad & (True if used is None else used)
    kept = weights if used.all() else weights[used]
    with np.errstate(over="ignore"):
        total = float(kept.sum())
    counts = counts._replace(
        invalid=int(np.count_nonzero(bad)),
        weightless=n - counts.incomplete - len(kept),
        fractional=int((kept != np.floor(kept)).any()),
        weight=total,
    )
    return CheckedRows(counts, None if len(kept) == n else used)
