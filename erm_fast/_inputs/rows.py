"""A sample as the caller gave it, and the count of what is wrong with it."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from erm_fast._inputs.columns import Column, ColumnReader, Name, describe_missing
from erm_fast._inputs.containers import check_indexes, read_column
from erm_fast._utils.kernel_types import RowCounts
from erm_fast._utils.types import Array, Data


class Rows(NamedTuple):
    columns: Sequence[Column]
    y: Column
    weights: Column | None

    def size(self) -> int:
        return self.y.values.shape[-1]

    def part(self, rows: slice | Array) -> "Rows":
        weights = None if self.weights is None else self.weights.part(rows)
        return Rows([column.part(rows) for column in self.columns], self.y.part(rows), weights)


def read_labels(y: Data, name: str) -> Column:
    return read_column(y, name, text=True)


def read_rows(
    columns: Sequence[Column],
    x: Data,
    x_name: str,
    y: Data,
    weights: Data,
    read_y: ColumnReader = read_labels,
) -> Rows:
    """Join the `columns` already read from `x` to the labels and weights."""
    if type(y) is not np.ndarray or weights is not None:
        check_indexes(**{x_name: x, "y": y, "sample_weight": weights})
    labels = read_y(y, "y")
    n = len(labels.values)
    for column in columns:
        if column.values.shape[-1] != n:
            raise unequal_lengths(x_name, column.values.shape[-1], n)
    return Rows(columns, labels, read_weights(weights, n))


def read_weights(weights: Data, n: int) -> Column | None:
    if weights is None:
        return None
    column = read_column(weights, "sample_weight")
    if column.values.dtype.kind not in "biuf":
        raise TypeError(f"sample_weight must hold numbers; got {column.values.dtype}.")
    if len(column.values) != n:
        raise unequal_lengths("sample_weight", len(column.values), n)
    return column


def plain_weights(weights: Column | None) -> Array | None:
    """With NaN for each that is missing."""
    if weights is None or weights.masked is None:
        return None if weights is None else weights.values
    return np.where(weights.masked, np.nan, weights.values.astype(np.float64))


def unequal_lengths(name: str, length: int, n: int) -> ValueError:
    return ValueError(f"{name} has length {length} but y has length {n}. Give one value a row.")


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
    *,
    omit: bool,
    weighted: bool,
    gapped: Sequence[Name | None] = (),
) -> SampleSize:
    """Refuse a sample that cannot be used. `gapped` names the columns of x that lack values."""
    if not counts.rows:
        raise ValueError(f"{x_name} and y are empty. At least one row is needed.")
    if counts.incomplete and not omit:
        missing = {x_name: counts.missing_x, "y": counts.missing_y}
        missing["sample_weight"] = counts.missing_weights
        found = [
            f"{name} has {describe_missing(n, gapped if name == x_name else ())}"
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
        where = f" {x_name} has {describe_missing(counts.missing_x, gapped)}." * bool(gapped)
        raise ValueError(
            f"All {counts.rows} rows have a missing value, so the sample is empty.{where}"
        )
    n = counts.rows - counts.incomplete - counts.weightless
    if not n:
        raise ValueError("sample_weight is zero on every row. At least one must be positive.")
    if not math.isfinite(counts.weight):
        raise ValueError("The sum of sample_weight overflows. Scale the weights down.")
    return SampleSize(
        n, counts.incomplete, counts.weight if weighted else None, not counts.fractional
    )


class Gaps(NamedTuple):
    rows: Array | None  #: the mask of the rows in which any column has a missing value
    n_values: int


def find_gaps(columns: Iterable[Column], n: int) -> Gaps:
    rows, count = None, 0
    for column in columns:
        values, masked = column.values, column.masked
        # A few hypotheses at a time, so that no mask is as large as a matrix of predictions.
        step = max((1 << 20) // max(n, 1), 1) if values.ndim > 1 else max(n, 1)
        for start in range(0, len(values), step):
            tile = slice(start, start + step)
            gaps = Column(values[tile], None if masked is None else masked[tile]).missing()
            if gaps is not None:
                count += int(np.count_nonzero(gaps))
                gaps = np.logical_or.reduce(gaps.reshape(-1, n))
                rows = gaps if rows is None else rows | gaps
    return Gaps(rows, count)


def gapped_columns(rows: Rows) -> set[int]:
    """The positions of the columns of x that lack a value."""
    return {j for j, column in enumerate(rows.columns) if column.missing() is not None}


class CheckedRows(NamedTuple):
    counts: RowCounts
    used: Array | None  #: the mask of the rows to use, or None for all


def check_rows(rows: Rows) -> CheckedRows:
    n = rows.size()
    groups = rows.columns, [rows.y], [] if rows.weights is None else [rows.weights]
    masks, missing = zip(*(find_gaps(group, n) for group in groups), strict=True)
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


class Complete(NamedTuple):
    """The rows that a fit uses, as plain arrays."""

    columns: list[Array]
    y: Array
    weights: Array | None
    sample_size: SampleSize


def complete_rows(rows: Rows, x_name: str, nan_policy: str) -> Complete:
    counts, used = check_rows(rows)
    omit, weighted = nan_policy == "omit", rows.weights is not None
    gapped = (
        [rows.columns[j].name for j in sorted(gapped_columns(rows))] if counts.missing_x else []
    )
    sample_size = accept_sample(counts, x_name, omit=omit, weighted=weighted, gapped=gapped)
    columns, y, weights = rows if used is None else rows.part(used)
    doubles = None if weights is None else weights.values.astype(np.float64, copy=False)
    return Complete([column.values for column in columns], y.values, doubles, sample_size)
