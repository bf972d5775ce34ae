"""A split report as text, as HTML and as a dataframe."""

import html
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from erm_fast._inputs.adapters.dispatch import frame_cell, make_frame
from erm_fast._learners.split.result import SplitFit
from erm_fast._results.text import two_columns, wrap
from erm_fast._values.scales import levels_of, list_levels, load_scale, show_on

_SCORES = {"values": "the outcome", "ranks": "the outcome's ranks", "logrank": "log-rank scores"}


class SplitFindings(NamedTuple):
    name: str
    fit: SplitFit
    cuts: int
    pvalue: float
    repeats: int
    events: tuple[int, ...] | None
    medians: tuple[float, ...]
    effect: float
    corrected_effect: float

    def effect_name(self) -> str:
        return "Difference in means" if self.events is None else "Hazard ratio"

    def by_group(self) -> dict[str, tuple[float, ...]]:
        if self.events is None:
            return {"Rows": self.fit.counts, "Mean": self.fit._means, "Median": self.medians}
        return {"Rows": self.fit.counts, "Events": self.events, "Median survival": self.medians}


def pvalue_text(pvalue: float, repeats: int) -> str:
    """With its sign. The least that the shuffles can give stands for any smaller value too."""
    return f"{'<=' if pvalue <= 1 / (1 + repeats) else '='} {pvalue:.3g}"


def _figure(value: float, digits: int = 4) -> str:
    if not math.isfinite(value):
        return "infinite" if value > 0 else "not defined"
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:.{digits}g}"


def _heading(found: SplitFindings) -> dict[str, str | None]:
    fit, scale = found.fit, load_scale(found.fit._scale)
    levels = levels_of(scale)
    weight = "" if fit._total_weight is None else f" (total weight {fit._total_weight:,.12g})"
    return {
        "Cut-off": f"{fit._rule(found.name)}; the low group ends at {show_on(fit.neighbor, scale)}",
        "Order": None if levels is None else list_levels(levels),
        "Search": f"{found.cuts:,} cut{'s' * (found.cuts > 1)} of {_SCORES[fit.scores]}, with "
        f"min_share={fit.min_share:g}",
        "Rows": f"{fit.n:,} used{weight}, {fit.n_dropped:,} dropped for missing values",
        "Test": f"statistic {fit.statistic:.3f}, p {pvalue_text(found.pvalue, found.repeats)} "
        f"from {found.repeats:,} shuffles, each searched again",
    }


def _tables(found: SplitFindings) -> list[list[list[str]]]:
    """Each starts with its header."""
    fit, figures = found.fit, found.by_group()
    groups = [["Group", *figures]]
    # Close means need more digits, to show the difference between them.
    size = max(map(abs, fit._means), default=0) / (abs(found.effect) or math.inf)
    digits = min(max(4, 3 + int(math.log10(size)) if 1 < size < math.inf else 0), 17)
    for side, sign in enumerate(("<", ">=")):
        values = (pair[side] for pair in figures.values())
        cells = ["not reached" if math.isnan(v) else _figure(v, digits) for v in values]
        groups.append([fit._rule(found.name, sign), *cells])
    effects = [
        ["High against low", "Observed", "Corrected for the search (approximate)"],
        [found.effect_name(), _figure(found.effect, 3), _figure(found.corrected_effect, 3)],
    ]
    return [groups, effects]


def _notes(found: SplitFindings) -> Iterator[str]:
    yield (
        "The p-value pays for the search. It assumes independent rows, and a marker that was not "
        "chosen on them."
        + " Censoring that depends on the marker can also make it small."
        * bool(found.events)
    )
    yield (
        "The cut was chosen to set the groups apart, so their figures differ by more than they "
        "will on new rows. The corrected effect takes out what the same search finds in noise."
    )
    if found.events and math.isnan(found.effect):
        yield "No event occurred while both groups were at risk, so there is no hazard ratio."
    elif found.events and found.effect in (0, math.inf):
        yield (
            f"The {'low' if found.effect else 'high'} group had no event while the other was at "
            "risk, so Cox's likelihood has no maximum, and the data do not show the ratio's size."
        )


def as_text(found: SplitFindings) -> str:
    parts = [two_columns(_heading(found))]
    for table in _tables(found):
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        parts.append("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table))
    return "\n\n".join([*parts, "\n".join(wrap(note, "- ") for note in _notes(found))])


def as_html(found: SplitFindings) -> str:
    def cells(tag: str, texts: Iterable[str]) -> str:
        return "".join(f'<{tag} style="text-align:left">{html.escape(t)}</{tag}>' for t in texts)

    tables = [[cells("th", [k]) + cells("td", [v]) for k, v in _heading(found).items() if v]]
    for header, *rows in _tables(found):
        tables.append([cells("th", header), *(cells("td", row) for row in rows)])
    body = "".join(f"<table><tr>{'</tr><tr>'.join(rows)}</tr></table>" for rows in tables)
    return f"<div>{body}<ul>{cells('li', _notes(found))}</ul></div>"


def as_frame(found: SplitFindings) -> Any:
    fit, scale = found.fit, load_scale(found.fit._scale)
    rows = [
        ("Cut-off", frame_cell(fit.threshold, scale), "observed"),
        ("Greatest value of the low group", frame_cell(fit.neighbor, scale), "observed"),
        ("Statistic", fit.statistic, "observed"),
        ("P-value", found.pvalue, f"{found.repeats:,} shuffles"),
    ]
    for measure, pair in found.by_group().items():
        sides = zip(("low", "high"), pair, strict=True)
        rows += [(f"{measure}, {side} group", value, "observed") for side, value in sides]
    rows += [
        (found.effect_name(), found.effect, "observed"),
        (f"{found.effect_name()}, corrected", found.corrected_effect, "approximate"),
    ]
    columns = zip(("measure", "estimate", "basis"), map(list, zip(*rows, strict=True)), strict=True)
    # As objects, a cut-off keeps its own type and every digit.
    return make_frame(dict(columns), object)
