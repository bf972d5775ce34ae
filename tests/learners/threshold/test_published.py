"""Cut-offs that other packages have published for real data."""

import pytest

import erm_fast as ef


def cells(fit):
    return fit.tp, fit.fp, fit.fn, fit.tn


def test_breast_cancer():
    data = pytest.importorskip("sklearn.datasets").load_breast_cancer(as_frame=True)
    fit = ef.fit_threshold(data.data["worst radius"], data.target, pos_label=0)
    assert (fit.threshold, fit.errors, cells(fit)) == (16.82, 44, (179, 11, 33, 346))
    assert ef.fit_threshold(data.data["mean symmetry"], data.target == 0).errors == 176
    assert ef.fit_stump(data.data, data.target == 0).feature_name == "worst radius"


def test_proc(published):
    data = published("asah.csv")
    options = {"objective": "youden", "pos_label": "Poor"}
    fit = ef.fit_threshold(data.s100b, data.outcome, **options)
    assert (fit.threshold, cells(fit)) == (0.22, (26, 14, 15, 58))
    middle = ef.fit_threshold(data.s100b, data.outcome, midpoint=True, **options)
    assert middle.threshold == pytest.approx(0.205)


def test_cutpointr(published):
    data = published("suicide.csv")
    options = {"objective": "youden", "pos_label": "yes"}
    men = data[data.gender == "male"]
    for x, y, expected in [
        (data.dsi, data.suicide, (">=", 2, (32, 68, 4, 428))),
        (men.dsi, men.suicide, (">=", 3, (7, 20, 2, 111))),
        (data.age, data.suicide, ("<=", 55, (35, 425, 1, 71))),
    ]:
        fit = ef.fit_threshold(x, y, **options)
        assert (fit.direction, fit.threshold, cells(fit)) == expected
    options |= {"midpoint": True}
    assert ef.fit_threshold(data.age.astype(float), data.suicide, **options).threshold == 55.5
