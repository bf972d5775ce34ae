"""A table's p-values on tied values, and its areas."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import erm_fast as ef
from erm_fast._utils import threads


def expected(x, y, direction, objective, weights):
    """The exact p-value, and the area for ">=", of the complete rows."""
    kept = ~np.isnan(x) & ~np.isnan(y)
    x, y = (column[kept].repeat(weights[kept]) for column in (x, y == 1))
    if y.all() or not y.any():
        return 1, np.nan
    curve = ef.threshold_curve(x, y, direction=direction.replace("auto", ">="))
    pvalue = curve.pvalue(objective=objective, two_sided=direction == "auto")
    return pvalue, (np.sign(x[y, None] - x[~y]).mean() + 1) / 2


@pytest.mark.unchecked_results
@settings(max_examples=120)
@given(
    st.integers(0, 2**32),
    st.sampled_from(["columns", "labels", "groups"]),
    st.sampled_from([">=", "<=", "auto"]),
    st.sampled_from(["youden", "error", ef.Cost(fp=1, fn=3)]),
    st.booleans(),
)
def test_each_entry_is_tested_with_its_own_ties(seed, kind, direction, objective, weighted):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, [2, 5, 40, 10**6], (30, 4)).astype(float)
    Y = (rng.random((30, 4 if kind != "columns" else 1)) < 0.4).astype(float)
    X[rng.random(X.shape) < 0.1] = Y[rng.random(Y.shape) < 0.1] = np.nan
    weights = rng.integers(0, 3, 30) if weighted else np.ones(30, int)
    options = {"direction": direction, "objective": objective, "nan_policy": "omit", "auc": True}
    data, given_weights = (X, Y if kind == "labels" else Y[:, 0]), weights
    if kind == "groups":
        data, given_weights = (X.ravel(), Y.ravel()), weights.repeat(4)
        options["groups"] = np.tile(range(4), 30)
    table = ef.fit_thresholds(*data, sample_weight=given_weights if weighted else None, **options)
    columns = zip(X.T, np.broadcast_to(Y, X.shape).T, strict=True)
    pvalues, areas = np.transpose([expected(*c, direction, objective, weights) for c in columns])
    assert table.pvalues(None, weights_are_counts=weighted) == pytest.approx(pvalues)
    constant = {">=": areas, "<=": 1 - areas, "auto": np.maximum(areas, 1 - areas)}[direction]
    areas = np.select(
        [table.directions == ">=", table.directions == "<="], [areas, 1 - areas], constant
    )
    assert table.auc == pytest.approx(areas, nan_ok=True)
    assert ef.from_dict(table.to_dict()) == table


def genes():
    rng, y = np.random.default_rng(0), np.arange(120) < 60
    return rng.poisson(0.6 + 0.5 * np.outer(y, np.arange(300) < 150)), y


@pytest.mark.unchecked_results
def test_counts_pass_as_often_as_their_exact_pvalues(monkeypatch):
    counts, y = genes()
    exact = [ef.threshold_curve(x, y).pvalue() for x in counts.T]
    monkeypatch.setattr(threads, "MIN_JOB", 2)
    table = ef.fit_thresholds(counts, y, objective="youden", n_threads=3)
    counts[:] = 0
    assert table.pvalues("fdr") == pytest.approx(stats.false_discovery_control(exact))
    assert ef.from_dict(table.to_dict()).pvalues().tolist() == table.pvalues().tolist()
    untied = copy.copy(table)
    vars(untied).update(_tie_counts=None, _tie_bounds=None)
    assert np.sum(table.pvalues("fdr") <= 0.05) > 2 * np.sum(untied.pvalues("fdr") <= 0.05)


@pytest.mark.parametrize("arrange", [np.asarray, np.sort])
def test_ties_are_found_in_a_long_column(arrange):
    rng = np.random.default_rng(0)
    y = rng.random(3000) < 0.5
    for x in (rng.normal(size=3000).round(1), rng.normal(size=3000).clip(0)):
        table = ef.fit_thresholds(np.c_[arrange(x)], y, objective="youden")
        assert table.pvalues()[0] == pytest.approx(ef.threshold_curve(arrange(x), y).pvalue())


def test_the_frame_has_areas_on_request(published):
    data = published("asah.csv")
    markers = data[["s100b", "wfns"]].assign(falling=-data["s100b"])
    table = ef.fit_thresholds(markers, data["outcome"], pos_label="Poor", auc=True)
    assert table.to_frame()["auc"].tolist() == pytest.approx([0.731369, 0.823679, 0.731369], 1e-6)


def test_areas_must_be_asked_for():
    table = ef.fit_thresholds([[1], [2]], [0, 1])
    with pytest.raises(AttributeError, match="Pass auc=True"):
        _ = table.auc
    with pytest.raises(TypeError, match="auc must be True or False"):
        ef.fit_thresholds([[1], [2]], [0, 1], auc="yes")
