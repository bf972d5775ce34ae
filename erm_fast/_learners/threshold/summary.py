"""A threshold fit in words and figures, for a report."""

import textwrap
from typing import NamedTuple

from erm_fast._inputs.rows import SampleSize
from erm_fast._utils.kernel_types import Confusion


class Summary(NamedTuple):
    rule: str
    objective: str
    guarantee: str | None
    size: SampleSize
    counts: Confusion
    certificate: str

    def __str__(self) -> str:
        size, (tp, fp, fn, tn) = self.size, self.counts
        weight = "" if size.total_weight is None else f" (total weight {size.total_weight:,.12g})"
        lines = {
            "Rule": self.rule,
            "Chosen for": "the guarantee below"
            if self.guarantee
            else f"the least {self.objective}",
            "Rows": f"{size.n:,} used{weight}, {size.n_dropped:,} dropped for missing values",
            "Positives": f"{tp:,.12g} true positives, {fn:,.12g} false negatives",
            "Negatives": f"{tn:,.12g} true negatives, {fp:,.12g} false positives",
            "Sensitivity": _rate(tp, fn),
            "Specificity": _rate(tn, fp),
            "Positive predictive value": _rate(tp, fp),
            "Negative predictive value": _rate(tn, fn),
            **({"Guarantee": self.guarantee} if self.guarantee else {}),
            "Certificate": self.certificate,
            "Note": "The rates above come from the rows that chose the rule, so they tend to "
            "flatter it. Predictive values apply only at this sample's prevalence.",
        }
        return _two_columns(lines)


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
