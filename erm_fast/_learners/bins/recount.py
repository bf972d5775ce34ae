"""Counts other rows in bins that are already fitted."""

from typing import Any, NamedTuple

import numpy as np

from erm_fast._inputs.reading import as_given, read_column
from erm_fast._inputs.rows import SampleSize
from erm_fast._learners.bins.blocks import both, mass_of
from erm_fast._learners.bins.labelled import Labelled
from erm_fast._learners.bins.lookup import UNSEEN, Lookup
from erm_fast._learners.bins.reading import read_binned
from erm_fast._results.evaluation import rates_by_cluster
from erm_fast._risk.histogram import histogram_of_means
from erm_fast._utils.types import Array, Data


class Recount(NamedTuple):
    """The unseen values come last, if there are any."""

    size: SampleSize
    counts: Array
    classes: Array | None  #: the negatives and the positives, if labels were given
    by_cluster: dict[str, Any]  #: the fields that clusters add to a `BinEvaluation`


def recount(
    lookup: Lookup,
    known: Array | None,
    x: Data,
    y: Data,
    clusters: Data,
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

    def read(y: Data, pos_label: Any, known: Array | None) -> Labelled:
        return Labelled(x, y, sample_weight, pos_label, nan_policy, n_threads, known)

    def count(labelled: Labelled) -> tuple[SampleSize, Array]:
        totals = labelled.count_codes(codes, n_bins + 1)
        mass = mass_of(totals)
        return labelled.accept_totals(totals), np.vstack([mass[1:], mass[:1]])

    classes, by_cluster = None, {}
    if y is not None:
        labelled = read(y, pos_label, known)
        numbers = None if clusters is None else labelled.read_clusters(clusters)
        size, mass = count(labelled)
        classes = mass
        if numbers is not None:
            by_cluster = _cluster_fields(labelled, numbers, (codes + UNSEEN) % (n_bins + 1))
    # Rows that wait for their label are part of the population all the same.
    if y is None or size.n_dropped:
        size, mass = count(read(np.zeros(len(codes), bool), None, None))
    kept = slice(n_bins + bool(mass[-1].any()))
    return Recount(size, both(mass[kept]), None if classes is None else classes[kept], by_cluster)


def _cluster_fields(labelled: Labelled, numbers: Array, bins: Array) -> dict[str, Any]:
    """For each bin, the histogram of the rates of the clusters that have a labelled row in it."""
    rows, used, count = labelled.complete(), numbers >= 0, int(numbers.max()) + 1
    cells, places = np.unique(bins[used] * np.int64(count) + numbers[used], return_inverse=True)
    rates = rates_by_cluster(places, labelled.positives(rows), rows.weights)
    held, starts = np.unique(cells // count, return_index=True)
    values, masses = zip(*map(histogram_of_means, np.split(rates, starts[1:])), strict=True)
    return {
        "n_clusters": count,
        "_rate_bins": held.repeat([len(part) for part in values]),
        "_rate_values": np.concatenate(values),
        "_rate_masses": np.concatenate(masses),
    }
