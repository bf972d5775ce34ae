"""The options of a search for bins."""

from numbers import Integral
from typing import Any, NamedTuple

from erm_fast._inputs.rows import SampleSize
from erm_fast._learners.bins.blocks import ROUNDING
from erm_fast._learners.bins.steps import SHAPES, Shape
from erm_fast._utils.arguments import (
    check_choice,
    check_flag,
    read_integer,
    read_number,
    read_optional_delta,
)

MAX_GRID = 1000
#: The most distinct values for which every cut is tried.
MAX_VALUES = 3000


class Size(NamedTuple):
    """A least size, as a share of the sample or else as a count."""

    amount: float
    is_share: bool = True

    def of(self, total: float) -> float:
        return self.amount * (total if self.is_share else 1) * (1 - ROUNDING)

    def __str__(self) -> str:
        return f"{self.amount:.3g}" if self.is_share else f"{self.amount:.0f}"


class Options(NamedTuple):
    """As `fit_bins` names them."""

    max_bins: int
    min_bin_size: Size | None
    shape: Shape
    grid: int | None
    delta: float | None
    min_level_size: Size | None

    def refuse_idle(self, is_ordered: bool) -> None:
        if is_ordered and self.min_level_size is not None:
            raise ValueError("min_level_size has no effect: x has an order, so nothing is pooled.")
        if not is_ordered and self.shape not in ("monotone", "auto"):
            raise ValueError(
                f"shape={self.shape!r} needs an order, and x holds text or categories without "
                "one. Make it an ordered categorical, or leave shape out."
            )

    def refuse_beside_cuts(self) -> None:
        for name, value, default in zip(self._fields, self, DEFAULTS, strict=True):
            # Given cuts have no gate, so delta=None is obeyed.
            if value != default and (name, value) != ("delta", None):
                raise ValueError(
                    f"{name} has no effect: cuts are taken as they are, with no search and no "
                    "gate. Leave one of the two out."
                )


DEFAULTS = Options(8, None, "monotone", 100, 0.05, None)


def read_options(
    max_bins: Any, min_bin_size: Any, shape: Any, grid: Any, delta: Any, min_level_size: Any
) -> Options:
    check_choice("shape", shape, SHAPES)
    return Options(
        read_integer("max_bins", max_bins, least=1),
        _read_size("min_bin_size", min_bin_size),
        shape,
        None if grid is None else read_integer("grid", grid, least=2, most=MAX_GRID),
        read_optional_delta(delta),
        _read_size("min_level_size", min_level_size),
    )


def _read_size(name: str, value: Any) -> Size | None:
    if value is None:
        return None
    amount = read_number(name, value, least=0)
    if amount > 1 and not isinstance(value, Integral):
        raise ValueError(
            f"{name} must be a share of the rows, up to 1.0, or an int that counts them; "
            f"got {value!r}."
        )
    return Size(amount, not isinstance(value, Integral))


def check_counts_flag(weights_are_counts: object, is_weighted: bool) -> None:
    if weights_are_counts is not None:
        check_flag("weights_are_counts", weights_are_counts)
        if not is_weighted:
            raise ValueError("weights_are_counts has no effect: there is no sample_weight.")


def settle_counts_flag(weights_are_counts: bool | None, size: SampleSize) -> bool | None:
    """False for weights that cannot be counts. None is left where they may be."""
    if size.total_weight is None or (size.whole_weights and size.total_weight < 2**53):
        return weights_are_counts
    if weights_are_counts:
        raise ValueError(
            "weights_are_counts=True, but these weights are not counts, which are whole numbers "
            "with a sum below 2**53."
        )
    return False
