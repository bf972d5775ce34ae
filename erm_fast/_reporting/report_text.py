"""A report as text, as HTML and as a dataframe."""

import html
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from erm_fast._inputs.adapters.dispatch import frame_cell, make_frame
from erm_fast._inputs.exact import show
from erm_fast._inputs.scales import levels_of, list_levels, load_scale, show_on
from erm_fast._learners.threshold.result import ThresholdFit
from erm_fast._reporting.bootstrap import Bootstrap
from erm_fast._reporting.curve import ConservativeP
from erm_fast._reporting.cutoff_set import CutoffSet, range_text
from erm_fast._results.certificate import confidence
from erm_fast._results.interval import Interval
from erm_fast._results.text import MEASURES, estimate_text, limits_text, two_columns, wrap
from erm_fast._utils.types import OPPOSITE, Array, Side

_LISTED_TIES = 5
_GUARANTEED, _APPROXIMATE = "guaranteed", "approximate"


class Findings(NamedTuple):
    name: str
    fit: ThresholdFit
    side: Side
    chose_direction: bool
    delta: float
    prevalence: float | None
    optima: Array
    opposite_optima: Array | None
    both_beat_chance: bool
    outdated: bool
    intervals: dict[str, Interval]
    cutoff_set: CutoffSet | None
    bootstrap: Bootstrap | None
    shortened: bool
    auc: Interval | float
    pvalue: float


class _Row(NamedTuple):
    measure: str
    estimate_text: str
    limits_text: str
    basis: str
    figures: tuple[Any, Any, Any]  #: the estimate, and the lower and upper limits


def as_text(found: Findings) -> str:
    table = [_header(found)]
    for row in _rows(found):
        table += zip_longest(*(cell.split("\n") for cell in row[:4]), fillvalue="")
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)
    notes = (wrap(note, "- ") for note in _notes(found))
    return "\n\n".join([two_columns(_heading(found)), "\n".join(lines), "\n".join(notes)])


def as_html(found: Findings) -> str:
    def cells(tag: str, texts: Any) -> str:
        return "".join(f'<{tag} style="text-align:left">{html.escape(t)}</{tag}>' for t in texts)

    heading = (cells("th", [k]) + cells("td", [v]) for k, v in _heading(found).items() if v)
    figures = cells("th", _header(found)), *(cells("td", row[:4]) for row in _rows(found))
    tables = ("".join(f"<tr>{row}</tr>" for row in rows) for rows in (heading, figures))
    return "<div><table>{}</table><table>{}</table><ul>{}</ul></div>".format(
        *tables, cells("li", _notes(found))
    )


def as_frame(found: Findings) -> Any:
    scale = load_scale(found.fit._scale)
    rows = [
        (row.measure, *(frame_cell(figure, scale) for figure in row.figures), row.basis)
        for row in _rows(found)
    ]
    counts = zip(
        ("True positives", "False positives", "False negatives", "True negatives"),
        found.fit._counts(),
        strict=True,
    )
    rows += [(name, count, None, None, "counted") for name, count in counts]
    # As objects, a cut-off keeps its own type and every digit.
    names = "measure", "estimate", "lower", "upper", "basis"
    columns = (np.fromiter(cells, object) for cells in zip(*rows, strict=True))
    return make_frame(dict(zip(names, columns, strict=True)), object)


def _header(found: Findings) -> tuple[str, ...]:
    return "Measure", "Estimate", f"{confidence(found.delta)} limits", "Basis"


def _heading(found: Findings) -> dict[str, str | None]:
    fit, (tp, fp, fn, tn) = found.fit, found.fit._counts()
    scale, label = load_scale(fit._scale), show(fit._labels[-1])
    rule = f"predict {label} when {fit._rule(found.name)}"
    levels = levels_of(scale)
    return {
        "Marker": found.name,
        "Rule": f"{fit.direction} predict {label}" if fit.threshold is None else rule,
        "Order": None if levels is None else list_levels(levels),
        "Warning": " ".join(_warnings(found)),
        "Chosen for": fit._objective()._goal_words()
        + " at this sample's prevalence" * _ignores_prevalence(found)
        + ", in either direction" * found.chose_direction,
        "Ties": _ties(found),
        "Rows": f"{tp + fp + fn + tn:,.0f} used, {fit.n_dropped:,} dropped for missing values",
        "Positives": f"{tp + fn:,.0f}: {tp:,.0f} true positives, {fn:,.0f} false negatives",
        "Negatives": f"{fp + tn:,.0f}: {tn:,.0f} true negatives, {fp:,.0f} false positives",
    }


def _warnings(found: Findings) -> Iterator[str]:
    if found.fit.threshold is None:
        flagged = "everyone" if found.fit.direction == "always" else "no one"
        yield f"This rule flags {flagged} in the sample."
    if found.both_beat_chance:
        yield (
            "The marker is not monotone: rules of both directions beat chance. fit_segments can "
            "place more than one cut-off."
        )
    if found.outdated:
        yield (
            "An earlier version made this report. Its limits for the cut-off and the area, and "
            "its out-of-bag figure, can be too hopeful. Run report again."
        )


def _ignores_prevalence(found: Findings) -> bool:
    """Whether a prevalence was stated, and the best rule there could be another."""
    is_of_rates = found.fit.objective in ("balanced", "closest_topleft")
    return found.prevalence is not None and not is_of_rates


def _ties(found: Findings) -> str:
    def listed(values: Array) -> str:
        shown = [show_on(value, load_scale(found.fit._scale)) for value in values[:_LISTED_TIES]]
        rest = len(values) - _LISTED_TIES
        return ", ".join(shown + [f"and {rest:,} more"] * (rest > 0))

    # The rule "never" has no place among the optima.
    groups = [listed(found.optima)] * (len(found.optima) > (found.fit.direction != "never"))
    if found.opposite_optima is not None:
        groups = [f"{group} (for {found.side})" for group in groups]
        groups.append(f"{listed(found.opposite_optima)} (for {OPPOSITE[found.side]})")
    return f"equally good at {' and at '.join(groups)}" if groups else "none"


def _rows(found: Findings) -> Iterator[_Row]:
    yield from _cutoff_rows(found)
    for key, interval in found.intervals.items():
        yield _measure_row(MEASURES[key], key, interval)
    if found.bootstrap and found.fit.objective == "balanced":
        yield _estimate_row("Youden's J, out of bag", 1 - 2 * found.bootstrap.out_of_bag_risk)
    elif found.bootstrap:
        yield _estimate_row("Objective, out of bag", found.bootstrap.out_of_bag_risk)
    if isinstance(found.auc, Interval):
        yield _measure_row("Area under the ROC curve", "auc", found.auc)
    else:
        yield _estimate_row("Area under the ROC curve", found.auc)
    pvalue = float(found.pvalue)
    basis = "conservative" if isinstance(found.pvalue, ConservativeP) else "exact"
    text = "< 1e-280" if pvalue < 1e-280 else f"{pvalue:.3g}"
    yield _Row("P-value", text, "", basis, (pvalue, None, None))


def _cutoff_rows(found: Findings) -> Iterator[_Row]:
    cut, scale, cutoffs = found.fit.threshold, load_scale(found.fit._scale), found.cutoff_set
    text = "none" if cut is None else show_on(cut, scale)
    if cutoffs is None:
        yield _Row("Cut-off", text, "", "", (cut, None, None))
    else:
        figures = cut, cutoffs.lower, cutoffs.upper
        yield _Row("Cut-off", text, cutoffs._text("\n"), _GUARANTEED, figures)
    if found.bootstrap:
        _, lower, upper = found.bootstrap.interval(found.delta)
        limits = range_text(lower, upper, scale)
        yield _Row("Cut-off, bootstrap", text, limits, _APPROXIMATE, (cut, lower, upper))


def _measure_row(measure: str, key: str, interval: Interval) -> _Row:
    texts = estimate_text(key, interval.estimate), limits_text(key, interval)
    basis = _APPROXIMATE if interval.approximate else _GUARANTEED
    return _Row(measure, *texts, basis, (interval.estimate, interval.lower, interval.upper))


def _estimate_row(measure: str, estimate: float) -> _Row:
    return _Row(measure, estimate_text("", estimate), "", _APPROXIMATE, (estimate, None, None))


def _notes(found: Findings) -> Iterator[str]:
    fit, is_linear = found.fit, found.fit._objective()._is_linear
    yield (
        "Guaranteed limits allow for the search for the cut-off. They assume only independent "
        "rows, and a marker that was neither chosen on them nor fitted to them. Those on the "
        "rates all hold at once."
    )
    if found.cutoff_set is None:
        yield "This objective has no guaranteed limits for its cut-off."
    elif found.cutoff_set._direction or found.cutoff_set._parts:
        yield "The cut-off's limits are for the best rule of each direction that they name."
    share = (fit.tp + fit.fn) / sum(fit._counts())
    yield "Predictive values are for " + (
        f"this sample's prevalence, {share:.1%}."
        if found.prevalence is None
        else f"the stated prevalence, {100 * found.prevalence:.6g}%."
    )
    if _ignores_prevalence(found):
        yield f"The rule and the cut-off's limits are for this sample's prevalence, {share:.1%}."
    if found.bootstrap:
        cause = ", shortened for this many rows" * found.shortened
        yield f"The bootstrap has {found.bootstrap.repeats:,} resamples{cause}."
    else:
        yield "The bootstrap was left out" + (
            " for this many rows. Pass repeats= to run it." if found.shortened else "."
        )
    area = f"The area counts {'high' if found.side == '>=' else 'low'} values as positive."
    if isinstance(found.auc, Interval):
        yield f"{area} Its limits are approximate."
    else:
        yield f"{area} It has no limits, since a class has only one row."
    statistic = "the best cut-off" if is_linear else "the greatest Youden's J"
    sides = "two" if found.chose_direction else "one"
    yield f"The p-value is {sides}-sided, for {statistic} against labels shuffled at random."
