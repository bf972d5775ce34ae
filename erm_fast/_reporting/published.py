"""A published cut-off, tried on one's own rows."""

from typing import Any, Literal

import numpy as np

from erm_fast._inputs.binary import BinarySample
from erm_fast._results.evaluation import Evaluation, evaluation, rates_by_cluster
from erm_fast._risk.counting import count_grid, read_thresholds
from erm_fast._utils.arguments import check_choice
from erm_fast._utils.kernel_types import Confusion
from erm_fast._utils.types import Data, NanPolicy, Side
from erm_fast._values.exact import on_side
from erm_fast._values.scales import from_ranks, show_on

#: A strict rule flags the rows that this one leaves.
_COMPLEMENTS: dict[str, Side] = {">": "<=", "<": ">="}


def evaluate(
    x: Data,
    y: Data,
    *,
    threshold: Any,
    direction: Literal[">=", "<=", ">", "<"] = ">=",
    clusters: Data = None,
    sample_weight: Data = None,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> Evaluation:
    """How the rule "positive when x `direction` `threshold`" does on these rows.

    The limits assume that the rule was fixed before the rows were seen, as a published one is.

    Parameters
    ----------
    x
        The marker. It may be a memory map or a Dask collection.
    y
        The labels, of which there are at most two.
    threshold
        One value of the marker's kind. It is compared exactly, but floats of two widths meet at the
        narrower.
    direction
        ">=", "<=", ">" or "<".
    clusters
        Labels rows that are not independent, such as one patient's visits, by one column or
        several. The certificate is then of the mean over clusters of each cluster's error rate,
        and the rates get no limits. It does not stream from Dask.
    sample_weight
        A weight for each row.
    pos_label
        The positive label, unless the labels are bool, {0, 1} or {-1, 1}.
    nan_policy
        "omit" drops the rows with a missing value.
    n_threads
        The most threads to use.

    Returns
    -------
    Evaluation
        The four counts, with exact limits on the rates.

    Examples
    --------
    >>> evaluate([1, 2, 3, 4], [0, 0, 1, 1], threshold=2, direction=">")
    Evaluation(x > 2, errors=0, n=4)
    """
    check_choice("direction", direction, (">=", "<=", *_COMPLEMENTS))
    if threshold is None or np.ndim(threshold):
        raise TypeError(f"threshold must be one value of x's kind; got {threshold!r}.")
    sample = BinarySample(x, y, sample_weight, pos_label, nan_policy, n_threads)
    numbers = None if clusters is None else sample.read_clusters(clusters)
    grid, scale = read_thresholds([threshold], sample), sample.scales[0]
    side: Any = _COMPLEMENTS.get(direction, direction)
    confusion, size = count_grid(sample, grid, [side])
    cells = np.roll(np.ravel(confusion), 2 * (direction in _COMPLEMENTS))
    rule = f"{marker_name(sample)} {direction} {show_on(from_ranks(grid[0], scale), scale)}"
    if numbers is None:
        return evaluation(rule, Confusion(*cells), size, positive=sample.pair[-1])
    complete = sample.complete()
    flagged = on_side(complete.columns[0], side, grid[0]) ^ (direction in _COMPLEMENTS)
    wrong = flagged != sample.positives(complete)
    rates = rates_by_cluster(numbers[numbers >= 0], wrong, complete.weights)
    return evaluation(rule, Confusion(*cells), size, rates, positive=sample.pair[-1])


def marker_name(sample: BinarySample) -> str:
    return "x" if sample.marker is None else str(sample.marker)
