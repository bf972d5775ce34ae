"""A float cut meets floats of another width at the narrower one."""

import itertools
import operator

import numpy as np
import pytest

import erm_fast as ef
from erm_fast._learners.threshold.labelling import Labeller
from erm_fast._values.exact import at_narrower_width, bin_numbers, on_side

WIDTHS = list(itertools.permutations(["f2", "f4", "f8"], 2))
SIGNS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


def awkward(dtype):
    """Values at, beside and halfway between the floats of every width, out to their ends."""
    values = [0.0, 0.1, 0.7, 1.0, np.inf, 65520.0, 2.0**128 - 2.0**103]
    with np.errstate(all="ignore"):
        for width in ("f2", "f4", "f8"):
            info = np.finfo(width)
            near = np.array([0.1, 0.7, 1, 0, info.smallest_subnormal, info.max], width)
            for end in (-np.inf, np.inf):
                beside = np.nextafter(near, np.array(end, width)).astype("f8")
                values += [*near, *beside, *(near.astype("f8") / 2 + beside / 2)]
        values = np.array(values, "f8").astype(dtype)
        values = np.append(values, [np.nextafter(values, values * 0 + end) for end in (-1, 2)])
    return np.unique(np.append(values, -values)[~np.isnan(np.append(values, values))])


@pytest.mark.parametrize(("cut_type", "data_type"), WIDTHS)
def test_every_comparison_is_that_of_the_rounded_values(cut_type, data_type):
    cuts, x = awkward(cut_type), awkward(data_type)
    with np.errstate(all="ignore"):
        narrow_cuts, narrow_x = (a.astype(min(cut_type, data_type)) for a in (cuts, x))
    assert np.isinf(x).sum() == np.isinf(cuts).sum() == 2
    assert [a.tobytes() for a in at_narrower_width(cuts, x)] == [
        narrow_cuts.tobytes(),
        narrow_x.tobytes(),
    ]
    for sign, compare in SIGNS.items():
        expected = compare(narrow_x, narrow_cuts[:, None])
        labelled = [Labeller(x.dtype, sign, cut, np.array([False, True])).label(x) for cut in cuts]
        assert np.array_equal(labelled, expected)
        if "=" in sign:
            assert np.array_equal([on_side(x, sign, cut) for cut in cuts], expected)
            errors = ef.count_threshold_errors(x, np.zeros(len(x)), cuts, direction=sign)
            assert np.array_equal(errors, expected.sum(axis=1))
    assert np.array_equal(bin_numbers(x, cuts), (narrow_x >= narrow_cuts[:, None]).sum(axis=0))


def test_integers_and_the_memorizer_stay_exact():
    rule = ef.fit_threshold(np.array([0, 2**24], "f4"), [1, 0], direction="<=", midpoint=True)
    assert rule.predict([2**23, 2**23 + 1]).tolist() == [1, 0]
    rule = ef.fit_threshold([0, 2**24 + 1], [0, 1])
    assert rule.predict(np.array([2**24, 2**24 + 2], "f4")).tolist() == [0, 1]
    assert ef.fit_memorizer([0.1], [1], default=0).predict(np.array([0.1], "f4")).tolist() == [0]


def test_a_special_code_survives_a_cast_however_it_was_given():
    y = np.arange(100) % 2
    for code, fitted in ((99_999_999, "f8"), (-999.9, "f8"), (-999.9, "f4")):
        x = np.where(np.arange(100) < 10, code, np.arange(100.0))
        fit = ef.fit_bins(x.astype(fitted), y, special=[code])
        assert (fit.counts.tolist(), fit.special.tolist()) == ([90, 10], [code])
        for served in (x, x.astype("f4"), x.astype(fitted).astype("f8")):
            assert np.bincount(fit.bins(served)).tolist() == [90, 10]


def two(x):
    return np.column_stack([x, x[::-1]])


def halves(x):
    return np.arange(len(x)) % 2


def counts(result):
    return result.tp, result.fp, result.fn, result.tn


def at_cut(x, y):
    return x[y].min()


def on_table(fit):
    return lambda x: fit.predict(two(x))


def estimator(name, method="predict"):
    def learn(x, y, side):
        pd = pytest.importorskip("pandas")
        model = getattr(pytest.importorskip("erm_fast.estimators"), name)()

        def frame(x):
            return pd.DataFrame({"score": x, "wide": np.zeros(len(x))})

        model.fit(frame(x), y)
        return lambda new: getattr(model, method)(frame(new))

    return learn


def cut_of_a_model(**options):
    def learn(x, y, side):
        base = pytest.importorskip("sklearn.base")
        from erm_fast.estimators import ExactThresholdClassifier

        class Served(base.ClassifierMixin, base.BaseEstimator):
            def fit(self, X, y):
                self.classes_ = np.unique(y)
                return self

            def decision_function(self, X):
                return X[:, 0]

        model = ExactThresholdClassifier(Served().fit(x, y), cv="prefit", direction=side, **options)
        model.fit(x[:, None], y)
        return lambda new: model.predict(new[:, None])

    return learn


#: From a sample and its direction to a function of the same rows at another width.
RULES = {
    "threshold": lambda x, y, side: ef.fit_threshold(x, y, direction=side).predict,
    "grid": lambda x, y, side: ef.fit_grid(x, y, np.unique(x), direction=side).predict,
    "stump": lambda x, y, side: on_table(ef.fit_stump(two(x), y)),
    "table": lambda x, y, side: on_table(ef.fit_thresholds(two(x), y, direction=side)),
    "groups": lambda x, y, side: (
        lambda new: ef.fit_thresholds(x, y, groups=halves(x), direction=side).predict(
            new, halves(x) * 2
        )
    ),
    "segments": lambda x, y, side: ef.fit_segments(x, y, max_cuts=1).predict,
    "box": lambda x, y, side: ef.fit_box(x, y).predict,
    "tree": lambda x, y, side: on_table(ef.fit_tree(two(x), y)),
    "fit.evaluate": lambda x, y, side: (
        lambda new: counts(ef.fit_threshold(x, y, direction=side).evaluate(new, y))
    ),
    "evaluate": lambda x, y, side: (
        lambda new: [
            counts(ef.evaluate(new, y, threshold=at_cut(x, y), direction=sign)) for sign in SIGNS
        ]
    ),
    "count_threshold_errors": lambda x, y, side: (
        lambda new: ef.count_threshold_errors(new, y, np.unique(x), direction=side)
    ),
    "max_fpr": lambda x, y, side: ef.control_threshold(x, y, max_fpr=0.1, direction=side).predict,
    "max_flag_rate": lambda x, y, side: (
        ef.control_threshold(x, y, max_flag_rate=0.3, direction=side).predict
    ),
    "min_recall": lambda x, y, side: (
        ef.control_threshold(x, y, min_recall=0.8, direction=side).predict
    ),
    "min_precision": lambda x, y, side: (
        ef.control_threshold(x, y, min_precision=0.8, direction=side).predict
    ),
    "control_risk": lambda x, y, side: ef.control_risk(x, ~y, max_risk=0.2, direction=side).accepts,
    "grey_zone": lambda x, y, side: (
        ef.grey_zone(x, y, min_sensitivity=0.9, min_specificity=0.9, direction=side).zones
    ),
    "candidates": lambda x, y, side: (
        lambda new: counts(
            ef.control_threshold(new, y, min_precision=0.8, candidates=np.unique(x), direction=side)
        )
    ),
    "bins": lambda x, y, side: ef.fit_bins(x, y).bins,
    "given cuts": lambda x, y, side: lambda new: ef.fit_bins(new, y, cuts=np.unique(x)[5:9]).counts,
    "BinFit.evaluate": lambda x, y, side: lambda new: ef.fit_bins(x, y).evaluate(new).psi,
    "special codes": lambda x, y, side: ef.fit_bins(x, y, special=np.unique(x)[5:9]).bins,
    "special codes in the fit": lambda x, y, side: (
        lambda new: ef.fit_bins(new, y, special=np.unique(x)[5:9]).counts
    ),
    "StumpClassifier": estimator("StumpClassifier"),
    "TreeClassifier": estimator("TreeClassifier"),
    "SegmentClassifier": estimator("SegmentClassifier"),
    "WoEEncoder": estimator("WoEEncoder", "transform"),
    "ExactThresholdClassifier": cut_of_a_model(),
    "ExactThresholdClassifier max_fpr": cut_of_a_model(max_fpr=0.1),
    "ExactThresholdClassifier min_recall": cut_of_a_model(min_recall=0.8),
}


@pytest.mark.parametrize("side", [">=", "<="])
@pytest.mark.parametrize("rule", RULES)
def test_a_cast_changes_no_label(rule, side):
    rng = np.random.default_rng(0)
    y = rng.random(400) < 0.5
    scores = (rng.normal(size=400) + 2 * y).clip(-1, 3).round(1) * (1 if side == ">=" else -1)
    # Each shift puts the cuts on other decimals, of which some round up and some down.
    for shift, (fitted, served) in itertools.product((0, 0.1, 0.2, 0.37), WIDTHS):
        x = (scores + shift).round(2)
        answer = RULES[rule](x.astype(fitted), y, side)
        assert np.array_equal(answer(x.astype(served)), answer(x.astype(fitted)))
