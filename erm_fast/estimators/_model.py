"""What the wrapper needs of the classifier inside it: a copy, its classes and its scores."""

from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.base import is_regressor
from sklearn.frozen import FrozenEstimator

from erm_fast._utils.types import Array, Data
from erm_fast.estimators._arguments import refuse_masked

METHODS = "predict_proba", "decision_function"
_BY_FUNCTION = "pass them to erm_fast.fit_threshold or control_threshold."


def require_classifier(model: Any) -> None:
    if isinstance(model, type) or not hasattr(model, "fit"):
        raise TypeError(f"estimator must be an instance of a classifier; got {model!r}.")
    if is_regressor(model):
        raise TypeError(
            f"estimator must be a classifier, but {type(model).__name__} is a regressor. To cut "
            f"its predictions, {_BY_FUNCTION}"
        )


def private_copy(model: Any) -> Any:
    """A copy that stays as it is when the caller refits the model, or a frozen step of it."""
    problem = (
        "estimator cannot be copied ({}), so refitting it would change these predictions and void "
        f"their certificate. Make it work with copy.deepcopy; or compute its scores, and "
        f"{_BY_FUNCTION}"
    )
    try:
        copy = deepcopy(model)
    except Exception as error:  # each library has its own, for a lock, a pointer or a graph
        raise TypeError(problem.format(error)) from error
    if _unfrozen(copy) is _unfrozen(model):
        raise TypeError(problem.format("deepcopy returns the model itself"))
    return copy


def _unfrozen(model: Any) -> Any:
    return model.estimator if isinstance(model, FrozenEstimator) else model


def classes_of(model: Any) -> Array:
    if not hasattr(model, "classes_"):
        raise TypeError(
            f"estimator must be a classifier, but {type(model).__name__} has no classes_. To cut "
            f"its scores, {_BY_FUNCTION}"
        )
    return np.asarray(model.classes_)


def choose_method(model: Any, response_method: str) -> str:
    wanted = METHODS if response_method == "auto" else [response_method]
    for method in wanted:
        if hasattr(model, method):
            return method
    raise TypeError(
        f"estimator has no {' or '.join(wanted)}, so {type(model).__name__} gives no score to cut "
        f"with response_method={response_method!r}."
    )


def scores_of(model: Any, method: str, X: Data, label: Any) -> Array:
    """The model's scores for the class `label`."""
    refuse_masked(X, "X")
    column = np.flatnonzero(classes_of(model) == label)[0]
    output = np.asarray(getattr(model, method)(X))
    scores: Array = (
        output[:, column] if method == "predict_proba" else output * (2 * int(column) - 1)
    )
    if count := np.count_nonzero(scores != scores):
        raise ValueError(f"estimator's {method} gives NaN for {count:,} of {len(scores):,} rows.")
    return scores
