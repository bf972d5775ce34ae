"""Scores every cut, for an objective that does not prune."""

import math

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.binary import Chunk
from erm_fast._kernels import Outcome
from erm_fast._risk.objectives import Objective
from erm_fast._search.goals import first_best
from erm_fast._search.sorting import confusions, sort_chunk
from erm_fast._utils.kernel_types import Confusion, DistinctKeys
from erm_fast._utils.types import TIE, Array, Direction


def score_every_cut(
    objective: Objective, direction: Direction, values: DistinctKeys, weighted: bool, found: Array
) -> None:
    """Put the best rule in one entry of FOUND. It is UNDEFINED if the least loss is not finite."""
    m = len(values.keys)
    # Rules come in order of preference. The constants rank as ">=", whatever the direction.
    step = m if direction == "<=" else 1
    sides = [np.array(confusions(values, flags_below=False))[:, ::step]]
    if direction != ">=":
        sides.append(np.array(confusions(values, flags_below=True))[:, 1:m])
    cells = np.hstack(sides).astype(np.float64 if weighted else np.int64)
    losses = np.asarray(objective._risk(Confusion(*cells)))
    if losses.shape != cells[0].shape or losses.dtype.kind not in "biuf":
        raise ValueError(
            f"objective must return one real loss per candidate, of shape {cells[0].shape}; "
            f"got shape {losses.shape} and dtype {losses.dtype}."
        )
    found["least"] = least = float(losses.min())
    if not math.isfinite(least):
        found[["outcome", *Confusion._fields]] = Outcome.UNDEFINED, *cells[:, 0].tolist()
        return
    # Whole numbers computed from whole counts have not been rounded.
    exact = losses.dtype.kind != "f" or (not weighted and (losses == np.floor(losses)).all())
    best, always = first_best(losses, 0 if exact else TIE), m // step
    if best in (0, always):
        rule = Outcome.ALWAYS if best else Outcome.NEVER, 0, 0
    elif best < always:
        rule = Outcome.AT_LEAST, values.keys[m - best], values.keys[m - best - 1]
    else:
        rule = Outcome.AT_MOST, values.keys[best - always - 1], values.keys[best - always]
    fields = ["outcome", "threshold", "neighbor", *Confusion._fields, "loss"]
    found[fields] = *rule, *cells[:, best].tolist(), float(losses[best])


def rescore(chunk: Chunk, objective: Objective, direction: Direction, found: Array) -> None:
    """Replace the rule in one entry of FOUND, which another search of these rows has filled."""
    if found["outcome"] != Outcome.UNDEFINED:
        values = _kernels.merge_classes(*sort_chunk(chunk, 0, 1)[0])
        score_every_cut(objective, direction, values, chunk.weights is not None, found)
