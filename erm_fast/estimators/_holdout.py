"""Divides the rows into those that train a model and those on which its cut is chosen."""

import math
from collections.abc import Iterable, Iterator
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.utils import check_random_state, column_or_1d

from erm_fast._utils.types import Array, Data

DEFAULT_SHARE = 0.25
_CV = "cv must be 'prefit', the share of rows to hold out, 2 or more folds, or give splits"


class Split(NamedTuple):
    """The positions of the rows on each side."""

    train: Array
    held: Array


def is_splitter(cv: Any) -> bool:
    return hasattr(cv, "split") and not isinstance(cv, str | bytes)


def check_cv(cv: Any) -> None:
    if isinstance(cv, str):
        is_known = cv == "prefit"
    elif isinstance(cv, Integral):
        is_known = int(cv) >= 2
    elif isinstance(cv, Real):
        is_known = 0 < float(cv) < 1
    else:
        is_known = is_splitter(cv) or (isinstance(cv, Iterable) and not isinstance(cv, np.ndarray))
    if not is_known:
        raise ValueError(f"{_CV}; got {cv!r}.")


def is_seeded(random_state: Any) -> bool:
    """Whether a seed was asked for. The default, 0, cannot be told from one that was left out."""
    return random_state not in (0, None)


def splits_of(
    cv: Any, X: Data, labels: Array, params: dict[str, Any], random_state: Any, *, trains: bool
) -> Iterator[Split]:
    """One at a time, since leaving out each row in turn would take n² positions."""
    if isinstance(cv, Integral):
        seed = random_state if is_seeded(random_state) else None
        cv = StratifiedKFold(cv, shuffle=seed is not None, random_state=seed)
    if not isinstance(cv, str | Real):
        given = cv.split(X, labels, **params) if is_splitter(cv) else cv
        yield from (_checked(split, labels, trains) for split in given)
    elif trains:
        yield _random_split(float(cv), labels, random_state)
    else:
        yield Split(np.arange(0), np.arange(len(labels)))


def _random_split(share: float, labels: Array, random_state: Any) -> Split:
    # Not stratified: a certificate needs the held-out rows to be an i.i.d. sample.
    order = check_random_state(random_state).permutation(len(labels))
    held = np.zeros(len(labels), bool)
    held[order[: math.ceil(share * len(labels))]] = True
    for label in np.unique(labels):
        if held[labels == label].all():
            held[np.argmax(labels == label)] = False
    if not held.any():
        raise ValueError("There are too few rows to hold any out.")
    return Split(np.flatnonzero(~held), np.flatnonzero(held))


def _checked(split: Any, labels: Array, trains: bool) -> Split:
    if not (isinstance(split, tuple | list) and len(split) == 2):
        raise ValueError(f"{_CV}, as in cv=[(train, held_out)]; it gave something else.")
    train = _positions(split[0], len(labels), "training")
    held = _positions(split[1], len(labels), "held-out")
    if not len(held):
        raise ValueError("cv gives no held-out rows.")
    times_held = np.bincount(held, minlength=len(labels))
    if shared := np.count_nonzero(times_held[train]):
        raise ValueError(
            f"cv both trains on and holds out {shared} row(s). The cut must be chosen on rows that "
            "the model has not seen."
        )
    if times_held.max() > 1:
        raise ValueError("cv holds out a row more than once, so it would count as several draws.")
    if trains and not len(train):
        raise ValueError("cv gives no training rows.")
    if trains and len(np.unique(labels[train])) < 2:
        raise ValueError("cv's training rows hold only one class, so no model can be trained.")
    return Split(train, held)


def dependence(split: Split, groups: Data, n: int) -> str | None:
    """Why the held-out rows are not independent draws, if their groups show it."""
    if groups is None:
        return None
    if (groups := np.asarray(groups)).shape[:1] != (n,):
        raise ValueError(f"groups must have a value for each of the {n:,} rows.")
    codes = np.unique(column_or_1d(groups), return_inverse=True)[1]
    held = np.unique(codes[split.held])
    if len(held) < len(split.held):
        cause = (
            f"The {len(split.held):,} held-out rows come from {len(held):,} "
            f"group{'s' * (len(held) > 1)}, so they are not independent draws."
        )
    elif shared := np.isin(held, codes[split.train]).sum():
        cause = f"The model was trained on the groups of {shared:,} of the held-out rows."
    else:
        return None
    return (
        f"{cause} For a guarantee or a certificate, hold out one row of each group that is not "
        "trained on, with cv=[(train, held_out)]."
    )


def _positions(rows: Data, n: int, side: str) -> Array:
    positions = np.asarray(rows)
    if positions.dtype == bool and positions.shape == (n,):
        positions = np.flatnonzero(positions)
    if not positions.size:
        return np.zeros(0, np.intp)
    are_integers = positions.ndim == 1 and positions.dtype.kind in "iu"
    if not are_integers or positions.min() < 0 or positions.max() >= n:
        raise ValueError(
            f"cv's {side} rows must be positions from 0 to {n - 1}, or a mask of {n} bools."
        )
    return positions.astype(np.intp)
