import numpy as np
import pytest

import erm_fast as ef

TINY = 5e-324


def textbook(classes):
    fits = [ef.finite_class(0.1, 1000, size=2**i) for i in range(classes)]
    return str(ef.srm(fits, method="hoeffding", split_delta=False).certificate)


def test_the_textbook_level_prints_plainly():
    assert "at least 85%," in textbook(3)
    assert "at least 5%," in textbook(19)
    assert textbook(20).startswith("Nothing is guaranteed")


def scored(loss):
    return ef.select_best([0.0, 1.0], [[0.5, 0.5]], loss=loss, loss_range=(0, 1))


def test_unnamed_losses_are_compared():
    fits = [scored(lambda y, h: abs(y - h)) for _ in range(2)]
    assert ef.srm(fits).index == 0
    with pytest.warns(UserWarning, match="different unnamed losses"):
        ef.srm([scored(lambda y, h, p=p: abs(y - h) ** p) for p in (1, 2)])
    with pytest.warns(UserWarning, match="may differ"):
        ef.srm([ef.from_dict(fit.to_dict()) for fit in fits])


def test_a_share_that_underflows_certifies_nothing():
    fits = [ef.finite_class(0.1, 10**6, size=size) for size in (1, 2)]
    with pytest.warns(UserWarning, match="too small to share"):
        assert ef.srm(fits, delta=TINY).certificate.upper == 1
    assert ef.srm(fits, delta=TINY, split_delta=False).certificate.upper < 0.2
    assert ef.srm(fits, delta=7 * TINY, shares=[0.5, 0.5]).certificates[0].delta <= 3 * TINY


def test_the_least_delta_works_in_the_learners():
    x = np.arange(20_000)
    y = x >= 10_000
    fits = [ef.fit_threshold(x, y, objective=name) for name in ("error", "f1", "balanced")]
    fits += [ef.fit_segments(x, y, max_cuts=3), ef.fit_box(x, y), ef.select_best(y, [y, ~y])]
    assert all(0 < fit.certificate(TINY).upper < 0.5 for fit in fits)
    assert fits[-1].contenders(TINY).tolist() == [0]
    for target in ({"min_precision": 0.8}, {"max_fpr": 0.2}, {"min_recall": 0.8}):
        assert ef.control_threshold(x, y, delta=TINY, **target).predict([19_999]).all()
