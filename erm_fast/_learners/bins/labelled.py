"""The labels and weights of a sample in which a missing x is no fault."""

from functools import partial
from typing import Any, NoReturn

import numpy as np

from erm_fast._inputs.binary import Chunk
from erm_fast._inputs.columns import Column
from erm_fast._inputs.rows import SampleSize, accept_sample, plain_weights, read_rows
from erm_fast._inputs.sources import ArraySource
from erm_fast._inputs.two_classes import explain, find_labels, find_pair
from erm_fast._inputs.two_labels import code_labels, read_two_labels
from erm_fast._learners.bins.events import match_event
from erm_fast._risk.bucket_totals import BucketTotals
from erm_fast._utils.types import Array, Data


class Labelled:
    """`like` has a value for each row of `x`. `known` are a fit's labels, if it names them."""

    def __init__(
        self,
        like: Array,
        x: Data,
        y: Data,
        sample_weight: Data,
        pos_label: Any,
        nan_policy: str,
        n_threads: int | None,
        known: Array | None = None,
    ) -> None:
        rows = read_rows([Column(like)], x, "x", y, sample_weight, read_two_labels)
        self._rows, self._weights = rows._replace(columns=[]), plain_weights(rows.weights)
        self._omit, self._n_threads = nan_policy == "omit", n_threads
        if known is not None and len(found := find_labels(ArraySource(self._rows, 1), self._rows)):
            pos_label = match_event(found, known, pos_label)
        pair = find_pair(ArraySource(self._rows, 1), self._rows, pos_label)
        if pair is None or not len(like):
            self._explain()
        self.pair = pair

    def source(self, values: Array, hidden: Array | None = None) -> ArraySource[Chunk]:
        """The rows for the kernels, which skip the `hidden` ones, and NaN and NaT."""
        y, pair = code_labels(self._rows.y, self.pair, hidden)
        return ArraySource(Chunk([values], y, self._weights, pair), self._n_threads)

    def count_codes(self, codes: Array, n_codes: int) -> BucketTotals:
        """The totals of each code from 0 to `n_codes` − 1, of which there are at least two."""
        count = partial(BucketTotals.between, np.arange(1, n_codes, dtype=np.int64))
        return self.source(codes).reduce(count, BucketTotals.merge, cost=2)

    def accept(self, totals: BucketTotals) -> SampleSize:
        """Accept or refuse the sample, on the totals of a pass that skipped no x."""
        counts, weights = totals.row_counts, totals.weights
        if counts.invalid or (counts.incomplete and not self._omit):
            self._explain()
        with np.errstate(over="ignore", invalid="ignore"):
            counts = counts._replace(weight=0.0 if weights is None else float(weights.sum()))
        return accept_sample(counts, "x", omit=self._omit, weighted=weights is not None)

    def _explain(self) -> NoReturn:
        explain(ArraySource(self._rows, 1), self._rows, "x", omit=self._omit)
