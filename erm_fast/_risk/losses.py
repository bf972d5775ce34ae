"""The built-in losses. `erm_fast.losses` is their public home."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from erm_fast._inputs.column import Column, require_complete
from erm_fast._inputs.levels import check_spelling, require_same_spelling
from erm_fast._inputs.reading import read_array
from erm_fast._inputs.rows import require_same_rows
from erm_fast._inputs.target import list_labels
from erm_fast._utils.arguments import read_number
from erm_fast._utils.types import Array, Data
from erm_fast._values.exact import differ, require_comparable


@dataclass(frozen=True, repr=False)
class Loss:
    """A built-in loss: the price of predicting `h` when the truth is `y`.

    Attributes
    ----------
    name
        What it is called in fits and messages.
    range
        Its least and greatest value, or None if it has no bound.
    epsilon
        The distance that `epsilon_insensitive` forgives; 0 for the others.

    Examples
    --------
    >>> zero_one.range
    (0.0, 1.0)
    """

    name: str
    _formula: Callable[[Array, Array], Array] = field(compare=False)
    range: tuple[float, float] | None = None
    #: The width of the ε-insensitive tube.
    epsilon: float = 0.0

    def __call__(self, y: Data, h: Data) -> Any:
        """Compute the loss, element by element.

        Parameters
        ----------
        y
            The true labels or values, with none missing; or a scalar.
        h
            Predictions of `y`'s shape, or (K, n) for K hypotheses; or a scalar.

        Returns
        -------
        float or ndarray
            The loss of each prediction. A float if both arguments are scalars.

        Examples
        --------
        >>> squared([1, 0], [[1, 1], [3, 0]])
        array([[0., 1.],
               [4., 0.]])
        """
        labels, actions = _operands(y, h)
        if labels.shape != actions.shape and labels.ndim and actions.ndim:
            labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
            actions = actions[:, 0] if actions.shape == (*labels.shape, 1) else actions
            if labels.shape not in (actions.shape, actions.shape[1:]):
                raise ValueError(
                    f"y has shape {labels.shape} and h has shape {actions.shape}. "
                    "h must have y's shape, or one such row per hypothesis."
                )
        losses = self._of(np.atleast_1d(labels), np.atleast_1d(actions))
        return losses if labels.ndim or actions.ndim else losses[0]

    def _of(self, y: Array, h: Array) -> Array:
        """The losses, for complete arrays that broadcast."""
        if self.name != "zero_one" and not (y.dtype.kind in "biuf" and h.dtype.kind in "biuf"):
            raise TypeError(f"The {self.name} loss needs numbers; got {y.dtype} and {h.dtype}.")
        with np.errstate(all="ignore"):
            return self._formula(y, h).astype(np.float64, copy=False)

    def __repr__(self) -> str:
        return self.name


def _operands(y: Data, h: Data) -> list[Array]:
    columns, arrays = [], []
    for name, data in ("y", y), ("h", h):
        scalar = isinstance(data, str | bytes | int | float) or getattr(data, "ndim", 1) == 0
        given = np.ma.atleast_1d(data) if scalar and isinstance(data, np.ndarray) else [data]
        columns.append(column := read_array(given if scalar else data, name))
        values = require_complete(column.by_value(), name)
        arrays.append(values.reshape(()) if scalar else values)
    require_same_spelling(columns[1], "h", check_spelling(columns[0], "y"), "y")
    if all(column.row_index is not None for column in columns):
        rows = [Column(np.arange(len(c.row_index)), row_index=c.row_index) for c in columns]
        require_same_rows([*zip("yh", rows, strict=True)])
    return arrays


def _positives(y: Array) -> Array:
    positive = np.asarray(y == 1)
    if not ((positive | (y == 0)).all() or (positive | (y == -1)).all()):
        raise ValueError(
            "This loss needs y to be bool, {0, 1} or {-1, 1}; "
            f"found {list_labels(np.unique(y))}. Pass y == label."
        )
    return positive


def _margin(y: Array, h: Array) -> Array:
    return np.where(_positives(y), 1.0, -1.0) * h.astype(np.float64, copy=False)


def _distance(y: Array, h: Array) -> Array:
    if (common := np.result_type(y, h)).kind in "iu":
        # Large integers would round as floats, and unsigned ones wrap when subtracted.
        gap = np.maximum(y, h) - np.minimum(y, h)
        return gap.view(f"u{common.itemsize}").astype(np.float64)
    distance: Array = np.abs(np.subtract(y, h, dtype=np.float64))
    return np.where(y == h, 0.0, distance) if np.isinf(y).any() else distance


def _zero_one(y: Array, h: Array) -> Any:
    require_comparable(y, "y", h, "h")
    return differ(y, h)


def _sign_error(y: Array, h: Array) -> Any:
    return _positives(y) != (h >= 0)


def _squared(y: Array, h: Array) -> Any:
    return _distance(y, h) ** 2


def _outside_tube(epsilon: float, y: Array, h: Array) -> Any:
    return np.maximum(_distance(y, h) - epsilon, 0)


def _hinge(y: Array, h: Array) -> Any:
    return np.maximum(1 - _margin(y, h), 0)


def _logistic(y: Array, h: Array) -> Any:
    return np.logaddexp(0, -_margin(y, h))


def _log_loss(y: Array, h: Array) -> Any:
    if h.size and (h.min() < 0 or h.max() > 1):
        raise ValueError("log_loss needs probabilities from 0 to 1. For a score, use logistic.")
    chance = h.astype(np.float64, copy=False)
    return 0 - np.where(_positives(y), np.log(chance), np.log1p(-chance))


zero_one = Loss("zero_one", _zero_one, (0.0, 1.0))
"""1 where the label `h` differs from `y`, and otherwise 0."""
sign_error = Loss("sign_error", _sign_error, (0.0, 1.0))
"""1 where the score `h` has the wrong sign for `y`, and otherwise 0. A score of 0 is positive."""
squared = Loss("squared", _squared)
"""(y − h)², which for a probability is the Brier score."""
absolute = Loss("absolute", _distance)
"""|y − h|."""
hinge = Loss("hinge", _hinge)
"""max(0, 1 − m), where the margin m is the score `h`, negated if `y` is the negative label."""
logistic = Loss("logistic", _logistic)
"""ln(1 + exp(−m)), where the margin m is the score `h`, negated if `y` is the negative label."""
log_loss = Loss("log_loss", _log_loss)
"""−ln of the probability given to `y`, where `h` is that of the positive label."""


def epsilon_insensitive(epsilon: float) -> Loss:
    """Make the loss `max(0, |y − h| − ε)`, as in support vector regression.

    Parameters
    ----------
    epsilon
        The distance, at least 0, up to which an error costs nothing.

    Returns
    -------
    Loss
        The loss, to call or to give to `fit_linear`.

    Examples
    --------
    >>> epsilon_insensitive(0.5)([1, 1], [1.2, 3])
    array([0. , 1.5])
    """
    epsilon = read_number("epsilon", epsilon, least=0)
    return Loss(f"epsilon_insensitive({epsilon!r})", partial(_outside_tube, epsilon), None, epsilon)
