"""What a saved object holds and predicts, in a short form that does not depend on its class."""

import dataclasses
import zlib

import numpy as np

from . import catalogue

METHODS = "predict", "accepts", "transform", "predict_proba", "bins", "zones", "is_high"


def answers_of(name, item):
    """Its public fields, and its outputs on the data to which it was fitted."""
    answers = fields_of(item) if dataclasses.is_dataclass(item) else {}
    is_censored = getattr(item, "scores", None) == "logrank"  # then it has no mean to predict
    if methods := [m for m in METHODS if hasattr(item, m) and not (is_censored and m == "predict")]:
        given = catalogue.fitted_data(name)
        answers |= {f"{method}()": short(getattr(item, method)(*given)) for method in methods}
    return answers


def fields_of(result):
    names = (field.name for field in dataclasses.fields(result) if field.name[0] != "_")
    return {name: short(getattr(result, name)) for name in names}


def short(value):
    if dataclasses.is_dataclass(value):
        return fields_of(value)
    if isinstance(value, tuple):
        return [short(item) for item in value]
    if isinstance(value, np.ndarray):
        # Logarithms may differ in their last digit between machines.
        items = value.round(9) + 0.0 if value.dtype == np.float64 else value
        digest = zlib.crc32(str([str(item) for item in items.flat]).encode())
        return f"{value.dtype.kind}{list(value.shape)} {digest:08x}"
    return str(value)
