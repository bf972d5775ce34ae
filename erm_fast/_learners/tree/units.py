"""Gives each row a whole-number cost, so that neither row order nor threads can round a sum."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from erm_fast._learners.tree.costs import Costs, Exact, Masses, binary_exponent
from erm_fast._learners.tree.sample import Features
from erm_fast._utils.types import TIE, Array

#: The kernel's losses have room for one bit more.
_LOSS_BITS = 59
#: With a greater total, a difference of one unit could be a tie.
_MAX_EXACT_TOTAL = 2**36
#: A tree has fewer splits, and their margins add up to about a tie.
_MAX_SPLITS = 16


class Units(NamedTuple):
    """The kernel's loss of a tree is `(its errors' costs << shift) + penalty * splits`."""

    costs: Array
    shift: int
    penalty: int
    slack: int  #: losses that differ by no more are tied
    margin: int  #: the part of the penalty that only breaks ties, for the fewer splits
    worth: Fraction  #: of a cost of 1, as a loss of `Costs`

    @property
    def are_exact(self) -> bool:
        return not self.slack

    def floor_of(self, bound: int) -> Fraction:
        """The least true loss of a tree whose loss in the kernel is `bound` or more."""
        rounding = 0 if self.are_exact else len(self.costs)
        units = Fraction(bound - _MAX_SPLITS * self.margin - rounding, 1 << self.shift)
        return max(math.ceil(units) if self.penalty == self.margin else units, 0) * self.worth


def choose_units(rows: Features, costs: Costs, masses: Masses, fee: Exact, known: Exact) -> Units:
    """`fee` is the loss of a split, and `known` that of some tree. No cost may be 0."""
    whole = _as_whole_numbers(costs.each)
    if rows.size.whole_weights:
        total = sum(cost * int(mass) for cost, mass in zip(whole, masses, strict=True))
        if total <= _MAX_EXACT_TOTAL:
            each = np.array(whole, np.int64).take(rows.classes)
            each = each if rows.weights is None else each * rows.weights.astype(np.int64)
            shift = _LOSS_BITS - total.bit_length()
            return _with_fee(each, shift, 0, Fraction(costs.each[0], whole[0]), fee)
    # No good tree errs on a row that costs more than a known tree loses. A cap on such rows leaves
    # the bits for the others.
    cap_exponent = binary_exponent(known) + 2
    fractions, powers = map(np.array, zip(*costs.prices(cap_exponent), strict=True))
    with np.errstate(over="ignore", under="ignore"):
        shares = np.ldexp(1.0 if rows.weights is None else rows.weights, powers[rows.classes])
        shares = np.minimum(shares * fractions[rows.classes], 1)
    rough_total = int((shares * 2.0**30).astype(np.int64).sum()) + len(shares)
    exponent = _LOSS_BITS + 30 - rough_total.bit_length()
    # No row is free, so a loss of 0 is exact.
    each = np.maximum(np.rint(np.ldexp(shares, exponent)).astype(np.int64), 1)
    worth = Fraction(2) ** (cap_exponent - exponent)
    return _with_fee(each, 0, math.ceil(known / worth * TIE / _MAX_SPLITS), worth, fee)


def _with_fee(costs: Array, shift: int, slack: int, worth: Fraction, fee: Exact) -> Units:
    price = min(math.floor(fee / worth * (1 << shift)), 1 << _LOSS_BITS) if fee else 0
    margin = 1 + 2 * slack + math.ceil(price * TIE / _MAX_SPLITS) + bool(fee)
    return Units(costs, shift, price + margin, slack, margin, worth)


def _as_whole_numbers(costs: tuple[Exact, ...]) -> list[int]:
    """In the same ratios. Small numbers fit narrow lanes, so 0.1 and 0.3 become 1 and 3."""
    if len(set(costs)) == 1:
        return [1] * len(costs)
    ratios, least = [], min(costs)
    for cost in costs:
        ratio = Fraction(cost, least)
        simple = ratio.limit_denominator(1000)
        ratios.append(simple if abs(simple - ratio) * 2**50 < ratio else ratio)
    scale = math.lcm(*(ratio.denominator for ratio in ratios))
    return [int(ratio * scale) for ratio in ratios]
