"""A threshold fit in words and figures."""

from typing import NamedTuple

from erm_fast._inputs.rows import SampleSize
from erm_fast._results.certificate import confidence
from erm_fast._results.interval import Interval
from erm_fast._results.text import MEASURES, count_lines, rate_text, two_columns
from erm_fast._utils.kernel_types import Confusion

_WEIGHTS = "The amounts above are sums of weights, not counts, and the rates are shares of weight. "


class Summary(NamedTuple):
    rule: str
    order: str | None  #: of the levels, if x declares one
    objective: str
    guarantee: str | None
    size: SampleSize
    counts: Confusion
    better_direction: str | None
    certificate: str
    limits: dict[str, Interval]  #: empty if none are valid
    delta: float

    def __str__(self) -> str:
        weighted, (tp, fp, fn, tn) = self.size.total_weight is not None, self.counts
        lines = {
            "Guarantee": self.guarantee,
            MEASURES["flag_rate"]: self.guarantee and rate_text(tp + fp, fn + tn),
            "Rule": self.rule,
            "Order": self.order,
            "Warning": self._warning(),
            "Chosen for": "the guarantee above"
            if self.guarantee
            else f"the least {'weighted ' * weighted}{self.objective}",
            **count_lines(self.size, self.counts, self.limits),
            "Certificate": self.certificate,
            "Note": f"{_WEIGHTS * weighted}The rates above come from the rows that chose the rule, "
            f"so they tend to flatter it. {self._limits_note()}Predictive values apply only at "
            f"this sample's {'weighted ' * weighted}prevalence.",
        }
        return two_columns(lines)

    def _limits_note(self) -> str:
        claim = f"all hold at once with probability at least {confidence(self.delta)}"
        return f"Their limits allow for that, and {claim}. " * bool(self.limits)

    def _warning(self) -> str | None:
        text = constant_warning(self.counts, self.better_direction)
        if text and self.better_direction and self.guarantee:
            text += " Trying both directions on the same rows doubles delta."
        return text


def constant_warning(counts: Confusion, better_direction: str | None) -> str | None:
    if not is_constant(counts):
        return None
    text = f"This rule flags {'everyone' if counts.tp or counts.fp else 'no one'} in the sample."
    if better_direction:
        text += f' The other direction does better here: direction="{better_direction}".'
    return text


def is_constant(counts: Confusion) -> bool:
    """Whether a rule flags all of its sample or none."""
    return not ((counts.tp or counts.fp) and (counts.fn or counts.tn))
