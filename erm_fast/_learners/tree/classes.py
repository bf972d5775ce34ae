"""Matches new labels to those of a tree of three or more classes."""

import numpy as np

from erm_fast._inputs.column import Column
from erm_fast._inputs.groups import find_groups
from erm_fast._inputs.levels import require_same_spelling
from erm_fast._inputs.target import classify, list_labels
from erm_fast._learners.tree.sample import MAX_CLASSES
from erm_fast._utils.types import Array


def match_classes(y: Column, known: Array) -> tuple[Array, Array]:
    """The `known` labels and then y's others; and each row's place among them. y is complete."""
    require_same_spelling(y, "y", known, "the fitted sample")
    groups = find_groups([y])
    found = groups.names[0].values
    places = np.full(len(found), -1, np.intp)
    for k in range(len(known)):
        places[classify(found, known[k : k + 1])[0]] = k
    others = found[places < 0]
    if len(others) == len(found) or len(others) > MAX_CLASSES or _is_shifted(found, known):
        raise ValueError(
            f"y holds {list_labels(found)}, but the tree predicts {list_labels(known)}. In another "
            "coding, right answers would count as errors. Give y the tree's labels."
        )
    places[places < 0] = len(known) + np.arange(len(others))
    return np.concatenate([known, others]) if len(others) else known, places[groups.of_rows()]


def _is_shifted(found: Array, known: Array) -> bool:
    """As 1, 2, 3 for 0, 1, 2: a label past one end, and none at the other."""
    if found.dtype.kind not in "iuf" or known.dtype.kind not in "iuf":
        return False
    given, wanted = set(found.tolist()), set(known.tolist())
    return not given <= wanted and any({v + step for v in given} <= wanted for step in (-1, 1))
