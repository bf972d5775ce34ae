"""A threshold fit in words and figures, for a report."""

import textwrap
from typing import TYPE_CHECKING

from ._certificate import NotCertifiable
from ._gate.exact import show

if TYPE_CHECKING:
    from ._cut import ThresholdFit


def summarise(fit: "ThresholdFit", delta: float, weights_are_counts: bool) -> str:
    try:
        certificate = str(fit.certificate(delta, weights_are_counts=weights_are_counts))
    except NotCertifiable as reason:
        certificate = f"None. {reason}"
    label = show(fit._labels[-1])
    rule = f"{fit.direction} predict {label}"
    if fit.threshold is not None:
        rule = f"predict {label} when {fit._rule()}"
    weight = "" if fit._total_weight is None else f" (total weight {fit._total_weight:,.12g})"
    guarantee = getattr(fit, "guarantee", None)
    lines = {
        "Rule": rule,
        "Chosen for": f"the least {fit._subject()}" if guarantee is None else "the guarantee below",
        "Rows": f"{fit.n:,} used{weight}, {fit.n_dropped:,} dropped for missing values",
        "Positives": f"{fit.tp:,.12g} true positives, {fit.fn:,.12g} false negatives",
        "Negatives": f"{fit.tn:,.12g} true negatives, {fit.fp:,.12g} false positives",
        "Sensitivity": _rate(fit.tp, fit.fn),
        "Specificity": _rate(fit.tn, fit.fp),
        "Positive predictive value": _rate(fit.tp, fit.fp),
        "Negative predictive value": _rate(fit.tn, fit.fn),
        **({} if guarantee is None else {"Guarantee": str(guarantee)}),
        "Certificate": certificate,
        "Note": "The rates above come from the rows that chose the rule, so they tend to flatter "
        "it. Predictive values apply only at this sample's prevalence.",
    }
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
