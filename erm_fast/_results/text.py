"""A rule's counts and rates in words, and the layout of a summary."""

import math
import textwrap
from collections.abc import Mapping

from erm_fast._inputs.rows import SampleSize
from erm_fast._results.certificate import confidence, rounded
from erm_fast._results.interval import Interval
from erm_fast._utils.kernel_types import Confusion

MEASURES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "youden": "Youden's J",
    "lr_positive": "Positive likelihood ratio",
    "lr_negative": "Negative likelihood ratio",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "flag_rate": "Share flagged",
}
_WIDTH = 88
_PERCENTAGES = "sensitivity", "specificity", "ppv", "npv", "flag_rate"


def estimate_text(measure: str, estimate: float) -> str:
    if math.isnan(estimate):
        return "not defined"
    return f"{estimate:.1%}" if measure in _PERCENTAGES else f"{estimate:.3g}"


def limits_text(measure: str, interval: Interval) -> str:
    """Rounded outwards, so that the printed claim holds too."""
    if measure in _PERCENTAGES:
        lower, upper = math.floor(interval.lower * 1000), math.ceil(interval.upper * 1000)
        return f"{lower / 10:.1f}% to {upper / 10:.1f}%"
    lower_text = rounded(interval.lower, up=False, digits=3)
    return f"{lower_text} to {rounded(interval.upper, up=True, digits=3)}"


def rate_text(part: float, rest: float) -> str:
    total = part + rest
    return f"{part / total:.1%} ({part:,.12g} of {total:,.12g})" if total else "not defined"


def count_lines(
    size: SampleSize, counts: Confusion, limits: Mapping[str, Interval]
) -> dict[str, str]:
    """The rows, both classes and four rates, with those of the `limits` that there are."""
    tp, fp, fn, tn = counts
    weight = "" if size.total_weight is None else f" (total weight {size.total_weight:,.12g})"
    lines = {
        "Positives": f"{tp:,.12g} true positives, {fn:,.12g} false negatives",
        "Negatives": f"{tn:,.12g} true negatives, {fp:,.12g} false positives",
    }
    rates = {"sensitivity": (tp, fn), "specificity": (tn, fp), "ppv": (tp, fp), "npv": (tn, fn)}
    for measure, rows in rates.items():
        span = f", limits {limits_text(measure, limits[measure])}" if measure in limits else ""
        lines[MEASURES[measure]] = rate_text(*rows) + span * bool(sum(rows))
    if weight:
        lines["Positives"] = f"weight {tp:,.12g} flagged, {fn:,.12g} not flagged"
        lines["Negatives"] = f"weight {tn:,.12g} not flagged, {fp:,.12g} flagged"
        lines = {f"Weighted {name.lower()}": text for name, text in lines.items()}
    used = f"{size.n:,} used{weight}, {size.n_dropped:,} dropped for missing values"
    return {"Rows": used, **lines}


def limits_note(delta: float | None, prevalence: str) -> str:
    """Under the rates of a fixed rule. `delta` is None if they have no limits."""
    note = f"Predictive values apply only at {prevalence}."
    if delta is None:
        return note
    return f"Each pair of limits is an exact {confidence(delta)} Clopper-Pearson interval. {note}"


def two_columns(lines: Mapping[str, str | None], width: int = _WIDTH) -> str:
    """Leaves out the lines that have no text."""
    shown = {name: text for name, text in lines.items() if text}
    margin = max(map(len, shown)) + 2
    return "\n".join(wrap(text, name.ljust(margin), width) for name, text in shown.items())


def wrap(text: str, lead: str, width: int = _WIDTH) -> str:
    return textwrap.fill(
        text,
        width,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )
