"""What every fit that predicts labels can do: count its hits and misses on new rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from erm_fast._inputs import target
from erm_fast._inputs.binary import BinarySample
from erm_fast._inputs.column import Column, Table
from erm_fast._inputs.levels import require_same_spelling
from erm_fast._inputs.rows import Rows, check_rows
from erm_fast._results.evaluation import Evaluation, evaluation, rates_by_cluster
from erm_fast._results.fit import Fit
from erm_fast._results.rule_model import RuleModel
from erm_fast._utils.kernel_types import Confusion, RowCounts
from erm_fast._utils.types import Array, Data, NanPolicy
from erm_fast._values.exact import differ


class Classifier(Fit, saved=False):
    def evaluate(
        self,
        x: Data,
        y: Data,
        *,
        clusters: Data = None,
        sample_weight: Data = None,
        pos_label: Any = None,
        nan_policy: NanPolicy = "raise",
        n_threads: int | None = None,
    ) -> Evaluation:
        """Apply this rule to rows that played no part in choosing it, such as a second cohort.

        Parameters
        ----------
        x
            The new values, as `predict` takes them. They may be a Dask collection.
        y
            Their labels, of which there are at most two.
        clusters
            Labels rows that are not independent, such as one patient's visits, by one column or
            several. The certificate is then of the mean over clusters of each cluster's error rate,
            and the rates get no limits. It does not stream from Dask.
        sample_weight
            A weight for each row.
        pos_label
            The positive label in `y`, if the fit does not record it or `y` words it differently.
        nan_policy
            "omit" drops the rows that lack a label, a weight or a value which the rule reads.
        n_threads
            The most threads to use.

        Returns
        -------
        Evaluation
            The four counts, with exact limits on the rates.
        """
        model, known = self._model(), self._class_labels()
        if len(known) > 2:
            raise ValueError(
                f"evaluate needs a rule of two classes; got {target.list_labels(known)}. For the "
                "error rate and its certificate, call select_best(y, [fit.predict(x)]), which "
                "takes clusters= too."
            )
        match = partial(_match_labels, known, model.positive_label)
        sample = BinarySample(
            x,
            y,
            sample_weight,
            pos_label,
            nan_policy,
            n_threads,
            read_x=partial(read_rule_columns, model),
            choose=lambda found, label: match(found, label).pair,
        )
        predict = partial(_values_of, model) if model.takes_missing else self._apply
        task = partial(_tally, predict, sample.pair, match(sample.found, pos_label).flag)
        if clusters is None:
            tally: _Tally = sample.chunks().reduce(task, _Tally.merge, cost=4)
        else:
            numbers = sample.read_clusters(clusters)
            tally = task(sample.rows, numbers[numbers >= 0])
        size = sample.accept(tally.row_counts, tally.row_counts.weight)
        return evaluation(
            self._rule(), tally.confusion, size, tally.cluster_rates, positive=sample.pair[-1]
        )

    def _model(self) -> RuleModel:
        raise NotImplementedError

    def _class_labels(self) -> Array:
        """The distinct labels that it can predict."""
        raise NotImplementedError

    def _rule(self) -> str:
        return f"a {type(self).__name__}"


def read_rule_columns(model: RuleModel, x: Data, name: str) -> Table:
    columns = model.read(x, name)
    # A row with a missing value would be dropped or refused, so its region stands in for it.
    return Table([Column(model.locate(columns))] if model.takes_missing else columns, None)


def _values_of(model: RuleModel, regions: Sequence[Column]) -> Array:
    return model.values_of(regions[0].values)


class _Labels(NamedTuple):
    pair: Array  #: of y
    flag: Array  #: the one prediction that counts as positive


def _match_labels(known: Array, positive: Any, found: Array, pos_label: Any) -> _Labels:
    """`found` are y's labels. `known` are the fit's, of which it may know the `positive` one."""
    require_same_spelling(found, "y", known, "the fitted sample")
    strangers = target.classify(found, known)[1]
    if len(found) <= 2 and not strangers.any():
        pair = target.choose_pair(known, positive if pos_label is None else pos_label)
        return _Labels(pair, pair[-1:])
    is_named = pos_label is not None or target.standard_pair(found) is not None
    if is_named or len(found) > 2:
        pair = target.choose_pair(found, pos_label)
        if positive is not None or not target.classify(known, pair)[1].any():
            return _Labels(pair, pair[-1:] if positive is None else np.array([positive]))
    raise ValueError(
        f"y holds {target.list_labels(found)}, but the rule predicts {target.list_labels(known)}. "
        "Give y the rule's labels"
        + ("." if is_named else ", or say which of its own is positive with pos_label=.")
    )


class _Tally(NamedTuple):
    row_counts: RowCounts
    confusion: Confusion
    cluster_rates: Array | None = None  #: only of a whole sample

    @staticmethod
    def merge(parts: Sequence["_Tally"]) -> "_Tally":
        row_counts, confusions, _ = zip(*parts, strict=True)
        return _Tally(RowCounts.merge(row_counts), Confusion(*np.sum(confusions, axis=0)))


def _tally(
    predict: Callable[[Sequence[Column]], Array],
    pair: Array,
    flag: Array,
    rows: Rows,
    clusters: Array | None = None,
) -> _Tally:
    """`clusters` holds the numbers of the rows in use."""
    counts, used = check_rows(rows)
    rows = rows if used is None else rows.part(used)
    if not rows.size():
        return _Tally(counts, Confusion(0, 0, 0, 0))
    positive, strangers = target.classify(*target.code_labels(rows.y, pair, None))
    passed = differ(flag, predict(rows.columns))
    weights = None if rows.weights is None else rows.weights.values.astype(np.float64)
    cells = [(passed == side) & (positive == kind) for side in (0, 1) for kind in (1, 0)]
    totals = [np.count_nonzero(c) if weights is None else weights[c].sum() for c in cells]
    rates = None if clusters is None else rates_by_cluster(clusters, passed == positive, weights)
    counts = counts._replace(invalid=counts.invalid + strangers.sum())
    return _Tally(counts, Confusion(*totals), rates)
