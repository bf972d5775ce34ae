"""What a column's array leaves out: its declared levels, or its time zone."""

import datetime
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias
from zoneinfo import ZoneInfo

import numpy as np

from erm_fast._utils.types import ORDERED, STRINGS, Array
from erm_fast._values.exact import family_of, place, show

#: How many levels a message lists.
_LISTED = 8


class Scale(NamedTuple):
    """A column of plain numbers has None for its scale. That of a fit has levels or a zone."""

    #: Distinct. The column then holds codes, which count the levels from 0.
    levels: Array | None = None
    #: A name or an offset, or "" for naive times. Zoned times are held in UTC.
    zone: str | None = None
    #: Whether the levels come in an order that the user gave. The codes are then ranks.
    ordered: bool = True
    #: False for plain strings, whose levels all occur, and come in order of appearance.
    declared: bool = True

    def as_declared(self) -> "Scale":
        return self._replace(declared=True)


NAIVE = Scale(zone="")

#: A scale as a field of a result: its levels or its zone.
SavedScale: TypeAlias = Array | str | None


def save_scale(scale: Scale | None) -> SavedScale:
    return None if scale is None else scale.zone if scale.levels is None else scale.levels


def save_scales(scales: Sequence[Scale | None]) -> tuple[SavedScale, ...]:
    """Empty if every column is plain."""
    return tuple(map(save_scale, scales)) if any(scales) else ()


def load_scale(saved: SavedScale) -> Scale | None:
    return None if saved is None else Scale(zone=saved) if isinstance(saved, str) else Scale(saved)


def load_scales(saved: Sequence[SavedScale], width: int) -> list[Scale | None]:
    return [load_scale(item) for item in saved] if saved else [None] * width


def levels_of(scale: Scale | None) -> Array | None:
    return None if scale is None else scale.levels


def rank_dtype(levels: Array) -> np.dtype[Any]:
    return np.min_scalar_type(len(levels))


def find_ranks(values: Array, levels: Array) -> Array:
    """The rank of each value, or `len(levels)` for one that is no level."""
    if levels.dtype.kind in STRINGS and values.dtype.kind in STRINGS:
        places = {level: i for i, level in enumerate(levels.tolist())}
        found = [places.get(value, len(levels)) for value in values.tolist()]
        return np.array(found, rank_dtype(levels))
    ranks = np.full(len(values), len(levels), rank_dtype(levels))
    if not len(levels) or family_of(values) != family_of(levels):
        return ranks
    values, exact, _ = place(values, levels.dtype)
    order = levels.argsort()
    nearest = order.take(levels[order].searchsorted(values), mode="clip")
    matched = (levels[nearest] == values) & exact
    ranks[matched] = nearest[matched]
    return ranks


def to_ranks(values: Array, scale: Scale | None) -> Array:
    """The caller's values as they are searched: ranks if there are levels, and else unchanged."""
    return values if scale is None or scale.levels is None else find_ranks(values, scale.levels)


def one_value(value: Any) -> Array:
    """As an array. NumPy's own strings would drop a trailing NUL."""
    return np.array([value], object if type(value) in (str, bytes) else None)


def to_rank(value: Any, scale: Scale | None) -> Any:
    return value if levels_of(scale) is None else to_ranks(one_value(value), scale)[0]


def from_ranks(ranks: Any, scale: Scale | None) -> Any:
    """The inverse of `to_ranks`, for an array, one value or None."""
    return ranks if scale is None or scale.levels is None or ranks is None else scale.levels[ranks]


def lies_on(values: Array, scale: Scale | None) -> bool:
    """Whether a restored scale is sound, and these values could have come from it."""
    if scale is None or scale.levels is None:
        return values.dtype.kind in (ORDERED if scale is None else "M")
    levels = scale.levels
    distinct = 0 < len(levels) == len(np.unique(levels))
    return distinct and bool((find_ranks(values, levels) < len(levels)).all())


def list_levels(levels: Array) -> str:
    return " < ".join([*map(show, levels[:_LISTED]), *["..."] * (len(levels) > _LISTED)])


def order_note(scale: Scale | None) -> str:
    """What must follow a printed rule whose levels, being numbers, suggest another order."""
    levels = levels_of(scale)
    plain = levels is None or levels.dtype.kind in STRINGS
    return "" if levels is None or plain else f" in the order {list_levels(levels)}"


def zone_scale(zones: Iterable[datetime.tzinfo | str | None]) -> Scale | None:
    """The scale of times in these zones, or None if they are naive."""
    names = {_zone_name(zone) for zone in zones if zone is not None}
    return Scale(zone=names.pop() if len(names) == 1 else "UTC") if names else None


def _zone_name(zone: datetime.tzinfo | str) -> str:
    # zoneinfo calls the name `key`, and pytz `zone`.
    name = zone if isinstance(zone, str) else getattr(zone, "key", getattr(zone, "zone", None))
    if name is None and isinstance(zone, datetime.tzinfo) and zone.utcoffset(None):
        name = datetime.time(tzinfo=zone).isoformat()[8:]
    return name or "UTC"


def tzinfo_of(zone: str) -> datetime.tzinfo | None:
    return datetime.time.fromisoformat(f"00:00{zone}").tzinfo if zone[0] in "+-" else ZoneInfo(zone)


def show_on(value: Any, scale: Scale | None) -> str:
    """As `show`, but a zoned time is given on its own clock, with its offset and zone."""
    if scale is None or not scale.zone:
        return show(value)
    seconds, name = value.astype("M8[s]"), scale.zone
    fraction = "".join(show(value).partition(".")[1:])
    is_offset = name[0] in "+-"
    try:
        instant = int(seconds.astype(np.int64))
        local = datetime.datetime.fromtimestamp(instant, tzinfo_of(name)).isoformat()
    except (LookupError, ValueError, OverflowError, OSError):
        # This machine lacks the zone, or Python's calendar the year. The instant is the same.
        return f"{seconds}{fraction}+00:00 (UTC)"
    return f"{local[:19]}{fraction}{local[19:]}" + ("" if is_offset else f" ({name})")
