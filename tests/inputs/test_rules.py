"""The rules for input, each with a small case that breaks other tools."""

import datetime
import itertools
from decimal import Decimal

import numpy as np
import pytest

import erm_fast as ef
from tests import strategies

T0 = 1_700_000_000_000_000_000
STAMPS = np.array(["2020-01-01", "2020-02-01T12", "2021-01-01"], "M8[h]")


@pytest.mark.parametrize(
    ("x", "y", "weights", "threshold", "errors"),
    [
        ([1e-9, 2e-9, 3e-9, 4e-9], [0, 0, 1, 1], None, 3e-9, 0),
        (T0 + np.arange(4), [0, 0, 1, 1], None, T0 + 2, 0),
        ([2**64 - 2, 2**64 - 1], [0, 1], None, 2**64 - 1, 0),
        ([2**53 + 1, 2.0**53], [1, 0], None, 2**53 + 1, 0),
        ([1e17, 2e17, 3e17], [1, 0, 0], None, None, 1),
        ([0, np.inf, np.inf], [0, 0, 0], None, None, 0),
        ([-0.0, 0.0], [0, 1], None, None, 1),
        (range(1, 7), [0, 0, 1, 0, 1, 1], [1] * 6, 5, 1),
        (range(1, 7), [0, 0, 1, 0, 1, 1], [0.1] * 6, 5, 0.1),
        (range(1, 5), [0, 0, 1, 1], [1e17, 1, 1, 1e17], 3, 0),
        ([0.1, 0.2, 0.9], [0, 1, 1], [1, 0, 1], 0.9, 0),
        ([1, 2, 5, 3, 4, 6], [0, 1, 1, 0, 0, 1], None, 5, 1),
        ([Decimal("0.5"), 1], [0, 1], None, 1, 0),
    ],
)
def test_exact_cuts(route, x, y, weights, threshold, errors):
    fit = ef.fit_threshold(x, y, direction=">=", sample_weight=weights)
    assert (fit.threshold and fit.threshold.item(), fit.errors) == (threshold, errors)
    assert fit.direction == ("never" if threshold is None else ">=")


def test_ties_in_every_row_order():
    x, y = np.array([0.75, 0.5, 0.75, 0]), np.array([1, 1, 0, 0])
    for order in map(list, itertools.permutations(range(4))):
        fit = ef.fit_threshold(x[order], y[order])
        assert (fit.threshold, fit.errors) == (0.5, 1)


@pytest.mark.parametrize(
    ("x", "middle"),
    [
        (np.array([1.2e308, 1.6e308]), 1.4e308),
        (np.array([0.5, 0.5 + 2**-24], "f4"), 0.5 + 2**-24),
        (np.array([-np.inf, 1.0]), 1.0),
        (np.array([10, 13]), 12),
        (np.array([-(2**63), 2**63 - 1]), 0),
        (np.array([False, True]), True),
        (np.array([0, 10], "m8[ns]"), 5),
    ],
)
def test_midpoints(x, middle):
    fit = ef.fit_threshold(x, [0, 1], midpoint=True)
    assert fit.threshold.item() == pytest.approx(middle, rel=1e-15)
    assert fit.predict(x).tolist() == [0, 1]


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_the_printed_cut_parses_back(dtype):
    fit = ef.fit_threshold(np.array([0, 1 / 3], dtype), [0, 1])
    assert float(repr(fit).split(">= ")[1].split(",")[0]) == float(fit.threshold)


@pytest.mark.parametrize("unit", ["Y", "M", "W", "D", "7h", "s", "ns"])
@pytest.mark.parametrize("other", ["Y", "M", "W", "D", "h", "ns"])
def test_times_compare_exactly_across_units(unit, other):
    x, asked = (
        STAMPS.astype(f"M8[{unit}]"),
        np.append(STAMPS, STAMPS + np.timedelta64(1, "h")).astype(f"M8[{other}]"),
    )
    fit = ef.fit_threshold(x[1:], [0, 1])
    assert (fit.predict(asked) == (asked.astype("M8[ns]") >= x[2].astype("M8[ns]"))).all()
    fit = ef.fit_threshold(x[1:], [1, 0], direction="<=")
    assert (fit.predict(asked) == (asked.astype("M8[ns]") <= x[1].astype("M8[ns]"))).all()


def test_a_time_beyond_the_other_unit_does_not_wrap():
    fit = ef.fit_threshold(np.array(["2000", "3000"], "M8[s]"), [0, 1])
    assert fit.predict(np.array(["2200"], "M8[ns]")).tolist() == [0]


def test_sums_and_labels_are_exact():
    weights = np.array([2**24, 1, 1], "f4")
    assert ef.count_errors([1, 1, 1], [1, 0, 0], sample_weight=weights) == 2
    assert ef.count_errors([2**53, 2**53 + 1], [2**53 + 1, 2**53]) == 2
    assert ef.count_errors([2**53 + 1], [2.0**53]) == 1
    assert ef.count_errors([[0], [1], [1]], [0, 1, 1]) == 0
    assert ef.count_errors([0, 1, 1], np.array([[0], [1], [1]])) == 0


def test_keys():
    assert ef.fit_memorizer([0.0], [1]).contains([-0.0]).all()
    assert ef.fit_memorizer([2.0**53], [1]).contains([2**53, 2**53 + 1]).tolist() == [True, False]


LEARNERS = {
    "threshold": ef.fit_threshold,
    "grid": lambda x, y, **options: ef.fit_grid(x, y, [2.5], **options),
    "segments": lambda x, y, **options: ef.fit_segments(x, y, max_cuts=1, **options),
    "box": ef.fit_box,
    "memorizer": ef.fit_memorizer,
    "linear": lambda x, y, **options: ef.fit_linear(x, y, loss="hinge", **options),
    "curve": ef.threshold_curve,
    "selection": lambda x, y, **options: ef.select_best(y, x, **options),
}
learners = pytest.mark.parametrize("learner", LEARNERS.values(), ids=LEARNERS)
X, Y = [1.0, 2.0, 3.0, 4.0], [0, 0, 1, 1]


@learners
@pytest.mark.parametrize("layout", [*strategies.LAYOUTS.values(), lambda a: a[:, None]])
def test_layouts_give_the_same_fit_and_stay_unchanged(learner, layout):
    arrays = [layout(np.array(values)) for values in (X[::-1], Y[::-1], [1.0, 2.0, 1.0, 3.0])]
    before = [array.copy() for array in arrays]
    fit = learner(*arrays[:2], sample_weight=arrays[2])
    assert fit == learner(X[::-1], Y[::-1], sample_weight=[1, 2, 1, 3])
    assert all(np.array_equal(a, b) for a, b in zip(arrays, before, strict=True))


@learners
@pytest.mark.parametrize("argument", range(3))
@pytest.mark.parametrize("marker", [None, np.nan, "masked"])
def test_missing_values_are_counted_or_dropped(learner, argument, marker):
    data = [[*values, -9 if marker == "masked" else marker] for values in (X, Y, [1] * 4)]
    for other in {0, 1, 2} - {argument}:
        data[other][-1] = 1
    if marker == "masked":
        data[argument] = np.ma.masked_equal(data[argument], -9)
    name = ["(?i:x|predictions)", "y", "sample_weight"][argument]
    with pytest.raises(ValueError, match=f"{name} has 1 missing value .*omit"):
        learner(*data[:2], sample_weight=data[2])
    fit = learner(*data[:2], sample_weight=data[2], nan_policy="omit")
    assert (fit.n, fit.n_dropped) == (4, 1)


def test_missing_times_and_predictions():
    x = np.append(STAMPS, np.datetime64("NaT", "h"))
    fit = ef.fit_threshold(x, [0, 1, 1, 0], nan_policy="omit")
    assert (fit.threshold, fit.n_dropped) == (STAMPS[1], 1)
    masked = np.ma.array([0.2, 0.8, 0], mask=[0, 0, 1])
    assert ef.fit_threshold(masked, [0, 1, 1], nan_policy="omit").threshold == 0.8


@pytest.mark.parametrize("name", ["threshold", "grid", "segments", "box", "memorizer", "linear"])
@pytest.mark.parametrize(
    ("points", "error", "message"),
    [
        ([1.0, np.nan], ValueError, "1 missing"),
        (np.ma.masked_equal([1.0, 2.0], 2), ValueError, "1 missing"),
        ([], ValueError, "empty"),
        (["1"], TypeError, "strings"),
        (STAMPS, TypeError, "dates"),
        (3.0, TypeError, "array or a list"),
        (np.ones((2, 2)), ValueError, "shape|columns"),
    ],
)
def test_predict_refuses(name, points, error, message):
    with pytest.raises(error, match=message):
        LEARNERS[name](X, Y).predict(points)


@learners
@pytest.mark.parametrize(
    ("x", "y", "options", "error", "message"),
    [
        ([], [], {}, ValueError, "empty"),
        (X, Y[:3], {}, ValueError, "length 4 but y has length 3"),
        (X, Y, {"sample_weight": [1]}, ValueError, "sample_weight has length 1"),
        (X, Y, {"sample_weight": [1, -1, 1, 1]}, ValueError, "negative or infinite"),
        (X, Y, {"sample_weight": [1, np.inf, 1, 1]}, ValueError, "negative or infinite"),
        (X, Y, {"sample_weight": [0] * 4}, ValueError, "zero on every row"),
        (X, Y, {"sample_weight": [1e308] * 4}, ValueError, "overflows"),
        (X, Y, {"sample_weight": STAMPS[[0] * 4]}, TypeError, "must hold numbers"),
        (X, Y, {"nan_policy": "skip"}, ValueError, "'raise', 'omit'"),
        ([np.nan] * 4, Y, {"nan_policy": "omit"}, ValueError, "All 4 rows"),
        (X, [None] * 4, {"nan_policy": "omit"}, ValueError, "All 4 rows"),
        (list("abcd"), Y, {}, TypeError, "strings"),
        ([1, "a", 2, 3], Y, {}, TypeError, "one kind"),
        (np.ones(4, complex), Y, {}, TypeError, "complex"),
        ([2**53 + 1, 0.5, 1, 2], Y, {}, ValueError, "exactly"),
        ([10**400, 0, 1, 2], Y, {}, ValueError, "exactly"),
        (X, np.ones((4, 2)), {}, ValueError, "shape"),
        (None, Y, {}, TypeError, "array or a list"),
    ],
)
def test_every_learner_refuses(learner, x, y, options, error, message):
    with pytest.raises(error, match=message):
        learner(x, y, **options)


@pytest.mark.parametrize("name", ["threshold", "grid", "segments", "box", "linear", "curve"])
@pytest.mark.parametrize(
    ("y", "pos_label", "message"),
    [
        (["well", "well", "ill", "ill"], None, "'ill', 'well'.*pos_label"),
        ([1, 1, 2, 2], None, "1, 2.*pos_label"),
        ([0, 0.9, 1, 1], None, r"two labels; found 0.0, 0.9, 1.0"),
        ([0, 1, -1, 1], None, "found -1, 0, 1"),
        (["a", "b", "c", "a"], "a", "found 'a', 'b', 'c'"),
        (["a", "b", "b", "a"], "c", "not one of the labels in y: 'a', 'b'"),
        (Y, 2, "not one of the labels in y: 0, 1"),
        (Y, "1", "kind of label"),
    ],
)
def test_labels_are_refused(name, y, pos_label, message):
    with pytest.raises((ValueError, TypeError), match=message):
        LEARNERS[name](X, y, pos_label=pos_label)


@pytest.mark.parametrize("place", [0, 5_000, 599_999])
@pytest.mark.parametrize("dtype", ["i1", "i8", "f4"])
def test_a_third_label_anywhere_in_a_large_sample(cpu_path, place, dtype):
    y = (np.arange(600_000) % 2).astype(dtype)
    y[place] = 2
    with pytest.raises(ValueError, match="two labels"):
        ef.fit_threshold(np.arange(600_000), y)


@pytest.mark.parametrize(
    ("y", "pos_label"),
    [
        (np.array(["well", "ill", "ill"]), "ill"),
        (np.array(["well", "ill", "ill"], object), "ill"),
        (np.array([b"no", b"yes", b"yes"]), b"yes"),
        (np.array([-1, 1, 1], "i1"), None),
        (np.array([-0.0, 1, 1], "f4"), None),
        (np.array([1, 0, 0], "u2"), 0),
        (np.array([True, False, False]), False),
        (np.array([5, 5, 5]), 5),
        (np.array([1, 1, 1], "u1"), None),
        (np.array(["well"] * 3), "very ill"),
    ],
)
def test_predictions_use_the_callers_labels(route, y, pos_label):
    predicted = ef.fit_threshold([1, 2, 3], y, pos_label=pos_label).predict([1, 2, 3])
    assert predicted.tolist() == y.tolist()
    assert predicted.dtype == y.dtype or pos_label == "very ill"


def test_a_label_that_appears_late():
    y = np.append(np.ones(10_000, int), [-1, -1])
    assert ef.fit_threshold(-np.arange(10_002), y).predict([-(10**6), 0]).tolist() == [-1, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ef.fit_threshold(X, Y, direction="up"), "'>=', '<=', 'auto'"),
        (lambda: ef.threshold_curve(X, Y, direction="auto"), "'>=', '<='; got"),
        (lambda: ef.fit_threshold(X, Y, objective="auc"), "'balanced'"),
        (lambda: ef.fit_threshold(X, Y, midpoint="no"), "True or False"),
        (lambda: ef.fit_threshold(X, Y, n_threads=0), "at least 1"),
        (lambda: ef.fit_threshold(X, [0] * 4, objective="youden"), "both classes"),
        (lambda: ef.fit_threshold(X, [0] * 4, objective="f1"), "no positives"),
        (lambda: ef.fit_threshold(X, Y, objective=lambda *cells: 1.0), "per candidate"),
        (lambda: ef.fit_threshold(X, Y, objective=lambda tp, *_: tp * np.nan), "returned nan"),
        (lambda: ef.fit_threshold(X, Y).certificate(0), "between 0 and 1"),
        (lambda: ef.fit_threshold(X, Y).certificate(1), "between 0 and 1"),
        (lambda: ef.fit_threshold(X, Y).certificate(method="hoeffding"), "'auto', 'ladder'"),
        (lambda: ef.fit_threshold(X, Y).certificate(weights_are_counts=True), "no effect"),
        (lambda: ef.fit_memorizer(X, Y, default=0, pos_label=1), "no effect"),
        (lambda: ef.count_errors([1], ["1"]), "numbers.*strings"),
        (lambda: ef.count_threshold_errors(X, Y, [np.nan]), "thresholds has 1 missing"),
        (lambda: ef.count_threshold_errors(X, Y, []), "empty"),
        (lambda: ef.fit_stump(X, Y), "reshape"),
        (lambda: ef.fit_stump([[1, 2], [3]], [0, 1]), "different lengths"),
        (lambda: ef.fit_segments(X, Y, max_cuts=-1), "at least 0"),
        (lambda: ef.fit_segments(X, Y, max_cuts=1.5), "integer"),
        (lambda: ef.Cost(fp=-1, fn=1), "at least 0"),
        (lambda: ef.Cost(fp=0, fn=0), "both zero"),
        (lambda: ef.Cost(fp=np.inf, fn=0), "finite"),
        (lambda: ef.FBeta(0), "positive"),
        (lambda: ef.ThresholdFit(), "comes from a function"),
    ],
)
def test_arguments_are_refused(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_fits_are_frozen():
    fit = ef.fit_segments(X, Y, max_cuts=1)
    with pytest.raises(AttributeError):
        fit.errors = 5
    with pytest.raises(ValueError, match="read-only"):
        fit.cuts[0] = 0


def test_python_times():
    days = [datetime.date(2020, 1, day) for day in (1, 2)]
    assert ef.fit_threshold(days, [0, 1]).threshold == np.datetime64("2020-01-02")
    east = datetime.timezone(datetime.timedelta(hours=5))
    times = [datetime.datetime(2020, 1, 1, 3, tzinfo=zone) for zone in (east, datetime.UTC)]
    assert ef.fit_threshold(times, [0, 1]).errors == 0
