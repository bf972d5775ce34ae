"""What each guarantee claims when some rows have no label."""

import numpy as np
import pytest

import erm_fast as ef
from tests.helpers import words

X = np.arange(1000.0)
#: The top tenth awaits review.
Y = np.where(X < 900, X % 10 < X / 200, np.nan)


def budget(x, y, **options):
    return ef.control_threshold(x, y, **{"max_flag_rate": 0.01, "nan_policy": "omit"} | options)


@pytest.mark.parametrize("delta", [0.05, None])
@pytest.mark.parametrize("rate", [0.01, 0.3])
@pytest.mark.parametrize(("sign", "direction"), [(1, None), (-1, "<=")])
def test_unlabelled_rows_count_towards_a_flag_rate(route, delta, rate, sign, direction):
    fit = budget(sign * X, Y, max_flag_rate=rate, delta=delta, direction=direction)
    flagged = fit.predict(sign * X) == 1
    allowed = ef.bounds.allowed_errors(1000, rate, delta) if delta else 1000 * rate
    assert (flagged.sum(), fit.guarantee.n, fit.n, fit.n_dropped) == (allowed, 1000, 900, 100)
    assert fit.flag_rate == flagged.mean()
    cells = [np.sum(side & (label == Y)) for side in (flagged, ~flagged) for label in (1, 0)]
    assert [fit.tp, fit.fp, fit.fn, fit.tn] == cells


def test_a_few_labels_are_enough():
    fit = budget(X, np.where(X < 995, np.nan, X % 2))
    assert (fit.neighbor, fit.n, fit.tp, fit.fp) == (995, 5, 2, 2)


def test_a_budget_that_flags_nothing():
    fit = budget(X >= 500, Y)
    assert (fit.direction, fit.tp, fit.fp, fit.fn + fit.tn) == ("never", 0, 0, 900)
    assert fit.fn == np.nansum(Y)


@pytest.mark.parametrize("delta", [0.05, None])
def test_with_every_label_known_the_policy_changes_nothing(delta):
    y, options = X > 990, {"max_flag_rate": 0.1, "delta": delta}
    assert budget(X, y, **options) == ef.control_threshold(X, y, **options)


def test_rows_with_no_score_are_dropped_in_any_container(synchronous_dask):
    pd, dd = pytest.importorskip("pandas"), pytest.importorskip("dask.dataframe")
    frame = pd.DataFrame({"x": pd.Series(X, dtype="Int64"), "y": pd.Series(Y)})
    frame["y"] = frame.y.map({0: "ok", 1: "fraud"})
    frame.loc[[0, 1, 950], "x"] = None
    fit = budget(frame.x, frame.y, pos_label="fraud")
    assert (fit.threshold, fit.guarantee.n, fit.n, fit.n_dropped) == (996, 997, 898, 102)
    assert "the 997 rows" in str(fit.guarantee)
    assert "rows with a score only (3 dropped)" in str(fit.guarantee)
    assert "counts 99 rows with no label, of which 4 are flagged" in words(fit.summary())
    lazy = dd.from_pandas(frame, npartitions=3)
    assert budget(lazy.x, lazy.y, pos_label="fraud") == fit
    assert budget(frame[["x"]], frame.y.tolist(), pos_label="fraud").guarantee == fit.guarantee


def test_dask_arrays(synchronous_dask):
    da = pytest.importorskip("dask.array")
    assert budget(da.from_array(X, 300), da.from_array(Y, 300)) == budget(X, Y)


def test_the_other_guarantees_speak_of_labelled_rows_only():
    statements = [
        ef.grey_zone(X, Y, min_sensitivity=0.8, min_specificity=0.8, nan_policy="omit"),
        ef.control_risk(X, 1 - Y, max_risk=0.8, nan_policy="omit").guarantee,
    ]
    for target in {"max_fpr": 0.1}, {"min_recall": 0.9}, {"min_precision": 0.2}:
        fit = ef.control_threshold(X, Y, nan_policy="omit", **target)
        assert fit.threshold == ef.control_threshold(X[:900], Y[:900], **target).threshold
        statements.append(fit.guarantee)
    for statement in statements:
        assert (
            "complete rows only (100 dropped), which stand for all rows only if values are "
            "missing completely at random"
        ) in words(statement)
