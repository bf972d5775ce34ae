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
from tests import public_api

X, Y = np.arange(200.0) / 7, np.arange(200) % 100 >= 50
WORDS = np.where(Y, "ill", "well")
TABLE = np.column_stack([X % 3, X])


def without_zone(fit):
    """A fit on times as 0.1 built it, which did not record whether they had a zone."""
    return replace(fit, _scale=None)


def results():
    stamps = (np.arange(200) + 1_700_000_000 * 10**9).astype("M8[ns]")
    return {
        "int64": ef.fit_threshold([2**63 - 2, 2**63 - 1], [0, 1]),
        "uint64": ef.fit_threshold(np.array([0, 2**64 - 1], "u8"), [-1, 1]),
        "datetime": without_zone(
            ef.fit_threshold(stamps, WORDS, pos_label="ill", objective=ef.FBeta(2))
        ),
        "infinite": ef.fit_threshold(
            np.array([-np.inf, np.inf], "f2"), [b"n", b"y"], pos_label=b"y"
        ),
        "constant": ef.fit_threshold([1, None], [0, 0], nan_policy="omit"),
        "weighted": ef.fit_threshold(
            X.astype("f4"), Y, sample_weight=X, objective=ef.Cost(fp=1, fn=2)
        ),
        "custom": ef.fit_threshold(X, Y, objective=lambda tp, fp, fn, tn: fp - tp),
        "stump": ef.fit_stump(TABLE, WORDS.astype(object), pos_label="ill", objective="youden"),
        "tree": ef.fit_tree(TABLE, WORDS, pos_label="ill", sample_weight=X, objective="youden"),
        "tree_constant": ef.fit_tree(TABLE, Y, depth=0),
        "mcc": ef.fit_threshold(X, Y, objective="mcc"),
        "closest_topleft": ef.fit_threshold(X, Y, objective="closest_topleft"),
        "table": ef.fit_thresholds([[2**60 + 1, 0.5, 1], [2**60, 0.25, 1]], [1, 0]),
        "table_of_groups": ef.fit_thresholds(
            X,
            WORDS,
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
        "segments": without_zone(ef.fit_segments(stamps, WORDS, max_cuts=5, pos_label="ill")),
        "bins": ef.fit_bins(np.where(X < 27, X, np.nan), Y, shape="peak", special=[0, -1]),
        "bins_of_words": ef.fit_bins(WORDS, Y, sample_weight=X),
        "box": ef.fit_box([[2**60 + 1, 0.5], [2**60, np.inf], [0, 0.0]], [1, 1, 0]),
        "empty_box": ef.fit_box(TABLE, Y & ~Y),
        "linear": ef.fit_linear(TABLE, Y, loss="logistic"),
        "regression": ef.fit_linear(X, Y, loss="squared"),
        "srm": ef.srm(ef.segment_path(X, Y, max_cuts=3)),
        "certificate": ef.fit_threshold(X, Y).certificate(),
        "better_direction": ef.fit_threshold(X, ~Y),
        "naive": ef.fit_threshold(stamps, Y),
        "interval": ef.fit_threshold(X, ~Y & Y).intervals()["ppv"],
        "evaluation": ef.evaluate(X, Y, threshold=3, direction="<"),
        "cutoff_set": ef.threshold_curve(stamps, Y).cutoff_set(),
        "bootstrap": ef.threshold_curve(X, Y).bootstrap(repeats=9),
        "auc_comparison": ef.compare_auc(X, X % 3, Y),
        "grey_zone": ef.grey_zone(X, Y, min_sensitivity=0.8, min_specificity=0.8),
        "report": ef.report(X[40:60], WORDS[40:60], pos_label="ill", prevalence=0.1, repeats=9),
        **(on_scales() if find_spec("pandas") else {}),
    }


def on_scales():
    """Fits on declared levels and on zoned times. The levels need pandas."""
    import pandas as pd

    east = datetime.timezone(datetime.timedelta(hours=5))
    times = [datetime.datetime(2020, 1, day, tzinfo=east) for day in (1, 2, 3)]
    words, ranks = (pd.Categorical(v, v, ordered=True) for v in (["low", "mid", "high"], [3, 2, 1]))
    stamps = pd.DatetimeIndex(times).as_unit("us")
    table, y = pd.DataFrame({"a": words, "b": ranks, "c": stamps, "d": 0.5}), [0, 1, 1]
    return {
        "zoned": ef.fit_threshold(times, y),
        "levels": ef.fit_threshold(words, y),
        "levels_curve": ef.threshold_curve(ranks, y),
        "levels_segments": ef.fit_segments(words, y, max_cuts=1),
        "levels_bins": ef.fit_bins(words, y, delta=None),
        "zoned_bins": ef.fit_bins(times, y, delta=None),
        "levels_tree": ef.fit_tree(table, [0, 1, 0]),
        "levels_box": ef.fit_box(table, y),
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
    from sklearn.naive_bayes import GaussianNB

    from erm_fast.estimators import (
        ExactThresholdClassifier,
        SegmentClassifier,
        StumpClassifier,
        TreeClassifier,
        WoEEncoder,
    )

    prefit = GaussianNB().fit(TABLE, WORDS)
    models = {
        "stump": StumpClassifier(objective=ef.Cost(fp=1, fn=2), pos_label="ill"),
        "tree": TreeClassifier(pos_label="ill"),
        "segments": SegmentClassifier(max_cuts=3),
        "woe": WoEEncoder(shape="auto", pos_label="ill"),
        "threshold": ExactThresholdClassifier(GaussianNB(), objective="f1"),
        "guarantee": ExactThresholdClassifier(prefit, cv="prefit", max_fpr=0.3, pos_label="ill"),
    }
    return {f"estimator_{name}": model.fit(TABLE, WORDS) for name, model in models.items()}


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
