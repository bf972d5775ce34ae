"""The box of fewest errors, and the tightest box round the positives."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.reading import feature_or_table
from erm_fast._learners.box.result import Box, BoxFit, corner, inside_box
from erm_fast._learners.box.search import best_box, errors_of
from erm_fast._results.fit import error_fields
from erm_fast._utils.arguments import check_flag, read_integer
from erm_fast._utils.types import Array, Data, NanPolicy
from erm_fast._values.scales import Scale, from_ranks, levels_of, save_scales

#: Of a search on two columns at a time.
MAX_ROWS = 10**7
MAX_COLUMNS = 1000
MAX_ROWS_BY_PAIRS = 10**9


def fit_box(
    X: Data,
    y: Data,
    *,
    max_columns: int | None = None,
    tightest: bool = False,
    sample_weight: Data = None,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
    progress: bool = False,
) -> BoxFit:
    """Find the closed box of fewest errors, with sides parallel to the axes. It may be empty.

    The box is drawn tightly round the positives that it holds. If the one round all of them makes
    no error, that is the answer, for any number of columns. Otherwise the search is exact for one
    or two columns, and a wider table needs `max_columns` or `tightest`.

    Parameters
    ----------
    X
        An (n, d) array or a dataframe of ordered values, or one column of shape (n,).
    y
        Labels of two classes, of shape (n,).
    max_columns
        1 or 2: the most columns that the box may limit. Every column, or every pair, is tried.
    tightest
        Take the tightest box round all the positives, whatever negatives it holds. This is the
        textbook's learner for labels without noise, and takes O(nd) time.
    sample_weight
        A weight of at least 0 for each row.
    pos_label
        The positive label. Not needed for bool, {0, 1} or {−1, 1}.
    nan_policy
        "raise" refuses missing values, and "omit" drops their rows.
    n_threads
        The most threads to use. Each searches one pair of columns at a time.
    progress
        Show how far the search has got, on standard error.

    Returns
    -------
    BoxFit
        The corners of the box, and its errors.

    Notes
    -----
    Among equals it takes the empty box, then the fewest columns, then the first columns. Then, for
    each column in turn, it takes the least upper side and the greatest lower side. Row order and
    the number of threads never change the box.

    A pair of columns takes about O(n log n) time where a box explains the labels, O(n^1.5) on
    noise, and O(n²) at worst. The limits are 1e7 rows, 1,000 columns and 1e9 rows × pairs.

    Examples
    --------
    >>> fit_box([[1, 1], [3, 2], [5, 5]], [1, 1, 0])
    BoxFit([1, 3] x [1, 2], errors=0, n=3)
    >>> x, y = [1, 2, 3, 4, 5, 6], [1, 0, 0, 1, 1, 0]
    >>> fit_box(x, y), fit_box(x, y, tightest=True)
    (BoxFit([4, 5], errors=1, n=6), BoxFit([1, 5], errors=2, n=6))
    """
    check_flag("tightest", tightest)
    check_flag("progress", progress)
    if max_columns is not None:
        max_columns = read_integer("max_columns", max_columns, least=1, most=2)
        if tightest:
            raise ValueError("tightest=True limits every column. Leave it or max_columns out.")
    shared = sample_weight, pos_label, nan_policy, n_threads
    sample = BinarySample(X, y, *shared, x_name="X", read_x=feature_or_table, streams=False)
    width = len(sample.rows.columns)
    allowed = min(max_columns or width, width)
    if allowed < width:
        _check_size(sample.rows.size(), width, allowed)
    columns, _, weights, size = complete = sample.complete()
    positive, scales, features = sample.positives(complete), sample.scales, tuple(range(width))
    box = None
    if allowed == width:
        box = _draw(columns, scales, features, positive)
    errors = errors_of(inside_box(columns, box), positive, weights)
    if errors and not tightest:
        _check_size(size.n, width, allowed)
        limited, inside = best_box(columns, positive, weights, allowed, n_threads, progress)
        features = limited or features
        box = _draw(columns, scales, features, inside & positive)
        errors = errors_of(inside, positive, weights)
    low = high = None
    if box is not None:
        low, high = (corner(list(map(from_ranks, ends, scales))) for ends in box)
    return BoxFit(
        **error_fields(size, errors),
        low=low,
        high=high,
        n_features=width,
        _labels=sample.pair,
        _names=sample.names or (),
        _scales=save_scales(scales),
        _max_columns=0 if tightest else allowed,
        _limited=features if len(features) < width else (),
    )


def _check_size(n: int, width: int, allowed: int) -> None:
    if allowed > 2:
        raise ValueError(
            "The tightest box round the positives holds negatives, and the best box is found only "
            f"on one or two columns; X has {width:,}. Pass max_columns=2 to search every pair of "
            "them, or tightest=True to take that box as it is."
        )
    pairs = math.comb(width, 2)
    if allowed == 2 and (n > MAX_ROWS or width > MAX_COLUMNS or n * pairs > MAX_ROWS_BY_PAIRS):
        raise ValueError(
            f"The search for a box on two columns is limited to {MAX_ROWS:,} rows, {MAX_COLUMNS:,} "
            f"columns and {MAX_ROWS_BY_PAIRS:,} rows times pairs of columns; X has {n:,} rows and "
            f"{width:,} columns. Use max_columns=1, or fewer rows or columns. If the labels guide "
            "that choice, make it on other rows, or the certificate will not hold."
        )


def _draw(
    columns: Sequence[Array], scales: Sequence[Scale | None], features: Sequence[int], held: Array
) -> Box | None:
    """The tightest box round the rows `held`, on those features. It spans the other columns."""
    if not len(rows := np.flatnonzero(held)):
        return None
    ends = []
    for j, column in enumerate(columns):
        values = column[rows] if len(features) == len(columns) or j in features else None
        ends.append(_span(column.dtype, scales[j]) if values is None else _ends(values))
    return Box(*(corner(list(side)) for side in zip(*ends, strict=True)))


def _ends(values: Array) -> Array:
    return np.array([values.min(), values.max()])


def _span(dtype: np.dtype[Any], scale: Scale | None) -> Array:
    """The least and the greatest value that a column could hold."""
    if (levels := levels_of(scale)) is not None:
        return np.array([0, len(levels) - 1], dtype)
    if dtype.kind in "Mm":
        return np.array([1 - 2**63, 2**63 - 1]).astype(dtype)
    if dtype.kind in "iu":
        return np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    return np.array([False, True] if dtype.kind == "b" else [-np.inf, np.inf], dtype)
