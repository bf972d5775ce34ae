"""Scores, or labels in another coding, are refused."""

import numpy as np
import pytest

import erm_fast as ef
from erm_fast import losses

RNG = np.random.default_rng(0)
N = 3000
Y = (RNG.random(N) < 0.4).astype(int)
CHANCES = np.clip(Y * 0.5 + RNG.random(N) / 2, 0.01, 0.99)
SIGNS = 2 * Y - 1
CALLS = {
    "select_best": lambda y, h, **options: ef.select_best(y, h, **options).risks * len(Y),
    "count_errors": ef.count_errors,
    "empirical_risk": lambda y, h, **options: losses.empirical_risk(y, h, **options) * len(Y),
}
SCORES = "holds probabilities or scores"
MISTAKES = {
    "probabilities": (Y, CHANCES, SCORES),
    "half precision": (Y == 1, CHANCES.astype("f2"), SCORES),
    "margins": (SIGNS.astype(float), CHANCES * 8 - 4, SCORES),
    "mostly pure leaves": (Y, np.where(RNG.random(N) < 0.2, CHANCES, Y), SCORES),
    "points": (Y, (CHANCES * 500).astype(int), SCORES),
    "a regression on classes": (Y + SIGNS + 3, CHANCES + 3, SCORES),
    "signs": (Y, SIGNS, "holds the labels -1(.0)?, 1(.0)? but y holds (0, 1|False, True)"),
    "signs for bools": (
        Y == 1,
        SIGNS.astype("f4"),
        "holds the labels -1(.0)?, 1(.0)? but y holds (0, 1|False, True)",
    ),
    "bits": (SIGNS, Y, "holds the labels (0, 1|False, True) but y holds -1, 1"),
    "bools": (SIGNS, Y == 1, "holds the labels (0, 1|False, True) but y holds -1, 1"),
    "alternating": (np.arange(N) % 2, np.arange(N) % 2 * 2 - 1, "holds the labels -1, 1"),
    "ones and twos": (Y + 1, Y, "holds the labels 0, 1 but y holds 1, 2"),
    "bools for ones and twos": (Y + 1.0, Y == 1, "holds the labels False, True"),
    "counted from one": (Y, Y + 1, "holds the labels 1, 2 but y holds 0, 1"),
    "five classes counted from zero": (np.arange(N) % 5 + 1, np.arange(N) % 5, "two codings"),
    "twos and fours": (2 * Y + 2, Y, "holds the labels 0, 1 but y holds 2, 4"),
    "other strings": (np.where(Y, "yes", "no"), np.where(Y, "Y", "N"), "'N', 'Y' but y holds 'no'"),
    "one late fraction": (Y, np.append(Y[:-1], -0.5), SCORES),
    "one late negative": (Y, np.append(np.ones(N - 1, int), -1), "holds the labels -1, 1"),
    "sorted": (np.sort(Y)[::-1], np.sort(SIGNS)[::-1], "holds the labels -1, 1"),
}
RARE = np.arange(N) == 1
ORDINARY = {
    "a class that y lacks": (Y, Y + RNG.integers(3, size=N)),
    "as floats": (Y.astype(float), Y + RNG.integers(9, size=N).astype(float)),
    "abstentions": (Y, np.where(RNG.random(N) < 0.3, -1, Y)),
    "three signs": (SIGNS, RNG.integers(-1, 2, size=N)),
    "many classes": (RNG.integers(500, size=N), RNG.integers(900, size=N)),
    "fractional labels": (Y + 0.5, 1.5 - Y),
    "a rare fractional label": (np.where(RARE, 0.5, Y), np.full(N, 0.5)),
    "a rare third class": (np.where(RARE, -1, Y), SIGNS),
    "only positives": (np.ones(N, int), SIGNS),
    "strings": (Y.astype(str), SIGNS.astype(str)),
    "a constant": (Y, np.ones(N, int)),
    "always another class": (Y, np.full(N, 2)),
    "ones and twos, with abstentions": (Y + 1, np.where(RNG.random(N) < 0.3, 0, Y + 1)),
    "large whole floats": (Y * 2.0**60, Y * (2.0**52 + 1)),
}


@pytest.fixture(params=["memory", "dask"])
def wrap(request):
    if request.param == "memory":
        return np.asarray
    da = pytest.importorskip("dask.array")
    return lambda array: da.from_array(array, chunks=1100)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize(("y", "h", "message"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_refused(call, wrap, y, h, message):
    with pytest.raises(ValueError, match=message):
        call(wrap(y), wrap(h))


@pytest.mark.parametrize(("y", "h"), ORDINARY.values(), ids=ORDINARY)
def test_ordinary_predictions_are_counted(wrap, y, h):
    assert ef.count_errors(wrap(y), wrap(h)) == np.count_nonzero(y != h)


def test_the_smallest_cases():
    with pytest.raises(ValueError, match=rf"predictions\[0\] {SCORES}"):
        ef.select_best([0, 1], [[0.9, 0.1], [0.1, 0.9]])
    assert ef.count_errors([-1, 1, 1], [[0, 1, 1], [-1, 0, 1]]).tolist() == [1, 1]


def test_one_hypothesis_among_many_is_named():
    many = np.tile(Y, (100, 1)).astype(float)
    many[37] = CHANCES
    with pytest.raises(ValueError, match=rf"predictions\[37\] {SCORES}"):
        ef.select_best(Y, many)
    frame = pytest.importorskip("pandas").DataFrame({"tree": Y == 0, "svm": SIGNS})
    with pytest.raises(ValueError, match=r"predictions\['svm'\] holds the labels -1, 1"):
        ef.select_best(Y, frame)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("options", [{}, {"sample_weight": np.ones(N)}, {"missing": "wrong"}])
def test_any_of_many_hypotheses_is_found(order, options):
    for k, wrong in enumerate([SIGNS, Y + 1, np.append(Y[:-1], 0.25), (CHANCES * 500).round()], 61):
        many = np.tile(Y, (100, 1)).astype(float, order)
        many[0], many[k] = 1 - Y, wrong
        with pytest.raises(ValueError, match=rf"predictions\[{k}\] holds"):
            ef.count_errors(Y, many, **options)


def test_rows_that_are_not_used_are_not_judged():
    hidden = np.ma.array([0.0, 0.5, 1.0], mask=[0, 1, 0])
    assert ef.count_errors([0, 1, 1], hidden, nan_policy="omit") == 0
    assert ef.count_errors([0, 1, 1], [0, np.nan, 1], nan_policy="omit") == 0
    assert ef.count_errors([0, 1, 1], hidden.data, sample_weight=[1, 0, 1]) == 0


@pytest.mark.parametrize(
    "name", ["zero_one", "sign_error", "squared", "absolute", "hinge", "logistic", "log_loss"]
)
def test_losses_by_name(name):
    loss, h = getattr(losses, name), [Y, 1 - Y] if name == "zero_one" else [CHANCES, 1 - CHANCES]
    assert ef.select_best(Y, h, loss=name) == ef.select_best(Y, h, loss=loss)
    assert losses.empirical_risk(Y, h[0], np.str_(name)) == losses.empirical_risk(Y, h[0], loss)


def test_an_unknown_name_is_refused_with_the_known_ones():
    with pytest.raises(TypeError, match=r"'squared'.*got 'mse'"):
        ef.select_best(Y, [CHANCES], loss="mse")
