"""A y that is a number, or a time to an event that may be censored."""

from typing import Any, NoReturn

import numpy as np

from erm_fast._inputs.column import Column
from erm_fast._inputs.reading import as_given, read_column
from erm_fast._inputs.rows import require_same_rows
from erm_fast._inputs.target import list_labels, some_labels
from erm_fast._utils.types import Array, Data


class Survival:
    """A right-censored outcome, for `fit_split`, `fit_splits` and `report_split`.

    A row that lacks either value is left to the `nan_policy` of the call.

    Parameters
    ----------
    time
        How long each subject was followed: numbers of at least 0, or durations, read in days.
    event
        True or 1 if follow-up ended with the event, and False or 0 if it was censored.

    Examples
    --------
    >>> Survival([5, 8, 12], [True, False, True])
    Survival(n=3, events=2)
    """

    def __init__(self, time: Data, event: Data) -> None:
        times, events = read_column(time, "time"), read_column(event, "event", as_given).by_value()
        require_same_rows([("time", times), ("event", events)])
        self._index = events.row_index if times.row_index is None else times.row_index
        #: Its two rows are the times and the events, with NaN for a missing value.
        self._values = np.stack([_read_times(times), _read_events(events)])

    def __len__(self) -> int:
        return self._values.shape[1]

    def __repr__(self) -> str:
        return f"Survival(n={len(self)}, events={np.count_nonzero(self._values[1] == 1)})"

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        raise TypeError(
            "A Survival is no column of labels or values. For the cut-off that best separates "
            "survival, pass it as y to fit_split, fit_splits or report_split."
        )


def _doubles(values: Array, masked: Array | None) -> Array:
    doubles = values.astype(np.float64)
    return doubles if masked is None else np.where(masked, np.nan, doubles)


def _read_times(column: Column) -> Array:
    values = column.values
    if values.dtype.kind in "bM" and not column.is_blank():
        raise TypeError(
            "time holds bools. The order is Survival(time, event)."
            if values.dtype.kind == "b"
            else "time holds dates. Pass how long each was followed, such as end - start."
        )
    if values.dtype.kind == "m" and np.datetime_data(values.dtype)[0] not in ("Y", "M"):
        values = values / np.timedelta64(1, "D")
    times = _doubles(values, column.missing())
    for fault, rows in ("negative", times < 0), ("infinite", times == np.inf):
        if count := int(rows.sum()):
            raise ValueError(
                f"time has {count} {fault} value{'s' * (count > 1)}, such as {times[rows][0]:g}. "
                "Each time is how long a subject was followed: correct or drop those rows."
            )
    return times


def _read_events(column: Column) -> Array:
    if column.is_blank():
        return np.full(column.n_rows, np.nan)
    if column.values.dtype.kind in "biuf":
        events = _doubles(column.values, column.masked)
        if ((events == 0) | (events == 1) | np.isnan(events)).all():
            return events
    found = some_labels(column)
    if found.tolist() in ([1, 2], [2]):
        raise ValueError(
            "event is coded 1/2, which R reads as 1 for censored and 2 for dead. Say which is the "
            "event, as in Survival(time, status == 2)."
        )
    raise ValueError(
        f"event must be bool or 0/1; found {list_labels(found)}. Say which value is the event, as "
        "in Survival(time, status == value)."
    )


def read_outcome(y: Data, name: str) -> Column:
    """Numbers of shape (n,); or for a `Survival`, its times and events, of shape (2, n)."""
    if isinstance(y, Survival):
        return Column(y._values, row_index=y._index)
    try:
        column = read_column(y, name, as_given)
    except ValueError as error:
        raise ValueError(f"{error} For times to an event, pass Survival(time, event).") from None
    if column.scale is None and column.values.dtype.kind in "biuf":
        return column
    column = column.by_value()
    if column.values.dtype.kind in "Mm":
        raise TypeError(
            f"{name} holds times. Pass Survival(time, event) for times to an event, or else "
            "convert them to numbers."
        )
    if column.values.dtype.kind not in "biuf":
        raise TypeError(
            f"{name} must be numbers or a Survival; found {list_labels(some_labels(column))}. "
            "Convert them to numbers. For labels of two classes, use fit_threshold."
        )
    return column
