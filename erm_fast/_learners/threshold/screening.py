"""P-values and limits for every entry of a table of thresholds."""

import numpy as np

from erm_fast._utils.kernel_types import Confusion
from erm_fast._utils.progress import progress_line
from erm_fast._utils.types import Array
from erm_fast.bounds._permutation import Costs, rule_pvalue
from erm_fast.bounds._rates import chosen_rule_limits


def entry_pvalues(counts: Confusion, costs: Costs, two_sided: bool, progress: bool) -> Array:
    distinct, entries = _distinct(counts)
    pvalues = np.empty(len(distinct.tp))
    with progress_line(progress, "P-values", len(pvalues)) as advance:
        for i, cells in enumerate(np.transpose(distinct).tolist()):
            pvalues[i] = rule_pvalue(Confusion(*cells), costs, two_sided)
            advance()
    return pvalues[entries]


def limit_columns(counts: Confusion, log_inv_delta: float) -> dict[str, Array]:
    distinct, entries = _distinct(counts)
    return {
        name + suffix: values[entries]
        for name, span in chosen_rule_limits(distinct, log_inv_delta, None).items()
        for suffix, values in zip(("", "_lower", "_upper"), span, strict=True)
    }


def _distinct(counts: Confusion) -> tuple[Confusion, Array]:
    """The different sets of counts, and the place of each entry's among them."""
    cells = np.array(counts, np.int64)
    order = np.lexsort(cells)
    is_new = np.diff(cells[:, order], prepend=-1).any(axis=0)
    entries = np.empty(len(order), np.intp)
    entries[order] = is_new.cumsum() - 1
    return Confusion(*cells[:, order[is_new]]), entries
