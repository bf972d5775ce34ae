"""Counts other rows in bins that are already fitted."""

from typing import Any, NamedTuple

import numpy as np

from erm_fast._inputs.reading import as_given, read_column
from erm_fast._inputs.rows import SampleSize
from erm_fast._learners.bins.blocks import both, mass_of
from erm_fast._learners.bins.labelled import Labelled
from erm_fast._learners.bins.lookup import UNSEEN, Lookup
from erm_fast._learners.bins.reading import read_binned
from erm_fast._utils.types import Array, Data


class Recount(NamedTuple):
    """The unseen values come last, if there are any."""

    size: SampleSize
    counts: Array
    classes: Array | None  #: the negatives and the positives, if labels were given


def recount(
    lookup: Lookup,
    known: Array | None,
    x: Data,
    y: Data,
    sample_weight: Data,
    pos_label: Any,
    nan_policy: str,
    n_threads: int | None,
) -> Recount:
    """`known` are the fit's labels, if it names them."""
    x = read_column(x, "x", as_given)
    codes, n_bins = lookup.bins(read_binned(x)), lookup.size()
    if not len(codes):
        raise ValueError("x is empty. At least one row is needed.")
    codes -= UNSEEN

    def count(y: Data, pos_label: Any, known: Array | None) -> tuple[SampleSize, Array]:
        labelled = Labelled(x, y, sample_weight, pos_label, nan_policy, n_threads, known)
        totals = labelled.count_codes(codes, n_bins + 1)
        mass = mass_of(totals)
        return labelled.accept_totals(totals), np.vstack([mass[1:], mass[:1]])

    classes = None
    if y is not None:
        size, mass = count(y, pos_label, known)
        classes = mass
    # Rows that wait for their label are part of the population all the same.
    if y is None or size.n_dropped:
        size, mass = count(np.zeros(len(codes), bool), None, None)
    kept = slice(n_bins + bool(mass[-1].any()))
    return Recount(size, both(mass[kept]), None if classes is None else classes[kept])
