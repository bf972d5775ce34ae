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
    certificate: str
    limits: dict[str, Interval]  #: empty if none are valid
    delta: float
    is_one_of_many: bool  #: an entry of a table, or the winner of srm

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
        rivals = " and for the other fits that it could be chosen from" * self.is_one_of_many
        return f"Their limits allow for that{rivals}, and {claim}. " * bool(self.limits)

    def _warning(self) -> str | None:
        tp, fp, fn, tn = self.counts
        if (tp or fp) and (fn or tn):
            return None
        return f"This rule flags {'everyone' if tp or fp else 'no one'} in the sample."
