"""A threshold fit in words and figures, for a report."""

import textwrap
from typing import NamedTuple

from erm_fast._inputs.rows import SampleSize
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

    def __str__(self) -> str:
        size, (tp, fp, fn, tn) = self.size, self.counts
        weight = "" if size.total_weight is None else f" (total weight {size.total_weight:,.12g})"
        weighted = size.total_weight is not None
        figures = {
            "Positives": f"{tp:,.12g} true positives, {fn:,.12g} false negatives",
            "Negatives": f"{tn:,.12g} true negatives, {fp:,.12g} false positives",
            "Sensitivity": _rate(tp, fn),
            "Specificity": _rate(tn, fp),
            "Positive predictive value": _rate(tp, fp),
            "Negative predictive value": _rate(tn, fn),
        }
        if weighted:
            figures["Positives"] = f"weight {tp:,.12g} flagged, {fn:,.12g} not flagged"
            figures["Negatives"] = f"weight {tn:,.12g} not flagged, {fp:,.12g} flagged"
            figures = {f"Weighted {name.lower()}": text for name, text in figures.items()}
        lines = {
            "Rule": self.rule,
            "Order": self.order,
            "Warning": self._warning(),
            "Chosen for": "the guarantee below"
            if self.guarantee
            else f"the least {'weighted ' * weighted}{self.objective}",
            "Rows": f"{size.n:,} used{weight}, {size.n_dropped:,} dropped for missing values",
            **figures,
            "Guarantee": self.guarantee,
            "Certificate": self.certificate,
            "Note": f"{_WEIGHTS * weighted}The rates above come from the rows that chose the rule, "
            "so they tend to flatter it. Predictive values apply only at this sample's "
            f"{'weighted ' * weighted}prevalence.",
        }
        return _two_columns({name: text for name, text in lines.items() if text})

    def _warning(self) -> str | None:
        if not is_constant(self.counts):
            return None
        whom = "everyone" if self.counts.tp or self.counts.fp else "no one"
        text = f"This rule flags {whom} in the sample."
        if self.better_direction:
            text += f' The other direction does better here: direction="{self.better_direction}".'
            if self.guarantee:
                text += " Trying both directions on the same rows doubles delta."
        return text


def is_constant(counts: Confusion) -> bool:
    """Whether a rule flags all of its sample or none."""
    return not ((counts.tp or counts.fp) and (counts.fn or counts.tn))


def _two_columns(lines: dict[str, str]) -> str:
    margin = max(map(len, lines)) + 2
    return "\n".join(
        textwrap.fill(
            text,
            88,
            initial_indent=name.ljust(margin),
            subsequent_indent=" " * margin,
            break_long_words=False,
            break_on_hyphens=False,
        )
        for name, text in lines.items()
    )


def _rate(part: float, rest: float) -> str:
    total = part + rest
    return f"{part / total:.1%} ({part:,.12g} of {total:,.12g})" if total else "not defined"
