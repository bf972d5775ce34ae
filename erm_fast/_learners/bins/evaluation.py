"""How fitted bins fill up on other rows."""

import math
from typing import Any

import numpy as np

from erm_fast._inputs.adapters.dispatch import make_frame
from erm_fast._inputs.column import Name
from erm_fast._results.fit import Sampled
from erm_fast._results.record import require
from erm_fast._risk.histogram import is_histogram
from erm_fast._utils.arguments import check_flag, read_optional_delta
from erm_fast._utils.types import Array
from erm_fast.bounds._betting import Histogram, betting_limit
from erm_fast.bounds._binomial import complement
from erm_fast.bounds._rates import exact_span


class BinEvaluation(Sampled):
    """Fitted bins on other rows, from `BinFit.evaluate`.

    Each array has an entry for each of the fit's bins, and a last one called "unseen" if some
    values had no bin. With weights, counts are total weights.

    Attributes
    ----------
    psi : float
        The population stability index, which is 0 if every share is as it was.
    labels : tuple of str
        What each bin holds, in words.
    counts, fitted_counts : array
        The rows in each bin, here and in the fitted sample.
    positives, negatives : array or None
        Those of each class, among the rows that have a label. None if no labels were given.
    name : str, int or None
        The fitted column's name.
    n, n_dropped : int
        The rows that were used, and those left out for a missing weight.
    n_clusters : int or None
        With `clusters`, how many have a labelled row. The counts and rates are still of rows.

    Examples
    --------
    >>> fit = fit_bins(range(100), [0] * 50 + [1] * 50)
    >>> later = fit.evaluate([10, 60, 70, 80], [0, 0, 1, 1])
    >>> later
    BinEvaluation(psi=0.275, rate=0.5 against 0.5, n=4)
    >>> later.shares, later.rates.round(2)
    (array([0.25, 0.75]), array([0.  , 0.67]))
    """

    name: Name | None
    labels: tuple[str, ...]
    counts: Array
    negatives: Array | None
    positives: Array | None
    fitted_counts: Array
    _fitted_positives: Array
    _fitted_row_share: float
    _event: str  #: the positive label as it prints, if the fit names one
    n_clusters: int | None = None
    #: Each bin's `Histogram` of the clusters' rates, end to end, and the bin of each entry.
    _rate_values: Array | None = None
    _rate_masses: Array | None = None
    _rate_bins: Array | None = None

    @property
    def shares(self) -> Array:
        """The share of the rows in each bin."""
        return np.asarray(self.counts / self.counts.sum())

    @property
    def fitted_shares(self) -> Array:
        """The share of the fitted sample in each bin."""
        return np.asarray(self.fitted_counts / self.fitted_counts.sum())

    @property
    def rates(self) -> Array | None:
        """The share of positives in each bin; NaN in one without labels, and None with none."""
        if self.positives is None or self.negatives is None:
            return None
        return _rates(self.positives, self.positives + self.negatives)

    @property
    def fitted_rates(self) -> Array:
        """The rates in the fitted sample."""
        return _rates(self._fitted_positives, self.fitted_counts)

    @property
    def psi(self) -> float:
        """The sum over the bins of (share − fitted share) × ln(share / fitted share).

        In the logarithm, a share of 0 is taken as half a row, which keeps the sum finite.
        """
        return float(self._psi_terms().sum())

    def to_frame(self, delta: float | None = 0.05, *, weights_are_counts: bool = False) -> Any:
        """Each bin on these rows, beside the fitted one.

        Parameters
        ----------
        delta : float or None
            The chance that any given bin's limits miss its true rate. They are Clopper–Pearson's,
            and assume independent rows that played no part in choosing the bins. With `clusters`
            they are the betting bound's, on `cluster_rate`. None leaves them out.
        weights_are_counts : bool
            Declares that a weight of k stood for k independent rows, or k rows of its cluster.
            Otherwise weighted rates have NaN for their limits.

        Returns
        -------
        pandas.DataFrame
            A row a bin: `bin`, `rows`, `fitted_rows`, `share`, `fitted_share` and its part of
            `psi`. With labels, also `events`, `rate`, `lower`, `upper` and `fitted_rate`, after
            `labelled` if some rows have none. With `clusters`, the limits follow `clusters`, the
            number that have a labelled row in the bin, and `cluster_rate`, the mean of their rates.
        """
        check_flag("weights_are_counts", weights_are_counts)
        delta = read_optional_delta(delta, weights_are_counts)
        columns: dict[str, Any] = {
            "bin": self.labels,
            "rows": self.counts,
            "fitted_rows": self.fitted_counts,
            "share": self.shares,
            "fitted_share": self.fitted_shares,
            "psi": self._psi_terms(),
        }
        if self.positives is None or self.negatives is None:
            if weights_are_counts:
                raise ValueError("weights_are_counts has no effect: without y there are no limits.")
            return make_frame(columns)
        if ((labelled := self.positives + self.negatives) != self.counts).any():
            columns["labelled"] = labelled
        columns |= {"events": self.positives, "rate": self.rates}
        if self.n_clusters:
            sizes = np.array([round(masses.sum()) for _, masses in self._histograms()])
            totals = np.array([values @ masses for values, masses in self._histograms()])
            columns |= {"clusters": sizes, "cluster_rate": np.minimum(_rates(totals, sizes), 1)}
        if delta is not None:
            lower = upper = np.full(len(self.labels), np.nan)
            if self._total_weight is None or weights_are_counts:
                self._observations(weights_are_counts)
                lower, upper = self._limits(-math.log(delta))
            columns |= {"lower": lower, "upper": upper}
        return make_frame(columns | {"fitted_rate": self.fitted_rates})

    def __repr__(self) -> str:
        figures = [f"psi={self.psi:.3g}"]
        if self.positives is not None and self.negatives is not None:
            rate = self.positives.sum() / (self.positives + self.negatives).sum()
            fitted = self._fitted_positives.sum() / self.fitted_counts.sum()
            figures += [f"rate={rate:.3g} against {fitted:.3g}"]
            figures += [f"event={self._event}"] * bool(self._event)
        figures += [f"n={self.n}" + f" in {self.n_clusters} clusters" * bool(self.n_clusters)]
        figures += [f"{100 * self.shares[-1]:.3g}% unseen"] * (self.labels[-1] == "unseen")
        figures += ["weighted"] * (self._total_weight is not None)
        name = "" if self.name is None else f"{self.name!r}: "
        return f"BinEvaluation({name}{', '.join(figures)})"

    def _limits(self, log_inv_delta: float) -> tuple[Array, Array]:
        if not self.n_clusters:
            return exact_span(self.positives, self.negatives, log_inv_delta)[1:]
        level, limits = log_inv_delta + math.log(2), np.ones((2, len(self.labels)))
        for i, (rates, masses) in enumerate(self._histograms()):
            if n := round(masses.sum()):
                sides = Histogram(np.array([1 - rates, rates]), masses)
                limits[:, i] = betting_limit(sides, n, level)
        return complement(limits[0]), limits[1]

    def _histograms(self) -> list[Histogram]:
        assert self._rate_values is not None
        assert self._rate_masses is not None
        assert self._rate_bins is not None
        starts = self._rate_bins.searchsorted(np.arange(1, len(self.labels)))
        values, masses = np.split(self._rate_values, starts), np.split(self._rate_masses, starts)
        return list(map(Histogram, values, masses))

    def _psi_terms(self) -> Array:
        now, then = self.shares, self.fitted_shares
        row_share = 1 / (self._mass() if self._whole_weights else self.n)
        # Half a row must not overtake the other share, or the term would be negative.
        above = np.where(now > 0, now, np.minimum(row_share / 2, then))
        below = np.where(then > 0, then, np.minimum(self._fitted_row_share / 2, now))
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(now == then, 0.0, np.abs((now - then) * np.log(above / below)))

    def _check(self) -> None:
        super()._check()
        classes = [part for part in (self.negatives, self.positives) if part is not None]
        arrays = [self.counts, self.fitted_counts, self._fitted_positives, *classes]
        require(len(classes) != 1, "it lacks a class")
        require(all(len(part) == len(self.labels) for part in arrays), "it is ragged")
        kinds = all(part.dtype.str[1:] in ("i8", "f8") for part in arrays)
        require(kinds and all(part.min() >= 0 for part in arrays), "a count is wrong")
        require(math.isclose(self.counts.sum(), self._mass()), "its counts do not add up")
        require(np.all(sum(classes) <= self.counts * (1 + 1e-9)), "it has more labels than rows")
        require(not classes or np.any(classes), "it has no labels")
        require(np.all(self._fitted_positives <= self.fitted_counts), "a fitted rate is above 1")
        require(0 < self.fitted_counts.sum() < math.inf, "its fitted sample is empty")
        require(0 < self._fitted_row_share <= 1, "its fitted size is out of range")
        self._check_clusters()

    def _check_clusters(self) -> None:
        count, bins = self.n_clusters, self._rate_bins
        values, masses = self._rate_values, self._rate_masses
        if count is None or bins is None or masses is None:
            parts = count, bins, values, masses
            require(all(part is None for part in parts), "its clusters are incomplete")
            return
        require(self.positives is not None and 0 < count <= self.n, "its clusters are wrong")
        sound = bins.shape == masses.shape and is_histogram(values, masses, masses.sum())
        require(sound, "its clusters' rates are wrong")
        in_order = np.all(np.diff(bins, prepend=0, append=len(self.labels) - 1) >= 0)
        fit = all(part.masses.sum() < count + 0.5 for part in self._histograms())
        require(in_order and fit, "its clusters' bins are wrong")


def _rates(positives: Array, counts: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return np.asarray(positives / counts)
