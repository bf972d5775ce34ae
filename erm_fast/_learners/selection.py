"""The best of many hypotheses on one validation set."""

import math
from typing import Any

import numpy as np

from erm_fast._inputs.adapters.dispatch import make_frame
from erm_fast._inputs.column import Name, require_complete
from erm_fast._inputs.predictions import Hypotheses, open_losses, open_predictions
from erm_fast._inputs.reading import read_column
from erm_fast._learners.finite_class import BOUNDED_METHODS, error_variance, finite_limits
from erm_fast._learners.named import in_order
from erm_fast._results.certificate import NotCertifiable, over_clusters
from erm_fast._results.fit import Fit, Limits, Measure, sample_fields
from erm_fast._results.record import require
from erm_fast._risk.clusters import ByCluster
from erm_fast._risk.histogram import histogram_of_means, is_histogram
from erm_fast._risk.losses import Loss, sign_error, zero_one
from erm_fast._risk.pairing import histogram_of_best, pair_errors, pair_losses
from erm_fast._risk.scoring import (
    LossFunction,
    Missing,
    Range,
    Scorer,
    Scores,
    is_wrong,
    read_loss,
    score_all,
)
from erm_fast._risk.supplied import are_zero_or_one, supplied
from erm_fast._utils.arguments import (
    check_flag,
    read_loss_range,
    read_optional_delta,
    read_probability,
)
from erm_fast._utils.types import TIE, Array, Data, NanPolicy, make
from erm_fast.bounds._betting import Histogram, betting_limit, least_favourable
from erm_fast.bounds._binomial import bentkus_limit, clopper_pearson, complement, log_cdf


class SelectionFit(Fit):
    """The first best of K hypotheses, from `select_best`. It holds no rule, so has no `predict`.

    Attributes
    ----------
    index : int
    name : str, int or None
        The best one's, if the hypotheses came in a dataframe or a dict.
    names : tuple
        Those of all K; empty if they have none.
    risks : ndarray of shape (K,)
        Each one's mean loss on the sample; with `clusters`, the mean of the clusters' means.
    errors : int, float or None
        The best one's, or their weight. None unless the loss is 0-1, and with `clusters`.
    n_clusters : int or None
        With `clusters`: how many have a row in use.
    wins, losses : ndarray of shape (K,) or None
        With `paired=True`: the rows or clusters on which each does better, and worse, than the
        best one.

    Examples
    --------
    >>> fit = select_best([0, 1, 1], [[0, 0, 0], [0, 1, 1]])
    >>> fit.index, fit.errors, fit.contenders()
    (1, 0, array([0, 1]))
    """

    index: int
    name: Name | None
    risks: Array
    errors: int | float | None
    _loss: str
    _loss_range: tuple[float, ...]
    _prior: Array | None
    _variance: float
    names: tuple[Name, ...] = ()
    wins: Array | None = None
    losses: Array | None = None
    _log_evidence: Array | None = None
    n_clusters: int | None = None
    #: With clusters and a range: each one's variance among the clusters' means, scaled to [0, 1].
    _variances: Array | None = None
    #: The best one's `Histogram`, unless its loss is 0-1 on rows, or came from Dask or version 0.2.
    _loss_values: Array | None = None
    _loss_masses: Array | None = None
    _inputs = "predictions"

    def contenders(self, delta: float = 0.05, *, weights_are_counts: bool = False) -> Array:
        """The hypotheses that the sample does not show to be worse than the truly best.

        Parameters
        ----------
        delta : float, default 0.05
            The chance that a truly best hypothesis is left out. Choose it before seeing the data.
        weights_are_counts : bool, default False
            Says that a weight of k stands for k independent rows. Other weights are refused.

        Returns
        -------
        ndarray of int
            Their indices, which include `index`.

        Notes
        -----
        The rows or clusters must be independent, and the hypotheses fixed before they were seen.
        After `paired=True`, each is compared with the best on every one, which usually leaves far
        fewer. If several tie for truly best, `delta` then applies to each, and not to all at once.

        Examples
        --------
        >>> y, models = [0] * 1000, [[1] * 100 + [0] * 900, [1] * 120 + [0] * 880]
        >>> select_best(y, models).contenders()
        array([0, 1])
        >>> select_best(y, models, paired=True).contenders()
        array([0])
        """
        log_delta = self._log_level(read_probability("delta", delta))
        n, (low, high) = self._observations(weights_are_counts), self._range()
        if self.wins is not None:
            return np.flatnonzero(~(self._log_pvalues() <= log_delta + self._log_rival_shares()))
        log_inv_deltas = self._log_sizes() + math.log(2) - log_delta
        # A hypothesis with no prior mass gets no share of δ, so nothing rules it out.
        judged = np.isfinite(log_inv_deltas)
        variances = np.zeros(len(judged)) if self._variances is None else self._variances
        cases = np.array([(self.risks - low) / (high - low), variances, log_inv_deltas])[:, judged]
        (rates, variances, log_inv_deltas), inverse = np.unique(cases, axis=1, return_inverse=True)

        def upper(rates: Array) -> Array:
            if self.n_clusters:
                return betting_limit(least_favourable(rates, variances, n), n, log_inv_deltas)
            if self.errors is None:
                return bentkus_limit(rates, n, log_inv_deltas)
            return clopper_pearson(np.rint(rates * n), n, log_inv_deltas)

        kept = ~judged
        kept[judged] = (complement(upper(1 - rates)) <= upper(rates).min())[inverse.ravel()]
        return np.flatnonzero(kept)

    def to_frame(self, delta: float | None = 0.05, *, weights_are_counts: bool = False) -> Any:
        """A pandas dataframe with a row for each hypothesis, in the order given.

        Parameters
        ----------
        delta : float or None, default 0.05
            As for `contenders`. None leaves out the standing.
        weights_are_counts : bool, default False
            As for `contenders`.

        Returns
        -------
        pandas.DataFrame
            `name` (or else the index), `risk`, `wins` and `losses` (after `paired=True`), and
            `standing`: "best" on the sample, "contender", or "worse" than the truly best.

        Examples
        --------
        >>> models = {"old": [1] * 30 + [0] * 70, "new": [1] * 10 + [0] * 90}
        >>> select_best([0] * 100, models, paired=True).to_frame()
          name  risk  wins  losses standing
        0  old   0.3     0      20    worse
        1  new   0.1     0       0     best
        """
        names: list[Name] = list(self.names or range(len(self.risks)))
        if self.name is not None:  # version 0.1 saved no other name
            names[self.index] = self.name
        columns: dict[str, Any] = {"name": names, "risk": self.risks}
        if self.wins is not None:
            columns |= {"wins": self.wins, "losses": self.losses}
        if delta := read_optional_delta(delta, weights_are_counts):
            standing = np.full(len(names), "worse", object)
            standing[self.contenders(delta, weights_are_counts=weights_are_counts)] = "contender"
            standing[self.index] = "best"
            columns["standing"] = standing
        return make_frame(columns)

    def __repr__(self) -> str:
        best = self.index if self.name is None else self.name
        clusters = f" in {self.n_clusters} clusters" if self.n_clusters else ""
        return (
            f"SelectionFit({best!r} of {len(self.risks)}, "
            f"empirical_risk={self.empirical_risk:.6g}, n={self.n}{clusters})"
        )

    def _log_sizes(self) -> Array:
        if self._prior is None:
            return np.full(len(self.risks), math.log(len(self.risks)))
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(max(self._prior.sum(), 1)) - np.log(self._prior))

    def _log_pvalues(self) -> Array:
        """Of each hypothesis being truly no worse than the best on the sample."""
        assert self.wins is not None
        assert self.losses is not None
        if self._log_evidence is not None:
            return -self._log_evidence
        return log_cdf(self.wins, self.wins + self.losses, 0.5)

    def _log_rival_shares(self) -> Array | float:
        """Each hypothesis splits δ among its rivals. This is the share of the best one."""
        if self._prior is None:
            return -math.log(max(len(self.risks) - 1, 1))
        if not (mass := self._prior[self.index]):
            return -math.inf
        # The rivals are added up on each side, since a subtraction from the whole could cancel.
        before, after = (np.append(0, p.cumsum()[:-1]) for p in (self._prior, self._prior[::-1]))
        rivals = before + after[::-1] + max(1 - self._prior.sum(), 0)
        return math.log(mass) - np.log(np.maximum(rivals, mass))

    def _range(self) -> tuple[float, float]:
        if not self._loss_range:
            raise NotCertifiable(
                f"The {self._loss} loss has no known bound, so no sample limits its mean. "
                "Pass loss_range=(low, high) to select_best, clipping the loss if need be."
            )
        return read_loss_range(self._loss_range)

    def _observations(self, weights_are_counts: bool) -> int:
        rows = super()._observations(weights_are_counts)
        return self.n_clusters or rows

    def _units(self) -> str:
        return "clusters" if self.n_clusters else "rows"

    def _subject(self) -> str:
        if self.n_clusters:
            is_error = self._loss in (zero_one.name, sign_error.name)
            return over_clusters("error rate" if is_error else f"mean {self._loss} loss")
        return f"mean {self._loss} loss" if self.errors is None else "error rate"

    def _measure(self) -> Measure:
        objective = self._loss if self.errors is None else "error"
        return Measure(objective, self._range() if self._loss_range else None)

    def _methods(self) -> tuple[str, ...]:
        first = ("betting",) if self.n_clusters else () if self.errors is None else ("binomial",)
        return tuple(dict.fromkeys((*first, *BOUNDED_METHODS, "bernstein")))

    def _limits(self, n: int, delta: float, method: str) -> Limits:
        risk, log_size = self.empirical_risk, float(self._log_sizes()[self.index])
        variance = self._variance * n / max(n - 1, 1)
        if self.errors is not None:
            variance = error_variance(risk, n)
        histogram = None
        if self._loss_values is not None and self._loss_masses is not None:
            histogram = Histogram(self._loss_values, self._loss_masses)
        return finite_limits(method, risk, n, delta, log_size, self._range(), variance, histogram)

    def _check(self) -> None:
        super()._check()
        risks = self.risks
        require(risks.dtype == np.float64 and 0 <= self.index < len(risks), "its index is wrong")
        require(risks[self.index] == self.empirical_risk, "its risks disagree")
        require(self._variance >= 0, "its variance is negative")
        if self._loss_range:
            low, high = self._range()
            require(low <= risks.min() and risks.max() <= high, "its risks are out of range")
        if self.errors is not None:
            require(self._loss_range == (0, 1), "its loss range is wrong")
            self._check_errors(self.errors)
        if self._prior is not None:
            _read_prior(self._prior, len(risks))
        require(len(self.names) in (0, len(risks)), "its names are wrong")
        if self._loss_values is not None or self._loss_masses is not None:
            total = self.n_clusters or self._mass()
            require(
                is_histogram(self._loss_values, self._loss_masses, total), "its losses are wrong"
            )
        self._check_clusters()
        self._check_pairs()

    def _check_clusters(self) -> None:
        count, variances = self.n_clusters, self._variances
        require(
            count is None or (0 < count <= self.n and self.errors is None), "its clusters are wrong"
        )
        require((variances is not None) == bool(count and self._loss_range), "it lacks variances")
        if variances is not None:
            sound = variances.shape == self.risks.shape and variances.dtype == np.float64
            require(sound and variances.min() >= 0 and variances.max() <= 1, "a variance is wrong")

    def _check_pairs(self) -> None:
        wins, losses, evidence = self.wins, self.losses, self._log_evidence
        if wins is None or losses is None:
            require(wins is losses is evidence, "its pairs are incomplete")
            return
        for values in (wins, losses, *([] if evidence is None else [evidence])):
            sound = values.shape == self.risks.shape and values.dtype.kind in "if"
            require(sound and np.isfinite(values).all(), "its pairs are wrong")
        require(min(wins.min(), losses.min()) >= 0, "its pairs are negative")
        require(wins[self.index] == losses[self.index] == 0, "its best differs from itself")
        are_counts = self._whole_weights and self._mass() < 2**53
        can_bet = bool(self._loss_range and (self.n_clusters or are_counts))
        require(
            (evidence is not None) == (can_bet and self.errors is None), "its evidence is wrong"
        )


def _read_prior(prior: Data, size: int) -> Array:
    masses = require_complete(read_column(prior, "prior"), "prior")
    if masses.dtype.kind not in "iuf" or len(masses) != size:
        raise ValueError(f"prior must hold one number for each of the {size} hypotheses.")
    # A prior normalised in its own dtype may miss 1 by rounding; it is scaled back when used.
    slack = 1e-9 if masses.dtype.kind != "f" else max(1e-9, 4 * float(np.finfo(masses.dtype).eps))
    masses = masses.astype(np.float64)
    if masses.min() < 0 or masses.max() > 1 or not 0 < (total := masses.sum()) <= 1 + slack:
        raise ValueError("prior must hold masses of at least 0, with a sum above 0 and at most 1.")
    return masses / total if total > 1 + 1e-9 else masses


def select_best(
    y: Data = None,
    predictions: Data = None,
    *,
    losses: Data = None,
    loss: LossFunction | str | None = None,
    loss_range: tuple[float, float] | None = None,
    prior: Data = None,
    paired: bool = False,
    clusters: Data = None,
    missing: Missing = None,
    sample_weight: Data = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> SelectionFit:
    """The hypothesis of least mean loss, among K that were fixed before the sample was seen.

    Parameters
    ----------
    y : array-like of shape (n,)
        The true labels or values.
    predictions : array-like of shape (K, n), dataframe or dict
        In a dataframe each column is a hypothesis, and in a dict each value.
    losses : array-like of shape (K, n), dataframe or dict, optional
        Each hypothesis's loss on each row, in place of `y` and `predictions`. Without
        `loss_range`, losses that are all 0 or 1 are read as errors.
    loss : callable or str, optional
        A function of (y, h), or a built-in loss's name. The default is 0-1, on predicted labels.
    loss_range : (float, float), optional
        The least and greatest loss that any row could have. Certificates and contenders need it
        unless the loss is 0-1.
    prior : array-like of shape (K,) or dict, optional
        Masses fixed in advance, with a sum of at most 1, which share δ out unevenly. They never
        change the choice. A dict or a pandas series is paired with the hypotheses by name.
    paired : bool, default False
        Also compare each hypothesis with the best row by row, in a second pass. `contenders` then
        rules out more of those that err on much the same rows as the best.
    clusters : array-like of shape (n,), or several columns, optional
        Labels rows that are not independent, such as the questions on one passage. A risk is then
        the mean over clusters of each cluster's mean loss, and `paired` compares those means. Each
        cluster counts once, and weights apply only within it. It does not stream from Dask.
    missing : {None, "wrong"}, default None
        "wrong" gives a missing prediction the greatest loss. With None it falls under `nan_policy`.
    sample_weight : array-like of shape (n,), optional
    nan_policy : {"raise", "omit"}, default "raise"
        "omit" drops an example that is missing for any hypothesis.
    n_threads : int, optional

    Returns
    -------
    SelectionFit
        With `index`, `name`, `risks`, `certificate()`, `contenders()` and `to_frame()`.

    Notes
    -----
    Pass every hypothesis that you tried, and none that was tuned on these rows.

    Examples
    --------
    >>> select_best([0, 1, 1], [[0, 0, 0], [0, 1, 1]])
    SelectionFit(1 of 2, empirical_risk=0, n=3)
    >>> select_best(["a", "b"], {"shy": ["a", None], "bold": ["a", "b"]}, missing="wrong")
    SelectionFit('bold' of 2, empirical_risk=0, n=2)
    >>> select_best(losses=[[0.5, 0.1], [0.2, 0.2]], loss_range=(0, 1))
    SelectionFit(1 of 2, empirical_risk=0.2, n=2)
    """
    check_flag("paired", paired)
    bounds = None if loss_range is None else read_loss_range(loss_range)
    given, loss = _open(y, predictions, losses, loss, bounds, sample_weight, nan_policy, n_threads)
    counts, weighted = loss in (zero_one, sign_error), sample_weight is not None
    if counts and bounds not in (None, (0, 1)):
        raise ValueError("loss_range has no effect on a 0-1 loss. Pass loss= too, or leave it out.")
    bounds = (0.0, 1.0) if counts else bounds
    worst = None if missing is None else _worst(missing, bounds)
    scorer: Scorer = make(Scorer, (loss, None if counts else bounds, given.n_threads, worst))
    if clusters is not None:
        return _select_by_cluster(given, scorer, bounds, clusters, prior, paired)
    scores = score_all(given, scorer)
    totals, size = scores.totals, scores.sample_size
    if counts and not weighted:
        index, risks = int(totals.argmin()), totals / float(size.n)
    else:
        index = _first_least(totals)
        risks = totals / size.mass if bounds is None else np.clip(totals / size.mass, *bounds)
    risks.setflags(write=False)
    risk, kind = risks.item(index), float if weighted else int
    fields: dict[str, Any] = {
        "n": size.n,
        "n_dropped": size.n_dropped,
        "_total_weight": size.total_weight,
        "_whole_weights": size.whole_weights,
        "empirical_risk": risk,
        "index": index,
        "name": given.names[index] if given.names else None,
        "names": given.names or (),
        "risks": risks,
        "errors": kind(totals.item(index)) if counts else None,
        "_loss": _name_of(loss),
        "_loss_range": bounds or (),
        "_prior": None,
        "_variance": _variance(scores, index, risk, bounds),
    }
    arrays: dict[str, Any] = {}
    if prior is not None:
        arrays["_prior"] = _prior_of(given, prior, len(totals))
    if paired:
        wins, lost, evidence = (pair_errors if counts else pair_losses)(
            given, scorer, scores, index
        )
        dtype = np.float64 if weighted else np.int64
        arrays |= {
            "wins": wins.astype(dtype),
            "losses": lost.astype(dtype),
            "_log_evidence": evidence,
        }
    # On Dask that would be a second pass, so the betting bound makes do with the variance.
    if scorer.loss_range and size.whole_weights and given.lazy is None:
        arrays |= _histogram_fields(histogram_of_best(given, scorer, scores, index))
    fit = (
        SelectionFit(**fields | arrays) if arrays or not counts else SelectionFit._as_given(fields)
    )
    return fit if counts else fit._remember_loss(loss)


def _select_by_cluster(
    given: Hypotheses, scorer: Scorer, bounds: Range, clusters: Data, prior: Data, paired: bool
) -> SelectionFit:
    sample = ByCluster(given, scorer, bounds, clusters)
    (totals, squares, size), count = sample.scores(), sample.count
    masses = None if prior is None else _prior_of(given, prior, len(totals))
    index, risks = _first_least(totals), totals / count
    means, fields = sample.means_of(index), dict[str, Any](_variance=0.0)
    if bounds is not None and squares is not None:
        risks, low, width = np.clip(risks, *bounds), bounds[0], bounds[1] - bounds[0]
        variances = np.maximum(squares / count - ((risks - low) / width) ** 2, 0)
        fields = _histogram_fields(histogram_of_means((means - low) / width))
        fields |= {"_variances": variances, "_variance": float(variances[index]) * width * width}
    if paired:
        wins, losses, fields["_log_evidence"] = sample.pair(means)
        fields |= {"wins": wins.astype(np.int64), "losses": losses.astype(np.int64)}
    return SelectionFit(
        **sample_fields(size),
        n_clusters=count,
        empirical_risk=float(risks[index]),
        index=index,
        name=given.names[index] if given.names else None,
        names=given.names or (),
        risks=risks,
        errors=None,
        _loss=_name_of(scorer.loss),
        _loss_range=bounds or (),
        _prior=masses,
        **fields,
    )._remember_loss(scorer.loss)


def _name_of(loss: LossFunction) -> str:
    return loss.name if isinstance(loss, Loss) else getattr(loss, "__name__", "custom")


def _prior_of(given: Hypotheses, prior: Data, size: int) -> Array:
    names = given.names or tuple(range(size))
    return _read_prior(in_order(prior, "prior", names, "hypotheses"), size)


def _histogram_fields(histogram: Histogram) -> dict[str, Any]:
    return {"_loss_values": histogram.values, "_loss_masses": histogram.masses}


def _open(
    y: Data,
    predictions: Data,
    losses: Data,
    loss: LossFunction | str | None,
    loss_range: Range,
    weights: Data,
    nan_policy: str,
    n_threads: int | None,
) -> tuple[Hypotheses, LossFunction]:
    if losses is None:
        if y is None or predictions is None:
            raise TypeError(
                "select_best needs y and predictions, each an array or a list, or else losses=."
            )
        loss = zero_one if loss is None else read_loss(loss)
        as_labels = loss is zero_one or loss == zero_one
        given = open_predictions(
            predictions, "predictions", y, weights, nan_policy, n_threads, as_labels
        )
        return given, loss
    if isinstance(losses, str) or callable(losses):
        raise TypeError("losses takes a matrix of numbers. For a function or a name, pass loss=.")
    if y is not None or predictions is not None or loss is not None:
        raise ValueError("losses takes the place of y, predictions and loss. Leave those out.")
    given = open_losses(losses, weights, nan_policy, n_threads)
    are_errors = loss_range is None and are_zero_or_one(given)
    return given, zero_one if are_errors else supplied


def _worst(missing: Missing, loss_range: Range) -> float | None:
    """The loss of a missing prediction, if it has one."""
    if not is_wrong(missing):
        return None
    if loss_range is None:
        raise ValueError(
            'missing="wrong" gives a missing prediction the greatest loss, so it needs '
            "loss_range=(low, high)."
        )
    return loss_range[1]


def _first_least(totals: Array) -> int:
    if not math.isfinite(least := float(totals.min())):
        raise ValueError(
            f"The least total loss is {least}, so no hypothesis is best. Clip the loss."
        )
    return int((totals <= least + abs(least) * TIE).argmax())


def _variance(scores: Scores, index: int, risk: float, loss_range: Range) -> float:
    if scores.squares is None or loss_range is None:
        return 0.0
    low, width = loss_range[0], loss_range[1] - loss_range[0]
    spread = scores.squares[index] / scores.sample_size.mass - ((risk - low) / width) ** 2
    return max(float(spread), 0.0) * width * width
