"""The labels and weights of a sample in which a missing x is no fault."""

from functools import partial
from typing import Any

import numpy as np

from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.column import Column, Table
from erm_fast._inputs.rows import SampleSize
from erm_fast._inputs.target import choose_pair
from erm_fast._learners.bins.events import match_event
from erm_fast._risk.bucket_totals import BucketTotals
from erm_fast._utils.types import Array, Data


class Labelled(BinarySample):
    """`known` are a fit's labels, if it names them."""

    def __init__(
        self,
        x: Column,
        y: Data,
        sample_weight: Data,
        pos_label: Any,
        nan_policy: str,
        n_threads: int | None,
        known: Array | None = None,
    ) -> None:
        super().__init__(
            x,
            y,
            sample_weight,
            pos_label,
            nan_policy,
            n_threads,
            read_x=lambda *_: Table([x], None),
            streams=False,
            needs_x=False,
            choose=choose_pair if known is None else partial(_choose_event, known),
        )
        if not x.n_rows:
            self.explain()

    def count_codes(self, codes: Array, n_codes: int) -> BucketTotals:
        """The totals of each code from 0 to `n_codes` − 1, of which there are at least two."""
        count = partial(BucketTotals.between, np.arange(1, n_codes, dtype=np.int64))
        return self.source_of(codes).reduce(count, BucketTotals.merge, cost=2)

    def accept_totals(self, totals: BucketTotals) -> SampleSize:
        """Accept or refuse the sample, on the totals of a pass that skipped no x."""
        with np.errstate(over="ignore", invalid="ignore"):
            weight = 0.0 if totals.weights is None else float(totals.weights.sum())
        return self.accept(totals.row_counts, weight)


def _choose_event(known: Array, found: Array, pos_label: Any) -> Array:
    return choose_pair(found, match_event(found, known, pos_label))
