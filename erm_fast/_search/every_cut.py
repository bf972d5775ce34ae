"""Scores every cut, for an objective that does not prune."""

import math

import numpy as np

from erm_fast import _kernels
from erm_fast._inputs.binary import Chunk
from erm_fast._kernels import Outcome
from erm_fast._risk.objectives import Objective
from erm_fast._search.key_ranges import KeyRanges, write_found
from erm_fast._search.passes import sort_pieces
from erm_fast._utils.kernel_types import BestCut, Confusion
from erm_fast._utils.types import OPPOSITE, TIE, Array, Direction


def score_every_cut(
    objective: Objective, direction: Direction, ranges: KeyRanges, weighted: bool
) -> BestCut:
    """The best rule on a table of distinct values. Its `lower_bound` may not be finite."""
    m = len(ranges.low)
    # The constant rules rank as ">=", so they are on that side whatever the direction.
    above = np.array(ranges.confusions(flags_below=False))[:, :: m if direction == "<=" else 1]
    sides, n_above = [above], above.shape[1]
    if direction != ">=":
        sides.append(np.array(ranges.confusions(flags_below=True))[:, 1:m])
    cells = np.hstack(sides).astype(np.float64 if weighted else np.int64)
    losses = np.asarray(objective._risk(Confusion(*cells)))
    if losses.shape != cells[0].shape or losses.dtype.kind not in "biuf":
        raise ValueError(
            f"objective must return one real loss per candidate, of shape {cells[0].shape}; "
            f"got shape {losses.shape} and dtype {losses.dtype}."
        )
    least = float(losses.min())
    # Whole numbers computed from whole counts have not been rounded.
    exact = losses.dtype.kind != "f" or (not weighted and (losses == np.floor(losses)).all())
    best = int((losses <= (losses.min() if exact else least + abs(least) * TIE)).argmax())
    flags_below = best >= n_above
    cut = best - n_above + 1 if flags_below else m - best * (m if direction == "<=" else 1)
    confusion = Confusion(*cells[:, best].tolist())
    return BestCut(cut, flags_below, float(losses[best]), least, np.ones(0, bool), confusion)


def rescore(chunk: Chunk, objective: Objective, direction: Direction, found: Array) -> None:
    """Replace the rule in one entry of FOUND, which another search of these rows has filled."""
    if found["outcome"] == Outcome.UNDEFINED:
        return
    ranges = sort_pieces([_kernels.gather(chunk.reader(0), chunk.size())], 1)
    weighted = chunk.weights is not None
    best = score_every_cut(objective, direction, ranges, weighted)
    if not math.isfinite(best.lower_bound):
        found[["outcome", "other_is_better"]] = Outcome.UNDEFINED, False
        found[["tp", "fp", "fn", "tn"]] = 0, 0, ranges.pos.sum(), ranges.neg.sum()
        return
    write_found(found, ranges, best)
    if found["outcome"] > Outcome.AT_MOST and direction != "auto":
        rival = score_every_cut(objective, OPPOSITE[direction], ranges, weighted)
        found["other_is_better"] = rival.loss < best.loss - abs(best.loss) * TIE
