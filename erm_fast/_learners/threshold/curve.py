"""The confusion counts of every threshold."""

from typing import Any

import numpy as np

from erm_fast import bounds
from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.exact import native
from erm_fast._inputs.scales import SavedScale, from_ranks, lies_on, load_scale, save_scale
from erm_fast._kernels import from_keys, merge_curve
from erm_fast._results.certificate import NotCertifiable
from erm_fast._results.field_types import normalise
from erm_fast._results.fit import Sampled, sample_fields
from erm_fast._results.record import require
from erm_fast._search.first_pass import distinct_values, sorted_classes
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
    #: Counts that follow from `tp` and `fp` are None until they are asked for, to save memory.
    _fn: Array | None
    _tn: Array | None
    _scale: SavedScale = None

    @property
    def fn(self) -> Array:
        """The positives that are not flagged."""
        return self._unflagged("_fn", self.tp)

    @property
    def tn(self) -> Array:
        """The negatives that are not flagged."""
        return self._unflagged("_tn", self.fp)

    def _unflagged(self, field: str, flagged: Array) -> Array:
        if vars(self)[field] is None:
            vars(self)[field] = normalise(flagged[-1] - flagged, Array)
        return vars(self)[field]

    def _saved_values(self) -> dict[str, Any]:
        return vars(self) | {"_fn": self.fn, "_tn": self.tn}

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
    dtype, scale = native(sample.dtypes[0]), sample.scales[0]
    fn = tn = None
    if sample.weighted:
        ranges, size = distinct_values(sample)
        thresholds = from_keys(ranges.low[:: 1 if direction == "<=" else -1], dtype)
        tp, fp, fn, tn = (cell[1:] for cell in ranges.confusions(flags_below=direction == "<="))
    else:
        rows, size = sorted_classes(sample)
        thresholds, tp, fp = merge_curve(rows.negatives, rows.positives, direction == ">=", dtype)
    return ThresholdCurve(
        **sample_fields(size),
        direction=direction,
        thresholds=from_ranks(thresholds, scale),
        tp=tp,
        fp=fp,
        _fn=fn,
        _tn=tn,
        _scale=save_scale(scale),
    )
