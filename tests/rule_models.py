"""Rules with every kind of condition, made by hand, and a row-by-row reading of them."""

import itertools
import operator

import numpy as np
from hypothesis import strategies as st

from erm_fast._results.axis_parallel import AxisParallel
from erm_fast._results.classifier import Classifier
from erm_fast._results.rule_model import (
    COMPLEMENT,
    Compare,
    In,
    IsMissing,
    Region,
    Regions,
    RuleModel,
    Variable,
    unordered,
)

JOBS = np.array(["clerk", "o'hara; --", "a\\b"])
NAMES = "age", "job", "flag", "c"
VARIABLES = [
    Variable(0, np.dtype(float)),
    Variable(1, np.dtype(np.intp), unordered(JOBS)),
    Variable(2, np.dtype(bool)),
    Variable(3, np.dtype(np.int64)),
]
#: Every combination of values on and beside the cuts, unseen ones and missing ones.
ROWS = list(
    itertools.product(
        [29.5, 30.0, 40.0, np.inf, None],
        [*JOBS.tolist(), "new", None],
        [False, True, None],
        [1, 2, 3, None],
    )
)
_SIGNS = {"<": operator.lt, "<=": operator.le, ">=": operator.ge, ">": operator.gt}


class Handmade(AxisParallel, Classifier):
    def __init__(self, regions, *, variables=VARIABLES, **options):
        options = {"width": len(NAMES), "names": NAMES, "takes_missing": True} | options
        vars(self)["model"] = RuleModel(variables, Regions(regions), **options)

    def __repr__(self):
        return f"Handmade({self.model.regions})"

    def _model(self):
        return self.model

    def _class_labels(self):
        return np.unique(self.model.form.values())

    def predict(self, X):
        return self.model.predict(self.model.read(X, "X"))


def frame_of(rows):
    import pandas as pd

    types = dict(zip(NAMES, ["float64", "object", "boolean", "Int64"], strict=True))
    return pd.DataFrame(rows, columns=NAMES, dtype=object).astype(types)


def meets(row, condition):
    value = row[condition.k]
    if isinstance(condition, IsMissing):
        return (value is None) != condition.negated
    if value is None:
        return condition.or_missing
    if isinstance(condition, Compare):
        return _SIGNS[condition.sign](value, condition.value)
    listed = JOBS[condition.values] if NAMES[condition.k] == "job" else condition.values
    return (value in listed.tolist()) != condition.negated


def expected(regions, row):
    return next(r.value for r in regions if all(meets(row, c) for c in r.conditions))


@st.composite
def splits(draw):
    """A condition and its complement."""
    k, left = draw(st.integers(0, 3)), draw(st.booleans())
    if not draw(st.integers(0, 5)):
        return IsMissing(k), IsMissing(k, negated=True)
    if k == 0 or (k == 3 and draw(st.booleans())):
        cut = np.array([30.0, 40.0] if k == 0 else [2, 3])[draw(st.integers(0, 1))]
        sign = draw(st.sampled_from(["<", "<="]))
        return Compare(k, sign, cut, left), Compare(k, COMPLEMENT[sign], cut, not left)
    value = np.array([draw(st.sampled_from([[0, 1, 2], [False, True], [1, 2]][k - 1]))])
    return In(k, value, or_missing=left), In(k, value, negated=True, or_missing=not left)


@st.composite
def trees(draw, labels=("a", "b", "c")):
    """The leaves of a tree of depth up to 3. Each holds some of `ROWS`."""

    def grow(path, rows):
        if len(path) < 3 and draw(st.integers(0, 3)):
            sides = draw(splits())
            parts = [[row for row in rows if meets(row, side)] for side in sides]
            if all(parts):
                both = zip(sides, parts, strict=True)
                return [leaf for side, part in both for leaf in grow((*path, side), part)]
        return [Region(path, draw(st.sampled_from(list(np.array(labels)))))]

    return grow((), ROWS)
