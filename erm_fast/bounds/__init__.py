"""Generalisation bounds, as pure functions of numbers.

Every statement holds with probability at least 1 − `delta` over an i.i.d. sample of `n` rows.
Positional arguments broadcast. `size` is the number of hypotheses, fixed before the sample is
seen; `log_size`, its natural logarithm, can replace it. docs/bounds.md says which to use when.
"""

from erm_fast._utils.public import publish
from erm_fast.bounds._betting import betting_upper
from erm_fast.bounds._boxes import any_box_upper
from erm_fast.bounds._finite import (
    bentkus_upper,
    bernstein_upper,
    binomial_lower,
    binomial_upper,
    hoeffding_epsilon,
    hoeffding_tail,
    kl_upper,
    occam_upper,
)
from erm_fast.bounds._planning import (
    agnostic_sample_size,
    box_sample_size,
    excess_risk,
    hoeffding_sample_size,
    kl_sample_size,
    pac_sample_size,
)
from erm_fast.bounds._thresholds import (
    allowed_errors,
    balanced_epsilon,
    band_epsilon,
    cost_upper,
    fbeta_lower,
    stump_upper,
    threshold_epsilon,
    threshold_lower,
    threshold_upper,
)
from erm_fast.bounds._trees import tree_upper
from erm_fast.bounds._vc import box_upper, log_growth, segments_upper, vc_upper

__all__ = [
    "agnostic_sample_size",
    "allowed_errors",
    "any_box_upper",
    "balanced_epsilon",
    "band_epsilon",
    "bentkus_upper",
    "bernstein_upper",
    "betting_upper",
    "binomial_lower",
    "binomial_upper",
    "box_sample_size",
    "box_upper",
    "cost_upper",
    "excess_risk",
    "fbeta_lower",
    "hoeffding_epsilon",
    "hoeffding_sample_size",
    "hoeffding_tail",
    "kl_sample_size",
    "kl_upper",
    "log_growth",
    "occam_upper",
    "pac_sample_size",
    "segments_upper",
    "stump_upper",
    "threshold_epsilon",
    "threshold_lower",
    "threshold_upper",
    "tree_upper",
    "vc_upper",
]
publish(__name__)
