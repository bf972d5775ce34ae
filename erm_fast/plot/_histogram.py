"""The scale and the bars on which a marker's two classes are shown."""

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from erm_fast._reporting.curve import ThresholdCurve
from erm_fast._utils.types import Array
from erm_fast.plot._axis import Axis

#: A marker with no more values than this gets a bar for each.
_FEW_VALUES = 25
#: A marker's view leaves out this share of the rows at each end, if that doubles its detail.
_OUTLIERS = 0.005
#: A marker is skewed if its 95th percentile lies this many times as far from its median as its 5th.
_SKEW = 3


class Histogram:
    def __init__(self, curve: ThresholdCurve, axis: Axis) -> None:
        self._axis, self.places = axis, axis.place(curve._ranks())
        #: The negatives and the positives at each place.
        self.classes = [np.diff(flagged, prepend=0) for flagged in (curve.fp, curve.tp)]
        order = self.places.argsort(kind="stable")
        self._rising = rising = self.places[order]
        # Each class counts equally, so that a rare one stays in view.
        self._shares = sum(rows[order].cumsum() / rows.sum() for rows in self.classes) / 2
        steps = np.diff(np.unique(rising[:: max(len(rising) // 1000, 1)]))
        self._step = steps.min() if len(steps) else 0.0
        self._is_short = bool(rising[-1] - rising[0] <= _FEW_VALUES * self._step)
        self._has_names = axis.has_levels or curve.thresholds.dtype == bool
        is_amount = not self._has_names and curve.thresholds.dtype.kind in "iuf"
        is_amount = is_amount and axis.origin is None and bool(np.isfinite(curve.thresholds).all())
        self.is_skewed = is_amount and not self._is_short and self._has_long_tail()

    def _has_long_tail(self) -> bool:
        """Whether it has one, and values that a log axis would spread out."""
        low, middle, high = self._quantiles(0.05, 0.5, 0.95)
        is_wide = 0 <= 5 * self._rising[0] < self._rising[-1]
        return bool(is_wide and high - middle > _SKEW * (middle - low))

    def _quantiles(self, *shares: float) -> Array:
        return self._rising[np.searchsorted(self._shares, shares)]

    def set_scale(self, ax: Axes) -> None:
        """Zeros get a linear stretch of their own."""
        if not self.is_skewed:
            return
        least = self._rising[self._rising > 0][0]
        is_narrow = self._rising[-1] < 1000 * least
        subs = (1.0, 2.0, 5.0) if is_narrow else (1.0,)
        if least == self._rising[0]:
            ax.set_xscale("log")
            ax.xaxis.set_major_locator(ticker.LogLocator(subs=subs))
        else:
            # The stretch ends at a power of ten, as the ticks need.
            start = 10.0 ** np.floor(np.log10(max(least, self._rising[-1] * 1e-9)))
            ax.set_xscale("symlog", linthresh=start, linscale=0.4)
            decades = 10.0 ** np.arange(np.log10(start), np.log10(self._rising[-1]) + 1)
            ax.xaxis.set_major_locator(ticker.FixedLocator([0, *np.outer(decades, subs).flat]))
        ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
        ax.xaxis.set_minor_formatter(ticker.NullFormatter())

    def edges(self, cut: float | None, flagged: int, ax: Axes) -> Array:
        """No bar holds rows from both sides of the cut, which follows the first `flagged` places.

        None lies outside the data's range, unless it stands for a named level or the only value.
        """
        least, most, step = self._rising[0], self._rising[-1], self._step
        if not step:
            return least + np.array([-0.5, 0.5]) * self._axis.pad
        if self._is_short:
            edges = least + step * (np.arange(round((most - least) / step) + 2) - 0.5)
            return edges if self._has_names else edges.clip(least, most)
        anchor = least - step / 2
        if cut is not None and 0 < flagged < len(self.places):
            below, above = np.sort(self.places[flagged - 1 : flagged + 1])
            margin = min(step, above - below) / 2
            anchor = min(max(cut, below + margin), above - margin)
        edges = self._even_edges(anchor, ax)
        # Bars of a whole number of steps keep rounded values from making a comb.
        marks = np.unique(np.round((edges[1:-1] - anchor) / step))
        for side in (marks <= 0, marks >= 0):
            # Rounding must not put a narrow bar between two wider ones.
            marks[side] = np.append(marks[side][:1], np.sort(np.diff(marks[side]))).cumsum()
        return np.unique(np.r_[edges[0], anchor + step * marks, edges[-1]].clip(least, most))

    def _even_edges(self, anchor: float, ax: Axes) -> Array:
        """Evenly spaced on the axis, with one at `anchor`, and just wide enough for the view."""
        scale = ax.xaxis.get_transform()
        anchor = max(anchor, self._rising[0]) if self.is_skewed else anchor
        marks = [anchor, *self._rising[[0, -1]], *self._quantiles(_OUTLIERS, 1 - _OUTLIERS)]
        start, least, most, low, high = scale.transform(np.array(marks))
        if not 0 < 2 * (high - low) < most - least:
            low, high = least, most
        count = int(np.clip(2.5 * min(rows.sum() for rows in self.classes) ** 0.4, 10, 80))
        width = (high - low) / count
        if not self.is_skewed:
            width = np.ceil(width / self._step) * self._step
        first, last = np.ceil((low - start) / width) - 1, np.floor((high - start) / width) + 1
        return scale.inverted().transform(start + width * np.arange(first, last + 1))
