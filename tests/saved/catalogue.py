"""One of everything that a user can save, by the name of its file."""

import datetime
import inspect
import pickle
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import numpy as np

import erm_fast as ef
from erm_fast import losses, simulate
from erm_fast._learners.threshold.uncertified import without_certificate
from tests import public_api

X, Y = np.arange(200.0) / 7, np.arange(200) % 100 >= 50
STRINGS = np.where(Y, "ill", "well")
TABLE = np.column_stack([X % 3, X])
STAMPS = (np.arange(200) + 1_700_000_000 * 10**9).astype("M8[ns]")
#: Rises with X, but not perfectly.
NOISY = 37 * np.arange(200) % 100 < np.arange(200) / 2
SCORES = (X / 32).round(2)
SITES = np.array(["north", "south", "east", "west"])[np.arange(200) % 4]
COUNTS = 1 + np.arange(200) % 3
EAST = datetime.timezone(datetime.timedelta(hours=5))
TIMES = [datetime.datetime(2020, 1, day, tzinfo=EAST) for day in (1, 2, 3)]


def without_zone(fit):
    """A fit on times as 0.1 built it, which did not record whether they had a zone."""
    return replace(fit, _scale=None)


def results():
    return {
        "int64": ef.fit_threshold([2**63 - 2, 2**63 - 1], [0, 1]),
        "uint64": ef.fit_threshold(np.array([0, 2**64 - 1], "u8"), [-1, 1]),
        "datetime": without_zone(
            ef.fit_threshold(STAMPS, STRINGS, pos_label="ill", objective=ef.FBeta(2))
        ),
        "infinite": ef.fit_threshold(
            np.array([-np.inf, np.inf], "f2"), [b"n", b"y"], pos_label=b"y"
        ),
        "constant": ef.fit_threshold([1, None], [0, 0], nan_policy="omit"),
        "weighted": ef.fit_threshold(
            X.astype("f4"), Y, sample_weight=X, objective=ef.Cost(fp=1, fn=2)
        ),
        "uncertified": without_certificate(ef.fit_threshold(X, NOISY), "Its rows share groups."),
        "custom": ef.fit_threshold(X, Y, objective=lambda tp, fp, fn, tn: fp - tp),
        "stump": ef.fit_stump(TABLE, STRINGS.astype(object), pos_label="ill", objective="youden"),
        "tree": ef.fit_tree(TABLE, STRINGS, pos_label="ill", sample_weight=X, objective="youden"),
        "tree_constant": ef.fit_tree(TABLE, Y, depth=0),
        "mcc": ef.fit_threshold(X, Y, objective="mcc"),
        "closest_topleft": ef.fit_threshold(X, Y, objective="closest_topleft"),
        "table": ef.fit_thresholds([[2**60 + 1, 0.5, 1], [2**60, 0.25, 1]], [1, 0]),
        "table_of_groups": ef.fit_thresholds(
            X,
            STRINGS,
            groups=np.where(X < 3, "a", "b"),
            pos_label="ill",
            objective="f1",
            min_class_size=1,
            sample_weight=X,
        ),
        "grid": ef.fit_grid(X, Y, [3, 21]),
        "controlled": ef.control_threshold(X, Y, max_fpr=0.1),
        "guarantee": ef.control_threshold(X, Y, min_precision=0.8).guarantee,
        "curve": ef.threshold_curve(X[47:53], Y[47:53]),
        "selection": ef.select_best(Y, [~Y, X > 20], prior=[0.25, 0.5]),
        "loss": ef.select_best(Y, [X / 32, X / 64], loss=ef.losses.absolute, loss_range=(0, 1)),
        "paired": ef.select_best(Y, {"never": Y & ~Y, "late": X > 20}, paired=True),
        "paired_losses": ef.select_best(losses=[X / 32, Y / 2], loss_range=(0, 1), paired=True),
        "flag_rate": ef.control_threshold(X, Y, max_flag_rate=0.1),
        "risk": ef.control_risk(X, ~Y / 2, max_risk=0.3, loss_range=(0, 1), candidates=[22]),
        "finite": ef.finite_class(0.25, 1000, log_size=1e6, loss_range=(-1, 1)),
        "memorizer": ef.fit_memorizer([np.inf, -0.0, 0.1], ["a", "b", "c"], default="none"),
        "rows": ef.fit_memorizer([[2**60, 0.5], [2**60 + 1, 0.5]], [1, 1]),
        "segments": without_zone(ef.fit_segments(STAMPS, STRINGS, max_cuts=5, pos_label="ill")),
        "bins": ef.fit_bins(np.where(X < 27, X, np.nan), Y, shape="peak", special=[0, -1]),
        "bins_of_words": ef.fit_bins(STRINGS, Y, sample_weight=X),
        "box": ef.fit_box([[2**60 + 1, 0.5], [2**60, np.inf], [0, 0.0]], [1, 1, 0], tightest=True),
        "empty_box": ef.fit_box(TABLE, Y & ~Y, tightest=True),
        "linear": ef.fit_linear(TABLE, Y, loss="logistic"),
        "regression": ef.fit_linear(X, Y, loss="squared"),
        "srm": ef.srm(ef.segment_path(X, Y, max_cuts=3)),
        "certificate": ef.fit_threshold(X, Y).certificate(),
        "better_direction": ef.fit_threshold(X, ~Y, direction=">="),
        "naive": ef.fit_threshold(STAMPS, Y),
        "interval": ef.fit_threshold(X, ~Y & Y).intervals()["ppv"],
        "evaluation": ef.evaluate(X, Y, threshold=3, direction="<"),
        "cutoff_set": ef.threshold_curve(STAMPS, Y).cutoff_set(),
        "bootstrap": ef.threshold_curve(X, Y).bootstrap(repeats=9),
        "auc_comparison": ef.compare_auc(X, X % 3, Y),
        "grey_zone": ef.grey_zone(X, Y, min_sensitivity=0.8, min_specificity=0.8),
        "report": ef.report(X[40:60], STRINGS[40:60], pos_label="ill", prevalence=0.1, repeats=9),
        **with_other_options(),
        **splits(),
        **(on_scales() | on_frames() if find_spec("pandas") else {}),
    }


def with_other_options():
    words = np.where(NOISY, "ill", "well")
    labels = np.column_stack([NOISY, ~NOISY])
    rows = [100, 999, 1, 300, 600]
    control = partial(ef.control_threshold, SCORES, words, pos_label="ill")
    rivals = [ef.fit_threshold(X, NOISY), ef.fit_stump(TABLE, NOISY), ef.fit_tree(TABLE, NOISY)]
    given = ef.fit_bins(X, words, cuts=[0.3, 10, 40], pos_label="ill")
    return {
        "falling": ef.fit_threshold(SCORES, ~NOISY, direction="<=", midpoint=True),
        "falling_grid": ef.fit_grid(X, ~Y, [-1, 3, 21], direction=">="),
        "auto_grid": ef.fit_grid(X, ~NOISY, [3, 15], direction="auto", sample_weight=COUNTS),
        "falling_table": ef.fit_thresholds(np.column_stack([X, -X]), NOISY, direction=">="),
        "auto_table": ef.fit_thresholds(TABLE, NOISY, direction="auto", objective="youden"),
        "table_of_labels": ef.fit_thresholds(TABLE, labels, objective="f1"),
        "table_entry": ef.fit_thresholds(TABLE, NOISY)[1],
        "undefined_group": ef.fit_thresholds(X, Y, groups=X < 3, objective="youden"),
        "fpr": control(max_fpr=0.2),
        "falling_fpr": ef.control_threshold(SCORES, ~NOISY, max_fpr=0.2, direction="<="),
        "backward_fpr": ef.control_threshold(X, X < 9, max_fpr=0.03, direction=">="),
        "recall": control(min_recall=0.8),
        "recall_on_sample": control(min_recall=0.8, delta=None),
        "precision": control(min_precision=0.6),
        "precision_candidates": control(min_precision=0.6, candidates=[0.5, 0.7]),
        "risk_of_errors": ef.control_risk(-SCORES, ~NOISY, max_risk=0.4, direction="<="),
        "falling_zone": ef.grey_zone(
            SCORES, ~NOISY, min_sensitivity=0.8, min_specificity=0.8, direction="<="
        ),
        "weighted_curve": ef.threshold_curve(X[:9], NOISY[-9:], sample_weight=COUNTS[:9]),
        "auc_interval": ef.threshold_curve(X, NOISY).auc_interval(),
        "falling_set": ef.threshold_curve(X, ~NOISY, direction="<=").cutoff_set(),
        "falling_report": ef.report(SCORES[::3], ~NOISY[::3], name="albumin", repeats=9),
        "backward_report": ef.report(X[::9], X[::9] < 9, direction=">=", repeats=9),
        "uneven_report": ef.report(X[::2], abs(X[::2] - 14) > 8, objective="error", repeats=9),
        "fixed_report": ef.report(X[::9], NOISY[::9], threshold=14, direction=">"),
        "fixed_rule": ef.report(X, NOISY, threshold=14, direction=">").fit,
        "clustered_report": ef.report(SCORES[::5], Y[::5], clusters=X[::5] // 2, repeats=20),
        "clustered_comparison": ef.compare_auc(X, X % 3, NOISY, clusters=X // 2, repeats=20),
        "tied_table": ef.fit_thresholds(TABLE // 4, NOISY, objective="youden", auc=True),
        "named_prior": ef.select_best(Y, {"a": X > 9, "b": X > 20}, prior=[0.9, 0.1]),
        "srm_of_classes": ef.srm(rivals, shares=[0.5, 0.25, 0.25]),
        "srm_unsplit": ef.srm(rivals, split_delta=False),
        "srm_winner": ef.srm(rivals).fit,
        "multiclass_evaluation": ef.fit_tree(TABLE, SITES).evaluate(TABLE[::3], SITES[::3]),
        "tree_of_one_split": ef.fit_tree(TABLE, NOISY, depth=1, midpoint=True),
        "tree_of_costs": ef.fit_tree(TABLE, NOISY, objective=ef.Cost(fp=1, fn=3)),
        "noisy_box": ef.fit_box(TABLE, NOISY, sample_weight=COUNTS, tightest=True),
        "clustered_selection": ef.select_best(NOISY, [Y, ~Y], clusters=SITES, paired=True),
        "clustered_evaluation": ef.evaluate(X, NOISY, threshold=3, clusters=SITES),
        "betting_selection": ef.select_best(losses=[SCORES % 1, X % 1], loss_range=(0, 1)),
        "best_box": ef.fit_box(TABLE, NOISY, max_columns=1),
        "counted_bins": ef.fit_bins(X, NOISY, sample_weight=COUNTS),
        "valley_bins": ef.fit_bins(X, abs(X - 14) > 8, shape="valley"),
        "auto_bins": ef.fit_bins(SCORES, NOISY, shape="auto", special=[0.0], delta=None),
        "pure_bin": ef.fit_bins(
            np.repeat([0, 1, 1, 2, 2], rows), np.repeat([0, 0, 1, 0, 1], rows), min_bin_size=0.04
        ),
        "one_bin": ef.fit_bins(X % 3, NOISY),
        "level_bins": ef.fit_bins(np.where(X < 1, None, SITES), NOISY, delta=None),
        "given_bins": given,
        "bin_evaluation": given.evaluate(np.where(X < 27, X / 2, np.nan), words),
        "hinge": ef.fit_linear(TABLE, words, loss="hinge", pos_label="ill"),
        "memorized_numbers": ef.fit_memorizer(np.arange(200), COUNTS, default=0, sample_weight=X),
    }


def splits():
    survival = ef.Survival(1 + 37 * np.arange(200) % 50, NOISY)
    lacking = np.column_stack([TABLE, np.where(X < 20, X, np.nan), X * 0])
    return {
        "split": ef.fit_split(SCORES, COUNTS * NOISY, midpoint=True),
        "weighted_split": ef.fit_split(X, COUNTS * NOISY, ranks=True, sample_weight=COUNTS / 4),
        "survival_split": ef.fit_split(X, survival, sample_weight=COUNTS),
        "split_table": ef.fit_splits(TABLE, COUNTS * NOISY),
        "survival_table": ef.fit_splits(lacking, survival, nan_policy="omit"),
        "split_report": ef.report_split(SCORES, survival, name="dose", repeats=99),
    }


def frame():
    import pandas as pd

    days = pd.to_datetime(np.arange(200) % 4, unit="D", utc=True).tz_convert(EAST).as_unit("us")
    return pd.DataFrame({"dose": X % 3, "age": np.arange(200), "day": days, "site": SITES})


def mixed_frame():
    rows = frame()
    return rows.assign(dose=rows["dose"].where(rows["age"] % 7 > 0))[["dose", "day", "site"]]


def on_frames():
    rows = frame()
    numbers, ordered = rows[["dose", "age"]], rows[["dose", "age", "day"]]
    return {
        "named_stump": ef.fit_stump(ordered, NOISY),
        "named_table": ef.fit_thresholds(ordered, NOISY),
        "named_tree": ef.fit_tree(ordered, NOISY),
        "deep_tree": ef.fit_tree(
            mixed_frame(), NOISY + (X > 20) * 1, depth=3, split_cost=0.001, nan_policy="learn"
        ),
        "named_linear": ef.fit_linear(numbers, X, loss="absolute"),
        "zoned_groups": ef.fit_thresholds(X, NOISY, groups=rows["day"]),
        "category_groups": ef.fit_thresholds(X, NOISY, groups=rows["site"].astype("category")),
    }


def scaled_table():
    import pandas as pd

    words, ranks = (pd.Categorical(v, v, ordered=True) for v in (["low", "mid", "high"], [3, 2, 1]))
    stamps = pd.DatetimeIndex(TIMES).as_unit("us")
    return pd.DataFrame({"a": words, "b": ranks, "c": stamps, "d": 0.5})


def on_scales():
    """Fits on declared levels and on zoned times. The levels need pandas."""
    table, y = scaled_table(), [0, 1, 1]
    words, ranks = table["a"].array, table["b"].array
    return {
        "zoned": ef.fit_threshold(TIMES, y),
        "levels": ef.fit_threshold(words, y),
        "levels_curve": ef.threshold_curve(ranks, y),
        "levels_segments": ef.fit_segments(words, y, max_cuts=1),
        "levels_bins": ef.fit_bins(words, y, delta=None),
        "zoned_bins": ef.fit_bins(TIMES, y, delta=None),
        "levels_tree": ef.fit_tree(table, [0, 1, 0]),
        "levels_box": ef.fit_box(table, y, tightest=True),
        "levels_memorizer": ef.fit_memorizer(table, y),
    }


def values():
    """Losses, objectives, distributions and the like, which have a pickle but no `to_dict`."""
    named = {name: getattr(losses, name) for name in losses.__all__}
    return {
        **{f"loss_{name}": item for name, item in named.items() if isinstance(item, losses.Loss)},
        "loss_epsilon_insensitive": losses.epsilon_insensitive(0.25),
        "objective_cost": ef.Cost(fp=1, fn=5),
        "objective_fbeta": ef.FBeta(0.5),
        "distribution_steps": simulate.Steps([0.1, 0.8], [0.4], levels=9),
        "distribution_ramp": simulate.Ramp(0.2, 0.7),
        "distribution_gaussians": simulate.TwoGaussians(1.5, 0.3),
        "distribution_box": simulate.NoisyBox([0.1, 0.2], [0.8, 0.9], 0.05),
        "distribution_models": simulate.EqualModels(7, 0.1),
        "distribution_line": simulate.OutlierLine(1.0, 0.2, 9.0),
        "experiment": simulate.run(simulate.Ramp(), ef.fit_threshold, [10, 40], repeats=3),
        "learner": partial(ef.fit_segments, max_cuts=3),
        "bound_method": ef.fit_threshold(X, Y).predict,
        "refusal": ef.NotCertifiable("too few rows"),
    }


def estimators():
    from sklearn.frozen import FrozenEstimator
    from sklearn.model_selection import StratifiedShuffleSplit
    from sklearn.naive_bayes import GaussianNB

    from erm_fast.estimators import (
        ExactThresholdClassifier,
        SegmentClassifier,
        StumpClassifier,
        TreeClassifier,
        WoEEncoder,
    )

    prefit = GaussianNB().fit(TABLE, STRINGS)
    split = StratifiedShuffleSplit(1, test_size=0.4, random_state=1)
    models = {
        "stump": StumpClassifier(objective=ef.Cost(fp=1, fn=2), pos_label="ill"),
        "tree": TreeClassifier(pos_label="ill"),
        "segments": SegmentClassifier(max_cuts=3),
        "woe": WoEEncoder(shape="auto", pos_label="ill"),
        "threshold": ExactThresholdClassifier(GaussianNB(), objective="f1", pos_label="well"),
        "guarantee": ExactThresholdClassifier(prefit, cv="prefit", max_fpr=0.3, pos_label="ill"),
        # The files of "threshold" and the two that are "unnamed" were saved without a pos_label.
        "unnamed_recall": ExactThresholdClassifier(
            prefit, cv="prefit", min_recall=0.8, pos_label="well"
        ),
        "frozen": ExactThresholdClassifier(FrozenEstimator(prefit), cv="prefit"),
        "splitter": ExactThresholdClassifier(GaussianNB(), cv=split, objective="youden"),
        "unnamed_cost": TreeClassifier(objective=ef.Cost(fp=1, fn=20), pos_label="well"),
        "plain_stump": StumpClassifier(),
        "plain_tree": TreeClassifier(),
    }
    fitted = {name: model.fit(TABLE, STRINGS) for name, model in models.items()}
    fitted |= {
        "woe_frame": WoEEncoder().fit(frame()[["age", "site"]], NOISY, sample_weight=COUNTS),
        "tree_frame": TreeClassifier().fit(frame()[["dose", "age"]], NOISY),
        "segments_frame": SegmentClassifier().fit(frame()[["dose", "age"]], Y),
    }
    return {f"estimator_{name}": model for name, model in fitted.items()}


def fitted_data(name):
    """The arguments with which a sample that predicts is asked about its own rows."""
    given = {
        "int64": lambda: [2**63 - 2, 2**63 - 1],
        "uint64": lambda: np.array([0, 2**64 - 1], "u8"),
        "infinite": lambda: np.array([-np.inf, np.inf], "f2"),
        "constant": lambda: [1],
        "weighted": lambda: X.astype("f4"),
        "datetime segments naive": lambda: STAMPS,
        "table": lambda: [[2**60 + 1, 0.5, 1], [2**60, 0.25, 1]],
        "table_of_groups": lambda: (X, np.where(X < 3, "a", "b")),
        "undefined_group": lambda: (X, X < 3),
        "zoned_groups": lambda: (X, frame()["day"]),
        "category_groups": lambda: (X, SITES),
        "tied_table": lambda: TABLE // 4,
        "falling_table": lambda: np.column_stack([X, -X]),
        "memorizer": lambda: [np.inf, -0.0, 0.1, 5],
        "rows box": lambda: [[2**60, 0.5], [2**60 + 1, 0.5]],
        "memorized_numbers": lambda: np.arange(210),
        "bins": lambda: np.where(X < 27, X, np.nan),
        "bins_of_words": lambda: STRINGS,
        "pure_bin": lambda: [0, 1, 2],
        "one_bin": lambda: X % 3,
        "level_bins": lambda: np.where(X < 1, None, SITES),
        "zoned zoned_bins": lambda: TIMES,
        "levels levels_segments levels_bins": lambda: ["low", "mid", "high"],
        "levels_tree levels_box levels_memorizer": scaled_table,
        "named_stump named_table named_tree": lambda: frame()[["dose", "age", "day"]],
        "deep_tree": mixed_frame,
        "named_linear estimator_tree_frame": lambda: frame()[["dose", "age"]],
        "estimator_segments_frame": lambda: frame()[["dose", "age"]],
        "estimator_woe_frame": lambda: frame()[["age", "site"]],
        "falling fpr falling_fpr recall recall_on_sample precision": lambda: SCORES,
        "precision_candidates falling_zone auto_bins": lambda: SCORES,
        "risk_of_errors": lambda: -SCORES,
        "split": lambda: SCORES,
        "split_table": lambda: TABLE,
        "survival_table": lambda: np.column_stack([TABLE, X, X]),
        "stump tree tree_constant empty_box linear auto_table table_of_labels": lambda: TABLE,
        "tree_of_one_split tree_of_costs noisy_box best_box hinge": lambda: TABLE,
    }
    for names, data in given.items():
        if name in names.split():
            return data() if isinstance(data(), tuple) else (data(),)
    return (TABLE if name.startswith("estimator_") else X,)


def references():
    """The pickle of every public function, class and method, by its public name."""
    found = {}
    for name, item in public_api.public_names():
        if inspect.isfunction(item) or inspect.isclass(item):
            found[name] = item
        for member, method in inspect.getmembers(item, inspect.isfunction):
            if member[0] != "_" and method.__module__.startswith("erm_fast"):
                found[f"{name}.{member}"] = method
    return {name: pickle.dumps(item, protocol=4) for name, item in found.items()}
