"""A fitted rule in words, under the names of its axes, for a legend."""

from collections.abc import Sequence

from erm_fast._results.fit import Fit
from erm_fast._results.geometry import Affine, Condition, Geometry, Region
from erm_fast._utils.types import Array

_MAX_REGIONS = 3
_LINE_LENGTH = 70


def rule_text(shape: Geometry, names: Sequence[str], pair: Array) -> str:
    """Thresholds are given in full, and coefficients to six digits. `pair` holds y's labels."""
    label = pair[-1] if shape.positive_label is None else shape.positive_label
    if shape.affine:
        *terms, last = _terms(shape.affine, names)
        return _wrap(f"predict {label} when", *terms, f"{last} >= 0")
    scales = [shape.scale(k) for k in range(len(names))]
    regions = [region for region in _regions(shape, pair) if region.flagged]
    if not regions or not regions[0].conditions:
        return f"{'always' if regions else 'never'} predict {label}"
    ranges = [region.phrases(names, scales) for region in regions[:_MAX_REGIONS]]
    if len(regions) > _MAX_REGIONS:
        ranges[-1] = [f"in {len(regions) - _MAX_REGIONS + 1:,} more ranges"]
    return "\n".join(
        _wrap("or" if i else f"predict {label} when", first, *(f"and {other}" for other in others))
        for i, (first, *others) in enumerate(ranges)
    )


def regression_text(fit: Fit, line: Affine, name: str, target: str) -> str:
    return _wrap(f"{target} =", *_terms(line, [name]), f"(least {fit._measure().objective} loss)")


def _terms(line: Affine, names: Sequence[str]) -> list[str]:
    terms = zip(line.coef.tolist(), names, strict=True)
    rest = [f"{'-' if coef < 0 else '+'} {abs(coef):.6g} × {name}" for coef, name in terms]
    return [f"{line.intercept:.6g}", *rest]


def _regions(shape: Geometry, pair: Array) -> Sequence[Region]:
    if shape.positive_ranges:
        return shape.positive_ranges(pair)
    if shape.box:
        corners = enumerate(zip(*shape.box, strict=True))
        sides = [(Condition(k, ">=", low), Condition(k, "<=", high)) for k, (low, high) in corners]
        return [Region(sum(sides, ()), True)]
    return shape.regions


def _wrap(first: str, *phrases: str) -> str:
    """A line is broken only between phrases."""
    lines = [first]
    for phrase in phrases:
        if len(lines[-1]) + len(phrase) < _LINE_LENGTH:
            lines[-1] += f" {phrase}"
        else:
            lines.append(f"    {phrase}")
    return "\n".join(lines)
