"""Calls whose options are NumPy scalars, subclasses, enums or fractions.

typed_options/ holds what version 0.1 wrote for these and could not open, as `<call>-<form>`. Its
pickles name the classes here.
"""

import enum
from dataclasses import replace
from fractions import Fraction

import numpy as np

import erm_fast as ef

X = np.arange(200.0) / 8
Y = np.arange(200) >= 100
Y[::17] ^= True
STRINGS = np.where(Y, "ill", "well")
TABLE = np.column_stack([X % 3, X])


class Text(str):
    pass


class Share(float):
    pass


_WORDS = (
    ">= <= omit error balanced youden f1 ill well none a b gap squared kl brackets predict_proba"
)
Word = enum.StrEnum("Word", {word: word for word in _WORDS.split()})
#: Unlike a StrEnum's member, this one's str() is not its value.
Choice = enum.Enum("Choice", {word: word for word in _WORDS.split()}, type=str)
Number = enum.IntEnum("Number", {f"n{number}": number for number in range(101)})


#: For each form, what it makes of each plain type. Every number used below is exact in float32.
FORMS = {
    "plain": {},
    "numpy": {float: np.float64, int: np.int64, bool: np.bool_, str: np.str_},
    "narrow": {float: np.float32, int: np.uint8},
    "wide": {float: np.longdouble, int: np.uint64},
    "subclass": {float: Share, str: Text},
    "str_enum": {int: Number, str: Word},
    "enum": {str: Choice},
    "fraction": {float: Fraction},
}


def converter(form):
    return lambda value: FORMS[form].get(type(value), type(value))(value)


def frame(*names):
    import pandas as pd

    return pd.DataFrame(TABLE, columns=pd.Index(names, dtype=object))


def named_loss(name):
    def loss(y, h):
        return abs(y - h)

    loss.__name__ = name
    return loss


def path():
    return ef.segment_path(X, Y, max_cuts=2)


RESULTS = {
    "threshold": lambda o: ef.fit_threshold(
        -X, Y, direction=o("<="), midpoint=o(True), nan_policy=o("omit"), n_threads=o(1)
    ),
    "objective": lambda o: ef.fit_threshold(X, Y, objective=o("balanced")),
    "objective_error": lambda o: ef.fit_threshold(X, Y, objective=o("error")),
    "objective_f1": lambda o: ef.fit_threshold(X, Y, objective=o("f1")),
    "cost": lambda o: ef.fit_threshold(X, Y, objective=ef.Cost(fp=o(1), fn=o(2.5))),
    "fbeta": lambda o: ef.fit_threshold(X, Y, objective=ef.FBeta(o(0.5))),
    "pos_label": lambda o: ef.fit_threshold(X, STRINGS.astype(object), pos_label=o("ill")),
    "lone_label": lambda o: ef.fit_threshold(X, ["well"] * 200, pos_label=o("ill")),
    "labels": lambda o: ef.fit_threshold(
        X, np.array([o("well"), o("ill")], object)[Y * 1], pos_label="ill"
    ),
    "stump": lambda o: ef.fit_stump(TABLE, Y, direction=o(">="), objective=o("youden")),
    "stump_names": lambda o: ef.fit_stump(frame(o("a"), o("b")), Y),
    "grid": lambda o: ef.fit_grid(X, Y, [3.0, 12.5], direction=o(">=")),
    "curve": lambda o: ef.threshold_curve(X[98:103], Y[98:103], direction=o(">=")),
    "fpr": lambda o: ef.control_threshold(X, Y, max_fpr=o(0.25), delta=o(0.125), direction=o(">=")),
    "recall": lambda o: ef.control_threshold(X, Y, min_recall=o(0.75), delta=None),
    "precision": lambda o: ef.control_threshold(X, Y, min_precision=o(0.75)),
    "certificate": lambda o: ef.fit_threshold(X, Y).certificate(
        o(0.125), weights_are_counts=o(False)
    ),
    "method": lambda o: ef.finite_class(0.25, 100, size=5).certificate(method=o("kl")),
    "finite": lambda o: ef.finite_class(o(0.25), o(100), size=o(9), loss_range=(o(0), o(1.5))),
    "log_size": lambda o: ef.finite_class(0.25, 100, log_size=o(2.5)),
    "selection": lambda o: ef.select_best(
        Y, [X / 32, X / 64], loss=ef.losses.epsilon_insensitive(o(0.25)), loss_range=(o(0), o(1.0))
    ),
    "selection_names": lambda o: replace(ef.select_best(Y, frame(o("a"), o("b")) > 12), names=()),
    "loss_name": lambda o: ef.select_best(Y, [X / 32], loss=named_loss(o("gap"))),
    "memorizer": lambda o: ef.fit_memorizer([1, 2], ["a", "b"], default=o("none")),
    "memorizer_objects": lambda o: ef.fit_memorizer(
        [1, 2], np.array(["a", "b"], object), default=o("none")
    ),
    "memorizer_names": lambda o: ef.fit_memorizer(frame(o("a"), o("b"))[:3], Y[:3]),
    "segments": lambda o: ef.fit_segments(X, STRINGS, max_cuts=o(2), pos_label=o("ill")),
    "path": lambda o: ef.segment_path(X, Y, max_cuts=o(2))[-1],
    "box": lambda o: ef.fit_box(frame(o("a"), o("b")), STRINGS, pos_label=o("ill"), tightest=True),
    "linear": lambda o: ef.fit_linear(frame(o("a"), o("b")), X, loss=o("squared")),
    "srm": lambda o: ef.srm(path(), delta=o(0.125), split_delta=o(True)),
    "srm_textbook": lambda o: ef.srm(path(), delta=o(0.125), split_delta=o(False)),
    "srm_shares": lambda o: ef.srm(path(), shares=[o(0.25)] * len(path())),
    "srm_method": lambda o: ef.srm(path(), method=o("brackets")),
}


def estimators():
    from sklearn.naive_bayes import GaussianNB

    from erm_fast.estimators import ExactThresholdClassifier, SegmentClassifier, StumpClassifier

    return {
        "segments": lambda o: SegmentClassifier(max_cuts=o(2), delta=o(0.125), n_threads=o(1)),
        "stump": lambda o: StumpClassifier(
            direction=o("<="), objective=o("balanced"), midpoint=o(True), pos_label=o("well")
        ),
        "threshold": lambda o: ExactThresholdClassifier(
            GaussianNB(), objective=o("balanced"), cv=o(0.5), random_state=o(1)
        ),
        "guarantee": lambda o: ExactThresholdClassifier(
            GaussianNB(),
            max_fpr=o(0.5),
            delta=o(0.125),
            response_method=o("predict_proba"),
            pos_label=o("well"),
        ),
    }
