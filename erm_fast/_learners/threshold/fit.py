"""The exact best threshold on one score."""

from typing import Any

from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.sample import require_in_memory
from erm_fast._learners.threshold.result import ThresholdFit, fit_fields
from erm_fast._risk.objectives import Objective, ObjectiveLike, read_objective
from erm_fast._search.minimise import minimise
from erm_fast._utils.arguments import check_choice, check_flag
from erm_fast._utils.kernel_types import Cut
from erm_fast._utils.types import DIRECTIONS, Array, Data, Direction, NanPolicy


def fit_threshold(
    x: Data,
    y: Data,
    *,
    direction: Direction = "auto",
    objective: ObjectiveLike = "error",
    midpoint: bool = False,
    sample_weight: Data = None,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> ThresholdFit:
    """Find the rule "positive when x >= t", or "x <= t", of least loss over every possible t.

    The two constant rules are always candidates. Among equal optima, ">=" and the constants win
    over "<=", and then the rule that flags the fewest rows. Time is about O(n), and O(n log n) at
    worst. The data may be memory maps or Dask collections.

    Parameters
    ----------
    x
        Ordered values of shape (n,): numbers, times or declared levels.
    y
        Labels of two classes, of shape (n,).
    direction
        "auto" takes the better side, and a certificate covers that choice. ">=" makes high values
        positive, and "<=" low ones.
    objective
        What to minimise: "error", "balanced" (or "youden"), "f1", "mcc", "closest_topleft", a
        `Cost` or an `FBeta`. For data in memory, it may be a function from float arrays
        `(tp, fp, fn, tn)` to a loss for each candidate.
    midpoint
        Whether to move the threshold from an observed value to halfway across the gap.
    sample_weight
        A weight of at least 0 for each row.
    pos_label
        The positive label. Not needed for bool, {0, 1} or {−1, 1}.
    nan_policy
        "raise" refuses missing values, and "omit" drops their rows.
    n_threads
        The most threads to use.

    Returns
    -------
    ThresholdFit
        The rule and its counts. Its certificate assumes independent rows, and a score that was not
        fitted to them.

    Examples
    --------
    >>> fit_threshold([0.1, 0.4, 0.35, 0.8], [0, 1, 0, 1])
    ThresholdFit(x >= 0.4, errors=0, n=4)
    """
    goal = read_options(direction, objective, midpoint)
    if not goal._prunes:
        refuse_dask(x=x, y=y, sample_weight=sample_weight)
    sample = BinarySample(x, y, sample_weight, pos_label, nan_policy, n_threads)
    return threshold_fit(minimise(sample, goal, direction)[1], sample.pair, goal, midpoint)


def threshold_fit(cut: Cut, labels: Array, objective: Objective, midpoint: bool) -> ThresholdFit:
    return ThresholdFit._as_given(fit_fields(cut, labels, objective, midpoint))


def refuse_dask(**inputs: Data) -> None:
    require_in_memory("a callable objective", "The named objectives, Cost and FBeta do.", **inputs)


def read_options(direction: Direction, objective: ObjectiveLike, midpoint: bool) -> Objective:
    if type(direction) is not str or direction not in DIRECTIONS or type(midpoint) is not bool:
        check_choice("direction", direction, DIRECTIONS)
        check_flag("midpoint", midpoint)
    return read_objective(objective)
