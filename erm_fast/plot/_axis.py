"""Lays a column of any ordered type along an axis, whose positions are finite doubles."""

import datetime
from collections.abc import Sequence
from typing import Any

import matplotlib.axis
import numpy as np
from matplotlib import dates, ticker

from erm_fast._utils.types import Array
from erm_fast._values.exact import native
from erm_fast._values.scales import Scale, levels_of, show_on
from erm_fast.plot._canvas import as_text, set_text_ticks

#: Infinities are drawn this share of the finite values' span beyond them.
_PAD = 0.08
_MOST_LEVEL_TICKS = 20
_UNITS = {"Y": "years", "M": "months", "W": "weeks", "D": "days", "h": "hours", "m": "min"}


class Axis:
    """`values` are as a rule searches them, so ranks for levels. `extra` must be in view too."""

    def __init__(self, values: Array, scale: Scale | None, extra: Sequence[Any] = ()) -> None:
        self._scale, self._dtype = scale, values.dtype
        self.has_levels = levels_of(scale) is not None
        #: The value at position 0, for values too close together to show from 0 itself.
        self.origin = _origin(values.min(), values.max())
        #: The finest type whose values the axis tells apart, in which to ask a rule.
        self.domain = native(values.dtype)
        if self.origin is None and values.dtype.kind not in "Mm":
            self.domain = np.dtype(np.float64)
        shown = np.concatenate([self._doubles(values), *(self._doubles([v]) for v in extra)])
        finite = shown[np.isfinite(shown)]
        self._low = float(finite.min()) if len(finite) else 0.0
        self._high = float(finite.max(initial=self._low))
        self._infinities = np.unique(shown[np.isinf(shown)])
        #: A distance that shows as a small step beyond the values.
        self.pad = _PAD * self._high - _PAD * self._low
        if not self.pad:
            self.pad = 0.5 if values.dtype.kind == "M" else max(0.5, _PAD * abs(self._high))

    def _doubles(self, given: Any) -> Array:
        values, origin = np.asarray(given), self.origin
        if self._dtype.kind not in "Mm":
            exact = values if origin is None else values.astype(object) - int(origin)
            return exact.astype(np.float64)
        if self._dtype.kind == "M" and origin is None:
            return _days(values)
        tick = np.ones(1, np.int64).astype(self._dtype.str.replace("M8", "m8"))
        return np.asarray((values if origin is None else values - origin) / tick)

    def place(self, values: Any) -> Array:
        """The positions of these values."""
        doubles = self._doubles(values)
        if not len(self._infinities):
            return doubles
        reach = np.where(np.isinf(doubles), self.pad, self.pad / 2)
        return np.clip(doubles, self._low - reach, self._high + reach)

    def label(self, axis: matplotlib.axis.Axis, name: str) -> None:
        """Name the axis, and give it ticks in the caller's own terms."""
        levels, kind = levels_of(self._scale), self._dtype.kind
        if self.origin is not None:
            name += f" − {show_on(self.origin, self._scale)}".replace("− -", "+ ")
        if levels is not None or kind == "b":
            strings = [str(level) for level in ([False, True] if levels is None else levels)]
            ranks = range(0, len(strings), -(-len(strings) // _MOST_LEVEL_TICKS))
            set_text_ticks(axis, ranks, [strings[rank] for rank in ranks])
        elif kind == "M" and self.origin is None:
            zone = self._scale.zone if self._scale else None
            name += f" ({zone})" if zone else ""
            _set_date_ticks(axis, zone or None)
        elif kind in "Mm":
            unit, step = np.datetime_data(self._dtype)
            name += f" ({f'{step} ' * (step > 1)}{_UNITS.get(unit, unit)})" * (unit != "generic")
        elif len(self._infinities):
            ticks = ticker.MaxNLocator(6).tick_values(self._low, self._high)
            ticks = [tick for tick in ticks if self._low <= tick <= self._high]
            ticks = ticks if self._low < self._high else [self._low]
            strings = [f"{tick:.12g}" for tick in ticks]
            strings += ["∞" if end > 0 else "−∞" for end in self._infinities]
            set_text_ticks(axis, [*ticks, *self.place(self._infinities)], strings)
        as_text(axis.set_label_text(name))


def _days(times: Any) -> Array:
    return np.asarray(dates.date2num(times))  # type: ignore[no-untyped-call]


def _origin(least: Any, most: Any) -> Any:
    """The value to count from, where doubles or Matplotlib's calendar cannot show these."""
    kind = least.dtype.kind
    if kind == "M":
        if np.datetime_data(least.dtype)[0] in ("ps", "fs", "as"):
            return least
        years = np.array([least, most]).astype("M8[Y]").astype(np.int64) + 1970
        if years[0] < 1000 or years[1] > 9000:
            return least
        return least if least < most and np.ptp(_days([least, most])) < 1e-8 else None
    if kind not in "ium":
        return None
    low, high = (int(end.astype(np.int64) if kind == "m" else end) for end in (least, most))
    size = max(-low, high)
    return least if size > 2**53 and (high - low) << 40 < size else None


def _set_date_ticks(axis: matplotlib.axis.Axis, name: str | None) -> None:
    zone: Any = name
    if name and name[0] in "+-":
        zone = datetime.time.fromisoformat(f"00:00{name}").tzinfo
    axis.axis_date(zone)
    locator = axis.get_major_locator()
    axis.set_major_formatter(dates.ConciseDateFormatter(locator, zone))  # type: ignore[no-untyped-call]
