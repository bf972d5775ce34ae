"""A report as text, as HTML and as a dataframe."""

import html
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from erm_fast._inputs.adapters.dispatch import frame_cell, make_frame
from erm_fast._learners.threshold.result import ThresholdFit
from erm_fast._reporting.approximate import observed_rates
from erm_fast._reporting.bootstrap import Bootstrap
from erm_fast._reporting.curve import ConservativeP
from erm_fast._reporting.cutoff_set import CutoffSet
from erm_fast._reporting.decimals import range_text, value_text
from erm_fast._results.certificate import confidence
from erm_fast._results.interval import Interval
from erm_fast._results.text import MEASURES, estimate_text, limits_text, two_columns, wrap
from erm_fast._utils.types import OPPOSITE, Side
from erm_fast._values.exact import show
from erm_fast._values.scales import levels_of, list_levels, load_scale, order_note

LISTED_TIES = 5
_GUARANTEED, _APPROXIMATE = "guaranteed", "approximate"
_COLUMNS = "measure estimate lower upper basis corrected approximate_lower approximate_upper"


class Findings(NamedTuple):
    name: str
    fit: ThresholdFit
    side: Side
    is_fixed: bool
    chose_direction: bool
    n_clusters: int | None
    delta: float
    prevalence: float | None
    optima: list[Any]
    opposite_optima: list[Any]
    both_beat_chance: bool
    outdated: bool
    intervals: dict[str, Interval]  #: the guaranteed ones, if there are any
    approximate: dict[str, Interval]  #: the same, about the corrected estimates
    cutoff_set: CutoffSet | None
    bootstrap: Bootstrap | None
    repeats: int
    shortened: bool
    auc: Interval | float
    pvalue: float | None


class _Row(NamedTuple):
    measure: str
    estimate: Any
    basis: str
    limits: tuple[Any, ...] = (None, None)  #: of that basis
    corrected: float | None = None
    approximate: tuple[Any, ...] = (None, None)
    #: The estimate, the guaranteed limits, the corrected estimate and the approximate limits.
    #: A row with none is only in the dataframe.
    texts: tuple[str, ...] = ()


def rule_text(fit: ThresholdFit, name: str) -> str:
    if fit.threshold is None:
        return fit.direction
    scale = load_scale(fit._scale)
    return f"{name} {fit.direction} {value_text(fit.threshold, scale)}{order_note(scale)}"


def as_text(found: Findings) -> str:
    table: list[tuple[str, ...]] = []
    for row in _table(found):
        table += zip_longest(*(cell.split("\n") for cell in row), fillvalue="")
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)
    notes = (wrap(note, "- ") for note in _notes(found))
    return "\n\n".join([two_columns(_heading(found)), "\n".join(lines), "\n".join(notes)])


def as_html(found: Findings) -> str:
    def cells(tag: str, texts: Any) -> str:
        return "".join(f'<{tag} style="text-align:left">{html.escape(t)}</{tag}>' for t in texts)

    heading = (cells("th", [k]) + cells("td", [v]) for k, v in _heading(found).items() if v)
    figures = [cells("td" if i else "th", row) for i, row in enumerate(_table(found))]
    tables = ("".join(f"<tr>{row}</tr>" for row in rows) for rows in (heading, figures))
    return "<div><table>{}</table><table>{}</table><ul>{}</ul></div>".format(
        *tables, cells("li", _notes(found))
    )


def as_frame(found: Findings) -> Any:
    scale = load_scale(found.fit._scale)
    counts = zip(
        ("True positives", "False positives", "False negatives", "True negatives"),
        found.fit._counts(),
        strict=True,
    )
    rows = [
        (row.measure, row.estimate, *row.limits, row.basis, row.corrected, *row.approximate)
        for row in (*_rows(found), *(_Row(name, count, "counted") for name, count in counts))
    ]
    # As objects, a cut-off keeps its own type and every digit.
    columns = (
        np.fromiter((frame_cell(cell, scale) for cell in cells), object)
        for cells in zip(*rows, strict=True)
    )
    return make_frame(dict(zip(_COLUMNS.split(), columns, strict=True)), object)


def _table(found: Findings) -> list[tuple[str, ...]]:
    """The header and the rows, without any column that would be empty."""
    level = confidence(found.delta)
    header = "Measure", "Estimate", f"{level} {_GUARANTEED}", "Corrected", f"{level} {_APPROXIMATE}"
    rows = ((row.measure, *row.texts) for row in _rows(found) if row.texts)
    columns = zip_longest(header, *rows, fillvalue="")
    return list(zip(*(column for column in columns if any(column[1:])), strict=True))


def _heading(found: Findings) -> dict[str, str | None]:
    fit, (tp, fp, fn, tn) = found.fit, found.fit._counts()
    scale, label = load_scale(fit._scale), show(fit._labels[-1])
    rule = f"predict {label} when {rule_text(fit, found.name)}"
    rule += ", fixed beforehand" * found.is_fixed
    goal = fit._objective()._goal_words()
    goal += " at this sample's prevalence" * _ignores_prevalence(found)
    goal += ", in either direction" * found.chose_direction
    clusters = f" in {found.n_clusters:,} clusters" if found.n_clusters else ""
    levels = levels_of(scale)
    return {
        "Marker": found.name,
        "Rule": f"{fit.direction} predict {label}" if fit.threshold is None else rule,
        "Order": None if levels is None else list_levels(levels),
        "Warning": " ".join(_warnings(found)),
        "Chosen for": None if found.is_fixed else goal,
        "Ties": None if found.is_fixed else _ties(found),
        "Rows": f"{tp + fp + fn + tn:,.0f} used{clusters}, {fit.n_dropped:,} dropped for missing "
        "values",
        "Positives": f"{tp + fn:,.0f}: {tp:,.0f} true positives, {fn:,.0f} false negatives",
        "Negatives": f"{fp + tn:,.0f}: {tn:,.0f} true negatives, {fp:,.0f} false positives",
    }


def _warnings(found: Findings) -> Iterator[str]:
    tp, fp, fn, tn = found.fit._counts()
    if not ((tp or fp) and (fn or tn)):
        yield f"This rule flags {'everyone' if tp or fp else 'no one'} in the sample."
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
    def listed(values: list[Any]) -> str:
        shown = [value_text(value, load_scale(found.fit._scale)) for value in values[:LISTED_TIES]]
        rest = len(values) - LISTED_TIES
        return ", ".join(shown + [f"and {rest:,} more"] * (rest > 0))

    # The rule "never" has no place among the optima.
    groups = [listed(found.optima)] * (len(found.optima) > (found.fit.direction != "never"))
    if found.opposite_optima:
        groups = [f"{group} (for {found.side})" for group in groups]
        groups.append(f"{listed(found.opposite_optima)} (for {OPPOSITE[found.side]})")
    return f"equally good at {' and at '.join(groups)}" if groups else "none"


def _rows(found: Findings) -> Iterator[_Row]:
    yield from _cutoff_rows(found)
    for key, estimate in observed_rates(found.fit._counts(), found.prevalence).items():
        yield _rate_row(found, key, estimate)
    if found.bootstrap and found.fit.objective == "balanced":
        yield _estimate_row("Youden's J, out of bag", 1 - 2 * found.bootstrap.out_of_bag_risk)
    elif found.bootstrap:
        yield _estimate_row("Objective, out of bag", found.bootstrap.out_of_bag_risk)
    area = found.auc
    row = _estimate_row(
        "Area under the ROC curve", area.estimate if isinstance(area, Interval) else area
    )
    if isinstance(area, Interval):
        ends, texts = (area.lower, area.upper), (*row.texts, "", "", limits_text("auc", area))
        row = row._replace(limits=ends, approximate=ends, texts=texts)
    yield row
    if found.pvalue is None:
        yield _Row("P-value", None, "left out")
    else:
        pvalue = float(found.pvalue)
        text = "< 1e-280" if pvalue < 1e-280 else f"{pvalue:.3g}"
        yield _Row("P-value", pvalue, _test_basis(found), texts=(text,))


def _test_basis(found: Findings) -> str:
    if found.n_clusters:
        return "Monte Carlo"
    return "conservative" if isinstance(found.pvalue, ConservativeP) else "exact"


def _cutoff_rows(found: Findings) -> Iterator[_Row]:
    cut, scale, cutoffs = found.fit.threshold, load_scale(found.fit._scale), found.cutoff_set
    ends = tuple(found.bootstrap.interval(found.delta))[1:] if found.bootstrap else (None, None)
    texts = (
        "none" if cut is None else value_text(cut, scale),
        cutoffs._text("\n") if cutoffs else "",
        "",
        range_text(ends[0], ends[1], scale) if found.bootstrap else "",
    )
    row = _Row("Cut-off", cut, "fixed" * found.is_fixed, approximate=ends, texts=texts)
    yield row._replace(basis=_GUARANTEED, limits=(cutoffs.lower, cutoffs.upper)) if cutoffs else row
    if found.bootstrap:
        yield _Row("Cut-off, bootstrap", cut, _APPROXIMATE, ends, approximate=ends)


def _rate_row(found: Findings, key: str, estimate: float) -> _Row:
    row, texts = (
        _Row(MEASURES[key], estimate, _APPROXIMATE),
        [estimate_text(key, estimate), "", "", ""],
    )
    if sure := found.intervals.get(key):
        row = row._replace(
            estimate=sure.estimate, basis=_GUARANTEED, limits=(sure.lower, sure.upper)
        )
        texts[1] = limits_text(key, sure)
    if usual := found.approximate.get(key):
        corrected = row.estimate if found.is_fixed else usual.estimate
        row = row._replace(corrected=corrected, approximate=(usual.lower, usual.upper))
        texts[2:] = "" if found.is_fixed else estimate_text(key, corrected), limits_text(key, usual)
    return row._replace(texts=tuple(texts))


def _estimate_row(measure: str, estimate: float) -> _Row:
    return _Row(measure, estimate, _APPROXIMATE, texts=(estimate_text("", estimate),))


def _notes(found: Findings) -> Iterator[str]:
    yield from _guarantee_notes(found)
    yield from _resampling_notes(found)
    fit = found.fit
    share = (fit.tp + fit.fn) / sum(fit._counts())
    yield "Predictive values are for " + (
        f"this sample's prevalence, {share:.1%}."
        if found.prevalence is None
        else f"the stated prevalence, {100 * found.prevalence:.6g}%."
    )
    if _ignores_prevalence(found):
        yield f"The rule and the cut-off's limits are for this sample's prevalence, {share:.1%}."
    area = f"The area counts {'high' if found.side == '>=' else 'low'} values as positive."
    if not isinstance(found.auc, Interval):
        area += " It has no limits, since a class has only one row."
    yield area
    yield _test_note(found)


def _guarantee_notes(found: Findings) -> Iterator[str]:
    if found.n_clusters:
        yield (
            "Guaranteed limits, on the rates and on the cut-off, and the exact test hold only for "
            "independent rows, so they are left out. The limits here assume independent clusters. "
            "Rates are shares of rows, so a larger cluster counts for more."
        )
    elif found.is_fixed:
        yield (
            "Guaranteed limits assume only independent rows, which played no part in choosing the "
            "rule or in fitting the marker. Each holds by itself."
        )
    else:
        yield (
            "Guaranteed limits allow for the search for the cut-off. They assume only independent "
            "rows, and a marker that was neither chosen on them nor fitted to them."
        )
        yield (
            "Those on sensitivity, specificity, the likelihood ratios and the predictive values "
            "all hold at once. Every other pair holds by itself."
        )
        if found.cutoff_set is None:
            yield "This objective has no guaranteed limits for its cut-off."
        elif found.cutoff_set._direction or found.cutoff_set._parts:
            yield "The cut-off's guaranteed limits are for the best rule of each direction named."


def _resampling_notes(found: Findings) -> Iterator[str]:
    resamples = f"{found.repeats:,} resamples" + " of whole clusters" * bool(found.n_clusters)
    resamples += ", shortened for this many rows" * found.shortened
    if found.is_fixed:
        yield "Approximate limits " + (
            f"come from {resamples}."
            if found.n_clusters
            else "are the ordinary ones. A fixed rule needs no correction for optimism."
        )
    elif found.approximate:
        yield (
            "Corrected and out-of-bag estimates are approximate. They take away the optimism of "
            f"the search, as measured in {resamples}."
        )
    elif found.bootstrap:
        yield f"The bootstrap has {resamples}. The out-of-bag estimate is approximate."
    else:
        remedy = " for this many rows. Pass repeats= to run it." if found.shortened else "."
        yield f"The bootstrap was left out{remedy} Corrected estimates and their limits need it."


def _test_note(found: Findings) -> str:
    if found.pvalue is None:
        return (
            "There is no p-value, since labels vary within a cluster and so cannot be shuffled "
            "among clusters. The area's limits show whether the marker beats chance."
        )
    if found.is_fixed and not found.n_clusters:
        return "The p-value is Fisher's exact one for the rule's four counts, and is two-sided."
    has_own_test = found.fit._objective()._is_linear and not found.n_clusters
    statistic = "the best cut-off" if has_own_test else "the greatest Youden's J"
    statistic = "the rule's Youden's J" if found.is_fixed else statistic
    sides = "two" if found.chose_direction or found.is_fixed else "one"
    if found.n_clusters:
        return (
            f"The p-value is a {sides}-sided Monte Carlo one, for {statistic} against "
            f"{found.repeats:,} shuffles of the clusters' labels. It cannot be below "
            f"1/{found.repeats + 1:,}."
        )
    return (
        f"The p-value is {_test_basis(found)} and {sides}-sided, for {statistic} against labels "
        "shuffled at random."
    )
