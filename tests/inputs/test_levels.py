"""A declared order is the order that is searched, and rules stay in the caller's levels."""

import pickle
from functools import partial

import numpy as np
import pytest

import erm_fast as ef
from erm_fast._inputs.column import Column
from erm_fast._results.rule_model import breakpoints
from tests.helpers import reseal, through_json

pd, pl, pa, nw = (pytest.importorskip(n) for n in ("pandas", "polars", "pyarrow", "narwhals"))

STRINGS, NUMBERS, Y = ["none", "low", "mid", "high"], [4, 3, 2, 1], [0, 0, 1, 1]


def ordered(values, levels=None):
    return pd.Categorical(values, values if levels is None else levels, ordered=True)


def enum(values, levels):
    return pl.Series(values, dtype=pl.Enum(levels))


def arrow(values, levels):
    return pa.array(ordered(values, levels))


ANY_LEVELS = {
    "categorical": ordered,
    "series": lambda *given: pd.Series(ordered(*given)),
    "index": lambda *given: pd.CategoricalIndex(ordered(*given)),
    "frame": lambda *given: pd.DataFrame({"a": ordered(*given)}),
    "arrow": arrow,
    "chunked": lambda *given: pa.chunked_array([arrow(*given)[:1], arrow(*given)[1:]]),
    "arrow-backed": lambda *given: pd.Series(pd.arrays.ArrowExtensionArray(arrow(*given))),
    "narwhals": lambda *given: nw.from_native(pd.Series(ordered(*given)), series_only=True),
}
ONLY_STRINGS = {"enum": enum, "exported enum": lambda *given: pa.chunked_array(enum(*given))}
columns = pytest.mark.parametrize(
    ("column", "levels"),
    [pytest.param(c, STRINGS, id=f"{n}-strings") for n, c in (ANY_LEVELS | ONLY_STRINGS).items()]
    + [pytest.param(c, NUMBERS, id=f"{n}-numbers") for n, c in ANY_LEVELS.items()],
)
both_kinds = pytest.mark.parametrize("levels", [STRINGS, NUMBERS])

LEARNERS = {
    "threshold": ef.fit_threshold,
    "youden": partial(ef.fit_threshold, objective="youden", direction="auto"),
    "midpoint": partial(ef.fit_threshold, midpoint=True),
    "stump": lambda x, y: ef.fit_stump(pd.DataFrame({"a": x}), y),
    "grid": lambda x, y: ef.fit_grid(x, y, list(x)),
    "fpr": partial(ef.control_threshold, max_fpr=0, delta=None),
    "recall": partial(ef.control_threshold, min_recall=1, delta=None),
    "precision": partial(ef.control_threshold, min_precision=1, delta=None),
    "segments": partial(ef.fit_segments, max_cuts=1),
    "box": ef.fit_box,
    "memorizer": ef.fit_memorizer,
}
learners = pytest.mark.parametrize("learner", LEARNERS.values(), ids=LEARNERS)


@columns
def test_every_container_of_levels(column, levels):
    x, y = column([*levels[::-1], None], levels), [*Y[::-1], 0]
    with pytest.raises(ValueError, match="x has 1 missing"):
        ef.fit_threshold(x, y)
    fit = ef.fit_threshold(x, y, nan_policy="omit")
    assert (fit.threshold, fit.neighbor, fit.errors, fit.n_dropped) == (levels[2], levels[1], 0, 1)
    assert fit.predict(column(levels, levels)).tolist() == Y
    with pytest.raises(ValueError, match="1 missing"):
        fit.predict(x)


@learners
@both_kinds
def test_every_learner_predicts_and_saves_in_levels(learner, levels):
    fit = learner(ordered(levels), Y)
    assert fit.errors == 0
    forms = levels, np.array(levels), np.array(levels, object), pl.Series(levels)
    recoded = pd.Categorical(levels), ordered(levels, [*levels[::-1], levels[0] * 2])
    for copy in fit, ef.from_dict(through_json(fit.to_dict())), pickle.loads(pickle.dumps(fit)):
        assert all(copy.predict(x).tolist() == Y for x in (*forms, *recoded))


@learners
@pytest.mark.parametrize("form", [list, np.array, ordered])
def test_an_unknown_level_is_refused_by_name(learner, form):
    with pytest.raises(ValueError, match=r"'huge'.*'none' < 'low' < 'mid' < 'high'"):
        learner(ordered(STRINGS), Y).predict(form(["low", "huge"]))


def test_a_rank_or_a_value_between_levels_is_no_level():
    with pytest.raises(ValueError, match="holds 2, which is not one"):
        ef.fit_threshold(ordered(STRINGS), Y).predict([2])
    with pytest.raises(ValueError, match=r"thresholds holds 2\.5, which is not one"):
        ef.fit_grid(ordered(NUMBERS), Y, [2.0, 2.5])


@pytest.mark.parametrize("direction", [">=", "<="])
def test_fits_match_those_on_the_ranks(route, direction):
    rng = np.random.default_rng(0)
    levels, ranks = rng.permutation(300), rng.integers(300, size=400)
    x, y = ordered(levels[ranks], levels), (ranks + rng.normal(0, 60, 400) > 150)
    y = y == (direction == ">=")
    for learn in (
        ef.fit_threshold,
        partial(ef.fit_threshold, midpoint=True, sample_weight=rng.random(400)),
        partial(ef.control_threshold, max_fpr=0.2),
        partial(ef.control_threshold, min_recall=0.8),
    ):
        fit, plain = (learn(values, y, direction=direction) for values in (x, ranks))
        assert (fit.threshold, fit.tp, fit.fp) == (levels[plain.threshold], plain.tp, plain.fp)
        assert (fit.predict(levels) == plain.predict(np.arange(300))).all()
    curve, plain = (ef.threshold_curve(values, y, direction=direction) for values in (x, ranks))
    assert (curve.thresholds == levels[plain.thresholds]).all()
    errors = ef.count_threshold_errors(x, y, curve.thresholds, direction=direction)
    assert (errors == plain.fp + plain.fn).all()


def test_rules_print_their_levels():
    strings, numbers = ordered(STRINGS), ordered(NUMBERS)
    assert repr(ef.fit_threshold(strings, Y)) == "ThresholdFit(x >= 'mid', errors=0, n=4)"
    assert "'none' < 'low' < 'mid' < 'high'" in ef.fit_threshold(strings, Y).summary()
    assert "x >= 2 in the order 4 < 3 < 2 < 1," in repr(ef.fit_threshold(numbers, Y))
    assert "0, 1 from 'mid';" in repr(ef.fit_segments(strings, Y, max_cuts=1))
    box = ef.fit_box(pd.DataFrame({"a": strings, "b": numbers, "c": [0.5] * 4}), Y)
    assert "['mid', 'high'] x [2, 1] in the order 4 < 3 < 2 < 1 x [0.5, 0.5]" in repr(box)


def test_levels_that_the_sample_lacks():
    x = ordered(["none", "high"], STRINGS)
    assert ef.fit_threshold(x, [0, 1], midpoint=True).threshold == "mid"
    assert ef.control_threshold(x, [0, 1], max_fpr=0, delta=None).threshold == "low"
    assert ef.fit_memorizer(x, [1, 1]).contains(STRINGS).tolist() == [True, False, False, True]
    for y, direction in ([1, 0], ">="), ([0, 1], "<="):
        fit = ef.control_threshold(x, y, max_fpr=0, delta=None, direction=direction)
        assert fit.direction == "never"


@pytest.mark.parametrize("learner", [ef.fit_stump, ef.fit_box, ef.fit_memorizer])
def test_tables_mix_levels_and_numbers(learner):
    fit = learner(pl.DataFrame({"size": [1.5] * 4, "grade": enum(STRINGS, STRINGS)}), Y)
    rows = [[1.5, string] for string in STRINGS]
    assert fit.predict(rows).tolist() == fit.predict(np.array(rows, object)).tolist() == Y


def test_rising_numbers_are_plain_numbers():
    fit = ef.fit_threshold(ordered([1.0, 2.0, 3.0, 4.0]), Y, midpoint=True)
    assert fit == ef.fit_threshold([1.0, 2.0, 3.0, 4.0], Y, midpoint=True)


def test_elsewhere_levels_mean_their_values():
    x = ordered(NUMBERS)
    assert ef.count_errors(NUMBERS, x) == ef.count_errors(x, NUMBERS) == 0
    assert ef.fit_threshold(Y, Y, sample_weight=x).tn == 7
    assert ef.fit_threshold(Y, ordered(Y, [1, 0])).errors == 0
    assert ef.fit_linear(x, NUMBERS, loss="squared").coef == pytest.approx([1])
    assert ef.fit_threshold([1, 2, 3, 4], Y).predict(x).tolist() == Y[::-1]
    assert ef.fit_memorizer(x, Y).predict([2.5, 2]).tolist() == [0, 1]


def test_the_bins_of_pandas_cut():
    x = pd.cut([5, 9, 50, 500], [0, 8, 10, 100, 1000])
    fit = ef.fit_threshold(x, Y)
    assert (fit.threshold, fit.predict(x).tolist()) == ("(10, 100]", Y)


def test_arrow_chunks_must_agree_on_the_order():
    agreed = pa.chunked_array([arrow(["low"], ["low", "high"]), arrow(["mid"], STRINGS)])
    assert ef.fit_threshold(agreed, [0, 1]).threshold == "mid"
    clashing = pa.chunked_array([arrow(["low"], ["high", "low"]), arrow(["mid"], STRINGS)])
    with pytest.raises(ValueError, match="different orders"):
        ef.fit_threshold(clashing, [0, 1])


@pytest.mark.parametrize("name", ["threshold", "stump", "segments", "box", "memorizer"])
def test_the_model_is_in_ranks(name):
    fit = LEARNERS[name](ordered(STRINGS), Y)
    assert fit._model().variables[0].scale.levels.tolist() == STRINGS
    assert fit._apply([Column(np.arange(4))]).tolist() == Y
    assert breakpoints(fit._model()) == {"box": [2, 3], "memorizer": []}.get(name, [2])


@pytest.mark.parametrize("scale", [{"dtype": "U4", "values": ["low", "high"]}, "UTC"])
def test_a_record_whose_scale_does_not_fit_is_damaged(scale):
    data = ef.fit_threshold(ordered(STRINGS), Y).to_dict() | {"scale": scale}
    with pytest.raises(ValueError, match="damaged"):
        ef.from_dict(reseal(data))
