import numpy as np
import pytest

import erm_fast as ef
from erm_fast import bounds, losses

Y = np.zeros(1000, int)
PREDICTIONS = np.arange(1000) < np.array([[130], [100], [100], [300]])


def test_the_first_best_and_its_certificates():
    fit = ef.select_best(Y, PREDICTIONS)
    assert (fit.index, fit.errors, fit.risks.tolist()) == (1, 100, [0.13, 0.1, 0.1, 0.3])
    assert fit.contenders().tolist() == [0, 1, 2]
    width = bounds.hoeffding_epsilon(1000, 0.05, size=4)
    for method, lower, upper in [
        ("auto", 0, bounds.binomial_upper(100, 1000, 0.05, size=4)),
        ("hoeffding", 0.1 - width, 0.1 + width),
        ("kl", 0, bounds.kl_upper(0.1, 1000, 0.05, size=4)),
        ("bentkus", 0, bounds.bentkus_upper(0.1, 1000, 0.05, size=4)),
        ("bernstein", 0, bounds.bernstein_upper(0.1, 1000, 0.05, size=4, variance=90 / 999)),
    ]:
        certificate = fit.certificate(method=method)
        assert (certificate.lower, certificate.upper) == pytest.approx((lower, upper))


def test_a_prior_shares_delta_out():
    fit = ef.select_best(Y, PREDICTIONS, prior=[0.1, 0.8, 0.1, 0])
    assert fit.certificate().upper == pytest.approx(bounds.occam_upper(100, 1000, 0.05, prior=0.8))
    assert 3 in fit.contenders()
    assert ef.select_best(Y, PREDICTIONS, prior=[1, 0, 0, 0]).certificate().upper == 1


def test_a_bounded_loss():
    rng = np.random.default_rng(0)
    y, h = rng.random(500), rng.random((3, 500))
    table = (y - h) ** 2 * 3 - 1
    fit = ef.select_best(y, h, loss=lambda y, h: (y - h) ** 2 * 3 - 1, loss_range=(-1, 2))
    np.testing.assert_allclose(fit.risks, table.mean(axis=1))
    shared = {"size": 3, "loss_range": (-1, 2)}
    assert (fit.certificate().lower, fit.certificate().method, fit.errors) == (-1, "bentkus", None)
    variance = table[fit.index].var(ddof=1)
    expected = bounds.bernstein_upper(fit.empirical_risk, 500, 0.05, variance=variance, **shared)
    assert fit.certificate(method="bernstein").upper == pytest.approx(expected)
    bare = ef.finite_class(fit.empirical_risk, 500, **shared)
    assert bare.certificate().upper == fit.certificate().upper


def test_a_grid_is_certified_by_the_ladder_unless_asked():
    fit = ef.fit_grid(range(100), [0] * 50 + [1] * 50, [10, 50], direction="auto")
    assert fit.certificate().upper == bounds.threshold_upper(0, 100, 0.05)
    assert fit.certificate(method="binomial").upper == bounds.binomial_upper(0, 100, 0.05, size=4)


def test_srm_reference_values():
    y = np.arange(1000) % 10 == 5
    result = ef.srm(ef.segment_path(np.zeros(1000), y, max_cuts=4))
    uppers = [result.certificates[k].upper for k in (0, 1, 4)]
    assert uppers == pytest.approx([0.1232759, 0.1485822, 0.1912169], abs=1e-7)
    assert (result.index, result.certificate.delta, result.certificates[1].delta) == (
        0,
        0.05,
        0.05 / 6,
    )
    assert "<- chosen" in str(result).splitlines()[1]


def test_the_textbook_procedure_reports_its_true_level():
    fits = [ef.finite_class(risk, 1000, size=4**i) for i, risk in enumerate([0.3, 0.2, 0.199])]
    result = ef.srm(fits, method="hoeffding", split_delta=False)
    assert result.certificate.upper == 0.2 + bounds.hoeffding_epsilon(1000, 0.05, size=4)
    assert (result.index, result.certificate.delta) == (1, pytest.approx(0.15))
    own = result.fit.certificate(0.15, method="hoeffding")
    assert own.upper == pytest.approx(result.certificate.upper)
    assert ef.srm(fits, shares=[0.1, 0.1, 0.8]).certificates[2].delta == pytest.approx(0.04)


def test_the_printed_limits_are_rounded_outwards():
    certificate = ef.finite_class(0.5, 1000, size=1).certificate(0.001, method="hoeffding")
    assert (certificate.lower, certificate.upper) == pytest.approx((0.438352, 0.561648), abs=1e-6)
    assert "at least 99.9%, the true risk is between 0.4383 and 0.5617" in str(certificate)


BARE = ef.finite_class(0.1, 2, size=1)
STEP = ef.fit_threshold([1, 2], [0, 1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: ef.select_best([0], [[3]], loss=losses.squared, loss_range=(0, 1)),
            "9.0 lies outside",
        ),
        (lambda: ef.select_best([0], [[3]], loss=losses.squared).certificate(), "no known bound"),
        (lambda: ef.select_best([0], [[3]], loss=lambda y, h: y * np.nan), "NaN"),
        (lambda: ef.select_best([0], [[3]], loss=lambda y, h: 0.0), "one real number per row"),
        (lambda: ef.select_best([0], [[3]], loss="no such loss"), "erm_fast.losses"),
        (lambda: ef.select_best([0], [[3]], loss_range=(0, 5)), "no effect"),
        (lambda: ef.select_best([0], [[3], [1]], prior=[0.6, 0.6]), "at most 1"),
        (lambda: ef.select_best([0], [[3], [1]], prior=[1]), "each of the 2"),
        (lambda: ef.select_best([0], np.zeros((0, 1))), "empty"),
        (lambda: ef.finite_class(1.5, 10, size=1), "outside loss_range"),
        (lambda: ef.finite_class(0.5, 10), "exactly one"),
        (lambda: BARE.certificate(method="binomial"), "'bentkus', 'hoeffding', 'kl'"),
        (lambda: ef.srm([]), "empty"),
        (lambda: ef.srm(STEP), "list of fits"),
        (lambda: ef.srm([STEP, ef.finite_class(0.1, 3, size=1)]), "sample sizes"),
        (lambda: ef.srm([BARE, ef.finite_class(0.1, 2, size=1, loss_range=(0, 2))]), "loss ranges"),
        (lambda: ef.srm([STEP, ef.fit_threshold([1, 2], [0, 1], objective="f1")]), "objectives"),
        (lambda: ef.srm([STEP, BARE], shares=[0.6, 0.6]), "at most 1"),
        (lambda: ef.srm([STEP], shares=[1], split_delta=False), "no effect"),
        (lambda: ef.fit_threshold([1], [1], objective=lambda *c: c[1]).certificate(), "callable"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


MODELS = {"m1": [0] * 95 + [1] * 5, "m2": [0] * 80 + [1] * 20, "m3": [1] * 100}
MASSES = {"m2": 0.9, "m3": 0.099, "m1": 0.001}


def upper_under(prior, models=MODELS):
    return ef.select_best([0] * 100, models, prior=prior).certificate().upper


def test_a_prior_is_paired_by_name():
    pd = pytest.importorskip("pandas")
    series, frame, rows = pd.Series(MASSES), pd.DataFrame(MODELS), list(MODELS.values())
    expected = bounds.binomial_upper(5, 100, 0.05, size=1000)
    for prior in (MASSES, series, series.to_frame(), pd.Series([0.001, 0.9, 0.099])):
        assert upper_under(prior) == upper_under(prior, frame) == pytest.approx(expected)
    for prior in ({1: 0.9, 2: 0.099, 0: 0.001}, pd.Series([0.9, 0.099, 0.001], [1, 2, 0])):
        assert upper_under(prior, rows) == pytest.approx(expected)
    numbered = dict(zip([2, 1, 0], rows, strict=True))
    assert upper_under(pd.Series([0.9, 0.099, 0.001]), numbered) == pytest.approx(expected)
    for prior, models in [
        (series, rows),
        (series.iloc[:2], MODELS),
        (MASSES | {"m4": 0}, MODELS),
        (series.set_axis(["m1", "m1", "m2"]), MODELS),
        (pd.Series([0.001, 0.9, 0.099]).sort_values(), MODELS),
        (series, frame.set_axis(["m1", "m2", "other"], axis=1)),
    ]:
        with pytest.raises(ValueError, match=r"prior is labelled \[.*but the hypotheses are \["):
            upper_under(prior, models)
    with pytest.raises(ValueError, match="different pandas indexes"):
        bounds.occam_upper(frame.sum(), 100, 0.05, prior=series)
    aligned = bounds.occam_upper(frame.sum(), 100, 0.05, prior=series[frame.columns])
    assert aligned[0] == pytest.approx(expected)
