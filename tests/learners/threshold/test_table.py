"""Each entry of a table is what a separate call gives, and those calls match brute force."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import erm_fast as ef
from erm_fast._utils import threads
from tests import strategies
from tests.helpers import assert_entries, peak_bytes, words
from tests.strategies import directions, objectives

options = st.fixed_dictionaries(
    {
        "direction": directions,
        "objective": objectives | st.just(lambda tp, fp, fn, tn: 2 * fp + fn - tn / 8),
        "midpoint": st.booleans(),
    }
)


@given(st.data(), st.integers(1, 25), st.integers(1, 4), options, st.booleans())
def test_columns_and_labels(cpu_path, data, n, width, shared, own_labels):
    X, weights = data.draw(strategies.matrices(n, width)), data.draw(strategies.weights(n))
    y = data.draw(strategies.masks(n * width)).reshape(n, width).astype("i2")
    y = data.draw(strategies.layouts)(y) if own_labels else np.tile(y[:, :1], width)
    table = ef.fit_thresholds(X, y if own_labels else y[:, 0], sample_weight=weights, **shared)
    assert_entries(table, [(X[:, j], y[:, j], weights) for j in range(width)], **shared)
    predicted = table.predict(X)
    for j in range(width):
        expected = table[j].predict(X[:, j]) if table.defined[j] else table.tp[j] > 0
        assert (predicted[:, j] == expected).all()


@given(st.data(), strategies.samples(), options, st.integers(0, 2))
def test_groups(cpu_path, data, sample, shared, least):
    x, y, weights = sample
    groups = data.draw(strategies.columns(len(x)))
    table = ef.fit_thresholds(
        x, y, groups=groups, min_class_size=least, sample_weight=weights, **shared
    )
    names = np.unique(groups)
    assert (np.array(table.names, names.dtype) == names).all()
    members = [groups == name for name in names]
    samples = [(x[m], y[m], None if weights is None else weights[m]) for m in members]
    assert_entries(table, samples, **shared)
    if table.pooled is not None:
        assert table.pooled == ef.fit_threshold(x, y, sample_weight=weights, **shared)
    predicted = table.predict(x, groups)
    for g, rows in enumerate(members):
        used = y[rows if weights is None else rows & (weights > 0)]
        lacks_rule = min(used.sum(), (~used).sum()) < least or not table.defined[g]
        assert table.uses_pooled[g] == (lacks_rule and table.pooled is not None)
        fit = table.pooled if table.uses_pooled[g] else table[g] if table.defined[g] else None
        assert (predicted[rows] == (fit.predict(x[rows]) if fit else table.tp[g] > 0)).all()


@given(strategies.samples(dtypes=strategies.NUMBERS), st.data(), directions)
def test_predict_compares_exactly_across_dtypes(sample, data, direction):
    x, y, _ = sample
    table = ef.fit_thresholds(np.column_stack([x, x[::-1]]), y, direction=direction)
    points = data.draw(strategies.columns(8, strategies.NUMBERS))
    expected = np.column_stack([table[j].predict(points) for j in range(2)])
    assert (table.predict(np.column_stack([points, points])) == expected).all()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("weighted", [False, True])
def test_many_tiles_and_threads(monkeypatch, order, weighted):
    monkeypatch.setattr(threads, "MAX_JOB", 100_000)
    rng = np.random.default_rng(0)
    y = np.asarray(rng.random((3001, 190)) < 0.3, order=order)
    X = np.asarray(rng.normal(size=y.shape) + y * rng.normal(size=190), order=order)
    X[rng.random(X.shape) < 0.01] = np.nan
    weights, shared = rng.random(3001) if weighted else None, {"nan_policy": "omit"}
    table = ef.fit_thresholds(X, y, objective="f1", sample_weight=weights, **shared)
    samples = [(X[:, j], y[:, j], weights) for j in range(190)]
    assert_entries(table, samples, objective="f1", direction=">=", **shared)
    assert table == ef.fit_thresholds(
        X, y, objective="f1", sample_weight=weights, n_threads=1, **shared
    )


def test_many_groups_of_uneven_size():
    rng = np.random.default_rng(1)
    groups = (rng.pareto(0.7, 600_000) % 5000).astype(int) * 2**40
    y = rng.random(len(groups)) < 0.4
    x = rng.normal(size=len(y)) + y
    table = ef.fit_thresholds(x, y, groups=groups)
    names, sizes = np.unique(groups, return_counts=True)
    assert (table.names, table.n.tolist()) == (tuple(names), sizes.tolist())
    for name in names[:: len(names) // 40]:
        alone = ef.fit_threshold(x[groups == name], y[groups == name], direction=">=")
        assert table.get(name) == alone._with_share(1 / len(table))
    assert np.sum(table.predict(x, groups) != y) == table.errors.sum()


@pytest.mark.parametrize("order", "CF")
def test_no_copy_of_the_matrix(order):
    rng = np.random.default_rng(2)
    X, y = np.asarray(rng.normal(size=(2000, 4000)), order=order), rng.random(2000) < 0.5
    assert peak_bytes(lambda: ef.fit_thresholds(X, y, n_threads=2)) < X.nbytes / 15


@pytest.mark.parametrize("objective", ["error", "youden", "f1", ef.Cost(fp=1, fn=3)])
def test_an_entry_pays_for_the_whole_table(objective):
    rng = np.random.default_rng(3)
    y, groups = rng.random(400) < 0.5, np.arange(400) % 4
    X = rng.normal(size=(400, 4)) + 3 * y[:, None]
    columns = ef.fit_thresholds(X, y, objective=objective)
    by_group = ef.fit_thresholds(X[:, 0], y, groups=groups, objective=objective)
    for table, rows in ((columns, slice(None)), (by_group, groups == 0)):
        alone = ef.fit_threshold(X[rows, 0], y[rows], objective=objective)
        for entry in (table[0], ef.from_dict(table[0].to_dict()), ef.from_dict(table.to_dict())[0]):
            found, expected = entry.certificate(), alone.certificate(0.05 / 4)
            assert (found.lower, found.upper, found.delta) == (expected.lower, expected.upper, 0.05)
            assert tuple(entry.intervals()["ppv"]) == pytest.approx(
                tuple(alone.intervals(0.05 / 4)["ppv"])
            )
            assert "could be chosen from" in words(entry.summary())
    assert by_group.pooled == ef.fit_threshold(X[:, 0], y, objective=objective)


def test_an_undefined_entry_does_not_stop_the_rest():
    X = [[1, np.nan, 1], [2, np.nan, 2], [3, np.nan, 3]]
    y = [[0, 0, 0], [1, 1, 0], [1, 0, 0]]
    table = ef.fit_thresholds(X, y, objective="f1", nan_policy="omit")
    assert (table.defined.tolist(), table.n.tolist()) == ([True, False, False], [3, 0, 3])
    assert table.thresholds.tolist() == [2, None, None]
    assert np.isnan(table.empirical_risk).tolist() == [False, True, True]
    assert table.predict([[9, 9, 9]]).tolist() == [[1, 0, 0]]
    assert repr(table) == "ThresholdTable(3 columns, 2 undefined, objective=FBeta(beta=1.0))"
    with pytest.raises(ValueError, match="not defined for 2, which has 0 positives and 3 neg"):
        table[-1]


def test_a_callable_that_is_undefined_for_one_group():
    def missed(tp, fp, fn, tn):
        with np.errstate(invalid="ignore"):
            return fn / (fn + tp) + fp

    table = ef.fit_thresholds([1, 2, 1, 2], [0, 1, 0, 0], groups=[0, 0, 1, 1], objective=missed)
    assert (table.defined.tolist(), table.tn.tolist()) == ([True, False], [1, 2])


def test_unseen_and_small_groups_get_the_pooled_cut():
    x, y = [1, 2, 3, 4, 11, 12, 13, 14, 8], ["no", "no", "yes", "yes"] * 2 + ["yes"]
    groups = ["a"] * 4 + ["b"] * 4 + ["c"]
    table = ef.fit_thresholds(x, y, groups=groups, min_class_size=1, pos_label="yes")
    assert (table.names, table.pooled.threshold) == (("a", "b", "c"), 3)
    predicted = table.predict([5, 5, 2, 2, 5], ["a", "b", "c", "new", "new"])
    assert predicted.tolist() == ["yes", "no", "no", "no", "yes"]


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        ([1, 1], {"objective": "youden"}),
        ([0, 0], {"objective": "f1"}),
        ([None, None], {"nan_policy": "omit"}),
        ([0, 1], {"sample_weight": [1, 1, 1, 1, 0, 0]}),
    ],
)
def test_a_group_with_no_rule_gets_the_pooled_cut(labels, options):
    x = [1, 2, 8, 9, *([8, 9] if labels[0] else [1, 2])]
    table = ef.fit_thresholds(x, [0, 0, 1, 1, *labels], groups=list("aaaabb"), **options)
    assert (table.defined.tolist(), table.uses_pooled.tolist()) == ([True, False], [False, True])
    assert table.predict([7, 8, 7, 8], ["b", "b", "new", "new"]).tolist() == [0, 1, 0, 1]


def test_positives_alone_are_not_called_negative():
    labels = ef.fit_thresholds([[1, 1, 1], [2, 2, 2]], [[0, 1, 0], [1, 1, 0]], objective="youden")
    assert labels.predict([[2, 2, 2]]).tolist() == [[1, 1, 0]]
    for label in (0, 1):
        table = ef.fit_thresholds([1, 2], [label] * 2, groups=["a", "b"], objective="youden")
        assert table.predict([1, 1], ["a", "new"]).tolist() == [label] * 2


def test_rows_with_no_group():
    x, y, groups = [1, 2, 3, 4], [0, 1, 0, 1], [7.0, 7.0, np.nan, None]
    with pytest.raises(ValueError, match=r"groups has 2 missing.*omit"):
        ef.fit_thresholds(x, y, groups=groups)
    table = ef.fit_thresholds(x, y, groups=groups, nan_policy="omit")
    assert (table.names, table.n.tolist(), table.pooled.n) == ((7,), [2], 4)
    with pytest.raises(ValueError, match="groups has 2 missing"):
        table.predict(x, groups)


X, Y = np.array([[1.0, 2], [2, 1], [3, 3]]), np.array([0, 1, 1])
COLUMNS, GROUPS = ef.fit_thresholds(X, Y), ef.fit_thresholds(X[:, 0], Y, groups=[1, 1, 2])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ef.fit_thresholds(X[:, 0], Y), ValueError, r"shape \(n, d\)"),
        (lambda: ef.fit_thresholds(X, Y[:2]), ValueError, "length 3 but y has length 2"),
        (lambda: ef.fit_thresholds(X, np.ones((3, 3))), ValueError, "2 columns and y has 3"),
        (lambda: ef.fit_thresholds(X, [0, 1, 2]), ValueError, "found 0, 1, 2"),
        (lambda: ef.fit_thresholds(X, [[0, 1], [1, 0], [0, 2]]), ValueError, "found 0, 1, 2"),
        (lambda: ef.fit_thresholds(X, [[0, 1], [1, None], [0, 1]]), ValueError, "y has 1 missing"),
        (lambda: ef.fit_thresholds(X[:0], Y[:0]), ValueError, "empty"),
        (lambda: ef.fit_thresholds(X[:0], Y[:0] > 0), ValueError, "empty"),
        (lambda: ef.fit_thresholds(X[:, :0], Y), ValueError, "no columns"),
        (lambda: ef.fit_thresholds(X * [1, np.nan], Y), ValueError, "3 missing.* column 1"),
        (lambda: ef.fit_thresholds(X * np.nan, Y, nan_policy="omit"), ValueError, "Every row has"),
        (lambda: ef.fit_thresholds(X, Y, sample_weight=[0] * 3), ValueError, "weight of zero"),
        (lambda: ef.fit_thresholds(X, Y, sample_weight=[1, -1, 1]), ValueError, "negative"),
        (lambda: ef.fit_thresholds(X, Y, sample_weight=[1e308] * 3), ValueError, "overflows"),
        (lambda: ef.fit_thresholds(X, Y, min_class_size=2), ValueError, "no effect"),
        (lambda: ef.fit_thresholds(X, Y, groups=Y), ValueError, r"shape \(n,\)"),
        (lambda: ef.fit_thresholds(X[:, 0], Y, groups=[1]), ValueError, "groups has length 1"),
        (lambda: ef.fit_thresholds([], [], groups=[]), ValueError, "empty"),
        (lambda: COLUMNS.predict(X, Y), ValueError, "no effect"),
        (lambda: COLUMNS.predict(X[:, :1]), ValueError, "1 columns, but"),
        (lambda: COLUMNS.predict(X * np.nan), ValueError, "6 missing"),
        (lambda: COLUMNS.predict(X[:0]), ValueError, "empty"),
        (lambda: GROUPS.predict(X[:, 0]), ValueError, "needs groups"),
        (lambda: GROUPS.predict(X[:, 0], [1]), ValueError, "groups has length 1"),
        (lambda: GROUPS.predict([1], ["1"]), TypeError, "cannot be compared"),
        (lambda: GROUPS.predict([], []), ValueError, "empty"),
        (lambda: GROUPS.get(3), KeyError, "no entry named 3"),
        (lambda: GROUPS.get("1"), KeyError, "no entry named '1'"),
        (lambda: COLUMNS.get("a"), KeyError, "no entry named 'a'"),
        (lambda: COLUMNS["a"], TypeError, "Use get"),
        (lambda: COLUMNS[2], IndexError, "2 entries"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_progress_on_request(capsys):
    X, y = np.arange(12).reshape(4, 3), [0, 1, 0, 1]
    assert ef.fit_thresholds(X, y) == ef.fit_thresholds(X, y, progress=True)
    assert "3/3" in capsys.readouterr().err
    ef.fit_thresholds(X[:, 0], y, groups=[1, 1, 2, 2], progress=True)
    assert "2/2" in capsys.readouterr().err


def test_an_entry_adds_its_weights_as_a_single_fit_does():
    x, y = np.array([1, 1, 0, 0]), np.array([1, 0, 1, 0])
    for weights in np.random.default_rng(0).random((30, 4)) + np.array([1, 0, 0, 1]):
        table = ef.fit_thresholds(x[:, None], y, sample_weight=weights)
        assert_entries(table, [(x, y, weights)])
