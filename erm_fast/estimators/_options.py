"""Refuses the wrapper's options that are wrong or would have no effect, before any training."""

import reprlib
from numbers import Real
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import StratifiedShuffleSplit

from erm_fast._results.certificate import NotCertifiable
from erm_fast._risk.objectives import read_objective
from erm_fast._utils.arguments import check_choice
from erm_fast.estimators._cut import TARGETS, Goal
from erm_fast.estimators._holdout import DEFAULT_SHARE, check_cv, is_seeded
from erm_fast.estimators._model import METHODS, require_classifier


def is_prefit(wrapper: Any) -> bool:
    is_declared = isinstance(wrapper.cv, str) and wrapper.cv == "prefit"
    return is_declared or isinstance(wrapper.estimator, FrozenEstimator)


def read_goal(wrapper: Any) -> Goal:
    read_objective(wrapper.objective)
    targets = {name: getattr(wrapper, name) for name in TARGETS}
    targets = {name: target for name, target in targets.items() if target is not None}
    if len(targets) > 1:
        raise ValueError(f"Give exactly one of {' and '.join(targets)}.")
    if targets and wrapper.objective != "error":
        raise ValueError("objective has no effect beside a guarantee. Give only one of them.")
    if not targets and wrapper.delta != 0.05:
        raise ValueError(f"delta has no effect without one of {', '.join(TARGETS)}.")
    if wrapper.direction is not None:
        check_choice("direction", wrapper.direction, (">=", "<="))
    return Goal(wrapper.objective, targets, wrapper.delta, wrapper.direction)


def check_model_and_cv(wrapper: Any, goal: Goal) -> None:
    require_classifier(wrapper.estimator)
    check_choice("response_method", wrapper.response_method, ("auto", *METHODS))
    check_cv(cv := wrapper.cv)
    if isinstance(cv, Real) and is_prefit(wrapper) and float(cv) != DEFAULT_SHARE:
        raise frozen_refusal(f"cv={reprlib.repr(cv)} has")
    if is_seeded(wrapper.random_state) and (is_prefit(wrapper) or not isinstance(cv, Real)):
        raise ValueError(
            "random_state has no effect beside a prefit model, a splitter or a list of rows. "
            "Leave it out; a splitter takes its own."
        )
    needs_prevalence = goal.is_guaranteed() and goal.target() in ("min_precision", "max_flag_rate")
    if needs_prevalence and isinstance(cv, StratifiedShuffleSplit):
        raise NotCertifiable(
            f"{goal.target()} cannot be guaranteed on a stratified split, which fixes the size of "
            "each class instead of drawing it. Give cv the share of rows to hold out."
        )


def frozen_refusal(subject: str) -> ValueError:
    return ValueError(
        f"{subject} no effect: a FrozenEstimator is not trained. Leave cv out to cut it on every "
        "row, or name the rows that it has not seen with cv=[(train, held_out)]."
    )
