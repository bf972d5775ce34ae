"""Accepts only confident rows, with a guaranteed mean loss among them."""

import math
from typing import Any, NamedTuple

import numpy as np

from erm_fast._inputs import points
from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.column import Column, describe_missing
from erm_fast._inputs.reading import as_given, read_column, read_feature, read_query
from erm_fast._inputs.rows import require_same_rows
from erm_fast._inputs.target import BOOLEANS
from erm_fast._learners.threshold.acceptance import Request, accept
from erm_fast._learners.threshold.candidates import read_candidates
from erm_fast._learners.threshold.guarantee import Guarantee, read_options
from erm_fast._learners.threshold.ranking import RankedLosses
from erm_fast._results.certificate import NotCertifiable
from erm_fast._results.record import Record, require
from erm_fast._results.rule_model import Compare, Regions, RuleModel, Variable
from erm_fast._results.rule_text import where
from erm_fast._results.sql import SqlColumns, write_sql
from erm_fast._search.sorting import sorted_classes
from erm_fast._utils.arguments import (
    check_shared,
    check_within,
    read_loss_range,
    read_number,
    read_optional_delta,
)
from erm_fast._utils.types import Array, Data, NanPolicy, Side
from erm_fast._values.exact import on_side, show
from erm_fast._values.scales import (
    SavedScale,
    from_ranks,
    lies_on,
    load_scale,
    one_value,
    save_scale,
    to_rank,
)


class ControlledRisk(Record):
    """The rule "accept a row when its score is `direction` `threshold`", from `control_risk`.

    Attributes
    ----------
    threshold : scalar
        A score from the sample or one of the candidates, in the scores' own dtype or levels.
    direction : {">=", "<="}
    guarantee : Guarantee
        The bound on the true mean loss among accepted rows. `str()` says it in a sentence.
    n, n_dropped, n_accepted : int
        The rows used, those left out by `nan_policy="omit"`, and those used that the rule accepts.
    empirical_risk : float
        The mean loss of the accepted rows. They chose the rule, so it tends to flatter it.

    Examples
    --------
    >>> rule = control_risk([0.9] * 300 + [0.6] * 100, [0] * 300 + [1] * 100, max_risk=0.05)
    >>> float(rule.threshold), rule.n_accepted, rule.coverage
    (0.9, 300, 0.75)
    """

    threshold: Any
    direction: Side
    guarantee: Guarantee
    n: int
    n_dropped: int
    n_accepted: int
    empirical_risk: float
    _scale: SavedScale = None

    @property
    def coverage(self) -> float:
        """The share of the sample that is accepted. It is an estimate, with no guarantee."""
        return self.n_accepted / self.n

    def accepts(self, scores: Data) -> Any:
        """Whether the rule accepts each row.

        Parameters
        ----------
        scores : array-like of shape (n,)
            From the same model as the sample's, with none missing.

        Returns
        -------
        ndarray of bool
            Lazy for Dask input.

        Examples
        --------
        >>> rule = control_risk([0.9] * 300 + [0.6] * 100, [0] * 300 + [1] * 100, max_risk=0.05)
        >>> rule.accepts([0.95, 0.7])
        array([ True, False])
        """
        return points.apply(self._accepts, scores, np.dtype(bool), "scores")

    def to_sql(self, dialect: str | None = None, *, columns: SqlColumns = None) -> str:
        """One SQL expression that equals `accepts`, and is NULL for a missing score.

        Parameters
        ----------
        dialect
            "duckdb", "postgres", "sqlite" or another that sqlglot knows. None is standard SQL.
        columns
            The scores' name in the database.

        Examples
        --------
        >>> rule = control_risk([9] * 300 + [6] * 100, [0] * 300 + [1] * 100, max_risk=0.05)
        >>> print(rule.to_sql("sqlite", columns="score"))
        CASE WHEN `score` IS NULL THEN NULL WHEN `score` >= 9 THEN TRUE ELSE FALSE END
        """
        return write_sql(self._model(), dialect, columns)

    def _accepts(self, scores: Data) -> Array:
        scale = load_scale(self._scale)
        cut = to_rank(self.threshold, scale)
        values = points.scaled_values(
            read_query(scores, "scores"), "scores", np.array([cut]), scale
        )
        return on_side(values, self.direction, cut)

    def _model(self) -> RuleModel:
        scale = load_scale(self._scale)
        cut = to_rank(self.threshold, scale)
        regions = Regions.flagging([Compare(0, self.direction, cut)], BOOLEANS)
        return RuleModel([Variable(0, cut.dtype, scale)], regions)

    def __repr__(self) -> str:
        model = self._model()
        return (
            f"ControlledRisk({where(model, model.regions[0], ['score'])}, "
            f"coverage={self.coverage:.4g}, empirical_risk={self.empirical_risk:.4g}, n={self.n})"
        )

    def _check(self) -> None:
        require(0 < self.n_accepted <= self.n and self.n_dropped >= 0, "its counts are wrong")
        require(math.isfinite(self.empirical_risk), "its risk is not finite")
        require(self.guarantee.metric == "risk", "its guarantee is of another kind")
        cut = self.threshold
        require(
            isinstance(cut, np.generic | str)
            and cut == cut
            and lies_on(one_value(cut), load_scale(self._scale)),
            "its threshold is of the wrong type",
        )


def control_risk(
    scores: Data,
    losses: Data,
    *,
    max_risk: float,
    loss_range: tuple[float, float] | None = None,
    candidates: Data = None,
    delta: float | None = 0.05,
    direction: Side | None = None,
    sample_weight: None = None,
    nan_policy: NanPolicy = "raise",
    n_threads: int | None = None,
) -> ControlledRisk:
    """A threshold on a confidence score, above which the true mean loss is at most `max_risk`.

    Parameters
    ----------
    scores : array-like of shape (n,)
        How sure a model is of each answer: numbers, or levels in a declared order. Ties are fine.
    losses : array-like of shape (n,)
        The loss of each answer: 1 if wrong and 0 if right, unless `loss_range` is given.
    max_risk : float
        The bound on the mean loss among accepted rows, in the units of `losses`.
    loss_range : (float, float), optional
        The least and greatest loss that any row could have, known without the sample.
    candidates : array-like, optional
        Thresholds at which the test may start, with equal shares of `delta`. They must not come
        from these rows. The result may be looser than any of them.
    delta : float or None, default 0.05
        The chance that the guarantee fails. None meets `max_risk` on the sample only.
    direction : {">=", "<="}, optional
        Use "<=" for a score of doubt, such as an entropy. By default it is ">=", and a sample that
        clearly points the other way is refused.
    sample_weight : None
        Weights are refused, since the guarantee counts independent rows.
    nan_policy : {"raise", "omit"}, default "raise"
    n_threads : int, optional

    Returns
    -------
    ControlledRisk
        With `threshold`, `coverage`, `guarantee` and `accepts(scores)`.

    Raises
    ------
    NotCertifiable
        If no threshold can be shown to meet `max_risk`. The message says what it would take. Also
        if no `direction` is given, and the loss clearly rises with the score.

    Notes
    -----
    The rows must be independent draws from the population that the rule will meet, and the model
    must not have been trained on them. The loss need not fall as the score rises.

    Examples
    --------
    >>> wrong = [0] * 490 + [1] * 10 + [0, 1] * 250
    >>> control_risk([1.0] * 500 + [0.5] * 500, wrong, max_risk=0.05)
    ControlledRisk(score >= 1.0, coverage=0.5, empirical_risk=0.02, n=1000)
    """
    delta = read_optional_delta(delta)
    loss_range = None if loss_range is None else read_loss_range(loss_range)
    target = _read_max_risk(max_risk, loss_range, delta)
    side = read_options(direction, sample_weight, candidates, None if delta else "a delta")
    check_shared(nan_policy, n_threads)
    sample = _read_sample(scores, losses, nan_policy)
    _check_losses(sample.losses, loss_range)
    values, scale, flags_below = sample.scores.values, sample.scores.scale, side == "<="
    fixed = read_candidates(candidates, "scores", values.dtype, scale, flags_below)
    if loss_range is None:
        classes = BinarySample(values, sample.losses == 0, None, None, "raise", n_threads)
        ranked = RankedLosses.of_classes(sorted_classes(classes).rows, flags_below)
    else:
        ranked = RankedLosses.of_rows(values, sample.losses, flags_below)
    assumed = None if direction else ("scores", "the rows of low loss")
    request = Request(target, False, delta, assumed, loss_range)
    rule, accepted, total = accept(ranked, request, fixed, values.dtype, scale)
    return ControlledRisk(
        threshold=from_ranks(rule.threshold, scale),
        direction=side,
        guarantee=Guarantee(
            metric="risk",
            target=target,
            delta=delta,
            n=len(values),
            _n_dropped=sample.n_dropped,
            _has_candidates=fixed is not None,
            _loss_range=loss_range or (),
        ),
        n=len(values),
        n_dropped=sample.n_dropped,
        n_accepted=accepted,
        empirical_risk=total / accepted,
        _scale=save_scale(scale),
    )


def _read_max_risk(
    max_risk: float, loss_range: tuple[float, float] | None, delta: float | None
) -> float:
    bound, (low, high) = read_number("max_risk", max_risk), loss_range or (0, 1)
    if not low <= bound < high:
        raise ValueError(
            f"max_risk must lie between the least and greatest loss, {low:g} and {high:g}; "
            f"got {max_risk!r}.{' For other losses, pass loss_range.' * (loss_range is None)}"
        )
    if bound == low and delta is not None:
        raise NotCertifiable(
            f"No sample can guarantee max_risk={bound:g}. Allow some loss, or pass delta=None."
        )
    return bound


class _Sample(NamedTuple):
    scores: Column
    losses: Array
    n_dropped: int


def _read_sample(scores: Data, losses: Data, nan_policy: NanPolicy) -> _Sample:
    ranked, lost = (
        read_feature(scores, "scores"),
        read_column(losses, "losses", as_given).by_value(),
    )
    if lost.values.dtype.kind not in "biuf":
        raise TypeError(
            f"losses must hold numbers; got {lost.values.dtype}. For labels, pass predicted != y."
        )
    require_same_rows([("losses", lost), ("scores", ranked)])
    if not (n := ranked.n_rows):
        raise ValueError("scores and losses are empty. At least one row is needed.")
    masks = {"scores": ranked.missing(), "losses": lost.missing()}
    if not (missing := {name: mask for name, mask in masks.items() if mask is not None}):
        return _Sample(ranked, lost.values, 0)
    if nan_policy != "omit":
        found = (
            f"{name} has {describe_missing(int(mask.sum()))}" for name, mask in missing.items()
        )
        raise ValueError(
            f'{"; ".join(found)}. Fill them in, or pass nan_policy="omit" to drop those rows.'
        )
    used = ~np.logical_or.reduce(list(missing.values()))
    if not used.any():
        raise ValueError(f"All {n} rows have a missing value, so the sample is empty.")
    return _Sample(ranked.part(used), lost.values[used], n - int(used.sum()))


def _check_losses(losses: Array, loss_range: tuple[float, float] | None) -> None:
    if loss_range is None:
        if losses.dtype != bool and (others := (losses != 0) & (losses != 1)).any():
            raise ValueError(
                f"losses holds {show(losses[others.argmax()])}, but must be 0 or 1. For other "
                "losses, pass loss_range=(low, high) with bounds that always hold."
            )
        return
    least, most = float(losses.min()), float(losses.max())
    check_within(least, most, loss_range)
    if not math.isfinite(max(-least, most) * len(losses)):
        raise ValueError("The sum of the losses overflows. Scale the losses down.")
