"""Losses, each called as `loss(y, h)` on labels `y` and actions `h`, element by element.

The action is a label, a real score or a probability. Scores and probabilities take `y` as bool,
{0, 1} or {−1, 1}, and the margin m is the score with the label's sign.

Examples
--------
>>> zero_one(["a", "b"], ["a", "c"])  # labels differ
array([0., 1.])
>>> sign_error([1, -1], [0.0, 0.0])  # the score's sign is wrong; 0 counts as positive
array([0., 1.])
>>> hinge([1, -1], [0.25, -2.0])  # max(0, 1 - m)
array([0.75, 0.  ])
>>> logistic([1], [0.0]).round(4)  # ln(1 + exp(-m))
array([0.6931])
>>> log_loss([1, 0], [0.5, 0.0]).round(4)  # -ln of the probability given to the label
array([0.6931, 0.    ])
>>> squared([1, 0], [0.5, 0.0])  # (y - h)², which is the Brier score of a probability
array([0.25, 0.  ])
>>> absolute([1, 5], [3, 4])  # |y - h|
array([2., 1.])
"""

from collections.abc import Callable
from typing import Any

from erm_fast._inputs.predictions import open_predictions
from erm_fast._risk.losses import (
    Loss,
    absolute,
    epsilon_insensitive,
    hinge,
    log_loss,
    logistic,
    sign_error,
    squared,
    zero_one,
)
from erm_fast._risk.scoring import Scorer, read_loss, score_all
from erm_fast._utils.public import publish
from erm_fast._utils.types import Array, Data, NanPolicy

__all__ = [
    "Loss",
    "absolute",
    "empirical_risk",
    "epsilon_insensitive",
    "hinge",
    "log_loss",
    "logistic",
    "sign_error",
    "squared",
    "zero_one",
]


def empirical_risk(
    y: Data,
    h: Data,
    loss: Callable[[Array, Array], Any] | str = zero_one,
    *,
    sample_weight: Data = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> Any:
    """Compute the mean loss of one set of predictions, or of many.

    No K × n temporary is made.

    Parameters
    ----------
    y
        The true labels or values, of shape (n,).
    h
        The predictions: of shape (n,), or (K, n) for K hypotheses, or a dataframe with a column for
        each.
    loss
        A built-in loss, its name, or your own function. That gets 1-D pieces of `y` and of one
        hypothesis, and returns a loss for each row.
    sample_weight
        A weight of at least 0 for each row.
    nan_policy
        "raise" refuses missing values, and "omit" drops their rows.
    n_threads
        The most threads to use.

    Returns
    -------
    float or ndarray
        A float for `h` of shape (n,), and otherwise one for each hypothesis.

    Examples
    --------
    >>> empirical_risk([1, 0], [[1.0, 0.5], [0.0, 0.0]], squared)
    array([0.125, 0.5  ])
    """
    loss = read_loss(loss)
    given = open_predictions(h, "h", y, sample_weight, nan_policy, n_threads, loss == zero_one)
    scores = score_all(given, Scorer(loss, None, given.n_threads))
    risks = scores.totals / scores.sample_size.mass
    return float(risks[0]) if given.single else risks


publish(__name__)
