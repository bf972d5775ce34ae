"""The confusion counts of every threshold."""

from typing import Any

import numpy as np

from erm_fast import bounds
from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.scales import SavedScale, from_ranks, lies_on, load_scale, save_scale
from erm_fast._kernels import from_keys
from erm_fast._results.certificate import NotCertifiable
from erm_fast._results.fit import Sampled, sample_fields
from erm_fast._results.record import require
from erm_fast._search.first_pass import distinct_values
from erm_fast._utils.arguments import check_choice, read_probability
from erm_fast._utils.types import Array, Data, NanPolicy, Side


class ThresholdCurve(Sampled):
    """`tp`, `fp`, `fn` and `tn` at each of `thresholds`, from the fewest rows flagged to all.

    >>> curve = threshold_curve([1, 2, 3], [0, 1, 1])
    >>> curve.thresholds, curve.tpr, curve.fpr
    (array([3, 2, 1]), array([0.5, 1. , 1. ]), array([0., 0., 1.]))
    """

    direction: Side
    thresholds: Array
    tp: Array
    fp: Array
    fn: Array
    tn: Array
    _scale: SavedScale = None

    @property
    def tpr(self) -> Array:
        """The true-positive rate, or recall. NaN without positives."""
        return _rates(self.tp)

    @property
    def fpr(self) -> Array:
        """The false-positive rate. NaN without negatives."""
        return _rates(self.fp)

    def band(self, delta: float = 0.05, *, weights_are_counts: bool = False) -> tuple[float, float]:
        """Half-widths for `fpr` and `tpr` that hold at all thresholds at once, at level `delta`."""
        self._observations(weights_are_counts)
        delta = read_probability("delta", delta)
        if not (self.fp[-1] and self.tp[-1]):
            raise NotCertifiable("A band needs both classes, but y holds only one.")
        return bounds.band_epsilon(self.fp[-1], delta), bounds.band_epsilon(self.tp[-1], delta)

    def __repr__(self) -> str:
        return f"ThresholdCurve(x {self.direction} t, {len(self.tp)} thresholds, n={self.n})"

    def _check(self) -> None:
        super()._check()
        ordered = lies_on(self.thresholds, load_scale(self._scale))
        require(len(self.thresholds) and ordered, "it has no values")
        for cell in (self.tp, self.fp, self.fn, self.tn):
            fits = cell.dtype.kind in "if" and cell.shape == self.thresholds.shape
            require(fits and cell.min() >= 0, "its counts are wrong")
        totals = self.tp + self.fp + self.fn + self.tn
        require(np.allclose(totals, self._mass(), rtol=1e-9, atol=0), "its counts do not add up")


def _rates(flagged: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return np.asarray(flagged / flagged[-1])


def threshold_curve(
    x: Data,
    y: Data,
    *,
    direction: Side = ">=",
    sample_weight: Data = None,
    pos_label: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> ThresholdCurve:
    """The counts of the rule "positive when x `direction` t", at every distinct value t of x.

    They are int64, or float64 with weights. O(n log n).

    >>> threshold_curve([1, 2, 3], [0, 1, 1]).tp
    array([1, 2, 2])
    """
    check_choice("direction", direction, (">=", "<="))
    sample = BinarySample(x, y, sample_weight, pos_label, nan_policy, n_threads, streams=False)
    ranges, size = distinct_values(sample)
    order = slice(None, None, 1 if direction == "<=" else -1)
    if sample.weighted:
        tp, fp, fn, tn = (cell[1:] for cell in ranges.confusions(flags_below=direction == "<="))
    else:
        tp, fp = (mass[order].astype(np.int64).cumsum() for mass in (ranges.pos, ranges.neg))
        fn, tn = tp[-1] - tp, fp[-1] - fp
    return ThresholdCurve(
        **sample_fields(size),
        direction=direction,
        thresholds=from_ranks(from_keys(ranges.low[order], sample.dtypes[0]), sample.scales[0]),
        _scale=save_scale(sample.scales[0]),
        tp=tp,
        fp=fp,
        fn=fn,
        tn=tn,
    )
